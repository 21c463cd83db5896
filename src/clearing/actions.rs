//! The two ways in which a label goes. They state facts only.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::EmployeeName;
use crate::guard::{Action, Employee, EndsLabels, Maintenance, Operator, OperatorAttributes, Outlook};
use crate::policy::{Reference, TheGateway, TypedRequest, signatures};

signatures! {
    pub const CLEAR_LABELS = "clear_labels": OperatorAttributes, TheGateway, ClearContext;
    const EXPIRE_LABEL = "expire_label": Maintenance, TheGateway, ExpiryContext;
}

#[derive(Serialize, JsonSchema)]
pub struct ClearContext {
    employee: Reference<EmployeeName>,
    folders: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ExpiryContext {
    employee: Reference<EmployeeName>,
    label: String,
    lasts_until: Option<i64>,
    now: i64,
}

pub struct ClearLabels {
    pub by: Operator,
    pub employee: Employee,
    pub folders: Option<Outlook>,
}

impl Action for ClearLabels {
    fn requests(&self) -> Vec<TypedRequest> {
        let context =
            ClearContext { employee: Reference::to(&self.employee.name), folders: self.folders.is_some() };
        vec![CLEAR_LABELS.request(self.by.entity(), TheGateway::entity(), context)]
    }
}

impl EndsLabels for ClearLabels {
    fn employee(&self) -> &Employee {
        &self.employee
    }

    fn labels(&self) -> Vec<String> {
        self.employee.labels.names()
    }

    fn folders(&self) -> Option<&Outlook> {
        self.folders.as_ref()
    }
}

pub struct ExpireLabel {
    pub by: Maintenance,
    pub employee: Employee,
    pub label: String,
    pub lasts_until_ms: Option<i64>,
    pub now_ms: i64,
}

impl Action for ExpireLabel {
    fn requests(&self) -> Vec<TypedRequest> {
        let (employee, label) = (Reference::to(&self.employee.name), self.label.clone());
        let context = ExpiryContext { employee, label, lasts_until: self.lasts_until_ms, now: self.now_ms };
        vec![EXPIRE_LABEL.request(self.by.entity(), TheGateway::entity(), context)]
    }
}

impl EndsLabels for ExpireLabel {
    fn employee(&self) -> &Employee {
        &self.employee
    }

    fn labels(&self) -> Vec<String> {
        vec![self.label.clone()]
    }
}
