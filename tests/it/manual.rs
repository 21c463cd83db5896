//! The README and the pages in `docs/` are true: their commands run, their settings load and their links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cedarchest::internals::{Home, Settings};
use regex::Regex;

use crate::support::{BINARY, Finished, TestHome, finish};

/// These never end, or need Docker, a solver, a terminal or another program. Other tests run their like; here
/// only their options are checked.
const NOT_RUN: [&str; 6] =
    ["--follow", "gateway", "image build", "policy prove", "shell --agent", "run --agent"];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([repository().join("README.md")])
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
        for made in ["backups", "code/app", "elsewhere", ".local/share/bash-completion/completions"] {
            fs::create_dir_all(folder.join(made)).unwrap();
        }
        Self { home, folder }
    }

    fn types(&self, line: &str) -> Finished {
        let path =
            format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&self.folder).env_clear();
        finish(shell.env("HOME", &self.folder).env("PATH", path), "")
    }
}

#[test]
fn the_readmes_transcript_is_what_the_commands_print() {
    let reader = Reader::new();
    let _server = reader.home.serve();
    let transcript = blocks(include_str!("../../README.md"), "console").concat();
    let (cut_id, whole_id) = (Regex::new(r"ws-\w+…").unwrap(), Regex::new(r"ws-\w{32}").unwrap());
    let mut id = String::new();
    let steps: Vec<_> = transcript.split("$ ").skip(1).map(|step| step.split_once('\n').unwrap()).collect();
    assert!(steps.len() > 3);
    for (command, shown) in steps {
        let printed = reader.types(&cut_id.replace(command, &id)).stdout;
        let shown = cut_id.replace_all(shown, "ws-…");
        let pattern = shown.split('…').map(regex::escape).collect::<Vec<_>>().join(".*");
        assert!(Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(&printed), "{command}: {printed}");
        if let Some(found) = whole_id.find(&printed) {
            id = found.as_str().to_owned();
        }
    }
}

#[test]
#[ignore = "needs jq"]
fn every_command_in_the_manual_runs() {
    let mut ran = 0;
    for (path, page) in pages() {
        let commands = blocks(&page, "sh").concat();
        let commands: Vec<_> = commands.lines().filter(|line| line.starts_with("cedarchest ")).collect();
        if commands.is_empty() {
            continue;
        }
        let reader = Reader::new();
        let _server = reader.home.serve();
        fs::write(
            reader.folder.join("drafts.cedar"),
            blocks(&page, "cedar").first().map_or("", String::as_str),
        )
        .unwrap();
        // A refusal of ann's, for the commands that look at one.
        let write = format!(r#"{{"workspace_id": "ws-{:032}", "path": "a.md"}}"#, 0);
        reader.home.cli(&["call", "--agent", "ann", "computer_workspace_read", &write]).exits(1);
        for command in commands {
            let typed = if NOT_RUN.iter().any(|words| command.contains(words)) {
                format!("{} --help", command.split(" #").next().unwrap().split(" -- ").next().unwrap())
            } else {
                command.replace("/mnt/elsewhere", "elsewhere")
            };
            let finished = reader.types(&typed);
            assert_eq!(finished.status, 0, "{}: {command}: {finished:?}", path.display());
            ran += 1;
        }
    }
    assert!(ran > 20, "{ran}");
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
