//! Real tools, as typed, with nothing set but a root and the hosts of the test's own servers.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::rig::{Rig, Runner, Shell, User, holds};
use crate::support::{finish, unfence, wait_until};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// `tests/python/servers.py`, with one repository. Its servers end with its input.
pub struct Servers {
    child: Child,
    pub folder: PathBuf,
    pub http: u64,
    pub https: u64,
    pub ssh: u64,
}

impl Servers {
    pub fn start(rig: &Rig) -> Self {
        let folder = rig.home.beside("servers");
        let seed = "git init -q -b main seed && cd seed && echo greeting > requirements.txt && git add . && \
                    git -c user.name=Bob -c user.email=bob@example.test commit -qm Start && git clone -q --bare . ../app.git";
        let clean = |program: &str| {
            let mut command = Command::new(program);
            command.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&folder);
            command
        };
        finish(clean("sh").args(["-c", seed]), "").exits(0);
        let mut python = clean(&format!("{PROJECT}/target/python/bin/python"));
        python.arg(format!("{PROJECT}/tests/python/servers.py")).arg(&folder);
        let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let ports: Value = serde_json::from_str(&line).unwrap();
        let [http, https, ssh] = ["http", "https", "ssh"].map(|name| ports[name].as_u64().unwrap());
        Self { child, folder, http, https, ssh }
    }

    fn last_commit(&self) -> String {
        let mut git = Command::new("git");
        finish(git.arg("-C").arg(self.folder.join("app.git")).args(["log", "-1", "--format=%an: %s"]), "")
            .stdout
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn a_day_s_work(user: User) {
    let rig = Rig::with(Runner::Bubblewrap, user).with_git();
    let servers = Servers::start(&rig);
    let Servers { http, https, .. } = servers;
    rig.file(
        "outside/.config/pip/pip.conf",
        format!("[global]\nindex-url = http://127.0.0.1:{http}/simple\n"),
    );
    rig.configure(&format!("allowed_domains = [\"127.0.0.1:{http}\", \"127.0.0.1:{https}\"]"));
    // Only whoever runs the tests is sure to be let into Docker.
    let has_browser = user == User::Current;
    if has_browser {
        rig.home.edit("config.toml", "\"none\"", "\"docker\"");
        rig.home.edit("agents/ann/agent.toml", "shell = true", "shell = true\ncomputer_use = true");
    }
    let certificate = rig.file("outside/company.pem", std::fs::read(servers.folder.join("tls.pem")).unwrap());
    let (_server, mut ann) = (rig.serve_with("GIT_SSL_CAINFO", certificate), rig.connect(&[]));

    ann.succeeds(&format!("git clone -q https://127.0.0.1:{https}/app.git ."));
    ann.succeeds("python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt");
    ann.succeeds(".venv/bin/python -c 'import greeting; print(\"<p>\", greeting.TEXT)' > index.html");
    ann.job(".venv/bin/python -m http.server 8000 --bind 127.0.0.1");
    wait_until("the dev server", || {
        holds(&ann.bash("curl -s localhost:8000")["stdout"], "hello from the index")
    });
    if has_browser {
        ann.ok("computer_session_start", json!({}));
        ann.ok("computer_navigate", json!({"url": "http://localhost:8000/"}));
        assert_eq!(unfence(&ann.ok("computer_page", json!({}))["content"]), "hello from the index");
        ann.refused(
            "computer_navigate",
            json!({"url": format!("http://127.0.0.1:{http}/hello")}),
            "host_denied",
        );
        ann.ok("computer_session_stop", json!({}));
    }
    ann.succeeds("git add index.html && git commit -qm Greet && git push -q -u origin HEAD");
    assert_eq!(servers.last_commit(), "Ann: Greet\n");
    assert!(!rig.home.read("security_audit.jsonl").contains("approval_requested"));
}

#[test]
#[ignore = "needs bubblewrap, Docker, the browser's image and tests/setup/python"]
fn an_agent_clones_installs_serves_browses_commits_and_pushes_with_no_card() {
    a_day_s_work(User::Current);
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/python"]
fn so_does_the_agent_of_an_ordinary_user() {
    a_day_s_work(User::Ordinary);
}

#[test]
#[ignore = "needs bubblewrap, Node, Java and tests/setup/python"]
fn programs_that_know_no_proxy_reach_a_listed_name() {
    let rig = Rig::new().with_git();
    let servers = Servers::start(&rig);
    let Servers { http, ssh, .. } = servers;
    let key = rig.file("outside/.ssh/deploy", std::fs::read(servers.folder.join("ssh.key")).unwrap());
    rig.file("outside/.ssh/id_ed25519", "dummy key");
    rig.file("outside/.ssh/known_hosts", std::fs::read(servers.folder.join("known_hosts")).unwrap());
    rig.user_runs("chmod 600 ~/.ssh/deploy");
    rig.configure(&format!(
        "allowed_domains = [\"git.test:{http}\", \"git.test:{ssh}\"]\nreadable = [{key:?}]"
    ));
    let (_server, mut ann) = (rig.serve_knowing("127.0.0.1 git.test", &[]), rig.connect(&[]));

    let url = format!("http://git.test:{http}/hello");
    let java = format!(
        "class Get {{ public static void main(String[] a) throws Exception {{ new java.net.URL(\"{url}\").openStream().transferTo(System.out); }} }}"
    );
    ann.ok("write", json!({"file_path": "/tmp/Get.java", "content": java}));
    for command in [
        format!("curl -sS {url}"),
        format!("node -e 'fetch(\"{url}\").then(r => r.text()).then(t => process.stdout.write(t))'"),
        "java /tmp/Get.java".to_owned(),
    ] {
        assert_eq!(ann.succeeds(&command), "hello");
    }
    ann.succeeds(&format!(
        "export GIT_SSH_COMMAND='ssh -i {key:?}'; git clone -q ssh://git.test:{ssh}/app.git . && \
         git commit -q --allow-empty -m Over && git push -q"
    ));
    assert_eq!(servers.last_commit(), "Ann: Over\n");
    ann.fails("cat ~/.ssh/id_ed25519");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/python"]
fn cargo_and_uv_fill_caches_of_the_employee_s_own_that_last() {
    let rig = Rig::new();
    let servers = Servers::start(&rig);
    let index = format!("127.0.0.1:{}", servers.http);
    let mirror = format!(
        "[source.crates-io]\nreplace-with = \"own\"\n[source.own]\nregistry = \"sparse+http://{index}/cargo/\"\n"
    );
    rig.file("outside/.cargo/config.toml", mirror);
    rig.file("outside/.config/uv/uv.toml", format!("index-url = \"http://{index}/simple\"\n"));
    rig.configure(&format!("allowed_domains = [\"{index}\"]"));
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let _server = rig.serve_with("PATH", format!("{toolchain}:/usr/bin:/bin:{PROJECT}/target/python/bin"));
    let mut ann = rig.connect(&[]);
    ann.succeeds("cargo init -q --name app && cargo add -q greeting && cargo build -q");
    ann.succeeds("uv venv -q && uv pip install -q greeting && .venv/bin/python -c 'import greeting'");

    drop(servers);
    rig.connect(&[]).succeeds("rm -r target && cargo build -q --offline");
    assert!(!rig.outside.join(".cargo/registry").exists() && !rig.outside.join(".cache").exists());
}
