//! The DevTools protocol over the browser's pipe: calls and their answers. A call fails at once when its
//! tab or the browser is gone; the time it may take otherwise is its caller's to limit.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use super::tabs::{Tab, Tabs};
use super::wire::{CHUNK_BYTES, DEVTOOLS, FrameKind, Wire};
use crate::base::{Code, Refusal};
use crate::computer::step::Viewport;

/// Room for a screenshot of noise at the largest viewport.
const MAX_MESSAGE_BYTES: usize = 48 * 1024 * 1024;

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
pub(super) enum CallFault {
    #[error(
        "The browser is gone: it crashed, its session ended or Docker stopped. Workspace files are unaffected; \
         call computer_session_start to go on."
    )]
    Ended,
    #[error("The page crashed, most likely for lack of memory. computer_navigate opens a fresh tab.")]
    Crashed,
    #[error("The page changed or closed during the call ({0}). Look at it again, then repeat the call.")]
    Changed(String),
}

impl From<CallFault> for Refusal {
    fn from(fault: CallFault) -> Self {
        let code = match fault {
            CallFault::Ended => Code::RuntimeUnavailable,
            CallFault::Crashed | CallFault::Changed(_) => Code::BrowserFailed,
        };
        Self::new(code, fault.to_string())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    error: Option<Failure>,
    #[serde(default)]
    session_id: String,
    #[serde(default)]
    method: String,
    #[serde(default, alias = "result")]
    params: Value,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

pub(super) struct Devtools {
    pub wire: Wire,
    pub tabs: watch::Sender<Tabs>,
    next_id: AtomicU64,
    /// Its lock also keeps the frames of one message together.
    pending: Mutex<HashMap<u64, oneshot::Sender<Result<Value, CallFault>>>>,
}

impl Devtools {
    pub fn new(wire: Wire, viewport: Viewport) -> Self {
        let tabs = watch::Sender::new(Tabs::new(viewport));
        Self { wire, tabs, next_id: AtomicU64::new(1), pending: Mutex::default() }
    }

    /// Calls a method of the browser itself.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, CallFault> {
        self.answer(self.post(None, method, params)).await
    }

    /// Calls a method of one tab.
    pub async fn call_tab(&self, tab: &Tab, method: &str, params: Value) -> Result<Value, CallFault> {
        let lost = self.until(|tabs| match tabs.find(&tab.session) {
            Some(tab) => tab.crashed.then_some(CallFault::Crashed),
            None => Some(CallFault::Changed("its tab is closed".into())),
        });
        tokio::select! {
            biased;
            answer = self.answer(self.post(Some(&tab.session), method, params)) => answer,
            fault = lost => Err(fault?),
        }
    }

    /// Waits until `probe` finds something in the tabs.
    pub async fn until<T>(&self, probe: impl Fn(&Tabs) -> Option<T>) -> Result<T, CallFault> {
        let mut tabs = self.tabs.subscribe();
        loop {
            if let Some(found) = probe(&tabs.borrow_and_update()) {
                return Ok(found);
            }
            self.wire
                .ended
                .run_until_cancelled(tabs.changed())
                .await
                .and_then(Result::ok)
                .ok_or(CallFault::Ended)?;
        }
    }

    async fn answer(&self, answer: oneshot::Receiver<Result<Value, CallFault>>) -> Result<Value, CallFault> {
        self.wire.ended.run_until_cancelled(answer).await.and_then(Result::ok).ok_or(CallFault::Ended)?
    }

    fn post(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> oneshot::Receiver<Result<Value, CallFault>> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let mut message = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        let (reply, answer) = oneshot::channel();
        let mut pending = self.pending.lock();
        pending.retain(|_, reply| !reply.is_closed());
        pending.insert(id, reply);
        for chunk in format!("{message}\0").as_bytes().chunks(CHUNK_BYTES) {
            self.wire.send(DEVTOOLS, FrameKind::Data, chunk);
        }
        answer
    }

    /// Takes the next bytes of the pipe, on which a NUL ends each message.
    pub fn receive(&self, message: &mut Vec<u8>, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(end) = memchr::memchr(0, bytes) {
            message.extend_from_slice(&bytes[..end]);
            self.dispatch(&std::mem::take(message));
            bytes = &bytes[end + 1..];
        }
        message.extend_from_slice(bytes);
        if message.len() > MAX_MESSAGE_BYTES {
            return Err(io::Error::other("a DevTools message is too large"));
        }
        Ok(())
    }

    fn dispatch(&self, message: &[u8]) {
        let parsed = serde_json::from_slice::<Message>(message)
            .or_else(|_| serde_json::from_slice(&without_surrogates(message)));
        let Ok(Message { id, error, session_id, method, params }) = parsed else { return };
        if let Some(id) = id {
            if let Some(reply) = self.pending.lock().remove(&id) {
                let _ = reply.send(error.map_or(Ok(params), |error| Err(CallFault::Changed(error.message))));
            }
            return;
        }
        // Posted while the tabs are locked, so that a new tab is set up before any step can call it.
        self.tabs.send_modify(|tabs| {
            tabs.observe(&session_id, &method, &params, |session, method, params| {
                drop(self.post(session, method, params));
            });
        });
    }
}

/// A page can put half a surrogate pair into its title or a dialog, which JSON parsers refuse. Losing that
/// message would leave the dialog open for ever.
fn without_surrogates(message: &[u8]) -> Vec<u8> {
    let mut clean = message.to_vec();
    let mut at = 0;
    while let Some(escape) = clean.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += escape;
        if let Some(unit @ [b'u', b'd' | b'D', b'8'..=b'f', _, _]) = clean.get_mut(at + 1..at + 6) {
            unit.copy_from_slice(b"ufffd");
        }
        at += 2;
    }
    clean
}
