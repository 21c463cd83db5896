//! What a tool is given and what it gives back.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject};
use rmcp::{Peer, RoleServer};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::domain::{Caller, Code, Refusal};
use crate::gateway::Gateway;
use crate::mcp::handler::Connection;

/// One call of a tool.
#[derive(Clone)]
pub struct Call {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
    /// The client, for asking its user a question.
    pub peer: Peer<RoleServer>,
    /// Fires when the client cancels or goes away. The tool's future is never dropped halfway.
    pub cancelled: CancellationToken,
    pub(in crate::mcp) connection: Arc<Connection>,
    pub(in crate::mcp) arguments: Arc<JsonObject>,
}

impl Call {
    /// The arguments, which already have the types that the tool declared.
    pub fn args<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_path_to_error::deserialize(&*self.arguments)
            .map_err(|error| Refusal::invalid(error.to_string()))
    }

    /// Runs a use case that waits for the disk without holding up the other calls in flight.
    pub async fn blocking<A, R>(
        self,
        use_case: impl FnOnce(&Gateway, &Caller, A) -> Result<R, Refusal> + Send + 'static,
    ) -> Result<Reply, Refusal>
    where
        A: DeserializeOwned + Send + 'static,
        R: Serialize,
    {
        let _thread = self.connection.visitor.allowance.thread().await;
        if self.cancelled.is_cancelled() {
            return Err(cancelled());
        }
        let (caller, arguments) = (self.caller.clone(), self.args()?);
        let run = move |gateway: &Arc<Gateway>| Reply::json(&use_case(gateway, &caller, arguments)?);
        if self.connection.may_block.load(Ordering::Relaxed) && self.connection.calls.len() == 1 {
            return run(&self.gateway);
        }
        self.gateway.blocking(run).await
    }
}

/// A tool's result: one JSON object as text, and perhaps an image after it.
pub struct Reply(Vec<ContentBlock>);

impl Reply {
    pub fn json(value: &impl Serialize) -> Result<Self, Refusal> {
        let text =
            serde_json::to_string(value).map_err(|error| Refusal::new(Code::Internal, error.to_string()))?;
        Ok(Self(vec![ContentBlock::text(text)]))
    }

    pub fn with_png(mut self, png: &[u8]) -> Self {
        self.0.push(ContentBlock::image(BASE64_STANDARD.encode(png), "image/png"));
        self
    }

    /// A refusal is a result too, so that the model reads it and can do what it says.
    pub(in crate::mcp) fn result(outcome: Result<Self, Refusal>) -> CallToolResult {
        match outcome {
            Ok(reply) => CallToolResult::success(reply.0),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(json!(refusal).to_string())]),
        }
    }
}

pub fn cancelled() -> Refusal {
    Refusal::new(Code::Cancelled, "The call was cancelled.")
}
