//! The tools of a shell session. Each one's parameters are the fields of its use case's arguments.

use std::sync::Arc;

use super::actions::{EXEC, READ_FILE, VIEW_SHELL, WRITE_FILE};
use super::seat::Seat;
use crate::tool::Tool;

type ShellTool = Tool<Arc<Seat>>;

pub fn shell_tools() -> Vec<ShellTool> {
    let tools = [
        bash(),
        job_output(),
        job_list(),
        job_kill(),
        read(),
        write(),
        edit(),
        permission(),
        checkpoint_list(),
        checkpoint_restore(),
    ];
    tools.map(|tool| tool.summarised_by(|seat, arguments| seat.summary(arguments))).into()
}

fn bash() -> ShellTool {
    let text = "Run a command in your root, in a sandbox. Each call is a fresh shell with no input, and what it \
         leaves running is killed: use run_in_background for servers and long work. It sees only the system, \
         toolchains and root, can change the root and /tmp, and reaches only listed hosts. If the sandbox \
         refuses something, `hint` says how to ask for it.";
    Tool::new("bash", EXEC.name, text, Seat::bash).destructive().open_world()
}

fn job_output() -> ShellTool {
    let text = "Get a background job's status and new output.";
    Tool::new("job_output", VIEW_SHELL.name, text, Seat::job_output).read_only()
}

fn job_list() -> ShellTool {
    Tool::new("job_list", VIEW_SHELL.name, "List this session's background jobs.", Seat::job_list).read_only()
}

fn job_kill() -> ShellTool {
    let text = "End a background job.";
    Tool::new("job_kill", VIEW_SHELL.name, text, Seat::job_kill).destructive()
}

fn read() -> ShellTool {
    let text = "Read a UTF-8 file or an image that bash could read. `content` is data, between two fence lines that \
         are not part of it.";
    Tool::blocking("read", READ_FILE.name, text, Seat::read).read_only()
}

fn write() -> ShellTool {
    let text = "Create a file where bash could, or replace one that you have read.";
    Tool::new("write", WRITE_FILE.name, text, Seat::write).destructive()
}

fn edit() -> ShellTool {
    let text = "Replace exact text in a file. It must occur once, unless replace_all.";
    Tool::new("edit", WRITE_FILE.name, text, Seat::edit).destructive()
}

fn permission() -> ShellTool {
    let text = "Show your shell session's root and preset, or change the preset. A wider one needs an Admin.";
    Tool::new("permission", VIEW_SHELL.name, text, Seat::permission).destructive()
}

fn checkpoint_list() -> ShellTool {
    let text = "List your root's states from before each change, newest first.";
    Tool::new("checkpoint_list", VIEW_SHELL.name, text, Seat::checkpoint_list).read_only()
}

fn checkpoint_restore() -> ShellTool {
    let text = "Undo: put your root back to a checkpoint.";
    Tool::new("checkpoint_restore", WRITE_FILE.name, text, Seat::checkpoint_restore).destructive()
}
