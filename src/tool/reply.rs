//! What a tool gives back.

use bytes::Bytes;
use serde::Serialize;

use crate::base::{Code, Refusal};

/// One JSON object as text, and perhaps an image after it.
pub struct Reply {
    pub json: String,
    pub png: Option<Bytes>,
}

/// A tool's result: a [`Reply`], or anything that can be written as JSON.
pub trait IntoReply {
    fn into_reply(self) -> Result<Reply, Refusal>;
}

impl IntoReply for Reply {
    fn into_reply(self) -> Result<Reply, Refusal> {
        Ok(self)
    }
}

impl<T: Serialize> IntoReply for T {
    fn into_reply(self) -> Result<Reply, Refusal> {
        let json =
            serde_json::to_string(&self).map_err(|error| Refusal::new(Code::Internal, error.to_string()))?;
        Ok(Reply { json, png: None })
    }
}
