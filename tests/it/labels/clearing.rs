//! What goes with a label, and what stays.

use std::sync::Arc;

use cedarchest::internals::Clock;
use serde_json::json;

use super::{CONFIDENTIAL, NONE, Office, PAYROLL, STAYS_INSIDE};
use crate::browser::site::Site;
use crate::servers::{Calls, Servers};
use crate::shell::rig::{Rig, Shell};
use crate::support::{ManualClock, TestHome, unfence};

#[test]
fn only_an_admin_clears_and_a_namesake_starts_clean() {
    let office = Office::new(PAYROLL);
    office.desk("ann").read("payroll/june.csv");
    office.ada.viewer().refused("employees.clear_labels", json!({"name": "ann"}), 403, "forbidden");
    office.ada.refused("employees.clear_labels", json!({"name": "nobody"}), 404, "not_found");
    let page = office.ada.page("/employees/ann/labels");
    assert!(
        ["payroll-is-confidential", "computer_workspace_read", "employees.clear_labels"]
            .iter()
            .all(|it| page.contains(it))
    );
    assert!(office.ada.page("/employees").contains(">confidential<"));
    office.clear("ann");
    let timeline = office.ada.ok("employees.timeline", json!({"name": "ann", "kind": "label"}));
    let told: Vec<_> =
        timeline["entries"].as_array().unwrap().iter().map(|it| [&it["what"], &it["outcome"]]).collect();
    assert_eq!(told, [["confidential", "cleared"], ["confidential", "computer_workspace_read"]]);

    office.desk("bob").read("payroll/june.csv");
    office.ada.ok("employees.remove", json!({"name": "bob"}));
    office.ada.ok("employees.add", json!({"name": "bob"}));
    assert_eq!(office.labels("bob"), NONE);
}

#[test]
fn a_label_lasts_its_time_from_the_last_sight() {
    let home =
        TestHome::new().with_workspaces("[labels.keep_minutes]\nconfidential = 10").with_employee("ann");
    let everything =
        r#"@id("all") @label("lasting") permit (principal, action == Action::"read", resource);"#;
    home.write("policies/site.cedar", format!("{PAYROLL}{everything}"));
    let clock = Arc::new(ManualClock::starting_at(jiff::Timestamp::now()));
    let embedded = home.embed_with(|options| options.clock = clock.clone() as Arc<dyn Clock>);
    let mut ann = home.http(&embedded.url, "ann");
    let file = json!({"workspace_id": ann.new_workspace(), "path": "payroll/june.csv"});
    let after = |minutes: i64| {
        clock.advance_seconds(minutes * 60);
        embedded.gateway.clearing.expire().unwrap();
        embedded.gateway.guard.labels.of(&"ann".parse().unwrap(), 0).unwrap().names()
    };
    ann.call("computer_workspace_read", file.clone());
    assert_eq!(after(9), ["confidential", "lasting"]);
    ann.call("computer_workspace_read", file);
    assert_eq!(after(9), ["confidential", "lasting"]);
    assert_eq!(after(2), ["lasting"]);
    home.edit("config.toml", "= 10", "= 'ten'");
    home.cli(&["doctor"]).says("labels.keep_minutes.confidential");
}

#[test]
#[ignore = "needs bubblewrap"]
fn clearing_ends_jobs_and_servers_and_empties_tmp_and_the_client_goes_on() {
    let office =
        Office::on(Rig::new().with_lab(&[]), Site::serve(&[("/", "")]), &format!("{PAYROLL}{STAYS_INSIDE}"));
    office.employ("ann", "ann", "servers = ['lab']");
    let (mut ann, mut bob) = (office.desk("ann"), office.client("bob"));
    let (server, others) = (ann.client.does("who", ""), bob.job("sleep 600"));
    ann.read("payroll/june.csv");
    ann.client.succeeds(
        "mkdir -p /tmp/a/b; echo 5100 | tee /tmp/a/b/x /tmp/y > /dev/shm/z; chmod 0 /tmp/a/b /tmp/a",
    );
    let job = ann.client.job("trap '' TERM; echo 5100; sleep 600");
    assert_eq!(office.labels("ann"), ["confidential", "untrusted"]);

    office.ada.ok("employees.clear_labels", json!({"name": "ann", "folders": true}));
    let ended = ann.client.ok("job_output", job);
    assert_eq!([&ended["status"], &ended["stdout"]], ["killed", ""]);
    assert!(!ann.client.ok("job_list", json!({})).to_string().contains("5100"));
    assert_eq!(ann.client.succeeds("ls -A /tmp; ls -A /dev/shm"), "");
    assert!(office.reaches(&mut ann.client));
    ann.write("notes/a.md", "the lease stands");
    assert_ne!(ann.client.does("who", ""), server);
    assert_eq!(bob.ok("job_output", others)["status"], "running");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_page_is_untrusted_and_clearing_closes_it_and_erases_what_it_stored() {
    let pages = [
        (
            "/keep",
            "<script>document.cookie = 'a=5100'; localStorage.a = 5100; window.name = 5100</script>kept",
        ),
        (
            "/show",
            "<body><script>document.write(`[${document.cookie}${localStorage.a ?? ''}${window.name}]`)</script>",
        ),
        ("/form", "<input type=file>"),
    ];
    let office = Office::on(Rig::new(), Site::serve(&pages), PAYROLL);
    office.rig.home.edit("config.toml", "\"none\"", "\"docker\"");
    let mut ann = office.desk("ann");
    let show = |ann: &mut super::Desk, path: &str| {
        ann.client.ok("computer_navigate", json!({"url": office.site.url(path)}));
        unfence(&ann.client.ok("computer_page", json!({}))["content"]).to_owned()
    };
    assert_eq!(office.labels("ann"), NONE);
    show(&mut ann, "/keep");
    assert!(show(&mut ann, "/show").contains("a=510051005100"));
    assert_eq!(office.row("ann")["labels_given"]["untrusted"]["target"], office.site.endpoint());
    ann.client.ok("computer_page", json!({"save_to": "page.md"}));
    assert_eq!(ann.labels_of("page.md"), ["untrusted"]);
    let field = show(&mut ann, "/form").split_once("[ref=").unwrap().1.split_once(']').unwrap().0.to_owned();
    ann.client.ok("computer_upload", json!({"ref": field, "path": "payroll/june.csv"}));
    assert_eq!(office.labels("ann")[..1], CONFIDENTIAL);

    office.clear("ann");
    assert_eq!(office.labels("ann"), NONE);
    assert_eq!(ann.client.ok("computer_page", json!({}))["url"], "about:blank");
    assert!(show(&mut ann, "/show").contains("[]"));
    assert_eq!(office.ada.ok("approvals.list", json!({}))["approvals"], json!([]));
}
