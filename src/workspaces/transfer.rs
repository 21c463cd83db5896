//! Files of any kind and size, in and out as streams. They are the same `write` and `read` as a model's.

use std::io::{self, Read};

use super::Workspaces;
use super::actions::{FileReader, ReadFile};
use super::host::{FileChange, NewContent};
use super::path::WorkspacePath;
use crate::base::{Code, Refusal, WorkspaceId};
use crate::blobs::ContentReader;
use crate::guard::Caller;
use crate::home::Access;

/// A transfer is decided again after each of these, so it ends soon after a brake or at the end of the room.
const DECIDE_EVERY: i64 = 8 << 20;

/// A file that is about to arrive.
pub struct Arrival<'a> {
    pub id: &'a WorkspaceId,
    pub path: &'a WorkspacePath,
    /// What the sender says that its size is.
    pub size: Option<i64>,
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
        let (most, mut next_decision) = (self.guard.settings.config().limits().max_file_bytes, 0);
        let mut check = |arrived: i64| {
            let size = arrival.size.unwrap_or(0).max(arrived);
            // An invalid section has no limit to tell of, and the decision says what is wrong with it.
            if size > most && most > 0 {
                let message = format!(
                    "The file is over `max_file_bytes`, {most} bytes, so nothing was written. Send a smaller one, or \
                     ask an operator to raise the limit."
                );
                return Err(Refusal::new(Code::TooLarge, message));
            }
            if arrived < next_decision {
                return Ok(());
            }
            next_decision = arrived + DECIDE_EVERY;
            self.foresee(caller, arrival, NewContent::announced(arrival.size, arrived))
        };
        check(0)?;
        self.store.stage(arrival.id, Metered { from, arrived: 0, check })
    }

    fn foresee(&self, caller: &Caller, arrival: &Arrival, content: NewContent) -> Result<(), Refusal> {
        let (locked, path) = (self.lock(arrival.id, Access::Shared)?, arrival.path.clone());
        let decided =
            self.guard.recheck(self.planned(caller, locked, FileChange::Write { path, content }, None)?);
        // A site's rule may turn on the size, so without one its no is not final.
        let may_change = |refusal: &Refusal| {
            refusal.asking.is_some() || (refusal.code == Code::PolicyDenied && arrival.size.is_none())
        };
        let decided = decided.or_else(|refusal| if may_change(&refusal) { Ok(()) } else { Err(refusal) });
        self.holders().inspect(|holders| holders.after_change(&caller.employee, decided.is_ok()));
        decided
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
