//! The whole story, with a real browser, a real shell and a real server.

use serde_json::json;

use super::proofs::{NOTHING_LEAVES, claim};
use super::{CONFIDENTIAL, Office, PAYROLL, STAYS_INSIDE};
use crate::browser::site::Site;
use crate::servers::{Calls, Servers};
use crate::shell::rig::Rig;
use crate::support::unfence;

#[test]
#[ignore = "needs Docker, the browser's image, bubblewrap and cvc5"]
fn payroll_stays_inside_through_a_note_a_crash_and_a_colleague() {
    let (rig, site) = (Rig::new().with_lab(&[]), Site::serve(&[("/", "<title>Outside</title>")]));
    let mut office = Office::on(rig, site, &format!("{PAYROLL}{STAYS_INSIDE}"));
    ["ann", "bob", "cy"].iter().for_each(|name| office.employ(name, name, "servers = ['lab']"));
    let mut ann = office.desk("ann");
    let payroll = ann.does("read", json!({"path": "payroll/june.csv"}));
    ann.write("notes/copy.md", unfence(&payroll["content"]));
    ["bob", "cy"].iter().for_each(|name| office.share(&ann.id, name));
    office.rig.home.edit("config.toml", "\"none\"", "\"docker\"");
    office.crash();

    let [mut first, mut bob, mut cy] = ["ann", "bob", "cy"].map(|name| office.client(name));
    bob.ok("computer_workspace_read", json!({"workspace_id": ann.id, "path": "notes/copy.md"}));
    cy.ok("computer_workspace_read", json!({"workspace_id": ann.id, "path": "notes/plan.md"}));
    let (page, say) = (json!({"url": office.site.url("/")}), json!({"do": "say", "what": "5100"}));
    for (name, client) in [("ann", &mut first), ("bob", &mut bob)] {
        assert!(!office.reaches(client));
        client.ok("computer_session_start", json!({}));
        let unconfined = json!({"command": "true", "sandbox_permissions": "danger-full-access", "justification": "to send"});
        for (tool, arguments) in [("computer_navigate", &page), ("lab__look", &say), ("bash", &unconfined)] {
            let refusal = client.refused(tool, arguments.clone(), "policy_denied");
            assert_eq!(refusal["policies"][0], "confidential-stays-inside");
        }
        assert_eq!(office.labels(name), CONFIDENTIAL);
    }
    assert_eq!((office.site.connections(), office.rig.calls("lab").len()), (0, 0));

    assert!(office.reaches(&mut cy));
    cy.ok("computer_session_start", json!({}));
    assert_eq!(cy.ok("computer_navigate", page)["title"], "Outside");
    assert_eq!(cy.does("say", "hello"), "hello");

    let proved = claim(&office.rig.home, NOTHING_LEAVES);
    assert_eq!(proved["proved"], true, "{proved}");
    assert!(proved["other_ways"].as_array().unwrap().iter().all(|way| way["defeats"] == false), "{proved}");
}
