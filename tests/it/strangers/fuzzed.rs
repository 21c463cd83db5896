//! Seeded damage to whatever we parse by hand. Nothing may panic, and each parser keeps its promise.

use std::cell::RefCell;
use std::fs;
use std::io::{Read, Write};

use cedarchest::internals::{
    AgentConfig, Code, Config, Credentials, Edit, EmployeeName, Gateway, Home, HostToolCall, Key, Log, Logs,
    Operator, Options, Position, Ref, Row, WorkspaceId, lines, parse_url,
};
use cedarchest::policy::{Engine, Source};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::saved::{AGENT, CONFIG, POLICY};
use crate::doctor::{tree, used_home};
use crate::support::{TestHome, cases, damaged};

fn open(home: &TestHome) -> std::sync::Arc<Gateway> {
    Gateway::open(Home::locate(Some(home.path().into())).unwrap(), Options::default()).unwrap()
}

proptest! {
    #![proptest_config(cases(1000, 30_000))]

    #[test]
    fn a_complaint_about_settings_names_the_file(config in damaged(CONFIG), agent in damaged(AGENT)) {
        let read = Config::parse(&config);
        for invalid in read.computer_use.err().into_iter().chain(read.workspaces.err()) {
            prop_assert!(invalid.0.contains("config.toml"));
        }
        prop_assert!(AgentConfig::parse("ann.toml", &agent).err().is_none_or(|invalid| invalid.0.contains("ann.toml")));
    }

    #[test]
    fn a_complaint_about_credentials_never_quotes_one(
        file in damaged(&format!(r#"{{"version":1,"workspaces":{{"ws-{:032}":"plum"}}}}"#, 7)),
    ) {
        prop_assert!(Credentials::parse("f", &file).err().is_none_or(|invalid| !invalid.0.contains("plum")));
    }

    #[test]
    fn an_accepted_name_or_id_is_one_plain_file_name(name in damaged("ann-2"), id in damaged(&format!("ws-{:032}", 7))) {
        let accepted = [name.parse::<EmployeeName>().map(|_| name), id.parse::<WorkspaceId>().map(|_| id)];
        for text in accepted.into_iter().flatten() {
            prop_assert!(!text.starts_with('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)));
        }
    }

    #[test]
    fn a_browsers_arguments_parse_or_are_invalid(
        key in damaged("Ctrl+Shift+F5"), control in damaged("[ref=e7]"), url in damaged("https://a.test:8/p?q"),
    ) {
        for refusal in [key.parse::<Key>().err(), control.parse::<Ref>().err(), parse_url(&url).err()] {
            prop_assert!(refusal.is_none_or(|refusal| refusal.code == Code::InvalidArguments));
        }
    }

    #[test]
    fn a_range_is_those_very_lines(whole in "[a界\r\n]{0,12}", offset in 1..8_usize, limit in 1..8_usize) {
        let expected: String = whole.split_inclusive('\n').skip(offset - 1).take(limit).collect();
        match lines(&whole, Some(offset), Some(limit)) {
            Ok((taken, _)) => prop_assert_eq!(taken, expected),
            Err(_) => prop_assert!(expected.is_empty() && offset > 1),
        }
    }

    #[test]
    fn an_edit_needs_exactly_one_match(whole in "[aA界İ\u{301} \r\n]{0,12}", old in "[aA界İ\u{301} \r\n]{1,3}") {
        let is_crlf = whole.contains('\n') && !whole.replace("\r\n", "").contains('\n');
        let edit = Edit { old_string: old.clone(), new_string: "$0".into(), replace_all: false };
        let old = if is_crlf { old.replace("\r\n", "\n").replace('\n', "\r\n") } else { old };
        let starts: Vec<_> = whole.char_indices().map(|(at, _)| at).filter(|at| whole[*at..].starts_with(&old)).collect();
        let expected = match starts[..] {
            [] => Err(Code::NoMatch),
            [at] => Ok(format!("{}$0{}", &whole[..at], &whole[at + old.len()..])),
            _ => Err(Code::AmbiguousMatch),
        };
        prop_assert_eq!(edit.apply(&whole, 100).map_err(|refusal| refusal.code), expected);
    }
}

#[test]
fn a_damaged_policy_loads_or_is_placed_within_its_file() {
    let builtin = Engine::builtin().unwrap();
    proptest!(cases(200, 4000), |(text in damaged(POLICY))| {
        let source = Source::new("a.cedar", text);
        if let Err(error) = builtin.with_site(std::slice::from_ref(&source)) {
            prop_assert_eq!(&error.file, "a.cedar");
            prop_assert!(error.line.is_none_or(|line| line <= source.text.split('\n').count()));
        }
    });
}

#[test]
fn a_damaged_log_reads_the_same_both_ways_and_never_verifies_with_other_rows() {
    let home = tempfile::tempdir().unwrap();
    let (logs, path) = (Logs::new(home.path()), home.path().join("decisions.jsonl"));
    (0..3).for_each(|n| {
        drop(logs.decision(jiff::Timestamp::UNIX_EPOCH, &json!({"n": n, "text": "界"})).written().unwrap())
    });
    let sound = fs::read_to_string(&path).unwrap();
    proptest!(cases(300, 20_000), |(text in damaged(&sound), position in damaged("1-250"))| {
        fs::write(&path, &text).unwrap();
        let Ok(snapshot) = Logs::new(home.path()).read(Log::Decisions) else { return Ok(()) };
        let bytes = |row: std::io::Result<Row>| row.unwrap().bytes;
        let forwards: Vec<_> = snapshot.oldest_first(None).map(bytes).collect();
        prop_assert!(forwards.iter().rev().cloned().eq(snapshot.newest_first(None).map(bytes)));
        if snapshot.verify(&[], |_| ()).is_ok_and(|verified| verified.fault.is_none()) {
            prop_assert!(forwards.iter().zip(sound.lines()).all(|(row, line)| row == line.as_bytes()));
        }
        let position = position.parse::<Position>().ok();
        prop_assert!(snapshot.oldest_first(position).count() <= forwards.len());
    });
}

#[test]
fn a_damaged_archive_in_a_sound_gzip_is_refused_or_restores_the_same_files() {
    let source = TestHome::new().with_employee("ann");
    source.write(&format!("{}.md", "長".repeat(50)), "a long name");
    let archive = source.beside("backups").join("home.tar.gz");
    source.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    let mut sound = Vec::new();
    flate2::read::GzDecoder::new(fs::File::open(&archive).unwrap()).read_to_end(&mut sound).unwrap();
    let filled: Vec<usize> = (0..sound.len()).filter(|at| sound[*at] != 0).collect();
    let home = TestHome::empty();
    let gateway = open(&home);
    let files = |home: &TestHome| -> Vec<_> {
        let all = tree(home.path())
            .into_iter()
            .filter(|(path, _)| path.is_file() && path.extension().unwrap() != "jsonl");
        all.map(|(path, (_, content))| (path.strip_prefix(home.path()).unwrap().to_owned(), content))
            .collect()
    };
    proptest!(cases(200, 2000), |(at in select(filled), byte in prop_oneof![any::<u8>(), b'0'..b'8'])| {
        let mut tar = sound.clone();
        tar[at] = byte;
        // A header with a wrong checksum would not get as far as our own code.
        let block = &mut tar[at / 512 * 512..][..512];
        if block[257..].starts_with(b"ustar") {
            let mut header = tar::Header::from_byte_slice(block).clone();
            header.set_cksum();
            block.copy_from_slice(header.as_bytes());
        }
        let mut packed = flate2::write::GzEncoder::new(fs::File::create(&archive).unwrap(), flate2::Compression::none());
        packed.write_all(&tar).and_then(|()| packed.try_finish()).unwrap();
        if gateway.backups.restore_home(&Operator::terminal(false), &archive, &|_, _| ()).is_ok() {
            let restored = files(&home);
            fs::remove_dir_all(home.path()).unwrap();
            prop_assert_eq!(restored, files(&source));
        }
        prop_assert!(!home.path().exists());
    });
}

#[test]
fn the_hook_sees_the_home_whatever_stands_around_its_path() {
    let home = TestHome::new().with_employee("ann");
    let (gateway, project) = (open(&home), home.beside("project"));
    proptest!(cases(200, 4000), |(before in damaged("echo 'a b' \"$(c)\" && cd"), after in damaged("| sort >d"))| {
        let command = format!("{before} {}/config.toml {after}", home.path().display());
        let event = json!({"tool_name": "Bash", "cwd": project, "tool_input": {"command": command}});
        let call = HostToolCall::read(event.to_string().as_bytes(), home.path()).unwrap();
        prop_assert!(gateway.hook.guard_host_tool(&"ann".parse().unwrap(), call).is_err());
    });
}

#[test]
fn whatever_a_workspace_tool_is_given_it_answers_and_a_refusal_changes_nothing() {
    let (home, id) = used_home();
    let _server = home.serve();
    let ann = RefCell::new(home.stdio("ann"));
    ann.borrow_mut().ok("computer_session_start", json!({"workspace": id}));
    let calls = json!([
        ["list", {"prefix": "a", "limit": 1, "cursor": format!("{id}.YS5tZA")}],
        ["read", {"path": "a.md", "revision": 1, "offset": 1, "limit": 1}],
        ["search", {"query": "(筆|a+)[記]", "regex": true, "prefix": "a", "limit": 1}],
        ["history", {"path": "a.md", "limit": 1, "cursor": "r1.0"}],
        ["write", {"path": "a.md", "content": "筆記", "expected_revision": null}],
        ["edit", {"path": "a.md", "old_string": "記", "new_string": "記", "replace_all": true}],
        ["move", {"from": "a.md", "to": "b/c.md"}],
        ["remove", {"path": "b/c.md"}],
        ["restore", {"revision": 1, "path": "a.md"}],
    ]);
    let odd = json!([0, -1, 0.5, i64::MAX, u64::MAX, "9223372036854775807", 1e30, "", null, [], {}, false]);
    let call =
        (select(calls.as_array().unwrap().clone()), any::<Index>()).prop_flat_map(move |(call, which)| {
            let given = call[1].as_object().unwrap();
            let (name, sound) =
                given.iter().nth(which.index(given.len())).map(|(k, v)| (k.clone(), v.clone())).unwrap();
            let text = sound.as_str().map_or_else(|| sound.to_string(), String::from);
            (
                Just((call, name)),
                prop_oneof![damaged(&text).prop_map(Value::from), select(odd.as_array().unwrap().clone())],
            )
        });
    let revision =
        || ann.borrow_mut().ok("computer_workspace_list", json!({}))["workspaces"][0]["data_revision"].take();
    proptest!(cases(400, 20_000), |(((mut call, name), value) in call)| {
        (call[1][name], call[1]["workspace_id"]) = (value, json!(id));
        let before = revision();
        let answer = ann.borrow_mut().call(&format!("computer_workspace_{}", call[0].as_str().unwrap()), call[1].take());
        prop_assert!(!["internal", "storage_failed", "gateway_unavailable"].contains(&answer.code()), "{:?}", answer);
        prop_assert!(!answer.is_error || revision() == before);
    });
}
