//! Reads what the configuration says about an employee's shell, as real paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Shells;
use super::host::{is_folder, sessions};
use super::places::{expand, locate};
use super::session::ShellSession;
use super::setting::Setting;
use crate::base::text::excerpt;
use crate::base::{Code, EmployeeName, Refusal, ShellSessionId};
use crate::guard::{Caller, Gathered};
use crate::home::{AgentConfig, Preset, Resolved, resolve};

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

    fn shell_config(&self, employee: &EmployeeName) -> Arc<AgentConfig> {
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
        let (roots, _) = usable_roots(&self.shell_config(employee), &temporary_roots());
        let cwd = cwd.and_then(|cwd| resolve(cwd).ok()).map(|cwd| cwd.real);
        let cwd = cwd.filter(|cwd| roots.iter().any(|root| cwd.starts_with(root)));
        Ok(cwd.or_else(|| roots.into_iter().next()).unwrap_or_default())
    }

    pub(super) fn setting(&self, caller: &Caller, session: ShellSession) -> Result<Setting, Refusal> {
        let Gathered { mut call, agent: config, .. } = self.guard.gather(caller)?;
        let temporary_roots = temporary_roots();
        let (roots, problems) = usable_roots(&config, &temporary_roots);
        call.problems.extend(problems.into_iter().map(|problem| (Code::SandboxDenied, problem)));

        let (mut hidden, mut links_to_hidden) = (Vec::new(), Vec::new());
        let listed = listed_as_hidden(&config, &session.root, &roots);
        // People keep these under version control and link to them, which must not expose them.
        let home = self.guard.home();
        let linked = [
            home.config_file(),
            home.policies_dir(),
            home.agent_file(&caller.employee),
            home.workspaces_dir(),
        ];
        for path in listed.into_iter().chain(linked).chain([home.root().to_owned()]) {
            let Resolved { real, links } = resolve(&path).map_err(|cause| {
                let message = format!("Nothing ran, because {} cannot be hidden: {cause}.", path.display());
                Refusal::new(Code::SandboxUnavailable, message)
            })?;
            hidden.push(real);
            links_to_hidden.extend(links);
        }
        hidden.sort();
        hidden.dedup_by(|path, above| path.starts_with(above));
        links_to_hidden.retain(|link| !hidden.iter().any(|hidden| link.starts_with(hidden)));

        Ok(Setting {
            call,
            session,
            max_preset: config.widest_preset(),
            roots,
            temporary_roots,
            hidden,
            links_to_hidden,
            ask_client: config.ask_client,
            client_approved: caller.client_approved,
        })
    }

    /// The session as it is stored now.
    pub(super) fn stored_session(&self, id: &ShellSessionId) -> Result<ShellSession, Refusal> {
        sessions::load(self.guard.home(), id)?.ok_or_else(|| {
            Refusal::new(Code::NoSession, "This shell session no longer exists. Connect again for a new one.")
        })
    }
}

/// What `hide` names. A relative entry counts in each of `roots` and in each folder from there down to
/// `root`, so that starting a session in a subfolder uncovers nothing.
fn listed_as_hidden(config: &AgentConfig, root: &Path, roots: &[PathBuf]) -> BTreeSet<PathBuf> {
    let between = root.ancestors().filter(|folder| roots.iter().any(|top| folder.starts_with(top)));
    let folders = between.chain(roots.iter().map(PathBuf::as_path));
    folders.flat_map(|folder| config.hide.iter().map(|entry| folder.join(expand(entry)))).collect()
}

/// `/tmp`, and `$TMPDIR` unless it is reached through `/tmp`, where a command could redirect it.
fn temporary_roots() -> Vec<PathBuf> {
    let Ok(Resolved { real: tmp, .. }) = resolve(Path::new("/tmp")) else { return Vec::new() };
    let own = std::env::var_os("TMPDIR").map(PathBuf::from).filter(|path| path.is_absolute());
    let own = own.and_then(|path| resolve(&path).ok());
    let own = own.filter(|own| own.links.iter().chain([&own.real]).all(|path| !path.starts_with(&tmp)));
    [tmp].into_iter().chain(own.map(|own| own.real)).filter(|path| is_folder(path)).collect()
}

/// The entries of `roots` that name a place for certain, and what is wrong with the others.
fn usable_roots(config: &AgentConfig, temporary: &[PathBuf]) -> (Vec<PathBuf>, Vec<String>) {
    let (mut found, mut problems) = (Vec::new(), Vec::new());
    for entry in &config.roots {
        match Some(expand(entry)).filter(|path| path.is_absolute()).and_then(|path| resolve(&path).ok()) {
            Some(root) => found.push(root),
            None => problems.push(format!("{} in `roots` is not an absolute path.", excerpt(entry))),
        }
    }
    if config.roots.is_empty() {
        problems.push("`roots` is empty.".to_owned());
    }
    let is_temporary = |path: &Path| temporary.iter().any(|folder| path.starts_with(folder));
    let is_writable =
        |path: &Path| is_temporary(path) || found.iter().any(|root| path.starts_with(&root.real));
    let mut roots = Vec::new();
    for root in &found {
        // A command could have put that link there, to choose the next session's root.
        match root.links.iter().find(|link| is_writable(link) && !is_temporary(&root.real)) {
            Some(link) => problems.push(format!(
                "`roots` leads through the link {}, which a command could replace; name the real folder.",
                link.display()
            )),
            None => roots.push(root.real.clone()),
        }
    }
    (roots, problems)
}
