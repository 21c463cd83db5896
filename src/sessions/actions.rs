//! What can be done to a session of either kind.

use super::facts::{SessionAttributes, SessionFacts};
use crate::base::{Code, EmployeeName};
use crate::guard::{Action, Call, EmployeeAttributes, Maintenance, Operator, OperatorAttributes};
use crate::policy::{NoFacts, TheGateway, TypedRequest, signatures};

signatures! {
    const LIST_SESSIONS = "list_sessions": OperatorAttributes, TheGateway, NoFacts;
    const PAUSE = "pause": OperatorAttributes, SessionAttributes, NoFacts;
    const RESUME = "resume": OperatorAttributes, SessionAttributes, NoFacts;
    const STOP = "stop": EmployeeAttributes, SessionAttributes, NoFacts;
    const OPERATOR_ENDS = "end": OperatorAttributes, SessionAttributes, NoFacts;
    const MAINTENANCE_ENDS = "end": Maintenance, SessionAttributes, NoFacts;
}

pub struct ListSessions<'a>(pub &'a Operator);

impl Action for ListSessions<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_SESSIONS.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}

/// Pause a session, or resume it.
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
