//! Writes git's own files for a command, if their new text is harmless.
//!
//! The command never holds such a file. It renames another into its place, or writes to a placeholder, and either way
//! the broker stores a copy of what it has read.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;

use nix::errno::Errno;
use nix::fcntl::{OFlag, renameat};
use nix::sys::stat::Mode;
use nix::unistd::{UnlinkatFlags, unlinkat};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use super::caller::{Spot, Waiter};
use super::judge::{Broker, Draft};
use super::notices::Reply;
use crate::shell::host::protection::{Standing, VettedFile, draft_name, hold_drafts};
use crate::shell::host::sandbox::filters::DRAFT;

const MAX_BYTES: usize = 2 << 20;
/// Each process has one at a time.
const MAX_DRAFTS: usize = 16;

impl Broker {
    pub(super) fn begin_draft(
        &mut self,
        waiter: Waiter,
        kind: VettedFile,
        spot: &Spot,
        flags: OFlag,
    ) -> io::Result<Reply> {
        let replaces_all = flags.contains(OFlag::O_TRUNC) || spot.stat().is_err();
        // It counts as refused until a text has been stored, since a write that fails may never come here.
        let refusal = self.refuse(&spot.path, Standing::Protected);
        if !replaces_all || waiter.descriptor_path(DRAFT as u64).is_symlink() {
            return Err(refusal);
        }
        // It takes no write. So under any other number, as after a shell's `>`, writing fails.
        let placeholder = File::from(memfd_create("draft", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        fcntl_add_seals(&placeholder, SealFlags::WRITE | SealFlags::GROW | SealFlags::SEAL)?;
        self.drafts.drain(..self.drafts.len().saturating_sub(MAX_DRAFTS));
        let (path, text) = (spot.path.clone(), Vec::new());
        self.drafts.push(Draft {
            placeholder: placeholder.metadata().map(|it| (it.dev(), it.ino()))?,
            kind,
            path,
            text,
        });
        let close_on_exec = flags.contains(OFlag::O_CLOEXEC);
        Ok(Reply::File { file: placeholder.into(), close_on_exec, number: Some(DRAFT), is_program: false })
    }

    pub(super) fn write_draft(&mut self, waiter: Waiter, address: u64, length: u64) -> io::Result<Reply> {
        let held =
            fs::metadata(waiter.descriptor_path(DRAFT as u64)).map(|held| (held.dev(), held.ino())).ok();
        let Some(draft) = self.drafts.iter_mut().find(|draft| Some(draft.placeholder) == held) else {
            return Ok(Reply::LetThrough);
        };
        if length as usize > MAX_BYTES - draft.text.len() {
            return Err(Errno::EFBIG.into());
        }
        draft.text.extend(waiter.bytes(address, length as usize)?);
        let (kind, path, text) = (draft.kind, draft.path.clone(), draft.text.clone());
        self.desk.begin(true)?;
        // The folders may have moved since it was opened.
        let spot = waiter.spot(&path)?;
        if self.may_make(&spot.path)? != Standing::Vetted(kind) {
            return Err(Errno::ESTALE.into());
        }
        waiter.adopt_umask()?;
        self.store(kind, &spot, &text, 0o666)?;
        self.retract(&spot.path);
        Ok(Reply::Value(length as i64))
    }

    /// In a turn taken alone.
    pub(super) fn rename_vetted(
        &mut self,
        waiter: Waiter,
        kind: VettedFile,
        from: &Spot,
        to: &Spot,
    ) -> io::Result<Reply> {
        let (source, mut text) = (from.open(OFlag::O_RDONLY | OFlag::O_NONBLOCK, Mode::empty())?, Vec::new());
        let mode = source.metadata()?.mode();
        if source.take(MAX_BYTES as u64).read_to_end(&mut text)? == MAX_BYTES {
            return Err(Errno::EFBIG.into());
        }
        waiter.adopt_umask()?;
        self.store(kind, to, &text, mode)?;
        if from.path != to.path {
            unlinkat(&from.folder, from.name.as_os_str(), UnlinkatFlags::NoRemoveDir)?;
        }
        Ok(Reply::Value(0))
    }

    fn store(&mut self, kind: VettedFile, spot: &Spot, text: &[u8], mode: u32) -> io::Result<()> {
        if !self.desk.protection.is_harmless(kind, &spot.path, text) {
            return Err(self.refuse(&spot.path, Standing::Protected));
        }
        self.desk.announce_move()?;
        let (_held, name) = (hold_drafts(&spot.folder), draft_name());
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL;
        let mode = Mode::from_bits_truncate(mode & 0o666);
        let mut copy =
            File::from(nix::fcntl::openat(&spot.folder, name.as_str(), flags | OFlag::O_CLOEXEC, mode)?);
        let stored = copy
            .write_all(text)
            .and_then(|()| Ok(renameat(&spot.folder, name.as_str(), &spot.folder, spot.name.as_os_str())?));
        if stored.is_err() {
            unlinkat(&spot.folder, name.as_str(), UnlinkatFlags::NoRemoveDir).ok();
        }
        stored
    }
}
