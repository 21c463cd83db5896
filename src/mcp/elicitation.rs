//! Puts a question to the person at the client, and tells their answer from one that the client made up.

use std::time::{Duration, Instant};

use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema};
use rmcp::service::ElicitationMode;
use rmcp::{Peer, RoleServer, ServiceError};

use crate::guard::ClientAnswer;

/// After this long without an answer in the client, the question goes to the dashboard.
const PATIENCE: Duration = Duration::from_secs(300);
/// It is required and has no default. Clients accept a form without fields by themselves.
const FIELD: &str = "approve";
/// MCP keeps `decline` for a person's no. These clients also send it, at once, where they cannot show a form.
const DECLINE_BY_THEMSELVES: [&str; 2] = ["codex-mcp-client", "claude-code"];
/// Nobody reads a command and turns it down in less.
const READING_TIME: Duration = Duration::from_secs(2);

pub async fn ask(peer: &Peer<RoleServer>, message: String) -> ClientAnswer {
    let schema =
        ElicitationSchema::builder().required_bool_with(FIELD, |field| field.title("Allow this call"));
    let takes_forms = peer.supported_elicitation_modes().contains(&ElicitationMode::Form);
    let (true, Some(client), Ok(requested_schema)) = (takes_forms, peer.peer_info(), schema.build()) else {
        return ClientAnswer::Unsupported;
    };
    let form = ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };
    let asked = Instant::now();
    match peer.create_elicitation_with_timeout(form, Some(PATIENCE)).await {
        Ok(result) => meaning(&result, &client.client_info.name, asked.elapsed()),
        Err(ServiceError::Timeout { .. }) => ClientAnswer::TimedOut,
        Err(_) => ClientAnswer::Failed,
    }
}

fn meaning(result: &ElicitResult, client: &str, took: Duration) -> ClientAnswer {
    let filled = result.content.as_ref().and_then(|content| content.get(FIELD)?.as_bool());
    let is_made_up = took < READING_TIME && DECLINE_BY_THEMSELVES.contains(&client);
    match (&result.action, filled) {
        (ElicitationAction::Accept, Some(true)) => ClientAnswer::Yes,
        (ElicitationAction::Accept, Some(false)) => ClientAnswer::No,
        (ElicitationAction::Accept, None) => ClientAnswer::Empty,
        (ElicitationAction::Decline, _) if !is_made_up => ClientAnswer::No,
        _ => ClientAnswer::Dismissed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decline_is_a_no_unless_it_came_at_once_from_a_client_that_makes_them_up() {
        let declined = |client, took| meaning(&ElicitResult::new(ElicitationAction::Decline), client, took);
        assert_eq!(declined("claude-code", Duration::ZERO), ClientAnswer::Dismissed);
        assert_eq!(declined("claude-code", READING_TIME), ClientAnswer::No);
        assert_eq!(declined("another", Duration::ZERO), ClientAnswer::No);
    }
}
