//! `shell`: a terminal on a shell session. It is one more MCP client, with no more authority than an agent.

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::PathBuf;

use nix::sys::signal::{SigSet, Signal};
use serde_json::{Value, json};

use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::base::text::without_bom;
use crate::base::{Code, EmployeeName, Refusal};
use crate::home::{Home, Preset};
use crate::mcp::{Client, Dialer};

/// Open a terminal on a sandboxed shell session
///
/// Each line runs as an agent's `bash` call would, through the running gateway. `/permission` shows the preset and
/// `/permission PRESET` changes it: a narrower one at once, a wider one when an Admin approves it in the dashboard.
/// `/undo` takes back the last change to the root, and then the one before; `/undo ID` restores that checkpoint.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest agent add dev --shell ~/code/app    # once: an employee with a shell
  cedarchest shell --agent dev
  cedarchest shell --agent dev --session ID      # resume the session that it showed")]
pub struct Args {
    /// The employee to work as
    #[arg(long, value_name = "NAME")]
    agent: EmployeeName,
    /// The folder to work in [default: this one if it is within the employee's roots, else the first of them]
    #[arg(long, value_name = "DIR", conflicts_with = "session")]
    root: Option<PathBuf>,
    /// Resume this session, with the root and preset that it had
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

struct Terminal {
    client: Client,
    language: Language,
    interactive: bool,
    /// Whether a script has left a request in the inbox.
    left_waiting: bool,
}

pub fn run(home: Home, args: Args) -> Outcome {
    // Blocked before any thread starts, so that Ctrl-C reaches only the one that waits for it.
    let interrupt = SigSet::from(Signal::SIGINT);
    let interactive = io::stdin().is_terminal();
    if interactive {
        interrupt.thread_block()?;
    }
    let root = args.root.map(std::path::absolute).transpose()?;
    let client = Client::connect(Dialer::new(home, args.agent.clone(), root, args.session))?;
    if interactive {
        let canceller = client.canceller();
        std::thread::spawn(move || {
            while interrupt.wait().is_ok() {
                canceller.cancel();
            }
        });
    }
    let language = Language::of_terminal();
    let mut terminal = Terminal { client, language, interactive, left_waiting: false };
    show_permission(&terminal.call("permission", json!({}))?)?;
    if interactive {
        terminal::say(say!(language, "shell-help"))?;
    }

    let mut exit = Exit::Done;
    loop {
        if interactive {
            write!(io::stdout(), "{}$ ", args.agent).and_then(|()| io::stdout().flush())?;
        }
        let mut line = Vec::new();
        if io::stdin().lock().read_until(b'\n', &mut line)? == 0 {
            return Ok(exit);
        }
        let line = String::from_utf8_lossy(&line);
        let line = without_bom(&line).trim();
        let done = match line.split_once(char::is_whitespace).unwrap_or((line, "")) {
            ("", _) => continue,
            ("/exit" | "/quit" | "exit", "") => return Ok(if interactive { Exit::Done } else { exit }),
            ("/help", _) => terminal::say(say!(language, "shell-help")).map(|()| Exit::Done),
            ("/permission", preset) => terminal.permission(preset.trim()),
            ("/undo", id) => terminal.undo(id.trim()),
            _ => terminal.bash(line),
        };
        exit = done.unwrap_or_else(Failure::report);
        if terminal.left_waiting {
            return Ok(Exit::Waiting);
        }
    }
}

impl Terminal {
    /// With a person at the keys, waits out an approval until Ctrl-C.
    fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Failure> {
        loop {
            let answer = self.client.call(tool, arguments.clone())?;
            if !answer.is_error {
                return Ok(answer.value);
            }
            let refusal: Refusal = serde_json::from_value(answer.value)?;
            let pending = refusal.code == Code::ApprovalPending;
            if !(pending && self.interactive) {
                self.left_waiting = pending;
                return Err(refusal.into());
            }
            terminal::say(say!(self.language, "shell-still-waiting"))?;
        }
    }

    fn permission(&mut self, preset: &str) -> Outcome {
        let mut permission = self.call("permission", json!({}))?;
        if !preset.is_empty() {
            let parse = |name: &str| name.parse::<Preset>().ok();
            if parse(preset) > permission["preset"].as_str().and_then(parse) {
                terminal::say(say!(self.language, "shell-asking"))?;
            }
            permission = self.call("permission", json!({"preset": preset}))?;
        }
        show_permission(&permission).map(|()| Exit::Done)
    }

    fn undo(&mut self, id: &str) -> Outcome {
        let (list, language) = (self.call("checkpoint_list", json!({}))?, self.language);
        let Some(id) = Some(id).filter(|id| !id.is_empty()).or(list["undo"].as_str()) else {
            return terminal::say(say!(language, "shell-nothing-to-undo")).map(|()| Exit::Failed);
        };
        let text = |value: &Value| terminal::line(value.as_str().unwrap_or_default());
        let mut earlier =
            list["checkpoints"].as_array().into_iter().flatten().skip_while(|it| it["id"] != id);
        let listed = earlier.next();
        let done = self.call("checkpoint_restore", json!({ "id": id }));
        if let Some(before) = earlier.next().filter(|_| done.is_err()) {
            note(say!(
                language,
                "shell-undo-further",
                id = text(&before["id"]),
                command = text(&before["command"])
            ))?;
        }
        let done = done?;
        terminal::say(say!(
            language,
            if done["restored"] == 0 { "shell-undone-already" } else { "shell-undone" },
            command = listed.map_or(id.to_owned(), |it| text(&it["command"]))
        ))?;
        let left = done["not_restored"].as_array().map_or(&[][..], Vec::as_slice);
        for it in left {
            note(say!(language, "shell-not-restored", path = text(&it["path"]), why = text(&it["why"])))?;
        }
        let more = done["not_restored_count"].as_i64().unwrap_or_default() - left.len() as i64;
        if more > 0 {
            note(say!(language, "shell-more-not-restored", count = more))?;
        }
        Ok(Exit::Done)
    }

    fn bash(&mut self, command: &str) -> Outcome {
        let result = self.call("bash", json!({"command": command, "timeout_ms": 600_000}))?;
        for (stream, out) in [("stdout", &mut io::stdout() as &mut dyn Write), ("stderr", &mut io::stderr())]
        {
            let text = terminal::block(result[stream].as_str().unwrap_or_default());
            let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            write!(out, "{text}{end}")?;
        }
        result["checkpoint_warning"].as_str().map(|warning| note(terminal::line(warning))).transpose()?;
        let blocked = result["blocked"].as_array().into_iter().flatten();
        let hosts: Vec<_> =
            blocked.map(|it| format!("{}:{}", it["host"].as_str().unwrap_or_default(), it["port"])).collect();
        if !hosts.is_empty() {
            note(say!(self.language, "shell-blocked", hosts = hosts.join(", ")))?;
        } else if result["sandbox"]["denied"] == true {
            note(say!(self.language, "shell-denied"))?;
        }
        match (result["exit_code"].as_i64(), result["signal"].as_i64().unwrap_or_default()) {
            _ if result["timed_out"] == true => note(say!(self.language, "shell-timed-out"))?,
            (Some(0), _) => return Ok(Exit::Done),
            (Some(status), _) => note(say!(self.language, "shell-exited", status = status))?,
            (None, signal) => note(say!(self.language, "shell-signalled", signal = signal))?,
        }
        Ok(Exit::Failed)
    }
}

fn note(text: String) -> io::Result<()> {
    writeln!(io::stderr(), "[{text}]")
}

/// The names are those of the security log's rows.
fn show_permission(permission: &Value) -> Result<(), Failure> {
    let rows = [
        ("session", "session_id"),
        ("root", "root"),
        ("permission/preset", "preset"),
        ("sandbox/mode", "sandbox_mode"),
        ("approval/policy", "approval_policy"),
    ];
    rows.into_iter().try_for_each(|(name, key)| {
        terminal::say(format!("{name}: {}", terminal::line(permission[key].as_str().unwrap_or_default())))
    })
}
