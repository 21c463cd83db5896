//! The real binary running as a gateway. It never outlives its value.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{PATIENCE, wait_for};

pub struct Server {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    command: Command,
    child: Child,
    output: Arc<Mutex<String>>,
}

impl Server {
    /// Starts `gateway` or `up` on a free port and waits until it listens.
    pub fn start(mut command: Command) -> Self {
        command.args(["--listen", "127.0.0.1:0"]);
        Self::listening(command)
    }

    /// For a command that says itself where to listen.
    pub fn listening(mut command: Command) -> Self {
        let output = Arc::default();
        let child = spawn(&mut command, &output);
        let mut server = Self { url: String::new(), command, child, output };
        server.await_listening();
        server
    }

    fn await_listening(&mut self) {
        self.url = wait_for("the gateway to listen", || {
            let output = self.output();
            assert!(self.child.try_wait().unwrap().is_none(), "the gateway ended: {output}");
            output.lines().find_map(|line| line.strip_prefix("listening on ")).map(str::to_owned)
        });
    }

    /// `127.0.0.1:PORT`
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Its stdout and stderr so far.
    pub fn output(&self) -> String {
        self.output.lock().unwrap().clone()
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.child.try_wait().unwrap().is_none() {
            kill(Pid::from_raw(self.pid().cast_signed()), signal).unwrap();
        }
    }

    /// Sends SIGKILL and waits for the end.
    pub fn kill(&mut self) {
        self.stop(Signal::SIGKILL);
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(&mut self) -> ExitStatus {
        self.stop(Signal::SIGTERM)
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        wait_for("the gateway to end", || self.child.try_wait().unwrap())
    }

    /// Kills it if it still runs, and starts it again. `url` changes: its old port may have been taken.
    pub fn restart(&mut self) {
        self.kill();
        self.output = Arc::default();
        self.child = spawn(&mut self.command, &self.output);
        self.await_listening();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Asked first, so that it removes its containers.
        self.signal(Signal::SIGCONT);
        self.signal(Signal::SIGTERM);
        let deadline = std::time::Instant::now() + PATIENCE;
        while matches!(self.child.try_wait(), Ok(None)) && std::time::Instant::now() < deadline {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- the gateway said ---\n{}", self.output());
        }
    }
}

fn spawn(command: &mut Command, output: &Arc<Mutex<String>>) -> Child {
    let (reader, writer) = std::io::pipe().unwrap();
    let child =
        command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let output = Arc::clone(output);
    std::thread::spawn(move || {
        for line in BufReader::new(reader).lines().map_while(Result::ok) {
            output.lock().unwrap().push_str(&(line + "\n"));
        }
    });
    child
}

/// An HTTP client that takes no proxy, follows no redirect and treats every status as an answer.
pub fn http_agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    config.timeout_global(Some(PATIENCE)).build().into()
}
