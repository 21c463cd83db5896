//! Takes a backup while gateways go on serving.
//!
//! Only one workspace is locked at a time, and only while it is read, not while it is compressed. The
//! employees' files are copied after the workspaces, so each workspace finds its owner's credential.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tempfile::{NamedTempFile, TempDir};

use super::archive::{Counted, Writer};
use super::sealing;
use crate::audit::{DIGESTS_FOLDER, Log, Logs, SALT_FILE, Snapshot};
use crate::backup::actions::BackUp;
use crate::backup::report::{ArchiveError, BackedUp, Progress};
use crate::base::WorkspaceId;
use crate::guard::{LabelStore, Permit};
use crate::home::{CHECKPOINTS_FOLDER, Home, SCRATCH_FOLDER, SERVER_SECRETS_FOLDER, Settings, durable};
use crate::workspaces::{Export, Spooled, Workspaces};

pub fn back_up(
    permit: Permit<BackUp>,
    home: &Home,
    workspaces: &Workspaces,
    now: Timestamp,
    progress: Progress,
) -> Result<BackedUp, ArchiveError> {
    let BackUp { archive, overwrite, .. } = permit.action();
    let (at_archive, logs) = (ArchiveError::at(archive), Logs::new(home.root()));
    let snapshots = Log::ALL.iter().map(|&log| logs.read(log)).collect::<Result<Vec<_>, _>>();
    let snapshots = snapshots.map_err(ArchiveError::at(home.root()))?;
    let folder = destination(archive, home, *overwrite)?;
    let export = workspaces.export(&permit)?;

    let draft = NamedTempFile::with_prefix_in(".cedarchest-backup-", &folder).map_err(&at_archive)?;
    let scratch = private_folder_in(&folder).map_err(&at_archive)?;
    let sums = tempfile::tempfile_in(&scratch).map_err(&at_archive)?;

    let mut copier = Copier {
        home,
        writer: Writer::new(draft.as_file(), sums, now).map_err(&at_archive)?,
        archive,
        report: BackedUp::default(),
        progress,
        done: 0,
        total: export.bytes()
            + snapshots.iter().flat_map(Snapshot::files).map(|(_, bytes, _)| bytes).sum::<u64>(),
    };

    if export.is_needed() {
        copier.workspaces(&export, scratch.path())?;
    }
    for (name, bytes, rows) in snapshots.iter().flat_map(Snapshot::files) {
        copier.file(Path::new(name), bytes, rows)?;
    }
    let labels = scratch.path().join("labels");
    if LabelStore::copy(home, &labels).map_err(ArchiveError::at(&home.labels_file()))? {
        copier.plain_file(&copier.relative(&home.labels_file()), &labels)?;
    }
    copier.folder(Path::new(""))?;

    let report = copier.finish().map_err(&at_archive)?;
    let named = if *overwrite { draft.persist(archive) } else { draft.persist_noclobber(archive) };
    named.map_err(io::Error::from).and_then(|_| durable::sync_dir(&folder)).map_err(&at_archive)?;
    Ok(report)
}

/// The folder that the archive goes in.
fn destination(archive: &Path, home: &Home, overwrite: bool) -> Result<PathBuf, ArchiveError> {
    let folder = archive.parent().unwrap_or(archive);
    let folder = folder.canonicalize().map_err(ArchiveError::at(folder))?;
    if folder.starts_with(home.root().canonicalize().map_err(ArchiveError::at(home.root()))?) {
        return Err(ArchiveError::InsideHome);
    }
    match fs::symlink_metadata(archive) {
        Ok(found) if !found.is_file() => {
            Err(ArchiveError::at(archive)(io::Error::other("not a regular file; name the file to create")))
        }
        Ok(_) if !overwrite => Err(ArchiveError::Exists),
        _ => Ok(folder),
    }
}

fn private_folder_in(folder: &Path) -> io::Result<TempDir> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix(".cedarchest-backup-").permissions(private).tempdir_in(folder)
}

struct Copier<'a> {
    home: &'a Home,
    writer: Writer<'a>,
    archive: &'a Path,
    report: BackedUp,
    progress: Progress<'a>,
    done: u64,
    total: u64,
}

impl Copier<'_> {
    fn workspaces(&mut self, export: &Export, scratch: &Path) -> Result<(), ArchiveError> {
        let (at_archive, registry) = (ArchiveError::at(self.archive), scratch.join("registry"));
        let spool = tempfile::tempfile_in(scratch).map_err(&at_archive)?;
        self.writer.folder(&self.relative(&self.home.workspaces_dir())).map_err(&at_archive)?;
        export.copy(&registry, &spool, |id, spooled| match spooled {
            Ok(spooled) => self.workspace(id, spooled, &spool),
            // One unreadable workspace must not cost all the others their backup.
            Err(error) => {
                self.report.failed.push((id.clone(), error.to_string()));
                Ok(())
            }
        })?;
        self.plain_file(&self.relative(&self.home.registry_file()), &registry)
    }

    fn workspace(&mut self, id: &WorkspaceId, spooled: Spooled, spool: &File) -> Result<(), ArchiveError> {
        self.report.unprocessable_items += spooled.unprocessable;
        let data = self.relative(&self.home.data_dir(id));
        for folder in [&self.relative(&self.home.workspace_dir(id)), &data] {
            self.writer.folder(folder).map_err(ArchiveError::at(self.archive))?;
        }
        if let Some((name, text)) = &spooled.mark {
            self.file(&data.with_file_name(name), text.len() as u64, text.as_bytes())?;
        }
        let folder = self.relative(&self.home.workspace_dir(id));
        spooled.files.iter().try_for_each(|(path, bytes)| self.file(&folder.join(path), *bytes, spool))
    }

    /// Copies what a folder of the home holds.
    fn folder(&mut self, path: &Path) -> Result<(), ArchiveError> {
        let source = self.home.root().join(path);
        let names =
            fs::read_dir(&source).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = unless_gone(names).map_err(ArchiveError::at(&source))?.unwrap_or_default();
        names.sort();
        for path in names.iter().map(|name| path.join(name)).filter(|it| !is_left_out(it)) {
            let source = self.home.root().join(&path);
            let found = if is_read_through_links(&path) {
                fs::metadata(&source)
            } else {
                fs::symlink_metadata(&source)
            };
            match unless_gone(found).map_err(ArchiveError::at(&source))? {
                Some(found) if found.is_dir() => {
                    self.writer.folder(&path).map_err(ArchiveError::at(self.archive))?;
                    self.folder(&path)?;
                }
                Some(found) if found.is_file() && found.len() <= sealing::MAX_BYTES => {
                    self.sealed_file(&path, &source)?;
                }
                Some(found) if found.is_file() => self.plain_file(&path, &source)?,
                None if !source.is_symlink() => {}
                _ => self.report.skipped.push(path.display().to_string()),
            }
        }
        Ok(())
    }

    fn sealed_file(&mut self, path: &Path, source: &Path) -> Result<(), ArchiveError> {
        let Some(content) = unless_gone(fs::read(source)).map_err(ArchiveError::at(source))? else {
            return Ok(());
        };
        let content = sealing::sealed(&Settings::new(self.home.clone()), path, &content);
        self.file(path, content.len() as u64, content.as_slice())
    }

    fn plain_file(&mut self, path: &Path, source: &Path) -> Result<(), ArchiveError> {
        let Some(file) = unless_gone(File::open(source)).map_err(ArchiveError::at(source))? else {
            return Ok(());
        };
        self.file(path, file.metadata().map_err(ArchiveError::at(source))?.len(), file)
    }

    fn file(&mut self, path: &Path, bytes: u64, content: impl Read) -> Result<(), ArchiveError> {
        let content = Counted(content, |count| {
            self.done += count;
            (self.progress)(self.done, self.total.max(self.done));
        });
        self.writer.file(path, bytes, content).map_err(ArchiveError::at(self.archive))
    }

    fn finish(self) -> io::Result<BackedUp> {
        Ok(BackedUp { contents: self.writer.finish()?, ..self.report })
    }

    fn relative(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.home.root()).unwrap_or(path).to_owned()
    }
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Locks and drafts mean nothing to another process. Approvals stay behind so that a restore cannot revive one
/// that has been used since. Workspaces, the registry, the labels and the logs are copied in their own ways.
fn is_left_out(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_ours = name.ends_with(".lock")
        || ["gateways", "computer_workspaces", SCRATCH_FOLDER, CHECKPOINTS_FOLDER, DIGESTS_FOLDER, "lost+found"].contains(&&*name)
        || ["computer_workspaces.db", "approvals.db", "labels.db"].iter().any(|database| name.starts_with(database))
        || ["decisions.", "security_audit."]
            .iter()
            .any(|log| name.starts_with(log) && name.trim_end_matches(".gz").ends_with(".jsonl"))
        // With the salt, short passwords could be tried against the digests of what is masked.
        || name == SALT_FILE;
    name.starts_with(".tmp")
        || path == Path::new(SERVER_SECRETS_FOLDER)
        || (is_ours && path.components().count() == 1)
}

/// The gateway reads its settings through links, so the archive holds what those lead to.
fn is_read_through_links(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_str().unwrap_or_default()).collect();
    matches!(
        names.as_slice(),
        ["config.toml" | "threat_level" | "policies" | "agents" | "teams" | "servers"]
            | ["policies" | "agents" | "teams" | "servers", _]
            | ["agents", _, "agent.toml"]
            | ["agents", _, "state", "token"]
    )
}
