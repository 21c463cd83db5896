//! The shell's results fit a client, and its tools take blanks for absent arguments.

use serde_json::json;

use super::rig::{Rig, Shell, holds};
use crate::support::{fitting, read_in_parts, wait_until};

#[test]
#[ignore = "needs bubblewrap"]
fn every_byte_of_a_file_is_reached_through_parts_that_fit() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for text in [
        "x".repeat(100_000),
        format!("first\n{}\nlast", "界\"🙂".repeat(12_000)),
        format!("{}\n", "y".repeat(63)).repeat(1024),
        "\u{1b}\\\r\n".repeat(5000),
    ] {
        rig.file("root/f", &text);
        let parts = read_in_parts(&mut ann, "read", json!({"file_path": "f"}));
        assert!(parts.len() > 1 && parts.concat() == text);
    }
    let past = ann.refused("read", json!({"file_path": "f", "column": 9}), "invalid_arguments");
    assert!(holds(&past["message"], "line 1 has 4 characters"), "{past}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn long_output_fits_counts_what_is_left_out_and_says_how_to_get_it() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for (text, command) in [
        ("plain words\n".repeat(9000), "cat f; cat f >&2"),
        ("\"界\\".repeat(5000), "cat f"),
        ("\u{1}".repeat(50_000), "cat f; echo short >&2"),
    ] {
        rig.file("root/f", &text);
        let direct = fitting(ann.call("bash", json!({"command": command})));
        let job = ann.job(command);
        wait_until("the job to end", || {
            ann.ok("job_list", json!({}))["jobs"]
                .as_array()
                .unwrap()
                .iter()
                .all(|job| job["status"] == "exited")
        });
        for result in [direct, fitting(ann.call("job_output", job))] {
            let (head, rest) = result["stdout"].as_str().unwrap().split_once("\n[... ").unwrap();
            let (count, tail) = rest.split_once(" bytes left out ...]\n").unwrap();
            assert!(text.starts_with(head) && text.ends_with(tail) && head.len().min(tail.len()) > 2000);
            assert_eq!(head.len() + count.parse::<usize>().unwrap() + tail.len(), text.len());
            assert!(result["truncated"] == true && holds(&result["hint"], "$TMPDIR/out.log"));
            assert!(!command.contains("short") || result["stderr"] == "short\n");
        }
    }
    ann.succeeds("seq 20000 > $TMPDIR/out.log 2>&1");
    assert_eq!(ann.ok("read", json!({"file_path": "/tmp/out.log"}))["total_lines"], 20_000);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_blank_optional_argument_is_absent() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let list = ann.request("tools/list", json!({}));
    for (name, mut arguments) in [
        ("write", json!({"file_path": "f", "content": "one two"})),
        ("edit", json!({"file_path": "f", "old_string": "one", "new_string": ""})),
        ("read", json!({"file_path": "f", "read_paths": [""]})),
        ("bash", json!({"command": "true"})),
        ("permission", json!({})),
    ] {
        let tool =
            list["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        for parameter in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            arguments.as_object_mut().unwrap().entry(parameter).or_insert(json!(""));
        }
        ann.ok(name, arguments);
    }
    assert_eq!(ann.succeeds("cat f"), " two");
}
