//! Files between a shell and a workspace.

use serde_json::{Value, json};

use super::rig::{Rig, Shell, holds};
use crate::support::{Client, Server};

under_every_runner!(any_file_goes_there_and_back);

const IMPORT: &str = "computer_workspace_import";
const EXPORT: &str = "computer_workspace_export";

fn start(rig: &Rig, more: &str) -> (Server, Client, impl Fn(&str, &str) -> Value + use<>) {
    rig.configure(&format!("{more}\n[capabilities.computer_use_config]\nworkspace = true"));
    rig.home.edit("agents/ann/agent.toml", "shell = true", "shell = true\ncomputer_use = true");
    rig.hand_over();
    let (server, mut ann) = rig.start();
    let id = ann.new_workspace();
    (server, ann, move |file_path, path| json!({"workspace_id": id, "file_path": file_path, "path": path}))
}

fn any_file_goes_there_and_back(rig: Rig) {
    let (_server, mut ann, between) = start(&rig, "");
    let sum = ann.succeeds(
        "head -c 20000000 /dev/urandom > big; : > empty; echo old > tool; chmod 755 tool; sha256sum big",
    );
    let written = ann.ok(IMPORT, between("big", "data/big.bin"));
    assert_eq!(json!([written["sha256"], written["bytes_used"]]), json!([sum[..64], 20_000_000]));
    assert_eq!(ann.ok(EXPORT, between("new/copy", "data/big.bin"))["sha256"], sum[..64]);
    ann.ok(IMPORT, between("empty", "empty"));
    ann.ok(EXPORT, between("new/empty", "empty"));
    ann.succeeds("cmp big new/copy && cmp empty new/empty");

    ann.refused(EXPORT, between("tool", "data/big.bin"), "revision_conflict");
    ann.ok(IMPORT, between("tool", "tool"));
    ann.ok(EXPORT, between("tool", "data/big.bin"));
    assert_eq!(ann.succeeds("cmp big tool; stat -c %a tool; ls -A"), "755\nbig\nempty\nnew\ntool\n");
    let undo = ann.ok("checkpoint_list", json!({}))["undo"].clone();
    ann.ok("checkpoint_restore", json!({"id": undo}));
    assert_eq!(ann.succeeds("cat tool"), "old\n");

    let mut stale = between("tool", "tool");
    stale["expected_revision"] = 1.into();
    ann.refused(IMPORT, stale, "revision_conflict");
}

#[test]
#[ignore = "needs bubblewrap"]
fn neither_way_passes_what_the_file_tools_would_not() {
    let rig = Rig::new();
    let outside = rig.file("outside/private", "dummy").display().to_string();
    rig.file("root/.env", "dummy");
    let (_server, mut ann, between) = start(&rig, "hide = ['.env']");
    ann.succeeds(&format!("ln -s {outside} link; echo 1 > a; mkfifo pipe; truncate -s 1T huge"));
    for (file, code) in [
        (".env", "sandbox_denied"),
        (&outside, "sandbox_denied"),
        ("link", "sandbox_denied"),
        ("pipe", "path_conflict"),
        ("huge", "too_large"),
        ("absent", "not_found"),
    ] {
        ann.refused(IMPORT, between(file, "x"), code);
    }
    assert_eq!(ann.ok(IMPORT, between("a", "secret"))["data_revision"], 1);
    for file in [".env", ".envrc", ".git/hooks/pre-commit", &outside, "link"] {
        ann.refused(EXPORT, between(file, "secret"), "sandbox_denied");
    }
    let rule = r#"@id("ours") forbid (principal, action in [Action::"read", Action::"write"], resource)
        when { context has size && context.size == 2 };"#;
    rig.home.write("policies/ours.cedar", rule);
    rig.hand_over();
    for tool in [IMPORT, EXPORT] {
        assert!(holds(&ann.refused(tool, between("a", "secret"), "policy_denied")["message"], "ours"));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_workspace_shows_an_image_as_one_and_a_text_that_begins_like_one_as_text() {
    let rig = Rig::new();
    let (_server, mut ann, between) = start(&rig, "");
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(3000, 10).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let mut read = |name: &str, content: &[u8]| {
        rig.file(&format!("root/{name}"), content);
        ann.ok(IMPORT, between(name, name));
        ann.call(
            "computer_workspace_read",
            json!({"workspace_id": between("", "")["workspace_id"], "path": name}),
        )
    };
    let shown = read("wide", png.get_ref());
    assert_eq!(
        json!([shown.value["width"], shown.result["content"][1]["mimeType"]]),
        json!([3000, "image/png"])
    );
    assert!(holds(&shown.value["notice"], "2000x"));
    assert_eq!(read("cut.png", &png.get_ref()[..60]).code(), "not_text");
    assert!(holds(&read("a.txt", b"GIF89a is a format").value["content"], "GIF89a is a format"));
}
