//! An archive lets no one in, and a restore shuts no one out.

use std::fs;
use std::io::Read;

use cedarchest::internals::sha256_hex;
use serde_json::json;

use super::{archive_of, back_up, restored};
use crate::support::{TestHome, http_agent};

fn is_accepted(url: &str, token: &str) -> bool {
    let request = http_agent().post(format!("{url}/mcp")).header("Authorization", format!("Bearer {token}"));
    request.send("{}").unwrap().status() != 401
}

fn unpacked(home: &TestHome) -> String {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(fs::File::open(archive_of(home)).unwrap()).read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn no_copy_of_a_token_gets_into_an_archive() {
    let home = TestHome::new().with_employee("ann");
    let (token, trashed) = (home.token("ann"), format!("old.{}", "5".repeat(64)));
    for copy in ["agents/ann/state/token~", "agents/ann/state/.tmpAb12Cd", "agents/copy/state/token"] {
        home.write(copy, format!("{token}\r\n"));
    }
    home.write("agents/ann/state/.token.swp", [b"\0\xff", token.as_bytes(), b"\0"].concat());
    home.write("agents/_trash/old_20260101000000/state/token", format!("\u{feff}{trashed}"));
    let alike = format!("ann.{}", "7".repeat(64));
    home.write("client.json", json!({"Authorization": format!("Bearer {token}"), "file": alike}).to_string());
    back_up(&home, &[]).exits(0);

    let archive = unpacked(&home);
    assert!(!archive.contains(&token[4..]) && !archive.contains(&trashed[4..]));
    assert!(archive.contains(&alike));
    let (server, digest) = (home.serve(), sha256_hex(&token));
    assert!(archive.contains(&digest));
    for taken in [format!("sha256:{digest}"), format!("ann.{digest}"), digest] {
        assert!(!is_accepted(&server.url, &taken), "{taken}");
    }
}

#[test]
fn tokens_work_through_restore_after_restore_until_they_are_replaced_or_deleted() {
    let mut home = TestHome::new().with_employee("ann");
    let mut tokens = vec![home.token("ann")];
    for _ in 0..2 {
        back_up(&home, &[]).exits(0);
        assert!(tokens.iter().all(|token| !unpacked(&home).contains(&token[4..])));
        home = restored(&home);
        let server = home.serve();
        assert!(tokens.iter().all(|token| is_accepted(&server.url, token)));
        home.stdio("ann").ok("computer_workspace_list", json!({}));
        tokens.push(home.token("ann"));
        assert_eq!(tokens.last(), Some(&home.token("ann")));
        assert!(tokens.iter().all(|token| is_accepted(&server.url, token)));
    }
    back_up(&home, &[]).exits(0);
    for by_hand in [false, true] {
        let home = restored(&home);
        let server = home.serve();
        assert!(tokens.iter().all(|token| is_accepted(&server.url, token)));
        if by_hand {
            fs::remove_file(home.path().join("agents/ann/state/token")).unwrap();
        } else {
            home.cli(&["agent", "token", "ann", "--rotate"]).exits(0);
        }
        assert!(is_accepted(&server.url, &home.token("ann")));
        assert!(!tokens.iter().any(|token| is_accepted(&server.url, token)));
    }
}
