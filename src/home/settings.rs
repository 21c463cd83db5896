//! Reads the home's settings as they are at this moment. What cannot be read is never taken for absent.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use super::agent::AgentConfig;
use super::brakes::{Brake, Brakes};
use super::credentials::Credentials;
use super::layout::Home;
use super::policy_folder::{PolicyFiles, PolicyFolder};
use super::restraints::{Restraint, Restraints};
use super::section::Invalid;
use super::servers::{ServerFiles, is_server_file};
use super::site::{self, Config};
use super::teams::SettingsFile;
use super::threat::Threat;
use super::tokens::Tokens;
use super::watched::{Loads, Watched};
use crate::base::text::{excerpt, is_policy_file};
use crate::base::{Code, EmployeeName, Refusal, TeamName, WorkspaceId, refusal};

type Digests = Arc<BTreeMap<WorkspaceId, String>>;

type ReadFile = Result<Arc<SettingsFile>, Invalid>;

pub struct Settings {
    pub brakes: Arc<Brakes>,
    home: Home,
    config: Watched<Config>,
    threat: Watched<Result<Threat, Invalid>>,
    /// In a fleet: the file that stops this machine alone.
    own_threat: Option<Watched<Result<Threat, Invalid>>>,
    agents: Watched<ReadFile>,
    teams: Watched<ReadFile>,
    team_names: Watched<Vec<String>>,
    credentials: Watched<Result<Digests, Invalid>>,
    restraints: Watched<Restraints>,
    /// In a fleet: a `suspended.json` that holds on this machine alone.
    own_restraints: Option<Watched<Restraints>>,
    tokens: Watched<Tokens>,
    /// Restraints and tokens, which are read through this only so that their changes are told.
    state_files: Watched<()>,
    trash: Watched<HashMap<String, i64>>,
    policies: PolicyFolder,
    server_files: PolicyFolder,
    servers: Mutex<Option<(PolicyFiles, Arc<ServerFiles>)>>,
    pub(super) loads: Loads,
}

impl Settings {
    pub fn new(home: Home) -> Self {
        let loads = Loads::default();
        Self {
            brakes: Arc::default(),
            policies: PolicyFolder::new(&home, home.policies_dir(), is_policy_file, &loads),
            server_files: PolicyFolder::new(&home, home.servers_dir(), is_server_file, &loads),
            servers: Mutex::default(),
            config: Watched::of(&home).reporting_to(&loads),
            threat: Watched::of(&home).reporting_to(&loads),
            agents: Watched::of(&home).reporting_to(&loads),
            credentials: Watched::of(&home),
            restraints: Watched::of(&home),
            own_restraints: home.fleet().map(|_| Watched::default()),
            tokens: Watched::of(&home),
            state_files: Watched::of(&home).reporting_to(&loads),
            trash: Watched::of(&home),
            teams: Watched::of(&home).reporting_to(&loads),
            team_names: Watched::of(&home),
            own_threat: home.fleet().map(|_| Watched::default()),
            loads,
            home,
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
        match (self.threat_in(&self.threat), self.own_threat.as_ref().map(|own| self.threat_in(own))) {
            (only, None) => only,
            (Ok(Threat::Red), _) | (_, Some(Ok(Threat::Red))) => Ok(Threat::Red),
            (shared, Some(own)) => Ok(shared?.max(own?)),
        }
    }

    /// The level that the dashboard sets. In a fleet, a machine's own file can raise it for that machine.
    pub fn shared_threat(&self) -> Threat {
        self.brakes.threat().max(self.threat_in(&self.threat).unwrap_or(Threat::Yellow))
    }

    fn threat_in(&self, watched: &Watched<Result<Threat, Invalid>>) -> Result<Threat, Invalid> {
        let parse = |text: &str| {
            text.trim().parse().map_err(|_| {
                let found = excerpt(text.trim());
                Invalid(format!(
                    "threat_level holds {found}, which counts as YELLOW; write GREEN, YELLOW or RED."
                ))
            })
        };
        match watched.file(self.home.threat_file(), parse) {
            Ok(Some(level)) => (*level).clone(),
            Ok(None) => Ok(Threat::Green),
            Err(cause) => Err(Invalid::unreadable("threat_level", cause)),
        }
    }

    /// What is in force for an employee, with what its teams give. `None` when there is no such employee.
    pub fn agent(&self, name: &EmployeeName) -> Option<Result<Arc<AgentConfig>, Invalid>> {
        Some(self.agent_file(name)?.and_then(|own| self.with_its_teams(&own)))
    }

    pub fn with_its_teams(&self, own: &SettingsFile) -> Result<Arc<AgentConfig>, Invalid> {
        if own.stated.teams.is_empty() {
            return Ok(own.alone.clone());
        }
        let teams = own.stated.teams.iter().map(|team| {
            let missing = || {
                Err(Invalid(format!(
                    "teams/{team}.toml is missing, so the members of that team are switched off."
                )))
            };
            self.team_file(team).unwrap_or_else(missing)
        });
        own.joined(&teams.collect::<Result<Vec<_>, _>>()?).map(Arc::new)
    }

    /// An employee's own file. `None` when there is no such employee.
    pub fn agent_file(&self, name: &EmployeeName) -> Option<ReadFile> {
        let file = || format!("agents/{name}/agent.toml");
        let parse = |text: &str| SettingsFile::of_employee(&file(), text).map(Arc::new);
        match self.agents.file(self.home.agent_file(name), parse) {
            Ok(read) => read.map(|read| (*read).clone()),
            Err(cause) => Some(Err(Invalid::unreadable(&file(), cause))),
        }
    }

    /// `None` when there is no such team.
    pub fn team_file(&self, name: &TeamName) -> Option<ReadFile> {
        let file = || format!("teams/{name}.toml");
        let parse = |text: &str| SettingsFile::of_team(&file(), text).map(Arc::new);
        match self.teams.file(self.home.team_file(name), parse) {
            // A file system that ignores case would give `Finance` the rights of `finance`, without its policies.
            Ok(read) => read
                .filter(|_| self.team_file_names().contains(&format!("{name}.toml")))
                .map(|read| (*read).clone()),
            Err(cause) => Some(Err(Invalid::unreadable(&file(), cause))),
        }
    }

    /// The teams that an employee's own file names, whether or not their files are sound.
    pub fn teams_of(&self, name: &str) -> Vec<TeamName> {
        let own = name.parse().ok().and_then(|name| self.agent_file(&name)?.ok());
        own.map(|own| own.stated.teams.clone()).unwrap_or_default()
    }

    /// Every team, in order of name.
    pub fn teams(&self) -> Vec<TeamName> {
        let files = self.team_file_names();
        let mut names: Vec<TeamName> =
            files.iter().filter_map(|file| file.strip_suffix(".toml")?.parse().ok()).collect();
        names.sort();
        names
    }

    fn team_file_names(&self) -> Arc<Vec<String>> {
        let names = self.team_names.saved_names(&self.home.teams_dir(), |name| name.ends_with(".toml"));
        names.ok().flatten().unwrap_or_default()
    }

    /// Every employee, in order of name.
    pub fn employees(&self) -> Vec<EmployeeName> {
        let mut names: Vec<EmployeeName> = self
            .home
            .names(&self.home.agents_dir())
            .into_iter()
            .flatten()
            .filter_map(|name| name.parse().ok())
            .filter(|name| self.agent_file(name).is_some())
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
        let stored_in = |watched: &Watched<Restraints>| match watched
            .folder(self.home.state_dir(name), Restraints::among)
        {
            Ok(stored) => stored.map_or_else(Restraints::default, |stored| *stored),
            Err(_) => Restraints { suspended: true, ..Restraints::default() },
        };
        let mut stored = stored_in(&self.restraints);
        stored.suspended |= self.own_restraints.as_ref().is_some_and(|own| stored_in(own).suspended);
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

    pub fn policy_files(&self) -> PolicyFiles {
        self.policies.current()
    }

    /// The same `Arc` comes back while the files are the same.
    pub fn servers(&self) -> Arc<ServerFiles> {
        let (files, mut last) = (self.server_files.current(), self.servers.lock());
        let servers = match last.take() {
            Some((before, servers)) if before == files => servers,
            other => Arc::new(ServerFiles::of(&files, &other.map(|it| it.1).unwrap_or_default())),
        };
        Arc::clone(&last.insert((files, servers)).1)
    }

    /// Reads every file that people edit, those that have gone too, so that no change waits for its next use.
    pub fn read_all(&self) {
        let known = self.agents.known();
        let known = known.iter().filter_map(|file| file.parent()?.file_name()?.to_str()?.parse().ok());
        known.for_each(|name| drop(self.agent_file(&name)));
        let known = self.teams.known();
        let known = known.iter().filter_map(|file| file.file_stem()?.to_str()?.parse().ok());
        known.chain(self.teams()).for_each(|name| drop(self.team_file(&name)));
        let _ = (self.config(), self.threat(), self.policies.current(), self.server_files.current());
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
        let mut of_teams = self.teams.overdue();
        of_teams.retain(|file| self.teams_of(employee).iter().any(|team| *file == self.home.team_file(team)));
        let mut files =
            [self.config.overdue(), self.threat.overdue(), self.policies.files.overdue(), of_teams]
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
        self.agent_file(name)
            .map(drop)
            .ok_or_else(|| refusal!(NotFound, "agent-missing", name = name.as_str()))
    }

    /// Refuses a name that no team has.
    pub fn require_team(&self, name: &TeamName) -> Result<(), Refusal> {
        self.team_file(name).map(drop).ok_or_else(|| refusal!(NotFound, "team-missing", name = name.as_str()))
    }
}

fn trash_entry(entry: &str) -> Option<(String, i64)> {
    let (name, stamp) = entry.rsplit_once('_')?;
    let at = TimeZone::UTC.to_timestamp(DateTime::strptime("%Y%m%d%H%M%S", stamp).ok()?).ok()?;
    Some((name.to_owned(), at.as_millisecond()))
}
