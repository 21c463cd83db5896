//! Who is calling: a bearer token, and nothing that a message says.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::allowance::Allowance;
use crate::base::{Code, EmployeeName, Refusal};
use crate::gateway::Gateway;
use crate::guard::Caller;
use crate::http::{bearer, refuse};
use crate::people::Identity;

/// A token can be replaced through another gateway, or deleted by hand, so it is polled.
const RECHECK: Duration = Duration::from_millis(500);

/// What the routes share.
pub struct Entrance {
    pub gateway: Arc<Gateway>,
    /// One for each employee, however many tokens and connections it uses.
    pub allowances: Mutex<HashMap<EmployeeName, Arc<Allowance>>>,
    pub stopping: CancellationToken,
    pub tasks: TaskTracker,
}

/// The bearer of a valid token.
#[derive(Clone)]
pub struct Visitor {
    pub token: String,
    pub employee: EmployeeName,
    /// The shell session that confines it, if it was started by `cedarchest run`.
    pub run: Option<String>,
    token_id: Option<String>,
    pub allowance: Arc<Allowance>,
}

impl Visitor {
    /// A connection lasts longer than its employee may, so this is asked before every message.
    pub fn is_current(&self, gateway: &Gateway) -> bool {
        gateway.guard.home().changes.at_one_moment(|| employee_of(gateway, &self.token).is_some())
    }

    /// Returns once the token has been replaced or deleted, or its `cedarchest run` is over.
    pub async fn voided(&self, gateway: &Gateway) {
        // An `agent.toml` that is away while an editor saves it must end nothing, so only the token is looked at.
        let lasts = || match &self.token_id {
            Some(id) => *id == gateway.guard.settings.token_id(&self.employee),
            None => self.is_current(gateway),
        };
        while lasts() {
            tokio::time::sleep(RECHECK).await;
        }
    }

    pub fn caller(&self, tool: &'static str) -> Caller {
        Caller { token_id: self.token_id.clone(), ..Caller::new(self.employee.clone(), tool) }
    }

    pub fn gone() -> Refusal {
        let message = "This connection's employee was removed or its token has changed. Nothing was done. \
                       Retry; if that fails too, tell the operator.";
        Refusal::new(Code::Disabled, message)
    }
}

impl FromRequestParts<Arc<Entrance>> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, entrance: &Arc<Entrance>) -> Result<Self, Response> {
        // A known token gets through to its call, which tells the model that the database is away.
        let caught_up = entrance.gateway.guard.home().catch_up();
        let known =
            bearer(&request.headers).and_then(|token| Some((token, employee_of(&entrance.gateway, token)?)));
        let Some((token, (employee, run, token_id))) = known else {
            caught_up.map_err(|away| refuse(StatusCode::SERVICE_UNAVAILABLE, away.code, &away.message))?;
            let message = "Send `Authorization: Bearer TOKEN` with the token that `cedarchest agent token NAME` prints.";
            let refusal = refuse(StatusCode::UNAUTHORIZED, Code::Unauthorized, message);
            return Err(([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response());
        };
        let allowance = Arc::clone(entrance.allowances.lock().entry(employee.clone()).or_default());
        Ok(Self { token: token.to_owned(), employee, run, token_id, allowance })
    }
}

fn employee_of(gateway: &Gateway, token: &str) -> Option<(EmployeeName, Option<String>, Option<String>)> {
    match gateway.people.recognise(token) {
        Ok(Some(Identity::Employee { name, run, token_id })) => Some((name, run, token_id)),
        _ => None,
    }
}
