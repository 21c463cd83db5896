//! The file tools. A session remembers what it saw of each file, and overwrites nothing else.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::places;
use super::step::{Escalation, ShellCall};
use crate::domain::injection::{Scan, scan};
use crate::domain::shell::{FileAccess, FileOperation};
use crate::domain::text::fence;
use crate::domain::{Code, Refusal};
use crate::gateway::Gateway;
use crate::host::sandbox::{self, Window};

/// Beyond this a session forgets what it has seen, and reads again before it overwrites.
const MAX_SEEN: usize = 10_000;

#[derive(Debug, Deserialize)]
pub struct ReadFile {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Debug, Deserialize)]
pub struct WriteFile {
    file_path: String,
    content: String,
    #[serde(flatten)]
    escalation: Escalation,
}

#[derive(Debug, Deserialize)]
pub struct EditFile {
    file_path: String,
    old_string: String,
    new_string: String,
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
    window: Option<Window>,
    #[serde(skip_serializing_if = "Option::is_none")]
    injection_scan: Option<Scan>,
}

impl Gateway {
    pub async fn shell_read(
        self: &Arc<Self>,
        call: &ShellCall,
        read: ReadFile,
    ) -> Result<FileResult, Refusal> {
        let operation = FileOperation::Read { offset: read.offset, limit: read.limit };
        let mut result = self.access_file(call, read.file_path, Escalation::default(), operation).await?;
        if let Some(window) = &mut result.window {
            result.injection_scan = Some(scan(&window.content));
            window.content = fence(&window.content);
        }
        Ok(result)
    }

    pub async fn shell_write(
        self: &Arc<Self>,
        call: &ShellCall,
        write: WriteFile,
    ) -> Result<FileResult, Refusal> {
        let operation = FileOperation::Write { content: write.content, seen: None };
        self.access_file(call, write.file_path, write.escalation, operation).await
    }

    pub async fn shell_edit(
        self: &Arc<Self>,
        call: &ShellCall,
        edit: EditFile,
    ) -> Result<FileResult, Refusal> {
        let EditFile { file_path, old_string, new_string, replace_all, escalation } = edit;
        let operation = FileOperation::Edit { old_string, new_string, replace_all, seen: None };
        self.access_file(call, file_path, escalation, operation).await
    }

    async fn access_file(
        self: &Arc<Self>,
        call: &ShellCall,
        file_path: String,
        escalation: Escalation,
        operation: FileOperation,
    ) -> Result<FileResult, Refusal> {
        if file_path.ends_with('/') {
            return Err(Refusal::new(
                Code::InvalidPath,
                "`file_path` ends with `/`, so it names a folder. Name a file.",
            ));
        }
        let started = self.step(call, move |step| {
            let mode = escalation.mode(step.setting.preset())?;
            let path = places::argument(&step.setting, mode, &file_path)?;
            // Taken after any wait for a person, and kept until this operation's digest is noted.
            let turn = Arc::clone(&step.live.seen).blocking_lock_owned();
            let mut operation = operation.clone();
            if let FileOperation::Write { seen, .. } | FileOperation::Edit { seen, .. } = &mut operation {
                *seen = turn.get(&path).cloned();
            }
            let access = FileAccess { setting: step.setting.clone(), mode, path: path.clone(), operation };
            Ok((sandbox::access_file(step.authorize(access)?)?, path, turn))
        });
        let (running, path, mut seen) = started.await?;
        let file = running.file().await?;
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
