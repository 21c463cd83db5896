//! Replacing an employee's token.

use crate::base::EmployeeName;
use crate::guard::{
    Asker, HomeChangeContext, Matter, NeedsApproval, Operator, OperatorAttributes, Presentation,
};
use crate::policy::{TheGateway, TypedRequest, signatures};

signatures! {
    pub const ROTATE_TOKEN = "rotate_token": OperatorAttributes, TheGateway, HomeChangeContext;
}

#[derive(Clone)]
pub struct RotateToken {
    pub operator: Operator,
    pub name: EmployeeName,
    pub admin_exists: bool,
}

impl NeedsApproval for RotateToken {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    fn matter(&self) -> Matter {
        let name = || self.name.to_string();
        let fields = vec![("employee".to_owned(), name())];
        Matter { concerns: Some(name()), ..Matter::of_home(ROTATE_TOKEN.name, name(), name(), fields) }
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        let context = HomeChangeContext { approval, admin_exists: self.admin_exists };
        ROTATE_TOKEN.request(self.operator.entity(), TheGateway::entity(), context)
    }
}
