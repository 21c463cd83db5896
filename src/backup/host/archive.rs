//! The archive's format: a gzipped tar that stock tools can open and check.
//!
//! ```text
//! cedarchest-backup.json    the format's version and the time
//! home/…                    folders and regular files, nothing else
//! SHA256SUMS                every file before it, in order, as `sha256sum -c` reads them
//! ```
//!
//! Both directions stream, so memory does not grow with the home.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::backup::report::{ArchiveError, Contents};
use crate::base::WorkspaceId;
use crate::base::secret::Hashed;

const FORMAT: u64 = 1;
const LABEL: &str = "cedarchest-backup.json";
const HOME: &str = "home";
const SUMS: &str = "SHA256SUMS";
/// The most that is read of a label or a path.
const MAX_TEXT_BYTES: u64 = 4096;

/// Hashes and counts what is read through it.
fn sum_line<R>(hashed: &Hashed<R>, name: &Path) -> Vec<u8> {
    [hashed.sha256().as_bytes(), b"  ", name.as_os_str().as_bytes(), b"\n"].concat()
}

/// Calls `moved` with the size of each read.
pub(super) struct Counted<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(u64)> Read for Counted<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| (self.1)(count as u64))
    }
}

fn tally(contents: &mut Contents, path: &Path, bytes: Option<u64>) {
    let is_workspace = || {
        let id = path.strip_prefix("computer_workspaces").ok().and_then(Path::to_str);
        id.is_some_and(|id| id.parse::<WorkspaceId>().is_ok())
    };
    contents.workspaces += u64::from(bytes.is_none() && is_workspace());
    contents.files += u64::from(bytes.is_some());
    contents.bytes += bytes.unwrap_or(0);
}

pub(super) struct Writer<'a> {
    tar: tar::Builder<GzEncoder<BufWriter<&'a File>>>,
    sums: BufWriter<File>,
    contents: Contents,
}

impl<'a> Writer<'a> {
    /// `scratch` is an empty file in which the hashes gather.
    pub(super) fn new(archive: &'a File, scratch: File, taken_at: Timestamp) -> io::Result<Self> {
        let tar = tar::Builder::new(GzEncoder::new(BufWriter::new(archive), Compression::fast()));
        let contents = Contents { taken_at, ..Contents::default() };
        let mut writer = Self { tar, sums: BufWriter::new(scratch), contents };
        let label =
            json!({ "format": FORMAT, "cedarchest": env!("CARGO_PKG_VERSION"), "taken_at": taken_at });
        let label = format!("{label}\n");
        writer.append(Path::new(LABEL), label.len() as u64, label.as_bytes())?;
        Ok(writer)
    }

    /// `path` is relative to the home.
    pub(super) fn folder(&mut self, path: &Path) -> io::Result<()> {
        tally(&mut self.contents, path, None);
        let mut header = self.header(EntryType::Directory, 0);
        self.tar.append_data(&mut header, Path::new(HOME).join(path), io::empty())
    }

    /// Takes exactly `bytes` bytes from `content`.
    pub(super) fn file(&mut self, path: &Path, bytes: u64, content: impl Read) -> io::Result<()> {
        tally(&mut self.contents, path, Some(bytes));
        self.append(&Path::new(HOME).join(path), bytes, content)
    }

    pub(super) fn finish(mut self) -> io::Result<Contents> {
        let bytes = self.sums.stream_position()?;
        self.sums.rewind()?;
        let mut header = self.header(EntryType::Regular, bytes);
        self.tar.append_data(&mut header, SUMS, self.sums.get_ref())?;
        self.tar.into_inner()?.finish()?.into_inner()?.sync_all()?;
        Ok(self.contents)
    }

    fn append(&mut self, name: &Path, bytes: u64, content: impl Read) -> io::Result<()> {
        let (mut header, mut content) =
            (self.header(EntryType::Regular, bytes), Hashed::new(content.take(bytes)));
        self.tar.append_data(&mut header, name, &mut content)?;
        if content.bytes < bytes {
            return Err(io::Error::other(format!(
                "{} shrank while it was copied; try again",
                name.display()
            )));
        }
        self.sums.write_all(&sum_line(&content, name))
    }

    fn header(&self, kind: EntryType, bytes: u64) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(if kind.is_dir() { 0o700 } else { 0o600 });
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.contents.taken_at.as_second().unsigned_abs());
        header.set_size(bytes);
        header
    }
}

/// Takes a path within the home, and a file's content or `None` for a folder.
pub(super) type VisitEntry<'a> = &'a mut dyn FnMut(&Path, Option<&mut dyn Read>) -> Result<(), ArchiveError>;

fn damaged(cause: impl ToString) -> ArchiveError {
    ArchiveError::Damaged(cause.to_string())
}

/// Reads an archive through. What `visit` was given can be trusted only once this has returned `Ok`.
pub(super) fn read(archive: impl Read, visit: VisitEntry) -> Result<Contents, ArchiveError> {
    let mut tar = tar::Archive::new(MultiGzDecoder::new(BufReader::new(archive)));
    // Raw, because the library would read a long name of any size into memory.
    let mut entries = tar.entries().map_err(damaged)?.raw(true);
    let mut sums = Sha256::new();

    let first = entries.next().and_then(Result::ok).filter(|entry| *entry.path_bytes() == *LABEL.as_bytes());
    let mut label = Hashed::new(first.ok_or(ArchiveError::NotABackup)?.take(MAX_TEXT_BYTES));
    let mut contents = read_label(&mut label)?;
    sums.update(sum_line(&label, Path::new(LABEL)));

    let mut long_name = None;
    let listed = loop {
        let mut entry = entries.next().ok_or_else(|| damaged("it ends too early"))?.map_err(damaged)?;
        let kind = entry.header().entry_type();
        if kind.is_gnu_longname() && entry.size() <= MAX_TEXT_BYTES && long_name.is_none() {
            let name = long_name.insert(Vec::new());
            entry.read_to_end(name).map_err(damaged)?;
            name.pop_if(|byte| *byte == 0);
            continue;
        }
        let name =
            PathBuf::from(OsStr::from_bytes(&long_name.take().unwrap_or_else(|| entry.path_bytes().into())));
        let mut content = Hashed::new(entry);
        if name == Path::new(SUMS) {
            io::copy(&mut content, &mut io::sink()).map_err(damaged)?;
            break content.sha256();
        }
        let path = within_home(&name)
            .filter(|_| kind.is_file() || kind.is_dir())
            .ok_or_else(|| damaged(format!("{name:?} is no file or folder of a home")))?;
        visit(path, kind.is_file().then_some(&mut content))?;
        io::copy(&mut content, &mut io::sink()).map_err(damaged)?;
        tally(&mut contents, path, kind.is_file().then_some(content.bytes));
        if kind.is_file() {
            sums.update(sum_line(&content, &name));
        }
    };
    if listed != hex::encode(sums.finalize()) {
        return Err(damaged(format!("its files do not match its {SUMS}")));
    }
    if entries.next().is_some() {
        return Err(damaged(format!("something follows {SUMS}")));
    }
    // Reading to the very end is what checks gzip's own checksum.
    io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(contents)
}

fn read_label(label: impl Read) -> Result<Contents, ArchiveError> {
    let label: Value = serde_json::from_reader(label).map_err(damaged)?;
    let unreadable = || damaged(format!("{LABEL} cannot be read"));
    match label["format"].as_u64().ok_or_else(unreadable)? {
        format if format > FORMAT => Err(ArchiveError::Newer { format }),
        _ => {
            let taken_at =
                label["taken_at"].as_str().and_then(|at| at.parse().ok()).ok_or_else(unreadable)?;
            Ok(Contents { taken_at, ..Contents::default() })
        }
    }
}

/// Only plain names pass, and no link is ever restored, so no path can lead out of the home.
fn within_home(name: &Path) -> Option<&Path> {
    let path = name.strip_prefix(HOME).ok().filter(|path| path.file_name().is_some())?;
    path.components().all(|part| matches!(part, Component::Normal(_))).then_some(path)
}
