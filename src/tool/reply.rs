//! What a tool gives back.

use bytes::Bytes;
use serde::Serialize;

use crate::base::{Code, Refusal, fit};

/// One JSON object as text, and perhaps an image after it.
pub struct Reply {
    pub json: String,
    /// With its media type.
    pub image: Option<(String, Bytes)>,
    /// Makes a part that fits, if `json` does not.
    part: Option<Box<dyn FnOnce() -> Result<Reply, Refusal> + Send + Sync>>,
}

/// A result that can be longer than [a client shows](fit).
pub trait Divisible: Serialize + Send + Sync + 'static {
    /// As much as fits, with the way to the rest.
    fn first_part(self) -> Self;
}

impl Reply {
    /// All of `result`, unless [`Reply::fitted`] is asked for.
    pub fn divisible(result: impl Divisible) -> Result<Self, Refusal> {
        let mut whole = (&result).into_reply()?;
        if fit::size_of_json(&whole.json) > fit::MAX_RESULT_BYTES {
            whole.part = Some(Box::new(move || result.first_part().into_reply()));
        }
        Ok(whole)
    }

    pub fn fitted(mut self) -> Result<Self, Refusal> {
        self.part.take().map_or(Ok(self), |part| part())
    }

    pub fn with_image(self, media_type: impl Into<String>, data: Bytes) -> Self {
        Self { image: Some((media_type.into(), data)), ..self }
    }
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
        Ok(Reply { json, image: None, part: None })
    }
}
