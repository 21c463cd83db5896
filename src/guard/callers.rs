//! An employee as a principal, and the facts that every one of its calls has.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantNames;

use super::gate::{Approved, ClientApproved};
use super::labels::{HeldLabels, LabelStore};
use crate::base::{Code, EmployeeName, Refusal, ServerName, TeamName, WorkspaceId};
use crate::home::{AgentConfig, Brake, Config, Preset, Restraints, Settings, Spending, Switch, Threat};
use crate::policy::{EntityType, Facts, Reference, TypedEntity, facts_of};

/// Who is calling which tool. The name comes from the transport, never from an argument.
#[derive(Clone, Debug)]
pub struct Caller {
    pub employee: EmployeeName,
    pub tool: &'static str,
    pub approved: Approved,
    pub client_approved: ClientApproved,
    /// Names the employee's token that the call came with. What the call starts ends with that token.
    pub token_id: Option<String>,
    /// What the client calls itself, for as long as it is connected. It is shown, and decides nothing.
    pub window: Weak<String>,
    /// When the call arrived, however long it has waited for a yes since.
    pub began: Instant,
    /// What its employee had spent then. Whatever asks in no call of its own has none.
    pub spent: Option<Spending>,
}

impl Caller {
    pub fn new(employee: EmployeeName, tool: &'static str) -> Self {
        let (approved, client_approved, token_id, window) = Default::default();
        Self {
            employee,
            tool,
            approved,
            client_approved,
            token_id,
            window,
            began: Instant::now(),
            spent: None,
        }
    }

    /// The call that is under way, or the latest, is not counted. Bytes are counted anew for a call that has waited.
    fn usage(&self, settings: &Settings, now: Timestamp) -> Spending {
        if let Some(spent) = self.spent.filter(|_| self.began.elapsed() < Duration::from_millis(2)) {
            return spent;
        }
        let by_now = Spending::of(settings.home(), &self.employee, now);
        let calls_this_hour =
            self.spent.map_or((by_now.calls_this_hour - 1).max(0), |spent| spent.calls_this_hour);
        Spending { calls_this_hour, ..by_now }
    }
}

/// An employee as its files describe it now. One that is gone, or of whose files one is invalid, has every switch off.
#[derive(Clone, Debug)]
pub struct Employee {
    pub name: EmployeeName,
    pub teams: Vec<TeamName>,
    pub computer_use: bool,
    pub workspaces: bool,
    pub shell: bool,
    pub restraints: Restraints,
    pub servers: Vec<ServerName>,
    pub allowed_tools: Vec<String>,
    pub denied_tools: Vec<String>,
    /// The digest of each owner credential that it holds.
    pub credentials: Arc<BTreeMap<WorkspaceId, String>>,
    /// When an employee of this name was last moved to the trash; 0 for never.
    pub removed_at_ms: i64,
    pub labels: Arc<HeldLabels>,
    pub usage: Spending,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EmployeeAttributes {
    computer_use: bool,
    workspaces: bool,
    shell: bool,
    allowed_tools: Vec<String>,
    denied_tools: Vec<String>,
    servers: Option<Vec<Reference<ServerName>>>,
    credential: String,
    share: Option<ShareFacts>,
    removed_at: i64,
    suspended: Option<bool>,
    paused: Option<bool>,
    narrowed_to: Option<Reference<Preset>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
    usage: Spending,
}

/// The share that an employee presents for another's workspace.
#[derive(Serialize, JsonSchema)]
pub struct ShareFacts {
    pub workspace: Reference<WorkspaceId>,
    pub write: bool,
    pub since: i64,
    pub team: Option<Reference<TeamName>>,
    pub personal: Option<PersonalShare>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PersonalShare {
    pub employee: Reference<EmployeeName>,
    pub credential: String,
    pub given_at: i64,
}

impl EntityType for EmployeeAttributes {
    const NAME: &'static str = EmployeeName::NAME;
}

impl Employee {
    pub fn entity(&self) -> TypedEntity<EmployeeAttributes> {
        self.presenting(None, None)
    }

    /// The principal, presenting the credential that it holds for `workspace`, if it holds one, and `share`.
    pub fn entity_for(
        &self,
        workspace: &WorkspaceId,
        share: Option<ShareFacts>,
    ) -> TypedEntity<EmployeeAttributes> {
        self.presenting(self.credentials.get(workspace), share)
    }

    fn presenting(
        &self,
        credential: Option<&String>,
        share: Option<ShareFacts>,
    ) -> TypedEntity<EmployeeAttributes> {
        let attributes = EmployeeAttributes {
            computer_use: self.computer_use,
            workspaces: self.workspaces,
            shell: self.shell,
            allowed_tools: self.allowed_tools.clone(),
            denied_tools: self.denied_tools.clone(),
            servers: (!self.servers.is_empty()).then(|| Reference::to_each(&self.servers)),
            credential: credential.cloned().unwrap_or_default(),
            share,
            removed_at: self.removed_at_ms,
            suspended: self.restraints.suspended.then_some(true),
            paused: self.restraints.paused.then_some(true),
            narrowed_to: self.restraints.narrowed_to.as_ref().map(Reference::to),
            labels: self.labels.names(),
            usage: self.usage,
        };
        TypedEntity::new(&self.name, attributes).within(&self.teams)
    }
}

/// What every request of one call has in common.
#[derive(Clone, Debug)]
pub struct Call {
    pub employee: Employee,
    pub tool: &'static str,
    pub approved: Approved,
    pub threat: Threat,
    pub now: Timestamp,
    /// What is wrong in the home's files, with the code of the refusal that each would lead to.
    pub problems: Vec<(Code, String)>,
}

/// The context of an action that a site's policies bind: its own facts, and the five that all of them have.
#[derive(Serialize, JsonSchema)]
pub struct InCall<C> {
    #[serde(flatten)]
    own: C,
    pub tool: &'static str,
    pub approved: Approved,
    threat: Reference<Threat>,
    hour: i8,
    weekday: i8,
}

impl EntityType for Threat {
    const NAME: &'static str = "Threat";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl EntityType for Preset {
    const NAME: &'static str = "Preset";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl Call {
    pub fn context<C>(&self, own: C) -> InCall<C> {
        let local = self.now.to_zoned_datetime(TimeZone::system());
        let (hour, weekday) = (local.hour(), local.weekday().to_monday_one_offset());
        InCall {
            own,
            tool: self.tool,
            approved: self.approved,
            threat: Reference::to(&self.threat),
            hour,
            weekday,
        }
    }

    /// The causes behind a refusal with `code`, for an action's `detail`.
    pub fn detail(&self, code: Code) -> Option<String> {
        let causes: Vec<&str> =
            self.problems.iter().filter(|(of, _)| *of == code).map(|(_, cause)| cause.as_str()).collect();
        (!causes.is_empty()).then(|| causes.join(" "))
    }
}

/// The facts of one call, and the settings that they were read from.
pub struct Gathered {
    pub call: Call,
    /// Has every switch off if the employee is gone or its file is invalid.
    pub agent: Arc<AgentConfig>,
    pub config: Arc<Config>,
}

impl Gathered {
    pub(super) fn read(
        settings: &Settings,
        labels: &LabelStore,
        caller: &Caller,
        now: Timestamp,
    ) -> Result<Self, Refusal> {
        let (name, config) = (&caller.employee, settings.config());
        let (held, held_threat) = (settings.brakes.held(), settings.brakes.threat());
        let is_left_on = |switch| held.is_empty() || !held.contains(&Brake::SwitchOff(name.clone(), switch));
        let mut problems = Vec::new();
        let agent = match settings.agent(name) {
            Some(Ok(agent)) => agent,
            missing => {
                let cause = missing.and_then(Result::err).map(|invalid| invalid.0);
                problems
                    .push((Code::Disabled, cause.unwrap_or_else(|| format!("There is no employee {name}."))));
                // It is still in its teams, for the policies and for those who see its rows.
                Arc::new(AgentConfig { teams: settings.teams_of(name.as_str()), ..AgentConfig::default() })
            }
        };
        let invalid = [config.workspaces.as_ref().err(), config.computer_use.as_ref().err()];
        problems.extend(invalid.into_iter().flatten().map(|invalid| (Code::Disabled, invalid.0.clone())));
        problems.dedup();
        let threat = settings.threat_as_written().unwrap_or_else(|invalid| {
            problems.push((Code::ThreatLevel, invalid.0));
            Threat::Yellow
        });
        let threat = threat.max(held_threat);
        let unknown = |invalid| Refusal::storage("tell which workspaces are the employee's", invalid);
        let removed_at_ms = settings.removed_at_ms(name).map_err(unknown)?;
        let employee = Employee {
            name: name.clone(),
            teams: agent.teams.clone(),
            computer_use: agent.computer_use && is_left_on(Switch::ComputerUse),
            workspaces: agent.workspace && is_left_on(Switch::Workspace),
            shell: agent.shell && is_left_on(Switch::Shell),
            restraints: settings.restraints(name),
            servers: agent.servers.clone(),
            allowed_tools: agent.allowed_tools.clone(),
            denied_tools: agent.denied_tools.clone(),
            credentials: settings.credentials(name).map_err(unknown)?,
            removed_at_ms,
            labels: Arc::new(labels.of(name, removed_at_ms)?),
            usage: caller.usage(settings, now),
        };

        let call = Call { employee, tool: caller.tool, approved: caller.approved, threat, now, problems };
        Ok(Self { call, agent, config })
    }

    /// The part of a context that does not pass, as the threat level or a session does.
    pub(super) fn lasting_facts(&self) -> Facts {
        #[derive(Serialize)]
        struct Lasting {
            tool: &'static str,
            enabled: bool,
        }
        facts_of(&Lasting { tool: self.call.tool, enabled: self.config.limits().enabled })
    }
}
