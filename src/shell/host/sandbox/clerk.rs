//! The process in a sandbox that carries out the file tools, one after the other.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use super::desk::Desk;
use super::wire::{Bounds, FileTask};
use super::{channel, files};

pub(super) fn serve(gateway: &UnixStream, bounds: &Bounds, desk: Option<&OwnedFd>) -> io::Result<()> {
    let mut desk = confine(bounds, desk).map_err(|error| error.to_string());
    loop {
        let Ok((task, mut attached)) = channel::receive::<FileTask>(gateway) else { return Ok(()) };
        let mut stream = attached.pop().map(File::from);
        let report = desk.as_mut().map(|desk| files::operate(&task, desk.as_mut(), &mut stream));
        let opened = stream.filter(|_| !task.operation.writes());
        channel::send(gateway, &report, opened.as_ref().map(AsFd::as_fd).as_slice())?;
    }
}

fn confine(bounds: &Bounds, desk: Option<&OwnedFd>) -> io::Result<Option<Desk>> {
    let Some((_runner, confinement)) = bounds else { return Ok(None) };
    let desk = Desk::open(desk, confinement.clone())?;
    #[cfg(target_os = "linux")]
    super::restrict::confine_clerk(*_runner, confinement)?;
    Ok(Some(desk))
}
