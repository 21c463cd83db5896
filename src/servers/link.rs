//! One employee's session with one server, from its start to the reason for its end.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::actions::RunServer;
use super::host::{MAX_CALLS, ServerClient, ServerFault};
use super::secrets::Secrets;
use crate::base::masking::mask;
use crate::base::{Code, Refusal, ServerName, fit};
use crate::guard::{Call, Caller};
use crate::home::PinnedServer;
use crate::shell::HostedServer;

/// How much of a server's own words a refusal quotes.
const QUOTED_BYTES: usize = 1000;
/// A process closes its pipes a moment before it is known to have ended.
const LAST_WORDS_WITHIN: Duration = Duration::from_secs(3);

pub(super) struct Link {
    pub client: ServerClient,
    pub peer: ServerEnd,
    pub calls: Arc<Semaphore>,
    /// When its tools were last listed, and those of the pinned ones that were not as pinned.
    pub compared: Mutex<(Instant, BTreeSet<String>)>,
    pub listing: tokio::sync::Mutex<()>,
    pub last_used: Mutex<Instant>,
    pub ended: CancellationToken,
    why: OnceLock<Refusal>,
}

/// The server's side of a link, which is there before the handshake.
pub(super) struct ServerEnd {
    name: ServerName,
    /// The token that it was started with, and when an employee of that name had last been removed.
    started_by: (Option<String>, i64),
    /// Its employee's, at the start.
    pub cleared_ms: i64,
    pub patience: Duration,
    pub secrets: Secrets,
    pub hosted: Option<Arc<HostedServer>>,
    exit: Arc<(CancellationToken, OnceLock<String>)>,
    _carrying: Option<AbortOnDropHandle<()>>,
}

impl ServerEnd {
    pub fn new(
        RunServer { name, launch, secrets, call, .. }: &RunServer,
        token_id: Option<String>,
        hosted: Option<HostedServer>,
    ) -> Self {
        let (hosted, exit) = (hosted.map(Arc::new), Arc::<(CancellationToken, OnceLock<String>)>::default());
        let carry = |hosted: &Arc<HostedServer>| {
            let (hosted, exit) = (Arc::clone(hosted), Arc::clone(&exit));
            AbortOnDropHandle::new(tokio::spawn(async move {
                let _ = exit.1.set(hosted.until_it_ends().await);
                exit.0.cancel();
            }))
        };
        Self {
            name: name.clone(),
            started_by: (token_id, call.employee.removed_at_ms),
            cleared_ms: call.employee.labels.cleared_ms,
            patience: Duration::from_secs(launch.timeout_seconds.into()),
            secrets: secrets.clone(),
            _carrying: hosted.as_ref().map(carry),
            hosted,
            exit,
        }
    }

    /// Whether it was started by an earlier bearer of the caller's name, with an earlier token, or before a label was cleared.
    pub fn is_anothers(&self, caller: &Caller, call: &Call) -> bool {
        let (token_id, removed_at_ms) = &self.started_by;
        *removed_at_ms != call.employee.removed_at_ms
            || self.cleared_ms != call.employee.labels.cleared_ms
            || token_id.as_ref().zip(caller.token_id.as_ref()).is_some_and(|(then, now)| then != now)
    }

    pub fn has_exited(&self) -> bool {
        self.exit.0.is_cancelled()
    }

    /// `what` completes "The server …". What it said is quoted without its secrets.
    pub async fn unavailable(&self, what: &str, fault: ServerFault) -> Refusal {
        let has_gone = matches!(fault, ServerFault::Closed);
        let mut cause = match fault {
            ServerFault::Cancelled => return Refusal::cancelled(),
            ServerFault::Silent => format!("it gave no answer within {} s", self.patience.as_secs()),
            ServerFault::Closed => "it closed the connection".to_owned(),
            ServerFault::Broken(cause) | ServerFault::NoHandshake(cause) => cause,
        };
        let mut more = String::new();
        if let Some(hosted) = &self.hosted {
            if has_gone && tokio::time::timeout(LAST_WORDS_WITHIN, self.exit.0.cancelled()).await.is_ok() {
                cause = self.exit.1.get().cloned().unwrap_or(cause);
            }
            let blocked: Vec<String> =
                hosted.traffic().take_blocked().iter().map(|it| it.endpoint.to_string()).collect();
            more.extend(
                (!blocked.is_empty()).then(|| format!(" It could not connect to {}.", blocked.join(", "))),
            );
            let errors = self.secrets.hidden_in(&hosted.take_errors());
            let errors = mask(errors.trim());
            more.extend(
                (!errors.is_empty())
                    .then(|| format!(" Its last words: {:?}.", fit::end(&errors, QUOTED_BYTES))),
            );
        }
        let cause = self.secrets.hidden_in(&cause);
        let cause = fit::start(&mask(&cause), QUOTED_BYTES).trim_end_matches('.').to_owned();
        Refusal::new(Code::ServerUnavailable, format!("The server {} {what}: {cause}.{more}", self.name))
    }
}

impl Link {
    pub fn new(client: ServerClient, peer: ServerEnd) -> Self {
        let (now, (listing, ended, why)) = (Instant::now(), Default::default());
        let calls = Arc::new(Semaphore::new(MAX_CALLS));
        Self {
            client,
            peer,
            calls,
            compared: Mutex::new((now, BTreeSet::new())),
            listing,
            last_used: now.into(),
            ended,
            why,
        }
    }

    pub fn is_over(&self) -> bool {
        self.ended.is_cancelled() || self.client.is_closed() || self.peer.has_exited()
    }

    pub fn is_idle(&self) -> bool {
        self.calls.available_permits() == MAX_CALLS
    }

    /// The calls in flight are given `why`.
    pub fn end(&self, why: Option<Refusal>) {
        why.into_iter().for_each(|why| drop(self.why.set(why)));
        self.ended.cancel();
        self.client.close();
        self.peer.hosted.iter().for_each(|hosted| hosted.stop());
    }

    /// The refusal that ended it, if one did.
    pub fn why(&self) -> Option<Refusal> {
        self.why.get().cloned()
    }
}

/// A link from the moment at which it is asked for.
#[derive(Clone)]
pub(super) struct Slot {
    pub server: Arc<PinnedServer>,
    /// Everyone who comes while it starts waits for the same start.
    pub link: Shared<BoxFuture<'static, Result<Arc<Link>, Refusal>>>,
}

impl Slot {
    pub fn started(&self) -> Option<&Arc<Link>> {
        self.link.peek()?.as_ref().ok()
    }

    pub fn serves(&self, server: &Arc<PinnedServer>) -> bool {
        Arc::ptr_eq(&self.server, server)
            && self.link.peek().is_none_or(|link| link.as_ref().is_ok_and(|it| !it.is_over()))
    }
}
