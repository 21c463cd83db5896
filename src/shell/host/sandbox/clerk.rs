//! The process in a sandbox that carries out the file tools, one after the other.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use super::desk::Desk;
use super::wire::{Bounds, FileTask};
use super::{channel, files};

pub(super) fn serve(gateway: &UnixStream, bounds: &Bounds, desk: Option<&OwnedFd>) -> io::Result<()> {
    let mut desk = confine(bounds, desk).map_err(|error| error.to_string());
    loop {
        let Ok((task, _)) = channel::receive::<FileTask>(gateway) else { return Ok(()) };
        let report = desk.as_mut().map(|desk| files::operate(&task, desk.as_mut()));
        channel::send(gateway, &report, &[])?;
    }
}

fn confine(bounds: &Bounds, desk: Option<&OwnedFd>) -> io::Result<Option<Desk>> {
    let Some((_runner, confinement)) = bounds else { return Ok(None) };
    let desk = Desk::open(desk, confinement.clone())?;
    #[cfg(target_os = "linux")]
    super::restrict::confine_clerk(*_runner, confinement)?;
    Ok(Some(desk))
}
