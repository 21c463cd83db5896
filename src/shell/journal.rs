//! Tells the security log when a command starts, that it still runs and how it ends, and the operators' list what runs now.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

use super::command::StartedCommand;
use super::host::sandbox::CommandExit;
use crate::audit::{SecurityEvent, Severity};
use crate::base::masking::mask;
use crate::base::secret::random_hex;
use crate::base::{Code, EmployeeName, Refusal, ShellSessionId, fit};
use crate::guard::Guard;
use crate::home::Preset;
use crate::sessions::ChangedPaths;

/// As much as the decision log keeps.
const COMMAND_BYTES: usize = 3072;
/// How often a command that runs gets a row, so that any minute of it has one.
pub const COMMAND_BEAT: Duration = Duration::from_secs(30);

/// A command that has not ended.
#[derive(Clone, Serialize)]
pub(super) struct CurrentCommand {
    #[serde(skip)]
    employee: EmployeeName,
    command_id: String,
    session_id: ShellSessionId,
    mode: Preset,
    command: String,
    started_at: Timestamp,
}

#[derive(Serialize)]
struct CommandNews<'a> {
    #[serde(skip)]
    event_type: &'static str,
    #[serde(flatten)]
    command: &'a CurrentCommand,
    #[serde(flatten)]
    end: Option<CommandEnd>,
}

#[derive(Serialize)]
struct CommandEnd {
    exit_code: Option<i32>,
    signal: Option<i32>,
    /// Why it did not come to its own end.
    stopped: Option<Code>,
    duration_ms: u128,
    #[serde(flatten)]
    changed: ChangedPaths,
}

impl SecurityEvent for CommandNews<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        let severity =
            if self.command.mode == Preset::DangerFullAccess { Severity::Warning } else { Severity::Info };
        (self.event_type, severity)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }

    fn is_synced(&self) -> bool {
        false
    }
}

/// Dropping it notes the command's end, also when whoever waited for that has gone.
pub(super) struct JournalEntry<'a> {
    journal: &'a Journal,
    guard: &'a Guard,
    command: &'a StartedCommand,
    current: CurrentCommand,
    began: Instant,
    end: Result<CommandExit, Code>,
}

/// A command as operators are shown it.
pub(super) fn shown(command: &str) -> String {
    let masked = mask(command);
    let start = fit::start(&masked, COMMAND_BYTES);
    if start.len() < masked.len() { format!("{start}…") } else { start.to_owned() }
}

#[derive(Default)]
pub(super) struct Journal(Mutex<Vec<CurrentCommand>>);

impl Journal {
    pub fn enter<'a>(&'a self, guard: &'a Guard, command: &'a StartedCommand) -> JournalEntry<'a> {
        let current = CurrentCommand {
            employee: command.caller.employee.clone(),
            command_id: random_hex::<6>(),
            session_id: command.session.clone(),
            mode: command.mode,
            command: shown(&command.text),
            started_at: guard.now(),
        };
        guard.record(
            command.caller.employee.as_str(),
            &CommandNews { event_type: "command_started", command: &current, end: None },
        );
        self.0.lock().push(current.clone());
        JournalEntry {
            journal: self,
            guard,
            command,
            current,
            began: Instant::now(),
            end: Err(Code::Cancelled),
        }
    }

    /// The lock is kept, so that no such row follows a command's last.
    pub fn beat(&self, guard: &Guard) {
        for command in &*self.0.lock() {
            guard.record(
                command.employee.as_str(),
                &CommandNews { event_type: "command_running", command, end: None },
            );
        }
    }

    /// Those that this process runs in the session, the oldest first.
    pub fn commands_in(&self, session: &ShellSessionId) -> Vec<CurrentCommand> {
        self.0.lock().iter().filter(|command| command.session_id == *session).cloned().collect()
    }
}

impl JournalEntry<'_> {
    pub fn ended(mut self, end: &Result<CommandExit, Refusal>) {
        self.end = end.as_ref().copied().map_err(|refusal| refusal.code);
    }
}

impl Drop for JournalEntry<'_> {
    fn drop(&mut self) {
        let exit = self.end.ok();
        let end = CommandEnd {
            exit_code: exit.and_then(|exit| exit.code),
            signal: exit.and_then(|exit| exit.signal),
            stopped: self.end.err().or(exit.is_some_and(|exit| exit.timed_out).then_some(Code::TimedOut)),
            duration_ms: self.began.elapsed().as_millis(),
            changed: self.command.changed.lock().clone(),
        };
        self.journal.0.lock().retain(|command| command.command_id != self.current.command_id);
        let news = CommandNews { event_type: "command_ended", command: &self.current, end: Some(end) };
        self.guard.record(self.command.caller.employee.as_str(), &news);
    }
}
