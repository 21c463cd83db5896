//! What confines a session's container, seen from outside and from inside.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use super::engine_proxy::EngineProxy;
use super::{assert_mentions, containers, docker, docker_home, inside, only_container};
use crate::support::{BINARY, Client, Server, TestHome, wait_until};

/// As the user who runs the tests, or as `nobody` if that is root.
fn serve_unprivileged(home: &TestHome, proxy: &EngineProxy) -> Server {
    if !nix::unistd::geteuid().is_root() {
        return proxy.serve(home);
    }
    const NOBODY: u32 = 65534;
    let (outer, binary) = (home.path().parent().unwrap(), home.beside("bin").join("cedarchest"));
    fs::copy(BINARY, &binary).unwrap();
    let owned = Command::new("chown").arg("-R").arg(format!("{NOBODY}:{NOBODY}")).arg(outer).status();
    assert!(owned.unwrap().success());
    let mut command = Command::new(binary);
    command.uid(NOBODY).gid(NOBODY).env("DOCKER_HOST", format!("unix://{}", proxy.socket.display()));
    command.arg("--home").arg(home.path()).arg("gateway");
    Server::start(command)
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn the_container_of_an_ordinary_users_gateway_is_confined_and_only_root_reads_the_workspace() {
    let home = docker_home(&[]);
    let (token, proxy) = (home.token("ann"), EngineProxy::beside(&home));
    let server = serve_unprivileged(&home, &proxy);
    let mut ann = Client::http(&server.url, &token).initialized();
    let id = ann.new_workspace();
    let container = only_container(&home);
    let (root, sandbox) =
        (|script| inside(&container, "root", script), |script| inside(&container, "sandbox", script));

    ann.ok("computer_workspace_write", json!({"workspace_id": id, "path": "a/b.txt", "content": "later"}));
    let folder = fs::metadata(home.path().join(format!("computer_workspaces/{id}/data"))).unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);
    assert_eq!(root("cat /workspace/files/a/b.txt").unwrap(), "later");
    for write in ["touch /workspace/files/new", "rm /workspace/files/a/b.txt", "touch /etc/new"] {
        assert!(root(write).unwrap_err().contains("Read-only file system"), "{write}");
    }
    assert!(sandbox("ls /workspace/files").unwrap_err().contains("Permission denied"));
    assert_eq!(
        root("stat -c '%a %U' /workspace; df --output=size /workspace | tail -1 | tr -dc 0-9").unwrap(),
        "700 root\n64"
    );
    assert_eq!(
        sandbox("ls /sys/class/net/*/address").unwrap().lines().filter(|path| path.contains("eth")).count(),
        0
    );
    let powers = sandbox(
        "cat /proc/[0-9]*/status 2>/dev/null | grep -E '^(Uid|CapPrm|CapEff|NoNewPrivs|Seccomp):' | sort -u",
    );
    assert_eq!(
        powers.unwrap().split_whitespace().collect::<Vec<_>>().join(" "),
        "CapEff: 0000000000000000 CapPrm: 0000000000000000 NoNewPrivs: 1 Seccomp: 2 Uid: 10001 10001 10001 10001"
    );
    assert_eq!(sandbox("cat /proc/1/comm").unwrap(), "tini");
    assert_eq!(sandbox("ulimit -Hc").unwrap(), "0");

    let seen: Value =
        serde_json::from_str(&docker(&["inspect", "--format", "{{json .}}", &container])).unwrap();
    let (limits, labels) = (&seen["HostConfig"], &seen["Config"]["Labels"]);
    assert_eq!((&limits["NetworkMode"], &limits["LogConfig"]["Type"]), (&json!("none"), &json!("none")));
    assert_eq!(limits["Mounts"][0]["BindOptions"]["NonRecursive"], true);
    for limit in ["Memory", "CpuQuota", "PidsLimit", "ShmSize"] {
        assert!(limits[limit].as_i64() > Some(0), "{limit}");
    }
    assert_eq!(labels["cedarchest.workspace"], id);
    assert!(labels["cedarchest.lease-epoch"].as_str().unwrap().parse::<u64>().is_ok());
    assert!(
        labels["cedarchest.deadline"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
            > jiff::Timestamp::now()
    );
    ann.ok("computer_session_stop", json!({}));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn no_session_starts_on_a_folder_that_is_not_the_workspace() {
    let home = docker_home(&[]);
    let proxy = EngineProxy::beside(&home);
    let _server = proxy.serve(&home);
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    ann.ok("computer_session_stop", json!({}));
    let (data, aside) =
        (home.path().join(format!("computer_workspaces/{id}/data")), home.beside("aside").join("data"));

    // The engine finds another folder at the path, with the same modification time; then it finds none.
    for look_alike in [true, false] {
        let (from, to) = (data.clone(), aside.clone());
        proxy.before("/containers/create", move || {
            fs::rename(&from, &to).unwrap();
            if look_alike {
                fs::create_dir(&from).unwrap();
                fs::File::open(&from)
                    .unwrap()
                    .set_modified(fs::metadata(to).unwrap().modified().unwrap())
                    .unwrap();
            }
        });
        let refusal = ann.refused("computer_session_start", json!({"workspace": id}), "runtime_unavailable");
        assert_mentions(&refusal, "does not see the workspace's folder");
        wait_until("the container to go", || containers(&home).is_empty());
        assert_eq!(data.exists(), look_alike, "Docker must not create the folder");
        fs::rename(&aside, &data).unwrap();
    }
    ann.ok("computer_session_start", json!({"workspace": id}));
    ann.ok("computer_session_stop", json!({}));
}
