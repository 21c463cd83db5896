//! An operator's order about one workspace.

use super::{Action, Code, EmployeeName, Facts, Operator, Request, Workspace};

#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Order {
    Fence,
    Revoke,
    Regrant,
    Renew,
    Delete,
    Reassign(EmployeeName),
}

/// The host applies this only while the workspace still has the state version that was decided on.
#[derive(Clone, Debug)]
pub struct Administer {
    pub operator: Operator,
    pub workspace: Workspace,
    pub order: Order,
    pub context: Facts,
}

impl Action for Administer {
    fn requests(&self) -> Vec<Request> {
        let action = <&str>::from(&self.order);
        vec![Request::new(self.operator.entity(), action, self.workspace.entity(), self.context.clone())]
    }

    fn detail(&self, code: Code) -> Option<String> {
        (code == Code::WrongState).then(|| format!("It is {}.", self.workspace.state))
    }

    fn is_brake(&self) -> bool {
        matches!(self.order, Order::Fence | Order::Revoke)
    }
}
