//! A home in a temporary folder, written by hand as an operator would, and removed with the value.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use cedarchest::internals::Home;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::postgres::{Database, is_on_postgres};
use super::{Client, Finished, Server, binary, finish, through};

const DATABASE: &str = "CEDARCHEST_DATABASE_URL";

pub struct TestHome {
    /// Holds the home, so that a test can keep other files beside it.
    outer: TempDir,
    path: PathBuf,
    /// Under `on_postgres`: the database that it moves into at its first use, and its own way there.
    fleet: Option<(Database, OnceLock<Home>)>,
    /// Of the fleet that it has joined.
    url: Option<String>,
}

impl TestHome {
    /// A home with workspaces on, `runtime = "none"` and no employee.
    pub fn new() -> Self {
        Self::empty().with_workspaces("")
    }

    /// A home whose folder does not exist yet.
    pub fn empty() -> Self {
        Self::empty_in(&std::env::temp_dir())
    }

    /// The same below `parent`, for a home that must not lie in the temporary folder.
    pub fn empty_in(parent: &Path) -> Self {
        let outer = TempDir::with_prefix_in("cedarchest-test-", parent).unwrap();
        let path = outer.path().canonicalize().unwrap().join("home");
        Self { outer, path, fleet: is_on_postgres().then(|| (Database::new(), OnceLock::new())), url: None }
    }

    /// Writes `config.toml` with workspaces on. `more` continues that table: `"max_files = 3"`.
    pub fn with_workspaces(self, more: &str) -> Self {
        let head = "[computer_use]\nruntime = \"none\"\n\n[computer_use.workspaces]\nenabled = true";
        self.write("config.toml", format!("{head}\n{more}\n"));
        self
    }

    /// Adds an employee with both workspace switches on.
    pub fn with_employee(self, name: &str) -> Self {
        let switches =
            "[capabilities]\ncomputer_use = true\n\n[capabilities.computer_use_config]\nworkspace = true\n";
        self.with_agent_toml(name, switches)
    }

    pub fn with_agent_toml(self, name: &str, toml: &str) -> Self {
        self.write(&format!("agents/{name}/agent.toml"), toml);
        self
    }

    /// Has every command take the database at `url`.
    pub fn with_database(self, url: &str) -> Self {
        Self { url: Some(url.to_owned()), ..self }
    }

    /// For a gateway in this process.
    pub fn opened(&self) -> Home {
        let home = Home::locate(Some(self.path.clone())).unwrap();
        self.database_url().map_or_else(|| home.clone(), |url| home.clone().in_fleet(&url).unwrap())
    }

    fn database_url(&self) -> Option<String> {
        let Some((database, founded)) = &self.fleet else { return self.url.clone() };
        founded.get_or_init(|| {
            finish(self.plain_command(&["fleet", "init"]).env(DATABASE, database.url()), "").exits(0);
            Home::locate(Some(self.path.clone())).unwrap().in_fleet(&database.url()).unwrap()
        });
        Some(database.url())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes a folder outside the home that is removed with it.
    pub fn beside(&self, name: &str) -> PathBuf {
        let folder = self.path.with_file_name(name);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// Replaces a file in one step, so that a running gateway never reads half of it.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path.join(relative);
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap()).unwrap();
        let mut draft = NamedTempFile::new_in(self.outer.path()).unwrap();
        draft.write_all(content.as_ref()).unwrap();
        draft.persist(&path).unwrap();
        if let Some(home) = self.fleet.as_ref().and_then(|(_, founded)| founded.get()) {
            home.alter(|files| Ok(files.replace(&path, content).is_ok())).unwrap();
        }
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path.join(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    /// Changes a file of the home: `edit("config.toml", "enabled = true", "enabled = false")`.
    #[track_caller]
    pub fn edit(&self, relative: &str, from: &str, to: &str) {
        let text = self.read(relative);
        assert!(text.contains(from), "no {from:?} in {relative}");
        self.write(relative, text.replace(from, to));
    }

    /// The rows of a JSON Lines log; none if it does not exist.
    pub fn rows(&self, relative: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.path.join(relative)).unwrap_or_default();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The binary on this home, in English, with none of our variables inherited.
    pub fn command(&self, args: &[&str]) -> Command {
        self.wrapped(&[], args)
    }

    /// The same, started through the program and arguments in `wrapper`.
    pub fn wrapped(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let mut command = self.on_this_home(through(wrapper, &binary()), args);
        command.envs(self.database_url().map(|url| (DATABASE, url)));
        command
    }

    /// The same without a database.
    pub fn plain_command(&self, args: &[&str]) -> Command {
        self.on_this_home(Command::new(binary()), args)
    }

    fn on_this_home(&self, mut command: Command, args: &[&str]) -> Command {
        for (name, _) in std::env::vars_os() {
            if ["CEDARCHEST_", "DUDUCLAW_", "LC_", "LANG"]
                .iter()
                .any(|p| name.to_string_lossy().starts_with(p))
            {
                command.env_remove(name);
            }
        }
        command.env("LANG", "en_US.UTF-8").arg("--home").arg(&self.path).args(args);
        command
    }

    /// Runs a command to its end: `home.cli(&["doctor", "--json"]).exits(0).json()`.
    pub fn cli(&self, args: &[&str]) -> Finished {
        finish(&mut self.command(args), "")
    }

    pub fn token(&self, employee: &str) -> String {
        self.cli(&["agent", "token", employee]).exits(0).stdout.trim().to_owned()
    }

    /// Starts the real gateway on a free port.
    pub fn serve(&self) -> Server {
        Server::start(self.command(&["gateway"]))
    }

    /// An initialised MCP client that talks through the stdio bridge.
    pub fn stdio(&self, employee: &str) -> Client {
        Client::stdio(&mut self.command(&["mcp", "--agent", employee])).initialized()
    }

    /// An initialised MCP client that talks Streamable HTTP to the gateway at `url`.
    pub fn http(&self, url: &str, employee: &str) -> Client {
        Client::http(url, &self.token(employee)).initialized()
    }
}
