//! What Cedar is told of the token that started a command or a session.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::EmployeeName;
use crate::home::Settings;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenFacts {
    started_with: String,
    current: String,
}

impl TokenFacts {
    /// `None` for what no token of the employee's started, such as the program of `cedarchest run`.
    pub fn read(settings: &Settings, employee: &EmployeeName, started_with: Option<&str>) -> Option<Self> {
        Some(Self::of(settings, employee, started_with?))
    }

    pub fn of(settings: &Settings, employee: &EmployeeName, started_with: &str) -> Self {
        Self { started_with: started_with.to_owned(), current: settings.token_id(employee) }
    }
}
