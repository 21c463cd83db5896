//! Reads the home's settings as they are at this moment. What cannot be read is never taken for absent.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::agent::AgentConfig;
use super::credentials::Credentials;
use super::layout::Home;
use super::section::Invalid;
use super::site::{self, Config};
use super::threat::Threat;
use super::tokens::Tokens;
use super::watched::Watched;
use crate::base::text::{excerpt, is_policy_file};
use crate::base::{EmployeeName, Refusal, WorkspaceId, refusal};

type Digests = Arc<BTreeMap<WorkspaceId, String>>;

/// One of the site's `policies/*.cedar`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyFile {
    /// The path within the home.
    pub name: String,
    pub text: String,
}

pub struct Settings {
    home: Home,
    config: Watched<Config>,
    threat: Watched<Result<Threat, Invalid>>,
    agents: Watched<Result<Arc<AgentConfig>, Invalid>>,
    credentials: Watched<Result<Digests, Invalid>>,
    tokens: Watched<Tokens>,
    trash: Watched<HashMap<String, i64>>,
    policy_names: Watched<Vec<String>>,
    policies: Watched<PolicyFile>,
}

impl Settings {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            config: Watched::default(),
            threat: Watched::default(),
            agents: Watched::default(),
            credentials: Watched::default(),
            tokens: Watched::default(),
            trash: Watched::default(),
            policy_names: Watched::default(),
            policies: Watched::default(),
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
        self.threat_as_written().unwrap_or(Threat::Yellow)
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
        let folder = self.home.policies_dir();
        let names = self
            .policy_names
            .folder(folder.clone(), |names| {
                names.into_iter().filter(|name| is_policy_file(name)).map(String::from).collect()
            })
            .map_err(|cause| Invalid::unreadable("policies/", cause))?;
        let read = |name: &String| {
            let shown = || format!("policies/{name}");
            self.policies
                .file(folder.join(name), |text| PolicyFile { name: shown(), text: text.to_owned() })
                .map_err(|cause| Invalid::unreadable(&shown(), cause))?
                .ok_or_else(|| {
                    Invalid::unreadable(&shown(), "it is a link to nothing, or has just been removed")
                })
        };
        names.iter().flat_map(|names| names.iter()).map(read).collect()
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
