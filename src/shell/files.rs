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
use super::host::sandbox::ShownLines;
use super::live::Live;
use super::seat::Seat;
use super::setting::Setting;
use super::{Shells, places};
use crate::base::injection::{Scan, scan};
use crate::base::text::fence;
use crate::base::{Code, Refusal};
use crate::guard::Caller;
use crate::tool::ToolCall;

/// Beyond this a session forgets what it has seen, and reads again before it overwrites.
const MAX_SEEN: usize = 10_000;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ShellRead {
    /// An absolute path, or one relative to the root.
    file_path: String,
    /// The first line to return. Lines count from 1.
    offset: Option<usize>,
    /// How many lines to return.
    limit: Option<usize>,
    /// Ask a person to let this call read these files or folders, after the sandbox refused it.
    #[serde(default)]
    read_paths: Vec<String>,
    /// Why the call needs them, in a sentence for that person.
    justification: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ShellWrite {
    /// An absolute path, or one relative to the root.
    file_path: String,
    /// The whole text of the file.
    content: String,
    #[serde(flatten)]
    escalation: Escalation,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ShellEdit {
    /// An absolute path, or one relative to the root.
    file_path: String,
    /// The text to replace, with its exact spaces and line ends.
    old_string: String,
    /// The text to put there, stored as given.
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
    #[serde(flatten)]
    window: Option<ShownLines>,
    #[serde(skip_serializing_if = "Option::is_none")]
    injection_scan: Option<Scan>,
}

impl Seat {
    pub fn read(&self, caller: &Caller, read: ShellRead) -> Result<FileResult, Refusal> {
        let operation = FileOperation::Read { offset: read.offset, limit: read.limit };
        let asked =
            Asked { read_paths: read.read_paths, justification: read.justification, ..Asked::default() };
        let mut result = self.attempt_here(caller, access(read.file_path, asked, operation))?;
        if let Some(window) = &mut result.window {
            result.injection_scan = Some(scan(&window.content));
            window.content = fence(&window.content);
        }
        Ok(result)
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
}

fn access(
    file_path: String,
    asked: Asked,
    mut operation: FileOperation,
) -> impl FnOnce(&Arc<Shells>, &Live, Setting) -> Result<FileResult, Refusal> {
    move |shells, live, setting| {
        if file_path.ends_with('/') {
            return Err(Refusal::new(
                Code::InvalidPath,
                "`file_path` ends with `/`, so it names a folder. Name a file.",
            ));
        }
        let mode = asked.mode(setting.preset())?;
        let purpose = if matches!(operation, FileOperation::Read { .. }) {
            Purpose::Reading
        } else {
            Purpose::Changing
        };
        let view = live.view(&setting, mode, &asked, &[], purpose)?;
        let path = places::argument(&setting, mode, view.as_ref(), &file_path)?;
        // Taken after any wait for a person, and kept until this operation's digest is noted.
        let mut seen = live.seen.lock();
        let mut is_protected = false;
        if let FileOperation::Write { seen: last, .. } | FileOperation::Edit { seen: last, .. } =
            &mut operation
        {
            *last = seen.get(&path).cloned();
            let locked =
                view.as_ref().map(|view| Confinement { unlocked: Vec::new(), ..view.confinement.clone() });
            is_protected =
                locked.is_some_and(|locked| Protection::new(locked).standing(&path).is_protected());
        }
        let access = FileAccess { setting, mode, view, path: path.clone(), is_protected, operation };
        let file = live.sandboxes.access_file(shells.guard.authorize(access)?)?;
        if seen.len() >= MAX_SEEN {
            seen.clear();
        }
        seen.insert(path.clone(), file.sha256.clone());
        Ok(FileResult {
            path,
            sha256: file.sha256,
            bytes: file.bytes,
            window: file.window,
            injection_scan: None,
        })
    }
}
