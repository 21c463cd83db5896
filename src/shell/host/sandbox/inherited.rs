//! The descriptors that a new process starts with.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use nix::spawn::PosixSpawnFileActions;

/// Descriptors to hand to the new process, and to no other that the gateway starts meanwhile.
pub(super) struct Inherited {
    pub actions: PosixSpawnFileActions,
    held: Vec<OwnedFd>,
}

impl Inherited {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self { actions: PosixSpawnFileActions::init()?, held: Vec::new() })
    }

    /// Returns the number that `descriptor` has in the new process. A duplicate reserves it.
    pub(super) fn pass(&mut self, descriptor: OwnedFd) -> io::Result<RawFd> {
        let reserved = descriptor.try_clone()?;
        let number = reserved.as_raw_fd();
        self.held.push(reserved);
        self.pass_as(descriptor, number)?;
        Ok(number)
    }

    pub(super) fn pass_as(&mut self, descriptor: OwnedFd, number: RawFd) -> io::Result<()> {
        self.actions.add_dup2(descriptor.as_raw_fd(), number)?;
        self.held.push(descriptor);
        Ok(())
    }
}
