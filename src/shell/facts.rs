//! Reads what the configuration says about an employee's shell, as real paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Shells;
use super::confinement::is_within;
use super::host::machine::machine;
use super::host::quota::Ceilings;
use super::host::scratch::scratch_folder;
use super::places::{expand, locate};
use super::session::ShellSession;
use super::setting::{FolderReader, Setting, Untrusted};
use crate::base::text::excerpt;
use crate::base::{Code, EmployeeName, Refusal, ShellSessionId};
use crate::guard::{Caller, Gathered};
use crate::home::{AgentConfig, Preset, Resolved, Settings, is_loop, resolve, resolve_beneath};

/// How long a root that was just given to another employee can still count as a place for toolchains.
const UNTRUSTED_LASTS: Duration = Duration::from_secs(1);
const PRESET_VARIABLE: &str = "CEDARCHEST_PERMISSION_MODE";

/// The preset that this process's environment names, if it names one.
pub fn preset_from_environment() -> Result<Option<Preset>, Refusal> {
    let name = std::env::var_os(PRESET_VARIABLE).unwrap_or_default();
    let name = name.to_string_lossy();
    let unknown = |_| {
        let message = format!(
            "{PRESET_VARIABLE} is {}, which is no preset. Set it to read-only, workspace-write or \
             danger-full-access, or unset it, and start again.",
            excerpt(&name)
        );
        Refusal::new(Code::Disabled, message)
    };
    Some(name.trim()).filter(|name| !name.is_empty()).map(str::parse).transpose().map_err(unknown)
}

impl Shells {
    /// The default in `config.toml`. While that section is invalid there is none.
    pub(super) fn stored_preset(&self) -> Result<Preset, Refusal> {
        match &self.guard.settings.config().permission {
            Ok(permission) => Ok(permission.default_preset.unwrap_or(Preset::WorkspaceWrite)),
            Err(invalid) => Err(Refusal::new(
                Code::Disabled,
                format!("No shell session can start until an operator corrects this: {invalid}"),
            )),
        }
    }

    pub(super) fn shell_config(&self, employee: &EmployeeName) -> Arc<AgentConfig> {
        self.guard.settings.agent(employee).and_then(Result::ok).unwrap_or_default()
    }

    pub(super) fn max_preset(&self, employee: &EmployeeName) -> Preset {
        self.shell_config(employee).widest_preset()
    }

    /// The root of a fresh session: the one asked for, else `cwd` if it is within `roots`, else the
    /// first of them. Whether it may be used is for Cedar to say.
    pub(super) fn choose_root(
        &self,
        employee: &EmployeeName,
        asked: Option<&Path>,
        cwd: Option<&Path>,
    ) -> Result<PathBuf, Refusal> {
        if let Some(asked) = asked {
            return Ok(locate(Path::new("/"), &asked.to_string_lossy())?.real);
        }
        let config = self.shell_config(employee);
        let roots = Listed::of(&config).usable("roots", &config.roots);
        let cwd = cwd.and_then(|cwd| resolve(cwd).ok()).map(|cwd| cwd.real);
        let cwd = cwd.filter(|cwd| roots.iter().any(|root| cwd.starts_with(root)));
        Ok(cwd.or_else(|| roots.into_iter().next()).unwrap_or_default())
    }

    pub(super) fn setting(&self, caller: &Caller, session: ShellSession) -> Result<Setting, Refusal> {
        self.setting_of(self.guard.gather(caller)?, caller, session)
    }

    pub(super) fn setting_of(
        &self,
        gathered: Gathered,
        caller: &Caller,
        session: ShellSession,
    ) -> Result<Setting, Refusal> {
        let Gathered { mut call, agent: config, .. } = gathered;
        let mut named = Listed::of(&config);
        let roots = named.usable("roots", &config.roots);
        let (readable, writable) =
            (named.usable("readable", &config.readable), named.usable("writable", &config.writable));
        let Listed { links, mut problems, .. } = named;
        problems.extend(config.roots.is_empty().then(|| "`roots` is empty.".to_owned()));
        call.problems.extend(problems.into_iter().map(|problem| (Code::SandboxDenied, problem)));

        let untrusted = self.untrusted(roots.iter().chain(&writable));
        let machine = machine(&untrusted.writable);
        let (listed, hidden_patterns) = listed_as_hidden(&config, &session.root, &roots);
        // A client cannot uncover a credential by choosing its root there.
        let is_chosen = |credential: &&PathBuf| {
            is_within(&session.root, credential)
                && !roots.iter().any(|it| it.starts_with(credential) && session.root.starts_with(it))
        };
        let mut hidden: Vec<PathBuf> = machine.credentials.iter().filter(is_chosen).cloned().collect();
        let mut links_to_hidden = Vec::new();
        // People keep these under version control and link to them, which must not expose them.
        let home = self.guard.home();
        let linked = [
            home.config_file(),
            home.policies_dir(),
            home.agent_file(&caller.employee),
            home.workspaces_dir(),
        ];
        let of_teams = config.teams.iter().map(|team| home.team_file(team));
        let linked: Vec<PathBuf> =
            linked.into_iter().chain([home.teams_dir(), home.servers_dir()]).chain(of_teams).collect();
        let unhidable = |path: &Path, cause| {
            let message = format!("Nothing ran, because {} cannot be hidden: {cause}.", path.display());
            Refusal::new(Code::SandboxUnavailable, message)
        };
        let real_home = resolve(home.root()).map_err(|cause| unhidable(home.root(), cause))?;
        let scratch = scratch_folder(&real_home.real, &call.employee);
        for path in listed.iter().chain(&linked) {
            let found = resolve_beneath(&real_home.real, path.strip_prefix(home.root()).unwrap_or(path));
            // A loop of links leads to nothing that could be read.
            if listed.contains(path) && found.as_ref().is_err_and(is_loop) {
                links_to_hidden.push(path.clone());
                continue;
            }
            let Resolved { real, links } = found.map_err(|cause| unhidable(path, cause))?;
            hidden.push(real);
            links_to_hidden.extend(links);
        }
        hidden.push(real_home.real);
        links_to_hidden.extend(real_home.links);
        hidden.sort();
        hidden.dedup_by(|path, above| path.starts_with(above));
        links_to_hidden.retain(|link| !hidden.iter().any(|hidden| link.starts_with(hidden)));

        Ok(Setting {
            granted: self.gate.granted(&call.employee, &session.tenure())?,
            call,
            session,
            machine,
            untrusted,
            max_preset: config.widest_preset(),
            roots,
            readable,
            writable,
            links,
            hidden,
            links_to_hidden,
            hidden_patterns,
            scratch,
            limits: Ceilings::of(&config),
            client_approved: caller.client_approved,
            token_id: caller.token_id.clone(),
            followed_links: Arc::default(),
            config,
        })
    }

    /// It is read again at once if it lacks one of the caller's `own`.
    pub(super) fn untrusted<'a>(&self, mut own: impl Iterator<Item = &'a PathBuf>) -> Arc<Untrusted> {
        let mut last = self.untrusted.lock();
        last.take_if(|(at, folders)| {
            at.elapsed() > UNTRUSTED_LASTS || own.any(|folder| !folders.writable.contains(folder))
        });
        let read = || {
            let mut all = untrusted_by(&self.guard.settings);
            all.granted = self.gate.granted_writes();
            for (name, paths) in self.gate.granted_paths() {
                all.readers
                    .iter_mut()
                    .filter(|it| it.name == name)
                    .for_each(|it| it.folders.extend(paths.clone()));
            }
            (Instant::now(), Arc::new(all))
        };
        Arc::clone(&last.get_or_insert_with(read).1)
    }

    /// The session as it is stored now.
    pub(super) fn stored_session(&self, id: &ShellSessionId) -> Result<ShellSession, Refusal> {
        self.stored(id)?.ok_or_else(|| {
            Refusal::new(Code::NoSession, "This shell session no longer exists. Connect again for a new one.")
        })
    }
}

/// What the settings make writable, apart from grants.
pub(super) fn untrusted_by(settings: &Settings) -> Untrusted {
    let mut all = Untrusted::default();
    let servers = settings.servers();
    for (name, config) in
        settings.employees().into_iter().filter_map(|name| Some((name.clone(), settings.agent(&name)?.ok()?)))
    {
        let launches =
            config.servers.iter().filter_map(|name| servers.get(name.as_str())).map(|it| &it.record.launch);
        let of_servers = launches.flat_map(|it| it.readable.iter().chain(&it.writable)).cloned();
        let folders = own_folders(&config).into_iter().filter(|_| config.shell).chain(of_servers).collect();
        all.readers.push(FolderReader { name, teams: config.teams.clone(), folders });
        all.roots.extend(config.roots.iter().filter_map(|entry| Some(find(entry)?.real)));
        all.writable.extend(Listed::of(&config).writable);
    }
    all.writable.extend(servers.all().flat_map(|server| server.record.launch.writable.iter().cloned()));
    all
}

/// What an employee's settings let its shell see, apart from the machine's own.
pub(super) fn own_folders(config: &AgentConfig) -> Vec<PathBuf> {
    let entries = config.roots.iter().chain(&config.readable).chain(&config.writable);
    entries.filter_map(|entry| Some(find(entry)?.real)).collect()
}

/// The whole paths and the patterns that `hide` names. A relative entry counts in each of `roots` and in each folder
/// from there down to `root`, so that starting a session in a subfolder uncovers nothing. A pattern without a slash,
/// or that starts with `**/`, counts everywhere.
fn listed_as_hidden(
    config: &AgentConfig,
    root: &Path,
    roots: &[PathBuf],
) -> (BTreeSet<PathBuf>, Vec<String>) {
    let between = root.ancestors().filter(|folder| roots.iter().any(|top| folder.starts_with(top)));
    let folders: Vec<&Path> = between.chain(roots.iter().map(PathBuf::as_path)).collect();
    let (mut paths, mut patterns) = (BTreeSet::new(), BTreeSet::new());
    for entry in
        config.hide.iter().map(|entry| entry.strip_suffix('/').filter(|it| !it.is_empty()).unwrap_or(entry))
    {
        // A bracket can also be a part of a name, so such an entry is taken both ways.
        if !entry.contains(['*', '?']) {
            paths.extend(folders.iter().map(|folder| folder.join(expand(entry))));
        }
        let Some(wildcard) = entry.find(['*', '?', '[', '{']) else { continue };
        if entry.starts_with("**/") || !entry.contains('/') {
            patterns.insert(format!("**/{}", entry.trim_start_matches("**/")));
            continue;
        }
        let (plain, rest) = entry.split_at(entry[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let bases = folders.iter().filter_map(|folder| resolve(&folder.join(expand(plain))).ok());
        patterns.extend(bases.map(|base| {
            format!("{}/{rest}", globset::escape(base.real.to_string_lossy().trim_end_matches('/')))
        }));
    }
    (paths, patterns.into_iter().collect())
}

/// Reads an employee's lists of paths.
struct Listed {
    /// Where its commands can leave a link.
    writable: Vec<PathBuf>,
    links: Vec<PathBuf>,
    problems: Vec<String>,
}

impl Listed {
    fn of(config: &AgentConfig) -> Self {
        let writable =
            config.roots.iter().chain(&config.writable).filter_map(|entry| find(entry)).map(|it| it.real);
        Self { writable: writable.collect(), links: Vec::new(), problems: Vec::new() }
    }

    /// The entries that name a place for certain.
    fn usable(&mut self, key: &str, entries: &[String]) -> Vec<PathBuf> {
        let mut usable = Vec::new();
        for entry in entries {
            let Some(Resolved { real, links }) = find(entry) else {
                self.problems.push(format!("{} in `{key}` is not an absolute path.", excerpt(entry)));
                continue;
            };
            // A command could have put that link there, to choose what the next one gets.
            match links.iter().find(|link| self.writable.iter().any(|folder| link.starts_with(folder))) {
                Some(link) => self.problems.push(format!(
                    "`{key}` leads through the link {}, which a command could replace; name the real folder.",
                    link.display()
                )),
                None => {
                    usable.push(real);
                    self.links.extend(links);
                }
            }
        }
        usable
    }
}

fn find(entry: &str) -> Option<Resolved> {
    Some(expand(entry)).filter(|path| path.is_absolute()).and_then(|path| resolve(&path).ok())
}
