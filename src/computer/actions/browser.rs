//! Driving a session's browser, and looking at its page.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Code, EmployeeName, TeamName};
use crate::computer::step::Step;
use crate::guard::{Action, Call, EmployeeAttributes, InCall, Operator, OperatorAttributes, Whose};
use crate::network::{Egress, Endpoint};
use crate::policy::{NoFacts, TypedRequest, signatures};
use crate::sessions::{SessionAttributes, SessionFacts};

signatures! {
    pub const BROWSE = "browse": EmployeeAttributes, SessionAttributes, InCall<BrowseContext>;
    pub const SCREENSHOT = "screenshot": EmployeeAttributes, SessionAttributes, InCall<NoFacts>;
    const WATCH = "watch": OperatorAttributes, SessionAttributes, Whose;
}

/// Take a step. Opening a URL asks for its host in the same batch, so that one approval covers both.
#[derive(Debug)]
pub struct Browse {
    pub egress: Egress,
    pub step: Step,
    pub actions: i64,
    pub max_actions: i64,
}

/// Neither the URL nor typed text is a fact: both can hold secrets, and facts are logged.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BrowseContext {
    actions: i64,
    max_actions: i64,
    scheme: Option<String>,
}

impl Browse {
    /// Where the step leads, if it names that.
    pub fn endpoint(&self) -> Option<Endpoint> {
        match &self.step {
            Step::Navigate { url, .. } => Endpoint::of_url(url),
            _ => None,
        }
    }
}

impl Action for Browse {
    fn requests(&self) -> Vec<TypedRequest> {
        let Egress { call, session, .. } = &self.egress;
        let scheme =
            if let Step::Navigate { url, .. } = &self.step { Some(url.scheme().to_owned()) } else { None };
        let context =
            call.context(BrowseContext { actions: self.actions, max_actions: self.max_actions, scheme });
        let browse = BROWSE.request(call.employee.entity(), session.entity(&call.employee.name), context);
        [browse].into_iter().chain(self.endpoint().map(|to| self.egress.request(&to, None))).collect()
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.egress.detail(self.endpoint().as_ref(), code)
    }
}

/// See the page, as pixels or as text.
#[derive(Debug)]
pub struct Look {
    pub call: Call,
    pub session: SessionFacts,
}

impl Action for Look {
    fn requests(&self) -> Vec<TypedRequest> {
        let employee = &self.call.employee;
        vec![SCREENSHOT.request(
            employee.entity(),
            self.session.entity(&employee.name),
            self.call.context(NoFacts {}),
        )]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.call.detail(code)
    }
}

/// An operator sees the page.
#[derive(Debug)]
pub struct Watch {
    pub by: Operator,
    pub employee: EmployeeName,
    /// That employee's.
    pub teams: Vec<TeamName>,
    pub session: SessionFacts,
}

impl Action for Watch {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![WATCH.request(self.by.entity(), self.session.entity(&self.employee), Whose::of(&self.teams))]
    }
}
