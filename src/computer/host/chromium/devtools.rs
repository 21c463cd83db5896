//! The DevTools protocol over the browser's pipe: calls and their answers. A call fails at once when its
//! tab or the browser is gone; the time it may take otherwise is its caller's to limit.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use super::tabs::{Tab, Tabs};
use super::tunnel::Tunnel;
use super::wire::{CHUNK_BYTES, DEVTOOLS, FrameKind, Wire};
use crate::base::{Code, Refusal};
use crate::computer::step::Viewport;

/// How long a call that needs no work from the page may take.
pub(super) const PROMPT: Duration = Duration::from_secs(3);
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
struct Event {
    #[serde(default)]
    session_id: String,
    method: String,
    #[serde(default)]
    params: Value,
}

#[derive(Deserialize)]
struct Answer<T> {
    error: Option<Failure>,
    result: Option<T>,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

pub(super) struct Devtools {
    pub wire: Wire,
    pub tabs: watch::Sender<Tabs>,
    /// The channels that the gateway has asked for, and the relay has yet to open.
    pub files: Mutex<HashMap<u32, oneshot::Sender<Tunnel>>>,
    next_id: AtomicU64,
    /// Its lock also keeps the frames of one message together.
    pending: Mutex<HashMap<u64, oneshot::Sender<Vec<u8>>>>,
}

impl Devtools {
    pub fn new(wire: Wire, viewport: Viewport) -> Self {
        let tabs = watch::Sender::new(Tabs::new(viewport));
        Self { wire, tabs, files: Mutex::default(), next_id: AtomicU64::new(1), pending: Mutex::default() }
    }

    /// Calls a method of the browser itself.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, CallFault> {
        self.answer(self.post(None, method, params)).await
    }

    /// Calls a method of one tab.
    pub async fn call_tab<T: DeserializeOwned>(
        &self,
        tab: &Tab,
        method: &str,
        params: Value,
    ) -> Result<T, CallFault> {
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

    /// A channel for a file in the container. `order` is as `relay.pl` takes it.
    pub async fn open_file(&self, order: &str) -> Result<Tunnel, CallFault> {
        // The relay counts its own up from 1.
        let (channel, (opened, tunnel)) =
            (self.next_id.fetch_add(1, Ordering::Relaxed) as u32 | 1 << 31, oneshot::channel());
        self.files.lock().insert(channel, opened);
        self.wire.send(channel, FrameKind::Open, order.as_bytes());
        self.wire.ended.run_until_cancelled(tunnel).await.and_then(Result::ok).ok_or(CallFault::Ended)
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

    async fn answer<T: DeserializeOwned>(&self, answer: oneshot::Receiver<Vec<u8>>) -> Result<T, CallFault> {
        let message =
            self.wire.ended.run_until_cancelled(answer).await.and_then(Result::ok).ok_or(CallFault::Ended)?;
        match parse(&message) {
            Some(Answer { result: Some(result), .. }) => Ok(result),
            Some(Answer { error: Some(Failure { message }), .. }) => Err(CallFault::Changed(message)),
            _ => Err(CallFault::Changed("its answer is too large, or malformed".into())),
        }
    }

    fn post(&self, session: Option<&str>, method: &str, params: Value) -> oneshot::Receiver<Vec<u8>> {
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

    /// Takes the next bytes of the pipe, on which a NUL ends each message. A page decides how long some are, so one that
    /// is too long is only cut off.
    pub fn receive(&self, message: &mut Vec<u8>, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == 0) {
            let text = piece.strip_suffix(&[0]);
            if message.len() < MAX_MESSAGE_BYTES {
                message.extend_from_slice(text.unwrap_or(piece));
            }
            if text.is_some() {
                self.dispatch(std::mem::take(message));
            }
        }
    }

    fn dispatch(&self, message: Vec<u8>) {
        if let Some(id) = id_of(&message) {
            if let Some(reply) = self.pending.lock().remove(&id) {
                let _ = reply.send(message);
            }
            return;
        }
        let Some(Event { session_id, method, params }) = parse(&message) else { return };
        // Posted while the tabs are locked, so that a new tab is set up before any step can call it.
        self.tabs.send_modify(|tabs| {
            tabs.observe(&session_id, &method, &params, |session, method, params| {
                drop(self.post(session, method, params));
            });
        });
    }
}

/// Chromium begins every answer with its id, so even one that was cut off finds its call.
fn id_of(message: &[u8]) -> Option<u64> {
    let digits = message.strip_prefix(br#"{"id":"#)?.split(|byte| !byte.is_ascii_digit()).next()?;
    std::str::from_utf8(digits).ok()?.parse().ok()
}

fn parse<T: DeserializeOwned>(message: &[u8]) -> Option<T> {
    serde_json::from_slice(message).or_else(|_| serde_json::from_slice(&without_surrogates(message))).ok()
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
