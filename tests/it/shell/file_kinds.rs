//! The file tools on files as people have them: with groups, attributes, links, CRLF, other encodings and pictures.

use std::fs;
use std::io::Cursor;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};

use super::rig::{Rig, Runner, Shell, holds};
use crate::support::{Client, unfence};

under_every_runner!(
    a_change_keeps_all_that_the_user_set_on_the_file,
    hard_links_stay_linked_unless_one_of_them_cannot_be_written,
    commands_run_and_the_secret_stays_hidden_whatever_a_hidden_name_is,
);

const ACL: &str = "system.posix_acl_access";

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"file_path": path, "old_string": old, "new_string": new})
}

/// As the kernel stores `u::rw,u:USER:r,g::r,m::r,o::-`.
fn acl(user: u32) -> Vec<u8> {
    let entries =
        [(1_u16, 6_u16, u32::MAX), (2, 4, user), (4, 4, u32::MAX), (16, 4, u32::MAX), (32, 0, u32::MAX)];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    [2_u32.to_le_bytes().to_vec(), entries.map(entry).concat()].concat()
}

fn all_but_the_text(path: &Path) -> String {
    let mut attributes: Vec<_> =
        xattr::list(path).unwrap().map(|name| (xattr::get(path, &name).unwrap(), name)).collect();
    attributes.sort();
    let found = path.metadata().unwrap();
    format!("{}:{} {:o} {attributes:?}", found.uid(), found.gid(), found.mode())
}

fn a_change_keeps_all_that_the_user_set_on_the_file(rig: Rig) {
    let names = ["group", "noted", "acl", "setgid", "inheriting/plain", "inheriting/acl", "closed/open"];
    let files = names.map(|name| rig.file(&format!("root/{name}"), "one\ntwo"));
    let mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let own = nix::unistd::getegid().as_raw();
    let other =
        nix::unistd::getgroups().unwrap().into_iter().map(|group| group.as_raw()).find(|it| *it != own);
    chown(&files[0], None, if nix::unistd::geteuid().is_root() { Some(4242) } else { other }).unwrap();
    mode(&files[0], 0o640);
    files[..2].iter().for_each(|file| xattr::set(file, "user.origin", b"mine").unwrap());
    xattr::set(&files[2], ACL, &acl(4242)).unwrap();
    mode(&files[3], 0o2750);
    xattr::set(rig.root.join("inheriting"), "system.posix_acl_default", &acl(4243)).unwrap();
    mode(&rig.root.join("inheriting"), 0o755);
    xattr::set(&files[5], ACL, &acl(4242)).unwrap();
    mode(&rig.root.join("closed"), 0o555);

    let (_server, mut ann) = rig.start();
    for (name, file) in names.into_iter().zip(&files) {
        let before = all_but_the_text(file);
        ann.ok("edit", edit(name, "one", "a longer one"));
        assert_eq!(fs::read_to_string(file).unwrap(), "a longer one\ntwo", "{name}");
        assert_eq!(all_but_the_text(file), before, "{name}");
        ann.ok("write", json!({"file_path": name, "content": "a"}));
        assert_eq!(
            (fs::read_to_string(file).unwrap().as_str(), all_but_the_text(file)),
            ("a", before),
            "{name}"
        );
    }
    assert_eq!(rig.user_runs("find . -name '.cedarchest*'"), "");
    mode(&rig.root.join("closed"), 0o755);
}

fn hard_links_stay_linked_unless_one_of_them_cannot_be_written(rig: Rig) {
    let [twin, guarded] = ["root/deep/twin", "root/.vscode/tasks.json"].map(|name| rig.file(name, "old"));
    let stored = rig.file("outside/stored", "old");
    for (file, name) in [(&twin, "a"), (&guarded, "b"), (&stored, "c")] {
        fs::hard_link(file, rig.root.join(name)).unwrap();
    }
    let (_server, mut ann) = rig.start();
    assert!(ann.ok("edit", edit("a", "old", "new"))["notice"].is_null());
    assert_eq!(fs::read_to_string(twin).unwrap(), "new");
    for (file, name) in [(guarded, "b"), (stored, "c")] {
        assert!(holds(&ann.ok("edit", edit(name, "old", "new"))["notice"], "hard link"));
        assert_eq!([file, rig.root.join(name)].map(|it| fs::read_to_string(it).unwrap()), ["old", "new"]);
    }
}

fn commands_run_and_the_secret_stays_hidden_whatever_a_hidden_name_is(rig: Rig) {
    rig.file("outside/secret", "dummy");
    rig.file("root/secret", "dummy");
    rig.configure("hide = [\".env\"]\nreadable = [\"~\"]");
    let (_server, mut ann) = rig.start();
    let inside = (rig.runner == Runner::Bubblewrap).then_some("secret");
    for target in
        [None, Some("../outside/secret"), Some("absent"), Some(".env")].into_iter().chain(inside.map(Some))
    {
        let link = rig.root.join(".env");
        target.iter().for_each(|target| symlink(target, &link).unwrap());
        ann.succeeds("touch made");
        assert_eq!(
            ann.fails(&format!("cat .env {}", target.unwrap_or_default()))["stdout"],
            "",
            "{target:?}"
        );
        ann.fails("ln -sfn made .env");
        assert!(ann.call("read", json!({"file_path": ".env"})).is_error);
        fs::remove_file(link).ok();
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_edit_keeps_crlf_and_a_write_stores_its_text_and_says_what_that_dropped() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for (before, old, new, after) in [
        ("\u{feff}a\r\nb\r\nc", "a\nb", "a\nx\nb", "\u{feff}a\r\nx\r\nb\r\nc"),
        ("a\r\nb\r\n", "b", "b\nc", "a\r\nb\r\nc\r\n"),
        ("a\r\nb\nc\n", "b\nc", "b\nx\nc", "a\r\nb\nx\nc\n"),
        ("a", "a", "", ""),
    ] {
        let file = rig.file("root/f", before);
        assert_eq!(unfence(&ann.ok("read", json!({"file_path": "f"}))["content"]), before);
        ann.ok("edit", edit("f", old, new));
        assert_eq!(fs::read_to_string(file).unwrap(), after);
    }
    assert_eq!(ann.ok("read", json!({"file_path": "f"}))["total_lines"], 0);
    for (content, notice) in
        [("a\r\n", None), ("\u{feff}b\n", Some("CRLF")), ("c\n", Some("byte order mark"))]
    {
        let written = ann.ok("write", json!({"file_path": "f", "content": content}));
        assert!(notice.map_or(written["notice"].is_null(), |it| holds(&written["notice"], it)), "{written}");
        assert_eq!(fs::read_to_string(rig.root.join("f")).unwrap(), content);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_is_not_utf8_text_is_refused_by_name_and_can_be_replaced() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for (name, bytes) in [
        ("utf-16le", &b"p\0=\x001\0\n\0"[..]),
        ("utf-16be", b"\0p\0=\x001\0\n"),
        ("marked", b"\xff\xfe1\0"),
        ("latin-1", b"caf\xe9 1"),
    ] {
        let file = rig.file(&format!("root/{name}"), bytes);
        let write = json!({"file_path": name, "content": "new"});
        assert!(holds(&ann.refused("edit", edit(name, "1", "80"), "not_text")["message"], name));
        ann.refused("write", write.clone(), "revision_conflict");
        assert!(holds(&ann.refused("read", json!({"file_path": name}), "not_text")["message"], "`write`"));
        assert_eq!(fs::read(&file).unwrap(), bytes);
        ann.ok("write", write);
        assert_eq!(fs::read(&file).unwrap(), b"new");
    }
}

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    let image = DynamicImage::from(RgbImage::from_pixel(width, height, Rgb([200, 30, 30])));
    image.write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

/// The result, and its image's media type and bytes.
fn look(ann: &mut Client, name: &str) -> (Value, Value, Vec<u8>) {
    let answer = ann.call("read", json!({"file_path": name}));
    let block = &answer.result["content"][1];
    assert_eq!(block["type"], "image", "{}", answer.value);
    (
        answer.value,
        block["mimeType"].clone(),
        BASE64_STANDARD.decode(block["data"].as_str().unwrap()).unwrap(),
    )
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_picture_is_read_as_an_image_that_a_model_can_take() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        rig.file("root/misnamed.txt", picture(8, 4, format));
        let (result, kind, bytes) = look(&mut ann, "misnamed.txt");
        assert_eq!((&result["width"], &result["height"]), (&json!(8), &json!(4)));
        assert_eq!((kind, bytes), (json!(format.to_mime_type()), picture(8, 4, format)));

        rig.file("root/wide", picture(9000, 9, format));
        let (result, _, bytes) = look(&mut ann, "wide");
        assert!(result["width"] == 9000 && holds(&result["notice"], "2000x2"), "{result}");
        assert_eq!(image::load_from_memory(&bytes).unwrap().width(), 2000);
    }
    rig.file("root/heavy", [picture(8, 4, ImageFormat::Png), vec![0; 5 << 20]].concat());
    assert!(look(&mut ann, "heavy").2.len() < 1000);

    rig.file("root/cut.png", &picture(64, 64, ImageFormat::Png)[..60]);
    assert!(holds(&ann.refused("read", json!({"file_path": "cut.png"}), "not_text")["message"], "damaged"));
    rig.file("root/words.gif", "GIF89a is a format");
    assert_eq!(unfence(&ann.ok("read", json!({"file_path": "words.gif"}))["content"]), "GIF89a is a format");
}

#[test]
#[ignore = "needs bubblewrap"]
fn git_passes_over_what_a_hidden_link_leads_to() {
    let rig = Rig::new().with_git();
    rig.user_runs("git init -q; echo dummy > .env.local; ln -s .env.local .env; touch plain");
    rig.configure("hide = [\".env\"]");
    let (_server, mut ann) = rig.start();
    assert_eq!(ann.succeeds("git add -A && git ls-files"), "plain\n");
}
