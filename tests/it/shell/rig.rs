//! A home, a root and a folder outside both, for one employee with a shell. All secrets in it are dummies.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use cedarchest::internals::{Gateway, Home, Language, Operator, Options, Role, card_views};
use serde_json::{Value, json};

use crate::support::{Client, Server, TestHome, binary, finish, through, wait_for};

const NOBODY: u32 = 65534;

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    Bubblewrap,
    Landlock,
}

#[derive(Clone, Copy, PartialEq)]
pub enum User {
    Current,
    Ordinary,
}

pub struct Rig {
    pub home: TestHome,
    pub root: PathBuf,
    pub outside: PathBuf,
    pub binary: PathBuf,
    pub runner: Runner,
    pub uid: Option<u32>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Runner::Bubblewrap, User::Current)
    }

    /// Outside `/tmp`, where a command has a folder of its own.
    pub fn with(runner: Runner, user: User) -> Self {
        let uid = (user == User::Ordinary && nix::unistd::geteuid().is_root()).then_some(NOBODY);
        Self::below(Path::new("/var/tmp"), runner, uid)
    }

    /// The same, in the machine's `/tmp`.
    pub fn in_tmp(self) -> Self {
        Self::below(Path::new("/tmp"), self.runner, self.uid)
    }

    fn below(parent: &Path, runner: Runner, uid: Option<u32>) -> Self {
        let home = TestHome::empty_in(parent).with_workspaces("");
        let (root, outside) = (home.beside("root"), home.beside("outside"));
        let mut binary = binary();
        if uid.is_some() {
            // The checkout may be closed to other users.
            let built = std::mem::replace(&mut binary, root.with_file_name("cedarchest"));
            if fs::hard_link(&built, &binary).is_err() {
                finish(Command::new("cp").arg(built).arg(&binary), "").exits(0);
            }
            lchown(root.parent().unwrap(), uid, uid).unwrap();
        }
        let rig = Self { home, root, outside, binary, runner, uid };
        rig.configure("");
        rig
    }

    /// Writes the employee `ann`. `more` continues her `[capabilities.shell_config]`.
    pub fn configure(&self, more: &str) {
        let roots = json!([self.root]);
        let toml =
            format!("[capabilities]\nshell = true\n[capabilities.shell_config]\nroots = {roots}\n{more}\n");
        self.home.write("agents/ann/agent.toml", toml);
        self.hand_over();
    }

    /// Writes a file, named from the folder that holds `home`, `root` and `outside`.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.with_file_name(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
        self.hand_over();
        path
    }

    /// Makes everything the tested user's, so that only the sandbox can be what refuses.
    pub fn hand_over(&self) {
        if let Some(uid) = self.uid {
            let folders = [self.home.path(), &self.root, &self.outside];
            finish(Command::new("chown").arg("-hR").arg(format!("{uid}:{uid}")).args(folders), "").exits(0);
        }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.wrapped(&[], args)
    }

    /// The binary, started through the program and arguments in `wrapper`.
    pub fn wrapped(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let mut command = through(wrapper, &self.binary);
        command.arg("--home").arg(self.home.path()).args(args).current_dir(&self.outside).env_clear();
        command.envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8")]).env("HOME", &self.outside);
        if self.runner == Runner::Landlock {
            command.env("CEDARCHEST_BWRAP", "/bin/false");
        }
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        command
    }

    pub fn serve(&self) -> Server {
        Server::start(self.command(&["gateway"]))
    }

    pub fn serve_with(&self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Server {
        let mut command = self.command(&["gateway"]);
        command.env(name, value);
        Server::start(command)
    }

    pub fn connect(&self, flags: &[&str]) -> Client {
        Client::stdio(self.command(&["mcp", "--agent", "ann"]).args(flags)).initialized()
    }

    pub fn start(&self) -> (Server, Client) {
        (self.serve(), self.connect(&[]))
    }

    /// A gateway that knows these lines of a hosts file, and has these variables.
    pub fn serve_knowing(&self, hosts: &str, variables: &[(&str, &str)]) -> Server {
        let file = self.file("hosts", format!("127.0.0.1 localhost\n{hosts}\n"));
        let wrapper = [
            "bwrap",
            "--die-with-parent",
            "--dev-bind",
            "/",
            "/",
            "--ro-bind",
            file.to_str().unwrap(),
            "/etc/hosts",
        ];
        let mut command = self.wrapped(&wrapper, &["gateway"]);
        command.envs(variables.iter().copied());
        Server::start(command)
    }

    /// Runs a script outside, in the root, as the user would.
    #[track_caller]
    pub fn user_runs(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.root).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("HOME", &self.outside);
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        finish(&mut command, "").exits(0).stdout
    }

    pub fn with_git(self) -> Self {
        let settings = "[user]\nname = Ann\nemail = ann@example.test\n[init]\ndefaultBranch = main\n\
                        [protocol \"file\"]\nallow = always\n";
        self.file("outside/.gitconfig", settings);
        self
    }

    pub fn runner_name(&self) -> &str {
        if self.runner == Runner::Landlock { "landlock" } else { "bubblewrap" }
    }

    /// Whether some process holds the lock on this file of the root. Process ids mean nothing across namespaces.
    pub fn is_locked(&self, name: &str) -> bool {
        File::open(self.root.join(name)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// The same home, opened in this process as the dashboard would.
    pub fn dashboard(&self) -> Arc<Gateway> {
        Gateway::open(Home::locate(Some(self.home.path().to_owned())).unwrap(), Options::default()).unwrap()
    }

    pub fn add_admin(&self) {
        finish(&mut self.command(&["user", "add", "ada", "--password-stdin"]), "a dummy passphrase\n")
            .exits(0);
    }

    /// Waits for a card in this state.
    pub fn card(&self, state: &str) -> Value {
        self.as_the_owner(|| {
            let dashboard = self.dashboard();
            wait_for("a card", || {
                let cards = card_views(&dashboard, &admin(), Language::English).unwrap();
                cards.iter().map(|card| json!(card)).find(|card| card["state"] == state)
            })
        })
    }

    /// Waits for a card, answers it, and returns it.
    pub fn answer_card(&self, approve: bool) -> Value {
        let card = self.card("pending");
        let ruling = cedarchest::internals::Ruling { acknowledged: true, ..approve.into() };
        self.as_the_owner(|| {
            self.dashboard().gate.decide(&admin(), card["id"].as_str().unwrap(), ruling).unwrap()
        });
        card
    }

    /// Each use of the inbox makes SQLite's side files anew. If root made them, the gateway could not open them for a moment.
    fn as_the_owner<T: Send>(&self, act: impl FnOnce() -> T + Send) -> T {
        let on_its_own_thread = || {
            #[cfg(target_os = "linux")]
            self.uid.into_iter().for_each(|uid| {
                nix::unistd::setfsgid(uid.into());
                nix::unistd::setfsuid(uid.into());
            });
            act()
        };
        std::thread::scope(|scope| scope.spawn(on_its_own_thread).join().unwrap())
    }
}

pub fn admin() -> Operator {
    Operator::dashboard("ada", Role::Admin)
}

pub trait Shell {
    fn bash(&mut self, command: &str) -> Value;
    /// The output of a command that must exit with 0.
    fn succeeds(&mut self, command: &str) -> String;
    /// The result of a command that must run and fail.
    fn fails(&mut self, command: &str) -> Value;
    /// Starts a job and returns the arguments that name it.
    fn job(&mut self, command: &str) -> Value;
}

impl Shell for Client {
    #[track_caller]
    fn bash(&mut self, command: &str) -> Value {
        self.ok("bash", json!({"command": command}))
    }

    #[track_caller]
    fn succeeds(&mut self, command: &str) -> String {
        let result = self.bash(command);
        assert_eq!(result["exit_code"], 0, "{command}: {result}");
        result["stdout"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn fails(&mut self, command: &str) -> Value {
        let result = self.bash(command);
        assert!(
            result["exit_code"].as_i64().is_some_and(|code| (1..127).contains(&code) || code == 128),
            "{command}: {result}"
        );
        result
    }

    #[track_caller]
    fn job(&mut self, command: &str) -> Value {
        json!({"job_id": self.ok("bash", json!({"command": command, "run_in_background": true}))["job_id"]})
    }
}

/// Whether a text field holds `part`.
pub fn holds(field: &Value, part: &str) -> bool {
    field.as_str().is_some_and(|text| text.contains(part))
}

/// An Admin stops a session.
pub fn stop(dashboard: &Gateway, id: &str) {
    tokio::runtime::Runtime::new().unwrap().block_on(dashboard.sessions.stop(&admin(), id)).unwrap();
}
