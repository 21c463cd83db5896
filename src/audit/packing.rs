//! Compresses closed files. A crash at any step leaves the plain file, the compressed one or both.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::log::Log;
use super::segments::{self, Closed, Form};
use crate::home::durable;

/// Higher levels take twice as long and save a few percent.
const LEVEL: u32 = 3;

/// Only one process may do this at a time.
pub(super) fn pack_closed_files(home: &Path, log: Log) -> io::Result<()> {
    // Always the same name, so that what a crash left is written over.
    let draft = home.join(format!(".tmp-{}.gz", log.stem()));
    for file in segments::closed(home, log)?.into_iter().filter(|file| file.form == Form::Plain) {
        let plain = home.join(file.name(log));
        write_packed(&plain, &draft).inspect_err(|_| drop(fs::remove_file(&draft)))?;
        fs::rename(&draft, home.join(Closed { form: Form::Packed, ..file }.name(log)))?;
        durable::sync_dir(home)?;
        fs::remove_file(plain)?;
    }
    Ok(())
}

fn write_packed(plain: &Path, draft: &Path) -> io::Result<()> {
    let mut source = segments::open(plain, &mut OpenOptions::new())?;
    let target = segments::open(draft, OpenOptions::new().write(true).create(true).truncate(true))?;
    let mut packer = GzEncoder::new(target, Compression::new(LEVEL));
    io::copy(&mut source, &mut packer)?;
    let target = packer.finish()?;
    // Readers pass over a file that is older than the rows that they want.
    target.set_modified(source.metadata()?.modified()?)?;
    target.sync_all()
}
