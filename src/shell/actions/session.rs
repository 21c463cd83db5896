//! Opening a shell session, looking at it, choosing its preset, and forgetting it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Places;
use crate::base::{Code, EmployeeName, Needs, ShellSessionId};
use crate::guard::{
    Action, EmployeeAttributes, InCall, Maintenance, Operator, OperatorAttributes, TokenFacts,
};
use crate::home::Preset;
use crate::policy::{EntityType, NoFacts, Reference, TheGateway, TypedEntity, TypedRequest, signatures};
use crate::sessions::Restrains;
use crate::shell::session::{ShellSession, ShellSessionAttributes};
use crate::shell::setting::Setting;

signatures! {
    const OPEN_SHELL = "open_shell": EmployeeAttributes, ShellSessionAttributes, InCall<OpenContext>;
    pub const VIEW_SHELL = "view_shell": EmployeeAttributes, ShellSessionAttributes, InCall<NoFacts>;
    const CHANGE_PRESET = "change_preset": EmployeeAttributes, ShellSessionAttributes, InCall<ChangePresetContext>;
    const SET_PRESET = "set_preset": OperatorAttributes, ShellSessionAttributes, ChoiceContext;
    const SET_DEFAULT_PRESET = "set_default_preset": OperatorAttributes, TheGateway, ChoiceContext;
    const FORGET_SHELL = "forget_shell": Maintenance, StoredShell, ForgetContext;
    const FORGET_CHECKPOINTS = "forget_checkpoints": Maintenance, StoredCheckpoints, ForgetContext;
}

/// Give a connection its session.
pub struct OpenShell {
    pub setting: Setting,
    pub opening: Opening,
}

pub enum Opening {
    Fresh,
    /// The connection names the session, or has had it before.
    Resumed,
    TakenUp(TakeUp),
}

pub struct TakeUp {
    pub held: bool,
    pub last_used: Timestamp,
    pub token: TokenFacts,
    /// What the connection would get instead.
    pub fresh: Box<ShellSession>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TakeUpFacts {
    held: bool,
    last_used: i64,
    now: i64,
    token: TokenFacts,
    fresh: FreshFacts,
}

#[derive(Serialize, JsonSchema)]
struct FreshFacts {
    root: String,
    preset: Reference<Preset>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenContext {
    places: Places,
    take_up: Option<TakeUpFacts>,
}

impl Action for OpenShell {
    fn requests(&self) -> Vec<TypedRequest> {
        let setting = &self.setting;
        let take_up = match &self.opening {
            Opening::Resumed => return vec![setting.request(VIEW_SHELL, setting.call.context(NoFacts {}))],
            Opening::Fresh => None,
            Opening::TakenUp(TakeUp { held, last_used, token, fresh }) => Some(TakeUpFacts {
                held: *held,
                last_used: last_used.as_millisecond(),
                now: setting.call.now.as_millisecond(),
                token: token.clone(),
                fresh: FreshFacts {
                    root: fresh.root.to_string_lossy().into_owned(),
                    preset: Reference::to(&fresh.preset),
                },
            }),
        };
        vec![
            setting
                .request(OPEN_SHELL, setting.call.context(OpenContext { places: setting.places(), take_up })),
        ]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }
}

/// Look at the session's preset, its jobs or their output.
pub struct ViewShell(pub Setting);

impl Action for ViewShell {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![self.0.request(VIEW_SHELL, self.0.call.context(NoFacts {}))]
    }
}

/// An employee changes its own session's preset.
#[derive(Debug)]
pub struct ChangePreset {
    pub setting: Setting,
    pub preset: Preset,
}

#[derive(Serialize, JsonSchema)]
struct ChangePresetContext {
    mode: Reference<Preset>,
}

impl Action for ChangePreset {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = ChangePresetContext { mode: Reference::to(&self.preset) };
        vec![self.setting.request(CHANGE_PRESET, self.setting.call.context(context))]
    }

    fn needs(&self) -> Option<Needs> {
        Some(Needs { once_only: true, ..self.setting.needs(self.preset, None) })
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.setting.detail(code)
    }
}

/// An operator changes a session's preset.
#[derive(Debug)]
pub struct SetPreset {
    pub operator: Operator,
    pub session: ShellSession,
    pub max_preset: Preset,
    pub preset: Preset,
    pub acknowledged: bool,
}

impl SetPreset {
    pub fn narrows(&self) -> bool {
        self.preset < self.session.preset_within(self.max_preset)
    }
}

impl Restrains for SetPreset {
    fn employee(&self) -> &EmployeeName {
        &self.session.employee
    }

    fn by(&self) -> &str {
        &self.operator.name
    }
}

#[derive(Serialize, JsonSchema)]
struct ChoiceContext {
    mode: Reference<Preset>,
    acknowledged: bool,
}

impl Action for SetPreset {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = ChoiceContext { mode: Reference::to(&self.preset), acknowledged: self.acknowledged };
        vec![SET_PRESET.request(self.operator.entity(), self.session.entity(self.max_preset), context)]
    }
}

/// An operator changes the preset that later sessions start with.
#[derive(Debug)]
pub struct SetDefault {
    pub operator: Operator,
    pub preset: Preset,
    pub acknowledged: bool,
}

impl Action for SetDefault {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = ChoiceContext { mode: Reference::to(&self.preset), acknowledged: self.acknowledged };
        vec![SET_DEFAULT_PRESET.request(self.operator.entity(), TheGateway::entity(), context)]
    }
}

/// A session's record on disk, whether or not it can be read.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredShell {
    /// When it was last opened or changed.
    pub last_used: i64,
    /// Whether some process has it open.
    pub held: bool,
}

impl EntityType for StoredShell {
    const NAME: &'static str = "StoredShell";
}

/// Delete a session's record.
pub struct ForgetShell {
    pub by: Maintenance,
    pub id: ShellSessionId,
    pub stored: StoredShell,
    pub now: Timestamp,
}

#[derive(Serialize, JsonSchema)]
struct ForgetContext {
    now: i64,
}

impl Action for ForgetShell {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = ForgetContext { now: self.now.as_millisecond() };
        vec![FORGET_SHELL.request(self.by.entity(), TypedEntity::new(&self.id, self.stored), context)]
    }
}

/// The checkpoints of one root.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredCheckpoints {
    pub last_used: i64,
    /// Whether a session of this process has them open.
    pub held: bool,
    /// How many of the employee's other roots were used later.
    pub newer: usize,
}

impl EntityType for StoredCheckpoints {
    const NAME: &'static str = "StoredCheckpoints";
}

pub struct ForgetCheckpoints {
    pub by: Maintenance,
    pub employee: EmployeeName,
    pub key: String,
    pub stored: StoredCheckpoints,
    pub now: Timestamp,
}

impl Action for ForgetCheckpoints {
    fn requests(&self) -> Vec<TypedRequest> {
        let stored = TypedEntity::new(format!("{}/{}", self.employee, self.key), self.stored);
        vec![FORGET_CHECKPOINTS.request(
            self.by.entity(),
            stored,
            ForgetContext { now: self.now.as_millisecond() },
        )]
    }
}
