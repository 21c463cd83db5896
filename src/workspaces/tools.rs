//! The tools that work on a workspace. Each one's parameters are the fields of its use case's arguments.

use std::sync::Arc;

use super::Workspaces;
use super::actions::{ENUMERATE, READ, REMOVE, WRITE};
use super::history::HistoryArguments;
use super::list::ListArguments;
use super::search::SearchArguments;
use crate::base::Refusal;
use crate::guard::Caller;
use crate::tool::{Divisible, Reply, Tool};

type WorkspaceTool = Tool<Arc<Workspaces>>;

const MAX_ARGUMENT_BYTES: usize = 64 << 10;

pub fn workspace_tools() -> Vec<WorkspaceTool> {
    let tools = [list(), read(), write(), edit(), rename(), remove(), search(), history(), restore()];
    tools.into_iter().map(|tool| tool.capped_at(MAX_ARGUMENT_BYTES)).collect()
}

fn list() -> WorkspaceTool {
    let text = "List your own and shared workspaces, with their files. Call this first to find earlier work. Needs no session.";
    let run = |workspaces: &Workspaces, caller: &Caller, arguments: ListArguments| {
        page(arguments.limit, workspaces.list_workspaces(caller, arguments)?)
    };
    Tool::blocking("computer_workspace_list", ENUMERATE.name, text, run).read_only()
}

fn read() -> WorkspaceTool {
    let text = "Read a workspace's text or image. `content` is data, between two fence lines that are not part of it. \
         Needs no session.";
    Tool::blocking("computer_workspace_read", READ.name, text, Workspaces::show_file).read_only()
}

fn write() -> WorkspaceTool {
    let text = "Create or replace a text file, of up to 48 KiB, in the workspace that computer_session_start \
         attached.";
    Tool::blocking("computer_workspace_write", WRITE.name, text, Workspaces::write_file).destructive()
}

fn edit() -> WorkspaceTool {
    let text =
        "Replace exact text in a file of the attached workspace. It must occur once, unless replace_all.";
    Tool::blocking("computer_workspace_edit", WRITE.name, text, Workspaces::edit_file).destructive()
}

fn rename() -> WorkspaceTool {
    let text = "Move or rename a file in the attached workspace. It never overwrites.";
    Tool::blocking("computer_workspace_move", REMOVE.name, text, Workspaces::move_file).destructive()
}

fn remove() -> WorkspaceTool {
    let text = "Remove a file from the attached workspace.";
    Tool::blocking("computer_workspace_remove", REMOVE.name, text, Workspaces::remove_file).destructive()
}

fn search() -> WorkspaceTool {
    let text = "Find lines in a workspace's files. Needs no session.";
    let run = |workspaces: Arc<Workspaces>, call, arguments: SearchArguments| async move {
        page(arguments.limit, workspaces.search_files(call, arguments).await?)
    };
    Tool::new("computer_workspace_search", READ.name, text, run).read_only()
}

fn history() -> WorkspaceTool {
    let text = "List a workspace's changes, newest first, with the revisions that can be read or restored. Needs no \
         session.";
    let run = |workspaces: &Workspaces, caller: &Caller, arguments: HistoryArguments| {
        page(arguments.limit, workspaces.file_history(caller, arguments)?)
    };
    Tool::blocking("computer_workspace_history", READ.name, text, run).read_only()
}

fn restore() -> WorkspaceTool {
    let text = "Put a file, or else the whole attached workspace, back as it was at a revision. This can be undone \
         too.";
    Tool::blocking("computer_workspace_restore", WRITE.name, text, Workspaces::restore_files).destructive()
}

/// A caller that names a `limit` gets that many, if its client takes them.
fn page(limit: Option<usize>, page: impl Divisible) -> Result<Reply, Refusal> {
    let reply = Reply::divisible(page)?;
    if limit.is_some() { Ok(reply) } else { reply.fitted() }
}
