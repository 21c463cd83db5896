//! Puts a supervisor's limits in place: once where that will do, since installing a filter takes longer than a short
//! command does.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;

use super::wire::{Bounds, Program};

/// What a command has to do to itself between fork and exec, if anything.
pub(super) type Confine = Option<Box<dyn FnMut() -> io::Result<()> + Send + Sync>>;

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a broker"))]
pub(super) struct Confiner<'a> {
    bounds: &'a Bounds,
    desk: Option<&'a OwnedFd>,
    #[cfg(target_os = "linux")]
    brokerage: Option<super::broker::Brokerage>,
}

impl<'a> Confiner<'a> {
    pub(super) fn new(bounds: &'a Bounds, desk: Option<&'a OwnedFd>) -> Self {
        Self {
            bounds,
            desk,
            #[cfg(target_os = "linux")]
            brokerage: None,
        }
    }
}

#[cfg(target_os = "linux")]
impl Confiner<'_> {
    pub(super) fn begin(
        &mut self,
        program: &Program,
        streams: &[OwnedFd; 3],
        gateway: &Arc<Mutex<UnixStream>>,
    ) -> io::Result<Confine> {
        use super::broker::Brokerage;
        use super::desk::Desk;
        use super::restrict::{Restrictions, limit_processes};
        use super::runner::Runner;

        nix::sys::prctl::set_child_subreaper(true)?;
        let Some((runner, confinement)) = self.bounds else { return Ok(None) };
        let mut unapplied = None;
        if self.brokerage.is_none() {
            let mut restrictions = Restrictions::for_command(*runner, confinement)?;
            self.brokerage = Some(Brokerage::start(
                *runner,
                Desk::open(self.desk, confinement.clone())?,
                Arc::clone(gateway),
            )?);
            match runner {
                Runner::Bubblewrap => restrictions.apply()?,
                // Without namespaces, only a domain of its own keeps the command from signalling its supervisor.
                _ => unapplied = Some(restrictions),
            }
        }
        self.brokerage.iter().for_each(|brokerage| brokerage.begin(program, streams, Arc::clone(gateway)));
        // Without a user namespace it would count all of the user's processes.
        let max_processes = program.max_processes.filter(|_| *runner == Runner::Bubblewrap);
        if max_processes.is_none() && unapplied.is_none() {
            return Ok(None);
        }
        Ok(Some(Box::new(move || {
            max_processes.map_or(Ok(()), limit_processes)?;
            unapplied.as_mut().map_or(Ok(()), Restrictions::apply)
        })))
    }

    pub(super) fn can_go_on(&self) -> bool {
        self.brokerage.as_ref().is_some_and(super::broker::Brokerage::finish)
    }
}

/// Seatbelt has confined this process from outside, and leaves it nothing to add.
#[cfg(not(target_os = "linux"))]
impl Confiner<'_> {
    pub(super) fn begin(
        &mut self,
        _: &Program,
        _: &[OwnedFd; 3],
        _: &Arc<Mutex<UnixStream>>,
    ) -> io::Result<Confine> {
        Ok(None)
    }

    pub(super) fn can_go_on(&self) -> bool {
        false
    }
}
