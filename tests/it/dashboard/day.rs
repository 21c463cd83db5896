//! An operator's day with three teams, all of it in the dashboard.

use serde_json::json;

use super::in_chromium::signed_in;
use super::{PASSWORD, read, write};
use crate::browser::site::Site;
use crate::shell::rig::{Rig, Shell};
use crate::support::{finish, wait_until};

#[test]
#[ignore = "needs chromium-headless-shell and bubblewrap"]
fn three_teams_are_onboarded_a_result_is_shared_and_an_agent_is_stopped_and_accounted_for() {
    let (rig, site) = (Rig::new(), Site::serve(&[("/", "hello")]));
    let home = &rig.home;
    home.write(
        "config.toml",
        "[computer_use]\nruntime = 'none'\n[computer_use.workspaces]\nenabled = true\n",
    );
    finish(&mut home.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
    let server = rig.serve();
    let mut browser = signed_in(&server.url, "ada", "/employees");
    for team in ["finance", "sales", "support"] {
        browser.click("button", "Add a team");
        browser.fill("#add-team [name=name]", team);
        for switch in ["computer_use", "workspace", "shell"] {
            browser.click(&format!("#add-team [type=checkbox][name={switch}]"), "");
        }
        browser.fill("#add-team [name=roots]", rig.root.to_str().unwrap());
        browser.fill("#add-team [name=shell_domains]", &site.endpoint());
        browser.follow("#add-team button", "Add");
        browser.click("button", "Add employees");
        browser.fill(
            "#add-employees [name=names]",
            &(0..10).map(|n| format!("{team}-{n}\n")).collect::<String>(),
        );
        browser.click("#add-employees label", team);
        browser.follow("#add-employees button", "Add");
    }
    browser.until("document.querySelectorAll('.staff tbody tr').length == 31");
    assert!(browser.evaluate("document.documentElement.scrollHeight").as_u64().unwrap() < 2500);

    let (mut author, mut reader) = (home.stdio("finance-1"), home.stdio("sales-2"));
    let id = author.new_workspace();
    write(&mut author, &id, "q1.md", "figures");
    browser.open(&format!("{}/workspaces/{id}", server.url));
    browser.click("button", "Share");
    browser.evaluate("document.querySelector('#share [name=team]').value = 'sales'");
    browser.follow("#share button", "Share");
    browser.sees("Shared with");
    assert_eq!(read(&mut reader, &id, "q1.md"), "figures");
    home.stdio("support-3").refused(
        "computer_workspace_read",
        json!({"workspace_id": id, "path": "q1.md"}),
        "not_found",
    );

    author.succeeds(&format!(
        "head -c 4096 /dev/zero > dump && curl -sS -o /dev/null --data-binary @dump {}",
        site.url("/")
    ));
    author.fails("curl -sS https://unlisted.test/");
    reader.succeeds("echo not hers");
    wait_until("the connection's row", || home.read("security_audit.jsonl").contains("connection_closed"));
    browser.follow("nav a", "Employees");
    browser.follow("#employee-finance-1 button", "Suspend");
    author.refused("bash", json!({"command": "true"}), "suspended");

    // The fields take the reader's own time.
    let between = |browser: &mut super::chromium::Chromium, from_hours: i32, to_hours: i32| {
        browser.evaluate(&format!(
            "for (const [name, hours] of [['since', {from_hours}], ['until', {to_hours}]]) {{
                const at = new Date(Date.now() + hours * 3600e3 - new Date().getTimezoneOffset() * 60e3);
                document.querySelector(`[name=${{name}}]`).value = at.toISOString().slice(0, 16);
            }}"
        ));
        browser.follow("button", "Show");
        browser.text()
    };
    browser.follow("#employee-finance-1 a", "finance-1");
    assert!(between(&mut browser, -2, -1).contains("Nothing in this range"));
    let page = between(&mut browser, -1, 1);
    for fact in
        ["--data-binary @dump", "exit 0", "dump", "q1.md", "unlisted.test", "host_denied", "Suspended"]
    {
        assert!(page.contains(fact), "{fact}: {page}");
    }
    assert!(!page.contains("not hers"));
    let host =
        browser.evaluate("[...document.querySelector('#hosts tbody tr').cells].map(it => it.innerText)");
    assert!(host[0] == site.endpoint() && host[1].as_str().unwrap().starts_with("4."), "{host}");
    assert_eq!(browser.complaints, [""; 0]);
}
