//! What can be done to a session of either kind, and to all of an employee's at once.

use schemars::JsonSchema;
use serde::Serialize;

use super::facts::{SessionAttributes, SessionFacts};
use crate::base::{Code, EmployeeName};
use crate::guard::{
    Action, Asker, Call, EmployeeAttributes, HomeChangeContext, Maintenance, Matter, NeedsApproval, Operator,
    OperatorAttributes, Presentation, Presented,
};
use crate::policy::{NoFacts, Reference, Signature, TheGateway, TypedRequest, signatures};

signatures! {
    const LIST_SESSIONS = "list_sessions": OperatorAttributes, TheGateway, NoFacts;
    const PAUSE = "pause": OperatorAttributes, SessionAttributes, NoFacts;
    const RESUME = "resume": OperatorAttributes, SessionAttributes, NoFacts;
    const STOP = "stop": EmployeeAttributes, SessionAttributes, NoFacts;
    const OPERATOR_ENDS = "end": OperatorAttributes, SessionAttributes, NoFacts;
    const MAINTENANCE_ENDS = "end": Maintenance, SessionAttributes, NoFacts;
    pub const SUSPEND_EMPLOYEE = "suspend_employee": OperatorAttributes, TheGateway, HomeChangeContext;
    pub const RESUME_EMPLOYEE = "resume_employee": OperatorAttributes, TheGateway, HomeChangeContext;
    pub const LIFT_NARROWING = "lift_narrowing": OperatorAttributes, TheGateway, LiftContext;
}

/// The action on the card of `agent remove`.
pub const REMOVAL: &str = "remove_employee";

/// An operator's action that imposes a restraint on an employee, or lifts one.
pub trait Restrains {
    fn employee(&self) -> &EmployeeName;

    /// The operator's name.
    fn by(&self) -> &str;

    fn is_for_removal(&self) -> bool {
        false
    }
}

pub struct ListSessions<'a>(pub &'a Operator);

impl Action for ListSessions<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_SESSIONS.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}

/// Pause a session's employee, or resume it.
pub struct PauseSession {
    pub by: Operator,
    pub employee: EmployeeName,
    pub session: SessionFacts,
    pub paused: bool,
}

impl Action for PauseSession {
    fn requests(&self) -> Vec<TypedRequest> {
        let action = if self.paused { PAUSE } else { RESUME };
        vec![action.request(self.by.entity(), self.session.entity(&self.employee), NoFacts {})]
    }
}

impl Restrains for PauseSession {
    fn employee(&self) -> &EmployeeName {
        &self.employee
    }

    fn by(&self) -> &str {
        &self.by.name
    }
}

pub enum Ender {
    Employee(Box<Call>),
    Operator(Operator),
    Maintenance(Maintenance),
}

pub struct EndSession {
    pub by: Ender,
    pub employee: EmployeeName,
    pub session: SessionFacts,
}

impl EndSession {
    /// The name of the operator who ends it, if one does.
    pub fn operator(&self) -> Option<&str> {
        if let Ender::Operator(operator) = &self.by { Some(&operator.name) } else { None }
    }
}

impl Action for EndSession {
    fn requests(&self) -> Vec<TypedRequest> {
        let session = self.session.entity(&self.employee);
        vec![match &self.by {
            Ender::Employee(call) => STOP.request(call.employee.entity(), session, NoFacts {}),
            Ender::Operator(operator) => OPERATOR_ENDS.request(operator.entity(), session, NoFacts {}),
            Ender::Maintenance(maintenance) => {
                MAINTENANCE_ENDS.request(maintenance.entity(), session, NoFacts {})
            }
        }]
    }

    fn detail(&self, _: Code) -> Option<String> {
        if let Ender::Employee(call) = &self.by { call.detail(Code::NoSession) } else { None }
    }
}

impl Restrains for EndSession {
    fn employee(&self) -> &EmployeeName {
        &self.employee
    }

    fn by(&self) -> &str {
        self.operator().unwrap_or_default()
    }
}

/// Whether an employee may work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    Suspended,
    /// Suspended, because its removal was approved.
    AwaitingRemoval,
    Resumed,
}

impl Duty {
    pub fn signature(self) -> Signature<OperatorAttributes, TheGateway, HomeChangeContext> {
        if self == Self::Resumed { RESUME_EMPLOYEE } else { SUSPEND_EMPLOYEE }
    }
}

#[derive(Clone)]
pub struct SetDuty {
    pub by: Operator,
    pub employee: EmployeeName,
    pub duty: Duty,
    pub admin_exists: bool,
}

impl NeedsApproval for SetDuty {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.by)
    }

    fn matter(&self) -> Matter {
        let name = || self.employee.to_string();
        let (action, fields) = (self.duty.signature().name, vec![("employee".to_owned(), name())]);
        Matter { concerns: Some(name()), ..Matter::of_home(action, name(), name(), fields) }
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        self.duty.signature().request(self.by.entity(), TheGateway::entity(), context)
    }
}

impl Restrains for Presented<SetDuty> {
    fn employee(&self) -> &EmployeeName {
        &self.action.employee
    }

    fn by(&self) -> &str {
        &self.action.by.name
    }

    fn is_for_removal(&self) -> bool {
        self.action.duty == Duty::AwaitingRemoval
    }
}

pub struct LiftNarrowing {
    pub by: Operator,
    pub employee: EmployeeName,
}

#[derive(Serialize, JsonSchema)]
pub struct LiftContext {
    employee: Reference<EmployeeName>,
}

impl Action for LiftNarrowing {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = LiftContext { employee: Reference::to(&self.employee) };
        vec![LIFT_NARROWING.request(self.by.entity(), TheGateway::entity(), context)]
    }
}

impl Restrains for LiftNarrowing {
    fn employee(&self) -> &EmployeeName {
        &self.employee
    }

    fn by(&self) -> &str {
        &self.by.name
    }
}
