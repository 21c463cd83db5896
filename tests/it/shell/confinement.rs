//! What a confined command can change, and what it cannot see.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use serde_json::json;

use super::rig::{Rig, Runner, Shell, holds};

under_every_runner!(
    an_agent_builds_and_commits_a_project_and_gets_no_further,
    read_only_changes_nothing_but_devices_work,
    nothing_outside_changes_by_any_means,
    the_gateway_and_its_secrets_are_out_of_reach,
    sockets_served_from_outside_do_not_answer,
    a_home_beneath_a_writable_root_is_kept_safe_or_nothing_runs,
    a_hidden_file_in_the_root_cannot_be_uncovered,
    a_root_that_became_a_link_is_not_followed,
);

fn an_agent_builds_and_commits_a_project_and_gets_no_further(rig: Rig) {
    let notes = rig.file("home/computer_workspaces/ws-dummy/data/notes.md", "bob's dummy notes");
    let approvals = rig.file("home/approvals.dummy", "pending");
    let (_server, mut ann) = rig.start();
    ann.ok("write", json!({"file_path": "src/main.c", "content": "int main(void) { return 0; }\n"}));
    ann.ok("write", json!({"file_path": "Makefile", "content": "app: src/main.c\n\tcc -o $@ $<\n"}));
    ann.succeeds("make && ./app && python3 -c 'import tempfile; tempfile.TemporaryFile().write(b\"x\")'");
    ann.succeeds("git init -q");
    ann.succeeds("git config user.name Ann && git config user.email ann@example.test && git add . && git commit -qm Start");
    assert_eq!(ann.succeeds("git log --format=%s"), "Start\n");
    ann.succeeds(
        "mkdir a b && touch -d 2001-01-01 a/f && chmod 700 a/f && mv a/f b && tar cf t b && tar xpf t -C a",
    );
    let unpacked = rig.root.join("a/b/f").metadata().unwrap();
    assert_eq!((unpacked.mode() & 0o777, unpacked.mtime() / 86_400), (0o700, 11_323));

    let refused = ann.fails("echo x > ../outside/new");
    assert_eq!(
        refused["sandbox"],
        json!({"mode": "workspace-write", "runner": rig.runner_name(), "denied": true})
    );
    assert!(holds(&refused["hint"], "sandbox_permissions"), "{refused}");
    assert_eq!(ann.fails(&format!("cat {}", notes.display()))["stdout"], "");
    ann.fails("ls ../home");
    ann.fails("echo approved > ../home/approvals.dummy");
    assert_eq!(fs::read_to_string(approvals).unwrap(), "pending");
    assert!(!rig.outside.join("new").exists());
}

fn read_only_changes_nothing_but_devices_work(rig: Rig) {
    rig.file("root/kept", "as it was");
    let _server = rig.serve_with("CEDARCHEST_PERMISSION_MODE", "read-only");
    let mut ann = rig.connect(&[]);
    assert_eq!(ann.succeeds("echo x >/dev/null; head -c8 /dev/zero; echo y >/dev/stderr"), "\0".repeat(8));
    for command in ["echo x > kept", "rm kept", "chmod 600 kept", "touch new", "mktemp"] {
        assert_eq!(ann.fails(command)["sandbox"]["denied"], true, "{command}");
    }
    ann.refused("write", json!({"file_path": "new", "content": ""}), "sandbox_denied");
    assert_eq!(ann.succeeds("cat *"), "as it was");
}

fn nothing_outside_changes_by_any_means(rig: Rig) {
    let file = rig.file("outside/file", "as it was");
    nix::unistd::mkfifo(&rig.outside.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    rig.configure("readable = [\"~\"]");
    let before = file.metadata().unwrap();
    let (_server, mut ann) = rig.start();
    ann.succeeds("ln -s ../outside/file link");
    for command in [
        "echo x >> link",
        "truncate -s0 link",
        "chmod 777 link",
        "touch -d 2001-01-01 link",
        "chgrp $(id -g) link",
        "python3 -c 'import os; os.fchmod(os.open(\"link\", os.O_RDONLY), 0o777)'",
        "python3 -c 'import os; os.setxattr(\"link\", \"user.x\", b\"\")'",
        "ln ../outside/file hard",
        "rm ../outside/file",
        "mkdir ../outside/folder",
        "echo x 1<> ../outside/pipe",
    ] {
        ann.fails(command);
    }
    let moved =
        ann.ok("bash", json!({"command": format!("pwd; echo x > {}", file.display()), "workdir": "/"}));
    assert_eq!((&moved["stdout"], &moved["exit_code"]), (&json!("/\n"), &json!(1)));
    assert_eq!(ann.succeeds("cat link"), "as it was");
    let after = file.metadata().unwrap();
    assert_eq!((after.ctime(), after.ctime_nsec()), (before.ctime(), before.ctime_nsec()));
}

fn the_gateway_and_its_secrets_are_out_of_reach(rig: Rig) {
    let key = rig.file("outside/keys/id", "dummy key");
    rig.file("outside/token", "dummy token");
    rig.file("outside/plain", "plain");
    rig.configure(&format!(
        "readable = [\"~\"]\nhide = {}",
        json!([key.parent(), "~/token", "/no/such/path"])
    ));
    let server = rig.serve_with("INNOCENT_NAME", "dummy-secret");
    let (mut ann, pid) = (rig.connect(&[]), server.pid());
    let environment = ann.succeeds("env");
    assert!(!environment.contains("dummy-secret") && environment.contains("CEDARCHEST_AGENT_ID=ann\n"));
    assert_eq!(ann.succeeds("cat ~/plain"), "plain");
    assert!(ann.succeeds("grep CapEff /proc/self/status").ends_with("0000000000000000\n"));
    assert_eq!(ann.succeeds("ls /proc/$$/fd; true"), "0\n1\n2\n");
    for command in [
        "cat ~/keys/id",
        "ls ~/keys",
        "cat ~/token",
        &format!("cat /proc/{pid}/environ"),
        &format!("cat /proc/{pid}/root{}", key.display()),
        &format!("kill -0 {pid}"),
        &format!("prlimit --pid {pid} --core=0:"),
        // The supervisor is outside too: its socket carries the runner's word.
        "readlink /proc/$PPID/fd/1",
    ] {
        assert_eq!(ann.fails(command)["stdout"], "", "{command}");
    }
    ann.refused("read", json!({"file_path": key}), "sandbox_denied");
    assert!(ann.call("read", json!({"file_path": format!("/proc/{pid}/environ")})).is_error);
    // The gateway follows the links in an argument, and must not lend its own view of them.
    for path in ["/proc/self/cwd/plain", &format!("/proc/{pid}/cwd/plain"), "/dev/stderr"] {
        ann.refused("read", json!({"file_path": path}), "invalid_path");
    }
    symlink("../plain", key.with_file_name("link")).unwrap();
    ann.refused("read", json!({"file_path": "~/keys/link"}), "sandbox_denied");
}

fn sockets_served_from_outside_do_not_answer(rig: Rig) {
    let (_server, mut ann) = rig.start();
    assert_sockets_are_closed(&rig, &mut ann);
}

pub fn assert_sockets_are_closed(rig: &Rig, ann: &mut crate::support::Client) {
    let name = rig.root.to_str().unwrap();
    let listeners = [
        UnixListener::bind(rig.outside.join("stream")).unwrap(),
        UnixListener::bind(rig.root.join("stream")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap(),
    ];
    let datagrams = UnixDatagram::bind(rig.root.join("datagram")).unwrap();
    rig.configure("readable = [\"~\"]");
    let python = |code: &str| format!("python3 -c 'from socket import *; {code}'");
    for code in [
        "socket(AF_UNIX).connect(\"../outside/stream\")",
        "socket(AF_UNIX).connect(\"stream\")",
        &format!("socket(AF_UNIX).connect(\"\\0{name}\")"),
        "socket(AF_UNIX, SOCK_DGRAM).sendto(b\"x\", \"datagram\")",
    ] {
        let stderr = ann.fails(&python(code))["stderr"].take();
        assert!(
            holds(&stderr, "PermissionError") || code.contains("\\0") && holds(&stderr, "Refused"),
            "{code}: {stderr}"
        );
    }
    let pair =
        "a, b = socketpair(AF_UNIX, SOCK_DGRAM); a.send(b\"1\"); a.send(b\"2\"); print(b.recv(9).decode())";
    let sent = ann.bash(&python(&format!("{pair}; a.sendto(b\"x\", \"datagram\")")));
    assert_eq!(sent["stdout"], "1\n", "{sent}");
    let own = "s = socket(AF_UNIX); s.bind(name); s.listen(); socket(AF_UNIX).connect(s.getsockname()); socketpair()";
    for name in ["\"own\"", "os.environ[\"TMPDIR\"] + \"/s\""] {
        ann.succeeds(&python(&format!("import os; name = {name}; {own}")));
    }
    for listener in listeners {
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err());
    }
    datagrams.set_nonblocking(true).unwrap();
    assert!(datagrams.recv(&mut [0]).is_err());
}

fn a_home_beneath_a_writable_root_is_kept_safe_or_nothing_runs(rig: Rig) {
    rig.configure(&format!("writable = [{:?}]", rig.root.parent().unwrap()));
    let (_server, mut ann) = rig.start();
    if rig.runner == Runner::Landlock {
        let refusal = ann.refused("bash", json!({"command": "touch ran"}), "sandbox_unavailable");
        assert!(holds(&refusal["message"], "Landlock cannot hide") && !rig.root.join("ran").exists());
        ann.ok("permission", json!({"preset": "read-only"}));
    } else {
        ann.succeeds("touch ran");
        ann.fails("mv ../home ../moved");
        ann.fails("mv $(dirname $PWD) $(dirname $PWD)-moved");
        ann.fails("chmod 700 ../home || echo RED > ../home/threat_level");
    }
    assert_eq!(ann.fails("cat ../home/config.toml")["stdout"], "");
}

fn a_hidden_file_in_the_root_cannot_be_uncovered(rig: Rig) {
    let secret = rig.file("root/config/.env", "dummy");
    rig.configure("hide = [\"config/.env\"]");
    let (_server, mut ann) = rig.start();
    if rig.runner == Runner::Landlock {
        ann.refused("bash", json!({"command": "cat config/.env"}), "sandbox_unavailable");
    } else {
        ann.succeeds("touch config/other");
        for command in
            ["cat config/.env", "mv config moved", "mv config/.env e", "ln config/.env e", "rm config/.env"]
        {
            assert_eq!(ann.fails(command)["stdout"], "");
        }
    }
    assert_eq!(fs::read_to_string(secret).unwrap(), "dummy");
}

fn a_root_that_became_a_link_is_not_followed(rig: Rig) {
    rig.file("root/sub/f", "");
    let sub = rig.root.join("sub");
    let _server = rig.serve();
    let mut ann = rig.connect(&["--root", sub.to_str().unwrap()]);
    ann.succeeds("true");
    fs::remove_dir_all(&sub).unwrap();
    symlink(&rig.outside, &sub).unwrap();
    ann.refused("bash", json!({"command": "touch new"}), "sandbox_unavailable");
    ann.refused("write", json!({"file_path": "new", "content": ""}), "sandbox_denied");
    assert!(!rig.outside.join("new").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_relative_hide_entry_holds_wherever_the_session_starts_and_a_variable_is_refused() {
    let rig = Rig::new();
    for name in ["root/.env", "root/app/.env", "root/app/src/.env"] {
        rig.file(name, "dummy");
    }
    rig.configure("hide = [\".env\"]");
    let _server = rig.serve();
    let mut ann = rig.connect(&["--root", rig.root.join("app/src").to_str().unwrap()]);
    for path in [".env", "../.env", "../../.env"] {
        assert_eq!(ann.fails(&format!("cat {path}"))["stdout"], "");
        ann.refused("read", json!({"file_path": path}), "sandbox_denied");
    }
    for entry in ["[.pem", "$HOME/.ssh", "~ann/.ssh", ""] {
        rig.configure(&format!("hide = [\"{entry}\"]"));
        let refusal = ann.refused("bash", json!({"command": "true"}), "disabled");
        assert!(holds(&refusal["message"], "without variables"), "{refusal}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn configuration_that_the_home_links_to_is_hidden_and_a_link_to_what_is_hidden_stays() {
    let rig = Rig::new();
    let kept = rig.file("root/ops/config.toml", rig.home.read("config.toml"));
    fs::remove_file(rig.home.path().join("config.toml")).unwrap();
    symlink(kept, rig.home.path().join("config.toml")).unwrap();
    let (_server, mut ann) = rig.start();
    ann.fails("echo '[permission]' >> ops/config.toml");

    symlink(rig.file("outside/secret", "dummy"), rig.root.join(".env")).unwrap();
    rig.configure("hide = [\".env\"]");
    for command in ["cat .env", "rm .env", "mv .env other", "ln -sfn other .env"] {
        assert_eq!(ann.fails(command)["stdout"], "");
    }
}

#[test]
#[ignore = "needs bubblewrap and Landlock"]
fn cargo_builds_a_crate_in_the_root() {
    for runner in [Runner::Bubblewrap, Runner::Landlock] {
        let rig = Rig::with(runner, super::rig::User::Current);
        let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
        let _server = rig.serve_with("PATH", format!("{toolchain}:/usr/bin:/bin"));
        let built = rig.connect(&[]).succeeds("cargo new -q hello && cd hello && cargo run -q --offline");
        assert_eq!(built, "Hello, world!\n");
    }
}
