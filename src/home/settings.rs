//! Reads the home's settings as they are at this moment. What cannot be read is never taken for absent.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::agent::AgentConfig;
use super::brakes::{Brake, Brakes};
use super::credentials::Credentials;
use super::layout::Home;
use super::restraints::{Restraint, Restraints};
use super::section::Invalid;
use super::site::{self, Config};
use super::threat::Threat;
use super::tokens::Tokens;
use super::watched::{Loads, Watched};
use crate::base::text::{excerpt, is_policy_file};
use crate::base::{Code, EmployeeName, Refusal, WorkspaceId, refusal};

type Digests = Arc<BTreeMap<WorkspaceId, String>>;

/// One of the site's `policies/*.cedar`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyFile {
    /// The path within the home.
    pub name: String,
    pub text: String,
}

pub struct Settings {
    pub brakes: Arc<Brakes>,
    home: Home,
    config: Watched<Config>,
    threat: Watched<Result<Threat, Invalid>>,
    agents: Watched<Result<Arc<AgentConfig>, Invalid>>,
    credentials: Watched<Result<Digests, Invalid>>,
    restraints: Watched<Restraints>,
    tokens: Watched<Tokens>,
    /// Restraints and tokens, which are read through this only so that their changes are told.
    state_files: Watched<()>,
    trash: Watched<HashMap<String, i64>>,
    policy_names: Watched<Vec<String>>,
    policies: Watched<PolicyFile>,
    has_read_policies: AtomicBool,
    pub(super) loads: Loads,
}

impl Settings {
    pub fn new(home: Home) -> Self {
        let loads = Loads::default();
        Self {
            brakes: Arc::default(),
            home,
            config: Watched::reporting_to(&loads),
            threat: Watched::reporting_to(&loads),
            agents: Watched::reporting_to(&loads),
            credentials: Watched::default(),
            restraints: Watched::default(),
            tokens: Watched::default(),
            state_files: Watched::reporting_to(&loads),
            trash: Watched::default(),
            policy_names: Watched::default(),
            policies: Watched::reporting_to(&loads),
            has_read_policies: AtomicBool::new(false),
            loads,
        }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn config(&self) -> Arc<Config> {
        match self.config.file(self.home.config_file(), Config::parse) {
            Ok(Some(config)) => config,
            Ok(None) => Arc::new(Config::parse("")),
            Err(cause) => Arc::new(Config::from_table(Err(Invalid::unreadable(site::FILE, cause)))),
        }
    }

    /// The level in force: a file that names no level counts as YELLOW.
    pub fn threat(&self) -> Threat {
        self.brakes.threat().max(self.threat_as_written().unwrap_or(Threat::Yellow))
    }

    pub fn threat_as_written(&self) -> Result<Threat, Invalid> {
        let parse = |text: &str| {
            text.trim().parse().map_err(|_| {
                let found = excerpt(text.trim());
                Invalid(format!(
                    "threat_level holds {found}, which counts as YELLOW; write GREEN, YELLOW or RED."
                ))
            })
        };
        match self.threat.file(self.home.threat_file(), parse) {
            Ok(Some(level)) => (*level).clone(),
            Ok(None) => Ok(Threat::Green),
            Err(cause) => Err(Invalid::unreadable("threat_level", cause)),
        }
    }

    /// `None` when there is no such employee.
    pub fn agent(&self, name: &EmployeeName) -> Option<Result<Arc<AgentConfig>, Invalid>> {
        let file = || format!("agents/{name}/agent.toml");
        match self
            .agents
            .file(self.home.agent_file(name), |text| AgentConfig::parse(&file(), text).map(Arc::new))
        {
            Ok(read) => read.map(|config| (*config).clone()),
            Err(cause) => Some(Err(Invalid::unreadable(&file(), cause))),
        }
    }

    /// Every employee, in order of name.
    pub fn employees(&self) -> Vec<EmployeeName> {
        let mut names: Vec<EmployeeName> = std::fs::read_dir(self.home.agents_dir())
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .filter(|name| self.agent(name).is_some())
            .collect();
        names.sort();
        names
    }

    pub fn tokens(&self, name: &EmployeeName) -> std::io::Result<Arc<Tokens>> {
        Ok(self
            .tokens
            .file(self.home.token_file(name), |text| Tokens::parse(name, text))?
            .unwrap_or_default())
    }

    /// [`Tokens::id`]. Tokens that cannot be read are none.
    pub fn token_id(&self, name: &EmployeeName) -> String {
        self.tokens(name).unwrap_or_default().id().to_owned()
    }

    /// The digests of the owner credentials that an employee holds.
    pub fn credentials(&self, name: &EmployeeName) -> Result<Digests, Invalid> {
        let file = || format!("agents/{name}/state/computer_workspaces.json");
        let parse = |text: &str| Credentials::parse(&file(), text).map(|read| Arc::new(read.digests()));
        match self.credentials.file(self.home.credentials_file(name), parse) {
            Ok(read) => read.map_or_else(|| Ok(Digests::default()), |digests| (*digests).clone()),
            Err(cause) => Err(Invalid(format!("{} cannot be read: {cause}", file()))),
        }
    }

    /// Those on the disk and those held in memory. An employee whose `state/` cannot be listed is suspended.
    pub fn restraints(&self, name: &EmployeeName) -> Restraints {
        let held = self.brakes.held();
        let stored = match self.restraints.folder(self.home.state_dir(name), Restraints::among) {
            Ok(stored) => stored.map_or_else(Restraints::default, |stored| *stored),
            Err(_) => Restraints { suspended: true, ..Restraints::default() },
        };
        held.into_iter().fold(stored, |all, brake| match brake {
            Brake::Restraint(of, restraint) if of == *name => all.with(restraint),
            _ => all,
        })
    }

    /// When an employee of this name was last moved to the trash; 0 for never.
    pub fn removed_at_ms(&self, name: &EmployeeName) -> Result<i64, Invalid> {
        // The names come sorted, so of two stamps the later one stays.
        let latest = |names: Vec<&str>| names.into_iter().filter_map(trash_entry).collect();
        match self.trash.folder(self.home.trash_dir(), latest) {
            Ok(trash) => Ok(trash.and_then(|trash| trash.get(name.as_str()).copied()).unwrap_or(0)),
            Err(cause) => Err(Invalid(format!("agents/_trash cannot be read: {cause}"))),
        }
    }

    /// The site's policy files, in order of name. A file's `Arc` stays the same while its text does.
    pub fn policy_files(&self) -> Result<Vec<Arc<PolicyFile>>, Invalid> {
        // A file can go between the listing and its reading.
        let files = self.listed_policies().or_else(|_| self.listed_policies())?;
        self.has_read_policies.store(true, Ordering::Relaxed);
        Ok(files)
    }

    fn listed_policies(&self) -> Result<Vec<Arc<PolicyFile>>, Invalid> {
        let folder = self.home.policies_dir();
        let names = self.policy_names.saved_names(&folder, is_policy_file);
        let names = names.map_err(|cause| Invalid::unreadable("policies/", cause))?.unwrap_or_default();
        let read = |name: &String| {
            let shown = || format!("policies/{name}");
            match self
                .policies
                .file(folder.join(name), |text| PolicyFile { name: shown(), text: text.to_owned() })
            {
                Ok(file) => {
                    Some(file.ok_or_else(|| Invalid::unreadable(&shown(), "it is a link to nothing")))
                }
                // It is new, and the policies before it stand.
                Err(cause)
                    if cause.kind() == ErrorKind::WouldBlock
                        && self.has_read_policies.load(Ordering::Relaxed) =>
                {
                    None
                }
                Err(cause) => Some(Err(Invalid::unreadable(&shown(), cause))),
            }
        };
        if self.policies.len() > names.len() {
            let listed = |path: &PathBuf| names.iter().any(|name| path.ends_with(name));
            self.policies
                .known()
                .iter()
                .filter(|path| !listed(path))
                .for_each(|path| self.policies.forget(path));
        }
        names.iter().filter_map(read).collect()
    }

    /// Reads every file that people edit, those that have gone too, so that no change waits for its next use.
    pub fn read_all(&self) {
        let known = self.agents.known();
        let known = known.iter().filter_map(|file| file.parent()?.file_name()?.to_str()?.parse().ok());
        known.for_each(|name| drop(self.agent(&name)));
        let _ = (self.config(), self.threat(), self.policy_files());
        let state_files = self.employees().into_iter().flat_map(|name| {
            let restraints = Restraint::ALL.map(|it| it.file(&self.home, &name));
            restraints.into_iter().chain([self.home.token_file(&name)])
        });
        state_files
            .chain(self.state_files.known())
            .for_each(|file| drop(self.state_files.file(file, |_| ())));
    }

    /// Refuses a call that would be decided by the text that a file had before the saving that is under way.
    pub fn require_saved(&self, employee: &str) -> Result<(), Refusal> {
        let own = self
            .agents
            .overdue()
            .into_iter()
            .filter(|file| file.parent().is_some_and(|it| it.ends_with(employee)));
        let mut files = [self.config.overdue(), self.threat.overdue(), self.policies.overdue()]
            .into_iter()
            .flatten()
            .chain(own);
        let Some(file) = files.next() else { return Ok(()) };
        let message = format!(
            "A program is still writing {}, so nothing was done. Try again; if this lasts, an operator must end that program.",
            file.strip_prefix(self.home.root()).unwrap_or(&file).display()
        );
        Err(Refusal::new(Code::Busy, message))
    }

    /// Refuses a name that no employee has.
    pub fn require_employee(&self, name: &EmployeeName) -> Result<(), Refusal> {
        self.agent(name).map(drop).ok_or_else(|| refusal!(NotFound, "agent-missing", name = name.as_str()))
    }
}

fn trash_entry(entry: &str) -> Option<(String, i64)> {
    let (name, stamp) = entry.rsplit_once('_')?;
    let at = TimeZone::UTC.to_timestamp(DateTime::strptime("%Y%m%d%H%M%S", stamp).ok()?).ok()?;
    Some((name.to_owned(), at.as_millisecond()))
}
