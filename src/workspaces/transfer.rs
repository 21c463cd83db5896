//! Files of any kind and size, in and out as streams. They are the same `write` and `read` as a model's.

use std::io::{self, Read};
use std::sync::Arc;

use serde_json::json;

use super::Workspaces;
use super::actions::{ChangeFiles, FileReader, ReadFile};
use super::change::Written;
use super::host::{FileChange, Locked, NewContent};
use super::path::WorkspacePath;
use crate::base::masking::{SecretKinds, kinds_in_stream};
use crate::base::{Code, Refusal, WorkspaceId, blocking};
use crate::blobs::ContentReader;
use crate::guard::{CallSummary, Caller, ClientAnswer};
use crate::home::Access;

/// A transfer is decided again after each of these, so it ends soon after a brake or at the end of the room.
const DECIDE_EVERY: i64 = 8 << 20;
/// What has gone out cannot be taken back, so less of it goes undecided.
const DECIDE_A_READ_EVERY: i64 = 1 << 20;

/// A file that is about to arrive.
pub struct Arrival<'a> {
    pub id: &'a WorkspaceId,
    pub path: &'a WorkspacePath,
    /// What the sender says that its size is.
    pub size: Option<i64>,
    /// Whether it takes the place of a file that has the path.
    pub replaces: bool,
}

impl Arrival<'_> {
    pub(super) fn change(&self, content: NewContent) -> FileChange {
        let path = self.path.clone();
        if self.replaces { FileChange::Write { path, content } } else { FileChange::Add { path, content } }
    }
}

pub fn too_large(max_file_bytes: i64) -> Refusal {
    let message = format!(
        "The file is over `max_file_bytes`, {max_file_bytes} bytes, so nothing was written. Use a smaller one, or ask \
         an operator to raise the limit."
    );
    Refusal::new(Code::TooLarge, message)
}

/// Asks `check` about what has been read, after each read.
struct Metered<R, F> {
    from: R,
    arrived: i64,
    check: F,
}

impl<R: Read, F: FnMut(i64) -> Result<(), Refusal>> Read for Metered<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.from.read(buffer)?;
        self.arrived += count as i64;
        (self.check)(self.arrived).map(|()| count).map_err(io::Error::other)
    }
}

impl Workspaces {
    /// Takes in a content for [`Workspaces::put_file`], without the workspace's lock. One that would be refused is
    /// refused as early as a decision can tell. One that needs a yes is taken in, so that the yes is to its hash.
    pub fn receive(
        &self,
        caller: &Caller,
        arrival: &Arrival,
        from: impl Read,
    ) -> Result<NewContent, Refusal> {
        self.take_in(arrival, from, |locked, change| {
            let decided = self.foresee(self.planned(caller, locked, change, None)?, arrival);
            self.holders().inspect(|holders| holders.after_change(&caller.employee, decided.is_ok()));
            decided
        })
    }

    /// A file that came with a call which has already acted, and so must not be run again for a yes. The write asks
    /// for its own.
    pub async fn keep_arrived(
        self: &Arc<Self>,
        caller: &Caller,
        id: &WorkspaceId,
        path: &WorkspacePath,
        content: NewContent,
    ) -> Result<Written, Refusal> {
        let shown =
            json!({"workspace_id": id, "path": path, "size": content.size(), "sha256": content.sha256()});
        let summary = || CallSummary::of(&shown.as_object().cloned().unwrap_or_default());
        let add = |caller: Caller| {
            let (this, id, path, content) = (Arc::clone(self), id.clone(), path.clone(), content.clone());
            blocking(move || this.add_file(&caller, &id, path, content))
        };
        let caller =
            Caller { approved: Default::default(), client_approved: Default::default(), ..caller.clone() };
        let kept =
            self.gate.call(&caller, summary, |_| std::future::ready(ClientAnswer::Unsupported), add).await;
        kept.map_err(|refusal| Refusal { asking: None, ..refusal })
    }

    /// `decide` is asked about the write as far as it is known, again and again.
    pub(super) fn take_in(
        &self,
        arrival: &Arrival,
        from: impl Read,
        decide: impl Fn(Locked, FileChange) -> Result<(), Refusal>,
    ) -> Result<NewContent, Refusal> {
        let (most, mut next_decision) = (self.guard.settings.config().limits().max_file_bytes, 0);
        let mut check = |arrived: i64| {
            // An invalid section has no limit to tell of, and the decision says what is wrong with it.
            if arrival.size.unwrap_or(0).max(arrived) > most && most > 0 {
                return Err(too_large(most));
            }
            if arrived < next_decision {
                return Ok(());
            }
            next_decision = arrived + DECIDE_EVERY;
            let change = arrival.change(NewContent::announced(arrival.size, arrived));
            decide(self.lock(arrival.id, Access::Shared)?, change)
        };
        check(0)?;
        self.store.stage(arrival.id, &mut Metered { from, arrived: 0, check })
    }

    pub(super) fn foresee(&self, change: ChangeFiles, arrival: &Arrival) -> Result<(), Refusal> {
        // A site's rule may turn on the size, so without one its no is not final.
        let may_change = |refusal: &Refusal| {
            refusal.asking.is_some() || (refusal.code == Code::PolicyDenied && arrival.size.is_none())
        };
        self.guard.recheck(change).or_else(|refusal| if may_change(&refusal) { Ok(()) } else { Err(refusal) })
    }

    /// What [`Self::get_file`] gave, for a client that takes it at its own pace. It ends early once the read would
    /// be refused, or `is_wanted` fails.
    pub fn while_allowed(
        self: Arc<Self>,
        caller: Caller,
        (id, path, revision): (WorkspaceId, WorkspacePath, Option<i64>),
        from: ContentReader,
        is_wanted: impl Fn() -> Result<(), Refusal> + Send,
    ) -> impl Read + Send {
        let mut next_decision = DECIDE_A_READ_EVERY;
        let check = move |sent: i64| {
            if sent < next_decision {
                return Ok(());
            }
            next_decision = sent + DECIDE_A_READ_EVERY;
            is_wanted()?;
            let locked = self.lock(&id, Access::Shared)?;
            let by = FileReader::Employee(self.guard.gather(&caller)?.call);
            self.guard.recheck(ReadFile { by, file: self.store.locate(locked, path.clone(), revision) })
        };
        Metered { from, arrived: 0, check }
    }

    /// The kinds of secret in `content`, which [`Self::get_file`] has just given, if a policy minds them.
    pub fn secrets_in(
        &self,
        caller: &Caller,
        id: &WorkspaceId,
        path: &WorkspacePath,
        content: &ContentReader,
    ) -> Result<SecretKinds, Refusal> {
        if !self.guard.engine().interests().secrets {
            return Ok(SecretKinds::new());
        }
        let again =
            Some(self.get_file(caller, id, path, None)?.0).filter(|again| again.sha256 == content.sha256);
        let changed =
            || Refusal::new(Code::RevisionConflict, "The file was changed meanwhile. Repeat the call.");
        kinds_in_stream(again.ok_or_else(changed)?).map_err(|cause| Refusal::storage("read the file", cause))
    }

    /// The file as `revision` had it, or else as it is now, and the workspace's revision now.
    pub fn get_file(
        &self,
        caller: &Caller,
        id: &WorkspaceId,
        path: &WorkspacePath,
        revision: Option<i64>,
    ) -> Result<(ContentReader, i64), Refusal> {
        self.minding_the_host(id, |drift| {
            let locked = self.lock(id, Access::Shared)?;
            let (by, data_revision) =
                (FileReader::Employee(self.guard.gather(caller)?.call), locked.workspace().data_revision);
            let file = self.store.locate(locked, path.clone(), revision);
            Ok((self.store.read_file(self.guard.authorize(ReadFile { by, file })?, drift)?, data_revision))
        })
    }
}
