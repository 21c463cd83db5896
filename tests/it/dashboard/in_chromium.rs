//! The dashboard as a person uses it. Every test ends by demanding that no script failed and that the CSP
//! blocked nothing.

use serde_json::{Value, json};

use super::chromium::Chromium;
use super::pages::SECTIONS;
use super::{PASSWORD, Visitor, home, read, write};

pub fn signed_in(url: &str, name: &str, path: &str) -> Chromium {
    let mut browser = Chromium::start();
    browser.open(&format!("{url}{path}"));
    browser.fill("[name=name]", name);
    browser.fill("[name=password]", PASSWORD);
    browser.follow("button", "Sign in");
    browser.until(&format!("location.pathname == {}", json!(path)));
    browser
}

#[test]
#[ignore = "needs chromium-headless-shell"]
fn a_revoke_from_a_terminal_is_approved_in_the_inbox_and_works_once() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "a.md", "before");
    let revoke = || home.cli(&["ops", "computer-workspaces", "revoke", &id]);
    let state = || ada.ok("computer_workspaces.list", json!({}))["workspaces"][0]["state"].clone();
    let mut admin = signed_in(&server.url, "ada", "/inbox");
    admin.sees("Nothing is waiting");
    revoke().exits(3);
    admin.sees(&id);
    admin.until("document.title.startsWith('(1) ')");

    // A viewer's buttons are greyed out, and the server refuses even when they are not.
    ada.viewer();
    let mut viewer = signed_in(&server.url, "vic", "/inbox");
    viewer.until("document.querySelector('[name=approve]').matches(':disabled')");
    viewer.evaluate("document.querySelector('.approval fieldset').disabled = false");
    viewer.click("button", "Approve");
    viewer.sees("Only an Admin");
    revoke().exits(3);

    // An approval goes stale when the workspace changes after it.
    admin.follow("button", "Approve");
    ann.ok("computer_session_stop", json!({}));
    ann.ok("computer_session_start", json!({"workspace": id}));
    revoke().exits(3);
    assert_eq!(state(), "ready");

    admin.follow("button", "Approve");
    admin.sees("Your answer is recorded");
    write(&mut ann, &id, "a.md", "an approval alone changes nothing");
    revoke().exits(0);
    let refused =
        ann.call("computer_workspace_write", json!({"workspace_id": id, "path": "a.md", "content": ""}));
    assert_eq!((refused.code(), state()), ("revoked", json!("revoked")));

    // The used approval does not serve a second time.
    admin.open(&format!("{}/workspaces/{id}", server.url));
    admin.follow("button", "Regrant");
    revoke().exits(3);
    assert_eq!(state(), "ready");
    admin.open(&format!("{}/inbox", server.url));
    admin.follow("button", "Deny");
    revoke().exits(1);

    let rows = home.rows("security_audit.jsonl");
    let from_terminal = rows.iter().filter(|row| row["event_type"] == "computer_workspace_cli_action");
    let mut phases: Vec<&Value> = from_terminal.map(|row| &row["details"]["phase"]).collect();
    phases.dedup();
    assert_eq!(phases, ["requested", "applied", "requested", "refused"]);
    home.cli(&["audit", "verify"]).exits(0);
    assert_eq!([&admin.complaints[..], &viewer.complaints].concat(), [""; 0]);
}

#[test]
#[ignore = "needs chromium-headless-shell"]
fn settings_change_the_default_access_and_the_picker_changes_a_live_session() {
    let home = home();
    let server = home.serve();
    let mut live = home.stdio("ann");
    let mut live_preset = || live.ok("permission", json!({}))["preset"].clone();
    let fresh_preset = || home.stdio("ann").ok("permission", json!({}))["preset"].clone();
    assert_eq!(live_preset(), "workspace-write");
    let mut browser = signed_in(&server.url, "ada", "/settings");
    browser.until(
        "document.querySelector('[name=preset]:checked').labels[0].innerText.includes('Workspace Write')",
    );

    browser.click("label", "Read Only");
    browser.follow("button", "Save");
    assert_eq!([live_preset(), fresh_preset()], ["workspace-write", "read-only"]);

    browser.click("label", "Full access");
    browser.click("button", "Save");
    browser.until("document.querySelector('.toast.bad')");
    assert_eq!(fresh_preset(), "read-only");
    browser.click("label", "I understand the risk");
    browser.follow("button", "Save");
    assert_eq!([live_preset(), fresh_preset()], ["workspace-write", "danger-full-access"]);

    browser.follow("nav a", "Sessions");
    browser.until("document.querySelectorAll('.access').length == 1");
    browser.click(".access", "Workspace Write");
    browser.click("dialog label", "Read Only");
    browser.follow("dialog button", "Save");
    assert_eq!(live_preset(), "read-only");
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
#[ignore = "needs chromium-headless-shell"]
fn an_admin_puts_a_ruined_workspace_back_then_purges_and_deletes_it() {
    let home = home();
    let server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    for n in 1..=500 {
        let text = if n == 321 { "第三季的營收報告".to_owned() } else { format!("note {n}") };
        write(&mut ann, &id, &format!("notes/{n}.md"), &text);
    }
    let found = ann.ok("computer_workspace_search", json!({"workspace_id": id, "query": "營收報告"}));
    let path = found["matches"][0]["path"].as_str().unwrap();
    let edit = json!({"workspace_id": id, "path": path, "old_string": "第三季", "new_string": "第四季"});
    ann.ok("computer_workspace_edit", edit);
    write(&mut ann, &id, "notes/1.md", "hunter2");
    write(&mut ann, &id, path, "ruined");
    ann.ok("computer_workspace_remove", json!({"workspace_id": id, "path": "notes/2.md"}));

    let mut browser = signed_in(&server.url, "ada", "/workspaces");
    browser.follow("td a", &id[..11]);
    browser.sees("1–100 of 499");
    browser.follow("nav a", "History");
    browser.follow(".timeline a", "#502");
    let diff = browser
        .until("[...document.querySelectorAll('.diff tr')].map(it => [it.className, it.cells[3].innerText])");
    assert_eq!(diff, json!([["delete", "note 1"], ["insert", "hunter2"]]));
    browser.follow("button", "Restore workspace to #501");
    browser.sees("Revision 505");
    let texts = ["notes/1.md", "notes/2.md", "notes/321.md"].map(|path| read(&mut ann, &id, path));
    assert_eq!(texts, ["note 1", "note 2", "第四季的營收報告"]);

    browser.open(&format!("{}/workspaces/{id}/history?path=notes/1.md", server.url));
    browser.sees("hunter2");
    browser.click("button", "Purge history");
    browser.follow("dialog button", "Purge history");
    assert!(!browser.text().contains("hunter2"));
    let secret = json!({"workspace_id": id, "path": "notes/1.md", "revision": 502});
    ann.refused("computer_workspace_read", secret, "history_gone");

    browser.click("button", "Delete");
    browser.sees("cannot be undone");
    browser.click("dialog button", "Cancel");
    assert_eq!(read(&mut ann, &id, "notes/1.md"), "note 1");
    browser.click("button", "Delete");
    browser.follow("dialog button", "Delete");
    browser.sees("No workspaces yet");
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
#[ignore = "needs chromium-headless-shell"]
fn switches_shortcuts_and_preferences_work_and_every_page_fits_a_phone() {
    let home = home();
    let server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    write(&mut ann, &id, &format!("{}.md", "long".repeat(25)), &"unbroken".repeat(200));
    ann.ok("permission", json!({}));
    home.cli(&["ops", "computer-workspaces", "fence", &id, "--reason", &"why".repeat(100)]).exits(3);
    let mut browser = signed_in(&server.url, "ada", "/");

    browser.press("g");
    browser.press("e");
    browser.until("location.pathname == '/employees'");
    browser.follow("#employee-ann a", "Edit");
    browser.follow("[aria-label='ann: Shell']", "");
    assert!(home.read("agents/ann/agent.toml").contains("shell = false"));
    browser.follow("button", "Yellow");
    assert_eq!(home.read("threat_level").trim(), "YELLOW");
    home.write("threat_level", "GREEN");
    browser.until("!document.querySelector('#top .alarm')");

    browser.follow("nav a", "Settings");
    browser.follow("button", "Issue a token");
    let issued = home.read("accounts.json");
    browser.follow("button", "Green");
    assert_eq!(home.read("accounts.json"), issued, "the reload after an action must not issue another token");
    browser.follow("button", "Dark");
    browser.until("getComputedStyle(document.documentElement).colorScheme == 'dark'");
    browser.follow("button", "繁體中文");
    browser.sees("預設存取權限");

    browser.resize(360, 740);
    let tabs = ["", "/history"].map(|tab| format!("/workspaces/{id}{tab}"));
    for path in SECTIONS.into_iter().chain(tabs.iter().map(String::as_str)) {
        browser.open(&format!("{}{path}", server.url));
        assert!(browser.evaluate("document.documentElement.scrollWidth").as_u64().unwrap() <= 360, "{path}");
    }
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
#[ignore = "needs chromium-headless-shell, Docker and the browser image"]
fn a_session_shows_its_latest_screenshot_and_is_paused_and_stopped() {
    let home = home();
    home.edit("config.toml", "\"none\"", "\"docker\"");
    let server = home.serve();
    let allowed = format!("allowed_domains = [\"{}\"]", server.address());
    home.edit("agents/ann/agent.toml", "allowed_domains = []", &allowed);
    let mut browser = signed_in(&server.url, "ada", "/sessions");
    browser.sees("No live sessions");

    let (mut ann, page) = (home.stdio("ann"), json!({"url": format!("{}/healthz", server.url)}));
    ann.ok("computer_session_start", json!({"width": 800, "height": 600}));
    ann.ok("computer_navigate", page.clone());
    browser.until("document.querySelector('.screen img').naturalWidth == 800");
    browser.sees("/healthz");

    browser.follow("button", "Pause");
    ann.refused("computer_navigate", page, "session_paused");
    browser.follow("button", "Stop");
    browser.sees("No live sessions");
    assert_eq!(browser.complaints, [""; 0]);
}
