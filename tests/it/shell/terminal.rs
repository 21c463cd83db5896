//! `cedarchest shell` and `cedarchest run`.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::rig::{Rig, Shell, admin, stop};
use crate::support::{Client, finish, wait_for, wait_until};

under_every_runner!(
    a_whole_agent_runs_in_the_sandbox_as_its_employee_and_no_other,
    an_agent_has_its_terminal,
    an_agent_can_reopen_its_log_and_no_other_stream,
    the_terminal_comes_back_from_a_shell_inside,
);

/// A program on a pseudo-terminal that is its controlling one.
struct Terminal {
    child: Child,
    keys: File,
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    fn open(rig: &Rig, args: &[&str]) -> Self {
        Self::through(rig, &[], args)
    }

    fn through(rig: &Rig, wrapper: &[&str], args: &[&str]) -> Self {
        let pty = nix::pty::openpty(None, None).unwrap();
        for end in [&pty.master, &pty.slave] {
            nix::fcntl::fcntl(end, nix::fcntl::FcntlArg::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC)).unwrap();
        }
        std::os::unix::fs::fchown(&pty.slave, rig.uid, None).unwrap();
        let mut command = rig.wrapped(&[&["setsid", "--ctty"], wrapper].concat(), args);
        let end = || pty.slave.try_clone().unwrap();
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (keys, screen) = (File::from(pty.master), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, shown) = (keys.try_clone().unwrap(), Arc::clone(&screen));
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { child, keys, screen }
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for `text`, and forgets the screen up to its end.
    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        let text = text.replace('\n', "\r\n");
        wait_until(&text, || {
            let mut screen = self.screen.lock().unwrap();
            memchr::memmem::find(&screen, text.as_bytes())
                .map(|at| drop(screen.drain(..at + text.len())))
                .is_some()
        });
        self
    }

    fn status(&mut self) -> Option<i32> {
        wait_for("the program to end", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!(
                "--- the terminal showed ---\n{}",
                String::from_utf8_lossy(&self.screen.lock().unwrap())
            );
        }
    }
}

fn triplet(preset: &str) -> String {
    format!("permission/preset: {preset}\nsandbox/mode: {preset}\napproval/policy: ask\n")
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_terminal_shows_the_pinned_triplet_narrows_at_once_and_widens_through_the_gate() {
    let rig = Rig::new();
    let _server = rig.serve();
    let mut terminal = Terminal::open(&rig, &["shell", "--agent", "ann"]);
    terminal.shows(&triplet("workspace-write")).shows("ann$ ");
    terminal.types("touch f; printf 'a\\033[2J\\033Z'\n").shows("a\\u{1b}Z\n");
    terminal.types("/permission\n").shows(&triplet("workspace-write"));
    terminal.types("/permission read-only\n").shows(&triplet("read-only"));
    terminal.types("rm f\n").shows("Read-only file system").shows("[exit 1]");
    terminal.types("/permission everything\n").shows("must be one of read-only");
    terminal.types("/permission workspace-write\n").shows("there is no Admin");

    rig.add_admin();
    terminal.types("/permission workspace-write\n").shows("needs an Admin");
    assert_eq!(rig.answer_card(true)["kind"], "preset");
    terminal.shows(&triplet("workspace-write")).types("flock f sleep 600\n");
    wait_until("the command to start", || rig.is_locked("f"));
    terminal.types("\u{3}").shows("cancelled").shows("ann$ ");
    wait_until("Ctrl-C to end the command", || !rig.is_locked("f"));
    assert_eq!(terminal.types("/exit\n").status(), Some(0));
}

fn run(rig: &Rig, flags: &[&str], script: &str) -> Command {
    let mut command = rig.command(&["run", "--agent", "ann"]);
    command.args(flags).args(["--", "sh", "-c", script]).arg(&rig.binary);
    command
}

fn a_whole_agent_runs_in_the_sandbox_as_its_employee_and_no_other(rig: Rig) {
    rig.configure("ask_client = true");
    rig.file("home/agents/bob/agent.toml", rig.home.read("agents/ann/agent.toml"));
    let (server, mut outer) = rig.start();
    let script = "cat > in; echo $KEY$OTHER > ~/state/key; cat ../home/config.toml || touch ~/new || exit 7";
    let mut agent = run(&rig, &["--state", "state", "--env", "KEY"], script);
    assert_eq!(finish(agent.envs([("KEY", "dummy"), ("OTHER", "-dropped")]), "typed").exits(7).stdout, "");
    assert_eq!(outer.succeeds("cat in"), "typed");
    assert_eq!(std::fs::read_to_string(rig.outside.join("state/key")).unwrap(), "dummy\n");
    let login = "curl -s -o /dev/null -w '%{http_code}' -d 'name=ada&password=x' $CEDARCHEST_URL/login";
    assert_eq!(finish(&mut run(&rig, &[], login), "").stdout, "404");
    finish(&mut run(&rig, &[], "$0 call --agent bob permission"), "").exits(1);
    assert_eq!(rig.outside.join("state").metadata().unwrap().mode() & 0o777, 0o700);
    finish(&mut run(&rig, &["--state", "../home/new"], "true"), "").exits(1).says("cannot be writable");
    assert!(!rig.home.path().join("new").exists());

    outer.succeeds("ln -s ~ planted");
    finish(&mut run(&rig, &["--state", "../root/planted"], "true"), "")
        .exits(1)
        .says("could have made the link");

    let wider = outer.ok("permission", json!({}))["session_id"].take();
    let resume = format!("exec $0 mcp --agent ann --session {wider}");
    Client::stdio(&mut run(&rig, &[], &resume)).initialized().refused(
        "permission",
        json!({}),
        "invalid_arguments",
    );

    let mut inner = Client::stdio(&mut run(
        &rig,
        &[],
        "echo -n $CEDARCHEST_AGENT_TOKEN > token; exec $0 mcp --agent ann",
    ));
    inner.initialize(json!({"elicitation": {}}));
    let token = inner.succeeds("cat token");
    let escalation =
        json!({"command": "true", "sandbox_permissions": "danger-full-access", "justification": "j"});
    inner.refused("bash", escalation, "approval_unavailable");
    let status = || {
        let request = crate::support::http_agent().post(format!("{}/mcp", server.url));
        request.header("Authorization", format!("Bearer {token}")).send("{}").unwrap().status()
    };
    assert_ne!(status(), 401);
    drop(inner);
    wait_until("the token to die with the run", || status() == 401);
}

fn an_agent_has_its_terminal(rig: Rig) {
    let script = "trap 'echo caught; exit 5' INT; stty size </dev/tty && read line && echo \"<$line>\" >/dev/stderr; \
                  python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")'; \
                  echo ready; while sleep 0.1; do :; done";
    let mut terminal = Terminal::open(&rig, &["run", "--agent", "ann", "--", "sh", "-c", script]);
    terminal
        .shows("No gateway is running")
        .types("hello\n")
        .shows("<hello>")
        .shows("PermissionError")
        .shows("ready");
    assert_eq!(terminal.types("\u{3}").shows("caught").status(), Some(5));
}

fn an_agent_can_reopen_its_log_and_no_other_stream(rig: Rig) {
    let (input, log) = (rig.file("outside/input", "as it was"), rig.file("outside/log", ""));
    let mut agent = run(&rig, &[], "echo x > /dev/stdin || echo logged > /dev/stdout");
    agent.stdin(File::open(&input).unwrap()).stdout(File::create(&log).unwrap());
    assert!(agent.output().unwrap().status.success());
    assert_eq!([input, log].map(|file| std::fs::read_to_string(file).unwrap()), ["as it was", "logged\n"]);
}

fn the_terminal_comes_back_from_a_shell_inside(rig: Rig) {
    let script = ["sh", "-c", "\"$@\"; echo back; read line && echo \"<$line>\"", "sh"];
    let inside = ["run", "--agent", "ann", "--", "bash", "--norc", "-ic", "sleep 0; kill -9 $$"];
    Terminal::through(&rig, &script, &inside).shows("back").types("hello\n").shows("<hello>");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_run_is_confined_whatever_the_default_and_an_admin_can_stop_it() {
    let rig = Rig::new();
    rig.home.write("config.toml", "[permission]\ndefault_preset = \"danger-full-access\"\n");
    let script = "touch ~/new; flock held sleep 600";
    let mut terminal = Terminal::open(&rig, &["run", "--agent", "ann", "--", "sh", "-c", script]);
    terminal.shows("Read-only file system");
    wait_until("the program to start", || rig.is_locked("held"));
    let dashboard = rig.dashboard();
    let session = dashboard.sessions.list(&admin()).unwrap().remove(0);
    assert_eq!(session.particulars["under_run"], true);
    stop(&dashboard, session.session_id.as_str());
    assert_eq!(terminal.shows("was stopped").status(), Some(1));
    assert!(!rig.is_locked("held"));
}
