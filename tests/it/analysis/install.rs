//! `policy install`.

use cedarchest::internals::{Language, Operator, Role, card_views};

use super::{NO_DRAFTS, file, note};
use crate::support::{TestHome, finish};

#[test]
fn a_typo_changes_nothing_and_a_sound_file_applies_to_the_next_call() {
    let home = TestHome::new().with_employee("ann");
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();

    home.cli(&["policy", "install", &file(&home, "drafts.cedar", NO_DRAFTS)]).exits(0).says("Installed");
    ann.refused("computer_workspace_write", note(&id, "drafts/a.md"), "policy_denied");

    let typo = file(&home, "drafts.cedar", &NO_DRAFTS.replace("forbid", "frobid"));
    home.cli(&["policy", "install", &typo]).exits(1).says("drafts.cedar:2");
    home.cli(&["policy", "install", &file(&home, "twin.cedar", NO_DRAFTS)]).exits(1).says("already used");
    home.cli(&["policy", "install", &file(&home, "drafts.txt", "")]).exits(1).says("must end in .cedar");
    assert_eq!(home.read("policies/drafts.cedar"), NO_DRAFTS);
    assert_eq!(std::fs::read_dir(home.path().join("policies")).unwrap().count(), 1);
    ann.ok("computer_workspace_write", note(&id, "notes/a.md"));

    home.cli(&["policy", "install", &file(&home, "drafts.cedar", "// Lifted.\n")]).exits(0);
    ann.ok("computer_workspace_write", note(&id, "drafts/a.md"));
}

#[test]
fn a_broken_file_can_be_replaced_by_a_sound_one() {
    let home = TestHome::new().with_employee("ann");
    home.write("policies/drafts.cedar", "forbid (");
    home.cli(&["policy", "install", &file(&home, "drafts.cedar", NO_DRAFTS)]).exits(0);
    assert_eq!(home.read("policies/drafts.cedar"), NO_DRAFTS);
}

#[test]
fn of_two_files_that_clash_only_one_is_installed() {
    let home = TestHome::new().with_employee("ann");
    let files = ["a.cedar", "b.cedar"].map(|name| file(&home, name, NO_DRAFTS));
    let mut statuses = std::thread::scope(|scope| {
        let runs = files.each_ref().map(|file| scope.spawn(|| home.cli(&["policy", "install", file]).status));
        runs.map(|run| run.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [0, 1]);
    home.cli(&["policy", "check"]).exits(0).says("1 of the site's own");
}

#[test]
fn an_agents_process_installs_nothing() {
    let home = TestHome::new().with_employee("ann");
    let mut command = home.command(&["policy", "install", &file(&home, "drafts.cedar", NO_DRAFTS)]);
    finish(command.env("CEDARCHEST_AGENT_ID", "ann"), "").exits(1).says("agent's identity");
    assert!(!home.path().join("policies/drafts.cedar").exists());
}

#[test]
fn once_an_admin_exists_their_approval_covers_exactly_the_text_that_they_saw() {
    let home = TestHome::new().with_employee("ann");
    finish(&mut home.command(&["user", "add", "olive", "--password-stdin"]), "a long enough password\n")
        .exits(0);
    let install = |text: &str| home.cli(&["policy", "install", "--json", &file(&home, "drafts.cedar", text)]);
    let card = install(NO_DRAFTS).exits(3).json()["approval_id"].as_str().unwrap().to_owned();

    let (embedded, admin) = (home.embed(), Operator::dashboard("olive", Role::Admin));
    let inbox = card_views(&embedded.gateway, &admin, Language::English).unwrap();
    assert!(inbox[0].fields.iter().any(|field| field.value == NO_DRAFTS));
    embedded.gateway.gate.decide(&admin, &card, true).unwrap();

    install(&NO_DRAFTS.replace("drafts/*", "*")).exits(3);
    assert!(!home.path().join("policies/drafts.cedar").exists());
    install(NO_DRAFTS).exits(0);
    assert_eq!(home.read("policies/drafts.cedar"), NO_DRAFTS);

    let card = install("").exits(3).json()["approval_id"].as_str().unwrap().to_owned();
    let inbox = card_views(&embedded.gateway, &admin, Language::English).unwrap();
    let replaces = &inbox.iter().find(|shown| shown.id == card).unwrap().fields[0];
    assert_eq!((replaces.name.as_str(), replaces.value.as_str()), ("replaces", NO_DRAFTS));
    embedded.gateway.gate.decide(&admin, &card, true).unwrap();
    home.write("policies/drafts.cedar", NO_DRAFTS.replace("drafts/*", "*"));
    install("").exits(3);
}
