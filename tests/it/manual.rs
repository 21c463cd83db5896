//! The README and the pages in `docs/` are true: their commands run, their settings load and their links lead somewhere.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cedarchest::internals::{Home, Settings};
use regex::Regex;

use crate::support::{BINARY, Finished, Server, TestHome, finish};

/// These need Docker, a database, a solver or another program, or never end. Other tests run them or their like; here only their
/// options are checked.
const NOT_RUN: [&str; 8] = [
    " fleet ",
    "--follow",
    "--wait",
    "image build",
    "computer_screenshot",
    "policy prove",
    "-- claude",
    "-- codex",
];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain(["README.md", "CHANGELOG.md"].map(|name| repository().join(name)))
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let fenced = Regex::new(&format!(r"(?ms)^```{language}\n(.*?)^```")).unwrap();
    fenced.captures_iter(page).map(|block| block[1].replace("\\\n", "")).collect()
}

/// A reader of the manual, with the home at `~/.cedarchest` and the binary on the PATH.
struct Reader {
    home: TestHome,
    folder: PathBuf,
}

impl Reader {
    fn new() -> Self {
        let home = TestHome::new().with_employee("assistant").with_employee("ann");
        let folder = home.beside("reader");
        std::os::unix::fs::symlink(home.path(), folder.join(".cedarchest")).unwrap();
        std::os::unix::fs::symlink(repository().join("policies"), folder.join("policies")).unwrap();
        for made in ["backups", "code/app", "elsewhere"] {
            fs::create_dir_all(folder.join(made)).unwrap();
        }
        fs::write(folder.join("code/app/Makefile"), "test:\n\ttouch tested\n").unwrap();
        Self { home, folder }
    }

    /// One who has no home yet.
    fn newcomer() -> Self {
        let home = TestHome::empty();
        Self { folder: home.beside("reader"), home }
    }

    fn shell(&self, words: &[&str]) -> Command {
        let path = format!(
            "{}:{}:{}/target/python/bin",
            Path::new(BINARY).parent().unwrap().display(),
            std::env::var("PATH").unwrap(),
            repository().display()
        );
        let mut shell = Command::new(words[0]);
        shell.args(&words[1..]).current_dir(&self.folder).env_clear();
        shell.env("HOME", &self.folder).env("PATH", path);
        // The reader has no Docker, whatever this machine has.
        shell.env("DOCKER_HOST", format!("unix://{}/no-docker.sock", self.folder.display()));
        shell
    }

    fn types(&self, line: &str) -> Finished {
        finish(&mut self.shell(&["sh", "-c", line]), "")
    }

    /// Gives the commands that look at a refusal one to look at.
    fn is_refused(&self, employee: &str) {
        let read = format!(r#"{{"workspace_id": "ws-{:032}", "path": "a.md"}}"#, 0);
        self.home.cli(&["call", "--agent", employee, "computer_workspace_read", &read]).exits(1);
    }

    /// Demands that a printed line does its work.
    fn follows(&self, line: &str) {
        let command = line.split(" #").next().unwrap();
        if command.split(' ').any(|word| word == "up" || word == "gateway") {
            return Self::new().serves(command);
        }
        let typed = if NOT_RUN.iter().any(|words| command.contains(words)) {
            format!("{} --help", command.split(" -- ").next().unwrap())
        } else {
            line.replace("/mnt/elsewhere", "elsewhere")
        };
        let finished = finish(&mut self.shell(&["sh", "-c", &typed]), typed_into(command));
        let awaits_approval = [" revoke ", " share "].iter().any(|order| command.contains(order))
            && !command.contains("--wait");
        assert_eq!(finished.status, if awaits_approval { 3 } else { 0 }, "{line}: {finished:?}");
    }

    /// In a network of its own, where the usual port is free.
    fn serves(&self, command: &str) {
        let alone = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/"];
        let mut shell = self.shell(&[&alone[..], &["sh", "-c", &format!("{command} 2>&1")]].concat());
        let mut gateway = shell.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(gateway.stdout.take().unwrap()).lines();
        let listens = lines.any(|line| line.unwrap().starts_with("listening on "));
        gateway.kill().unwrap();
        gateway.wait().unwrap();
        assert!(listens, "{command}");
    }
}

fn typed_into(command: &str) -> &str {
    if command.contains("--password-stdin") { "a dummy passphrase\n" } else { "" }
}

/// Someone who works through a page from top to bottom, and sees what it shows.
struct Follower {
    gateway: Option<Server>,
    reader: Reader,
    /// The last workspace that a command printed. The page shows only its start.
    workspace: String,
    typed: usize,
}

impl Follower {
    fn new() -> Self {
        Self { gateway: None, reader: Reader::newcomer(), workspace: String::new(), typed: 0 }
    }

    /// Types each `console` block, and saves each other block whose first line is a comment with a path.
    fn works_through(&mut self, page: &str) {
        let fenced = Regex::new(r"(?ms)^```(\w+)\n(.*?)^```").unwrap();
        let named = Regex::new(r"\A(?://|#) ~/(\S+)\n").unwrap();
        let prompt = Regex::new(r"(?m)^\$ ").unwrap();
        for block in fenced.captures_iter(page) {
            let text = block[2].replace("\\\n", "");
            if &block[1] == "console" {
                for step in prompt.split(&text).skip(1) {
                    let (command, shown) = step.split_once('\n').unwrap();
                    self.sees(command, shown);
                }
            } else if let Some(name) = named.captures(&text) {
                fs::write(self.reader.folder.join(&name[1]), &text).expect("the page has made its folder");
            }
        }
    }

    /// In `shown`, `…` stands for any text, and a line after a prompt such as `dev$ ` is typed into the command.
    fn sees(&mut self, command: &str, shown: &str) {
        let (cut_id, whole_id) = (Regex::new(r"ws-\w+…").unwrap(), Regex::new(r"ws-\w{32}").unwrap());
        let prompted = Regex::new(r"(?m)^\w+\$ (.*\n)").unwrap();
        let input: String = prompted.captures_iter(shown).map(|line| line[1].to_owned()).collect();
        let printed = if command == "cedarchest up" {
            self.gateway.insert(Server::start(self.reader.shell(&["cedarchest", "up"]))).output()
        } else {
            let line = format!("exec 2>&1; {}", cut_id.replace(command, &self.workspace));
            finish(&mut self.reader.shell(&["sh", "-c", &line]), input).stdout
        };
        let shown = prompted.replace_all(shown, "");
        let shown = cut_id.replace_all(&shown, "ws-…");
        // A line of `…` alone may also stand for no line.
        let shown = Regex::new(r"(?m)^ *…\n").unwrap().replace_all(&shown, "…");
        let pattern = shown.split('…').map(regex::escape).collect::<Vec<_>>().join(".*");
        assert!(Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(&printed), "{command}: {printed}");
        if let Some(found) = whole_id.find(&printed) {
            found.as_str().clone_into(&mut self.workspace);
        }
        self.typed += 1;
    }
}

#[test]
#[ignore = "needs bubblewrap, curl and cvc5"]
fn the_readmes_transcript_is_what_the_commands_print() {
    let mut follower = Follower::new();
    follower.sees("cedarchest up", "…");
    follower.works_through(include_str!("../../README.md"));
    assert!(follower.typed > 6, "{}", follower.typed);
}

#[test]
#[ignore = "needs bubblewrap, curl, cvc5, git and tests/setup/python"]
fn the_first_steps_are_what_the_commands_print() {
    let page = include_str!("../../docs/first-steps.md");
    assert_eq!(blocks(page, "sh"), [""; 0], "only `console` blocks are compared with what they print");
    let mut follower = Follower::new();
    follower.works_through(page);
    assert!(follower.typed > 10, "{}", follower.typed);
}

#[test]
#[ignore = "needs bubblewrap, jq, make and tests/setup/python"]
fn every_command_in_the_manual_runs() {
    let (mut ran, saved_as) = (0, Regex::new(r"Save this as `(\w+\.cedar)`").unwrap());
    for (_, page) in pages() {
        let commands = blocks(&page, "sh").concat();
        let commands: Vec<_> = commands
            .lines()
            .filter(|line| line.starts_with("cedarchest ") || line.starts_with("mkdir "))
            .collect();
        if commands.is_empty() {
            continue;
        }
        let reader = Reader::new();
        let _server = reader.home.serve();
        if let Some(name) = saved_as.captures(&page) {
            fs::write(reader.folder.join(&name[1]), &blocks(&page, "cedar")[0]).unwrap();
        }
        reader.is_refused("ann");
        for command in commands {
            reader.follows(command);
            ran += 1;
        }
    }
    assert!(ran > 20, "{ran}");
}

/// The lines under `Examples:` in the help of a command and of all beneath it, each once.
fn examples(reader: &Reader, command: &str, found: &mut Vec<String>) {
    let help = reader.types(&format!("COLUMNS=60 {command} --help")).exits(0).stdout;
    let under = |heading: &str| {
        let rest = help.split_once(heading).map_or("", |(_, rest)| rest);
        rest.lines().take_while(|line| !line.is_empty()).map(str::trim)
    };
    let bare = |line: &str| line.split(" #").next().unwrap().trim().to_owned();
    for line in under("Examples:\n") {
        if found.iter().all(|earlier| bare(earlier) != bare(line)) {
            found.push(line.to_owned());
        }
    }
    for verb in under("Commands:\n").filter_map(|line| line.split(' ').next()).filter(|verb| *verb != "help")
    {
        examples(reader, &format!("{command} {verb}"), found);
    }
}

#[test]
#[ignore = "needs bubblewrap, jq, make and man"]
fn every_example_in_the_help_runs_as_it_is_printed() {
    let reader = Reader::new();
    fs::remove_dir_all(reader.home.path().join("agents/ann")).unwrap();
    reader.home.write("teams/finance.toml", "");
    let (mut server, mut lines) = (reader.home.serve(), Vec::new());
    examples(&reader, "cedarchest", &mut lines);
    assert!(lines.len() > 50, "{lines:?}");
    // Employees are added first. An Admin comes last, since orders would wait for one.
    lines.sort_by_key(|line| (!line.contains(" agent add "), line.contains(" user ")));

    let start = ["call", "--agent", "assistant", "computer_session_start", r#"{"workspace": "new"}"#];
    let workspace = reader.home.cli(&start).exits(0).json()["workspace_id"].as_str().unwrap().to_owned();
    reader.home.cli(&["call", "--agent", "assistant", "computer_session_stop"]).exits(0);
    reader.is_refused("assistant");
    let rule = include_str!("../../policies/examples/protected-folder.cedar");
    let event = r#"{"tool_name": "Read", "tool_input": {"file_path": "a.md"}}"#;
    fs::create_dir(reader.folder.join("draft")).unwrap();
    fs::create_dir_all(reader.home.path().join("policies")).unwrap();
    for (name, text) in [
        ("new.cedar", rule),
        ("draft/new.cedar", rule),
        ("event.json", event),
        ("password.txt", "a dummy passphrase"),
    ] {
        fs::write(reader.folder.join(name), text).unwrap();
    }
    let refusal =
        reader.home.rows("decisions.jsonl").into_iter().find(|row| row["verdict"] == "deny").unwrap();
    let mut attached = String::new();
    for line in lines {
        let id = match &line {
            line if line.contains("--session ID") => {
                let shown = reader.home.cli(&["call", "--agent", "dev", "permission"]).exits(0).json();
                shown["session_id"].as_str().unwrap().to_owned()
            }
            line if line.contains("explain ID") => refusal["id"].as_str().unwrap().to_owned(),
            _ => workspace.clone(),
        };
        let line = line.replace(" ID", &format!(" {id}"));
        if line.contains("computer_session_start") {
            attached = reader.types(&line).exits(0).json()["workspace_id"].as_str().unwrap().to_owned();
            continue;
        }
        let note = format!(r#"{{"workspace_id": "{attached}", "path": "a.md", "content": "hello"}}"#);
        fs::write(reader.folder.join("arguments.json"), note).unwrap();
        if line.contains(" user ") {
            server.kill();
        }
        // It is a second way to add the first Admin.
        if line.contains("password.txt") {
            fs::remove_file(reader.home.path().join("accounts.json")).unwrap();
        }
        reader.follows(&line);
    }
    assert!(reader.folder.join("code/app/tested").exists());
}

#[test]
fn every_setting_in_the_manual_loads() {
    let mut loaded = 0;
    for (path, page) in pages() {
        for block in blocks(&page, "toml") {
            let home = TestHome::new().with_employee("ann");
            home.write(
                if block.contains("[capabilities") { "agents/ann/agent.toml" } else { "config.toml" },
                &block,
            );
            let home = Home::locate(Some(home.path().into())).unwrap();
            let settings = Settings::new(home);
            let read = format!("{:?} {:?}", settings.config(), settings.agent(&"ann".parse().unwrap()));
            assert!(!read.contains("Err("), "{}: {read}", path.display());
            loaded += 1;
        }
    }
    assert!(loaded > 3, "{loaded}");
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == wanted.as_str()
                })
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
