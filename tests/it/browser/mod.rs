//! The browser, against a real Docker engine and a real Chromium. Every site is a server of the test's own
//! on loopback. `tests/setup/browser` builds the image.

mod approvals;
mod attaching;
mod container;
mod engine_proxy;
mod image;
mod in_process;
mod life_cycle;
mod network;
mod operating;
mod pages;
mod platforms;
mod reading;
mod saving;
pub mod site;
mod sweeping;
mod tools;
mod transfers;

use std::process::Command;

use serde_json::{Value, json};

use self::site::Site;
use crate::support::{Client, Server, TestHome, unfence};

const IMAGE: &str = "cedarchest-browser:latest";
const AGENT_TOML: &str = "agents/ann/agent.toml";

/// A home with `runtime = "docker"` whose employee `ann` may connect to `allowed`.
fn docker_home(allowed: &[&str]) -> TestHome {
    let home = TestHome::new().with_employee("ann");
    home.edit("config.toml", "\"none\"", "\"docker\"");
    home.edit(AGENT_TOML, "workspace = true", &format!("workspace = true\nallowed_domains = {allowed:?}"));
    home
}

/// `ann` in a running session, allowed to open one site. Fields drop in order: the gateway before its home.
struct Browsing {
    ann: Client,
    server: Server,
    home: TestHome,
    site: Site,
}

impl Browsing {
    fn start(site: Site, arguments: Value) -> Self {
        let home = docker_home(&[&site.endpoint()]);
        let server = home.serve();
        let mut ann = home.stdio("ann");
        ann.ok("computer_session_start", arguments);
        Self { ann, server, home, site }
    }

    #[track_caller]
    fn open(&mut self, path: &str) -> Value {
        self.ann.ok("computer_navigate", json!({"url": self.site.url(path)}))
    }

    #[track_caller]
    fn text(&mut self) -> String {
        unfence(&self.ann.ok("computer_page", json!({}))["content"]).to_owned()
    }

    /// The ref of the first control that the page's text introduces with `control`.
    #[track_caller]
    fn find(&mut self, control: &str) -> String {
        let text = self.text();
        let after = text.split_once(control).unwrap_or_else(|| panic!("no {control} in:\n{text}")).1;
        after.split_once("[ref=").unwrap().1.split_once(']').unwrap().0.to_owned()
    }

    #[track_caller]
    fn click(&mut self, control: &str) -> Value {
        let control = self.find(control);
        self.ann.ok("computer_click", json!({"ref": control}))
    }
}

/// What `docker` printed: its stdout if it succeeded, else its stderr.
fn try_docker(args: &[&str]) -> Result<String, String> {
    let output = Command::new("docker").args(args).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[track_caller]
fn docker(args: &[&str]) -> String {
    try_docker(args).unwrap()
}

/// The ids of a home's containers, in any state.
fn containers(home: &TestHome) -> Vec<String> {
    let filter = format!("label=cedarchest.home={}", home.path().display());
    docker(&["ps", "--all", "--quiet", "--no-trunc", "--filter", &filter])
        .lines()
        .map(str::to_owned)
        .collect()
}

#[track_caller]
pub fn only_container(home: &TestHome) -> String {
    <[String; 1]>::try_from(containers(home)).unwrap().into_iter().next().unwrap()
}

/// Runs a shell command inside a container.
pub fn inside(container: &str, user: &str, script: &str) -> Result<String, String> {
    try_docker(&["exec", "--user", user, container, "sh", "-c", script])
}

#[track_caller]
fn assert_mentions(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "no {words:?} in {value}");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn notes_taken_in_the_browser_outlive_the_gateway() {
    let forbidden = Site::serve(&[]);
    let form = format!(
        "<title>Order</title><img src='{}'><form action=/sent><label>Name <input name=who></label>\
         <select name=size><option>S<option>L</select><button>Send</button></form>",
        forbidden.url("/pixel")
    );
    let site = Site::serve(&[("/", &form), ("/sent", "<title>Thanks</title>訂單 4711")]);
    let mut run = Browsing::start(site, json!({"workspace": "new"}));
    let id = run.ann.ok("computer_workspace_list", json!({}))["workspaces"][0]["workspace_id"].clone();

    let opened = run.open("/");
    assert_eq!((&opened["title"], &opened["status"]), (&json!("Order"), &json!(200)));
    assert_eq!(opened["blocked"][0]["endpoint"], forbidden.endpoint());
    run.click("textbox \"Name\"");
    run.ann.ok("computer_type", json!({"text": "王小明"}));
    run.click("option \"L\"");
    assert_eq!(run.click("button \"Send\"")["title"], "Thanks");
    assert!(run.site.saw("/sent?who=%E7%8E%8B%E5%B0%8F%E6%98%8E&size=L"));
    assert_eq!(run.ann.ok("computer_screenshot", json!({}))["title"], "Thanks");
    run.ann.refused("computer_navigate", json!({"url": forbidden.url("/")}), "host_denied");
    run.ann.ok(
        "computer_workspace_write",
        json!({"workspace_id": id, "path": "筆記.md", "content": "ordered L"}),
    );
    run.ann.ok("computer_page", json!({"save_to": "pages/receipt.txt"}));
    run.ann.ok("computer_session_stop", json!({}));
    assert_eq!(containers(&run.home), [""; 0]);

    run.server.restart();
    let mut ann = run.home.stdio("ann");
    assert_eq!(ann.ok("computer_session_start", json!({"workspace": id}))["mount_path"], "/workspace/files");
    let notes = ann.ok("computer_workspace_read", json!({"workspace_id": id, "path": "筆記.md"}));
    assert_eq!(unfence(&notes["content"]), "ordered L");
    let seen =
        inside(&only_container(&run.home), "root", "cd /workspace/files && cat 筆記.md pages/receipt.txt");
    assert_eq!(seen.unwrap(), "ordered L訂單 4711");
    assert_eq!(forbidden.connections(), 0);
}
