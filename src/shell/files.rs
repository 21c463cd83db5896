//! The file tools. A session remembers what it saw of each file, and overwrites nothing else.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::actions::{FileAccess, FileOperation};
use super::confinement::Confinement;
use super::escalation::{Asked, Escalation};
use super::host::lookout::Purpose;
use super::host::protection::Protection;
use super::host::sandbox::{FileState, FileStream, Shown};
use super::labelling::changed_with;
use super::live::Live;
use super::seat::Seat;
use super::setting::Setting;
use super::{Shells, places};
use crate::base::injection::{Scan, scan};
use crate::base::masking::{SecretKinds, kinds_in};
use crate::base::text::fence;
use crate::base::{Code, FileWindow, Refusal};
use crate::blobs::ContentReader;
use crate::guard::{Caller, Counting};
use crate::home::Spending;
use crate::sessions::{ChangedPaths, FilesChanged};
use crate::tool::{IntoReply, Reply, ToolCall};

/// Beyond this a session forgets what it has seen, and reads again before it overwrites.
const MAX_SEEN: usize = 10_000;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ShellRead {
    /// Absolute, or from the root.
    file_path: String,
    /// The first line, from 1.
    offset: Option<usize>,
    /// Where in that line to start.
    column: Option<usize>,
    /// How many lines.
    limit: Option<usize>,
    /// Ask a person for these, once refused.
    #[serde(default)]
    read_paths: Vec<String>,
    /// Why you ask. Only when asking.
    justification: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ShellWrite {
    /// Absolute, or from the root.
    file_path: String,
    /// The whole text.
    content: String,
    #[serde(flatten)]
    escalation: Escalation,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ShellEdit {
    /// Absolute, or from the root.
    file_path: String,
    /// The exact text to replace.
    old_string: String,
    /// What takes its place.
    new_string: String,
    /// Replace every occurrence.
    #[serde(default)]
    replace_all: bool,
    #[serde(flatten)]
    escalation: Escalation,
}

#[derive(Debug, Serialize)]
pub struct FileResult {
    path: PathBuf,
    sha256: String,
    bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint_warning: Option<String>,
    #[serde(skip)]
    shown: Option<Shown>,
    /// The machine's name for it, if it can have labels.
    #[serde(skip)]
    real: Option<PathBuf>,
}

#[derive(Serialize)]
struct TextResult {
    #[serde(flatten)]
    file: FileResult,
    #[serde(flatten)]
    window: FileWindow,
    injection_scan: Scan,
    content: String,
}

#[derive(Serialize)]
struct ImageResult {
    #[serde(flatten)]
    file: FileResult,
    width: u32,
    height: u32,
}

impl Seat {
    pub fn read(&self, caller: &Caller, read: ShellRead) -> Result<Reply, Refusal> {
        let operation = FileOperation::Read { offset: read.offset, column: read.column, limit: read.limit };
        let asked =
            Asked { read_paths: read.read_paths, justification: read.justification, ..Asked::default() };
        let mut file = self.attempt_here(caller, access(read.file_path, asked, operation))?;
        match file.shown.take() {
            Some(Shown::Text(text, window)) => {
                TextResult { file, window, injection_scan: scan(&text), content: fence(&text) }.into_reply()
            }
            Some(Shown::Image(image)) => {
                let data = image.data();
                let result = ImageResult { file, width: image.width, height: image.height };
                Ok(result.into_reply()?.with_image(image.media_type, data.into()))
            }
            Some(Shown::Nothing(why)) => Err(why),
            None => file.into_reply(),
        }
    }

    pub async fn write(self: Arc<Self>, call: ToolCall, write: ShellWrite) -> Result<FileResult, Refusal> {
        let operation = FileOperation::Write { content: write.content, seen: None };
        self.attempt(&call, access(write.file_path, write.escalation.into(), operation)).await
    }

    pub async fn edit(self: Arc<Self>, call: ToolCall, edit: ShellEdit) -> Result<FileResult, Refusal> {
        let ShellEdit { file_path, old_string, new_string, replace_all, escalation } = edit;
        let operation = FileOperation::Edit { old_string, new_string, replace_all, seen: None };
        self.attempt(&call, access(file_path, escalation.into(), operation)).await
    }

    /// Hands `take` a file that `read` could read, and its size. `take` gives the hash of what it has read.
    pub fn give_file<T>(
        &self,
        caller: &Caller,
        file_path: String,
        take: impl FnOnce(FileStream, u64) -> Result<(T, String), Refusal>,
    ) -> Result<T, Refusal> {
        self.attempt_here(caller, |shells, live, setting| {
            let (mut stream, call) = (None, setting.call.clone());
            let file = streaming(
                file_path,
                Asked::default(),
                (FileOperation::Open, SecretKinds::new()),
                &mut stream,
            )(shells, live, setting)?;
            let stream = stream.ok_or_else(|| Refusal::new(Code::Internal, "The sandbox gave no file."))?;
            let (taken, sha256) = take(stream, file.bytes as u64)?;
            shells.take_labels_of(&call, file.real.as_deref(), Counting::Lately)?;
            live.seen.lock().insert(file.path, sha256);
            Ok(taken)
        })
    }

    /// As `write`, with a content of any kind and size.
    pub fn take_file(
        &self,
        caller: &Caller,
        file_path: String,
        content: ContentReader,
        secrets: SecretKinds,
    ) -> Result<FileResult, Refusal> {
        let operation = FileOperation::Put {
            size: content.size.unsigned_abs(),
            sha256: content.sha256.clone(),
            seen: None,
        };
        self.attempt_here(
            caller,
            streaming(file_path, Asked::default(), (operation, secrets), &mut Some(Box::new(content))),
        )
    }
}

fn access(
    file_path: String,
    asked: Asked,
    operation: FileOperation,
) -> impl FnOnce(&Arc<Shells>, &Live, Setting) -> Result<FileResult, Refusal> {
    let secrets = kinds_in(operation.text());
    |shells, live, setting| {
        streaming(file_path, asked, (operation, secrets), &mut None)(shells, live, setting)
    }
}

fn streaming(
    file_path: String,
    asked: Asked,
    (mut operation, secrets): (FileOperation, SecretKinds),
    stream: &mut Option<FileStream>,
) -> impl FnOnce(&Arc<Shells>, &Live, Setting) -> Result<FileResult, Refusal> {
    move |shells, live, setting| {
        if file_path.ends_with('/') {
            return Err(Refusal::new(
                Code::InvalidPath,
                "`file_path` ends with `/`, so it names a folder. Name a file.",
            ));
        }
        let mode = asked.mode(setting.preset())?;
        let purpose = if operation.writes() { Purpose::Changing } else { Purpose::Reading };
        let view = live.viewer.view(&setting, mode, &asked, &[], purpose)?;
        let path = places::argument(&setting, mode, view.as_ref(), &file_path)?;
        // Taken after any wait for a person, and kept until this operation's digest is noted.
        let mut seen = live.seen.lock();
        let mut is_protected = false;
        if let FileOperation::Write { seen: last, .. }
        | FileOperation::Edit { seen: last, .. }
        | FileOperation::Put { seen: last, .. } = &mut operation
        {
            *last = seen.get(&path).cloned();
            let locked =
                view.as_ref().map(|view| Confinement { unlocked: Vec::new(), ..view.confinement.clone() });
            is_protected =
                locked.is_some_and(|locked| Protection::new(locked).standing(&path).is_protected());
        }
        let (call, real) = (setting.call.clone(), setting.followed(view.as_ref(), &path));
        let (reads, bytes_written_today) = (operation.reads(), operation.new_bytes());
        let written = real.as_ref().filter(|_| purpose == Purpose::Changing);
        let written = written.map(|real| changed_with(real, &path, &setting, view.as_ref()));
        let access = FileAccess { setting, mode, view, path: path.clone(), is_protected, operation, secrets };
        let permit = shells.guard.authorize(access)?;
        let (recording, checkpoint_warning) =
            if purpose == Purpose::Changing { shells.record(live, &permit)? } else { (None, None) };
        recording.iter().for_each(|recording| recording.touch(path.clone()));
        let exposure = written.map(|place| shells.expose_file(&call, &place)).transpose()?;
        let state = live.sandboxes.access_file(permit, stream);
        // Only a lost sandbox leaves in doubt whether the file was replaced.
        let is_unchanged =
            state.as_ref().is_err_and(|it| !matches!(it.code, Code::TimedOut | Code::SandboxUnavailable));
        exposure.into_iter().for_each(|mut it| it.changed = is_unchanged.then(Vec::new));
        if reads {
            // Afterwards, since a label comes to a file before its content does.
            shells.take_labels_of(
                &call,
                real.as_deref(),
                if state.is_ok() { Counting::Lately } else { Counting::Present },
            )?;
        }
        let FileState { sha256, bytes, shown, notice } = state?;
        if purpose == Purpose::Changing {
            let changed = FilesChanged {
                tool: call.tool,
                workspace_id: None,
                paths: &ChangedPaths::of([path.display()]),
            };
            shells.guard.record(call.employee.name.as_str(), &changed);
            shells.guard.count(&call.employee.name, Spending { bytes_written_today, ..Spending::default() });
        }
        if seen.len() >= MAX_SEEN {
            seen.clear();
        }
        seen.extend((!sha256.is_empty()).then(|| (path.clone(), sha256.clone())));
        Ok(FileResult { path, sha256, bytes, notice, checkpoint_warning, shown, real })
    }
}
