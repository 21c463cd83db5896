//! A yes that lasts, a no that stands, and the note that goes with either.

use std::fs;

use cedarchest::internals::{Attempt, Code, Gateway, Home, Options, Order, Ruling, Scope};
use serde_json::{Value, json};

use super::calls::{REPORTS_NEED_A_PERSON, begin, guarded, holds, unanswered};
use super::{Site, admin, viewer};
use crate::support::wait_until;

impl Site {
    /// Answers the pending card, and gives the grant's id.
    #[track_caller]
    fn rule(&self, approve: bool, scope: Scope, note: &str) -> Option<String> {
        let ruling = Ruling { approve, scope, note: Some(note.to_owned()), acknowledged: false };
        self.server.gateway.gate.decide(&admin(), &self.pending().id, ruling).unwrap()
    }

    /// Has the writing of `reports/q1.md` granted.
    #[track_caller]
    fn grant(&mut self, scope: Scope) -> String {
        let call = begin(self, "first");
        let id = self.rule(true, scope, "").unwrap();
        assert_eq!(self.ann.answer(call).code(), "");
        id
    }

    /// Whether the call files a card, which is then denied.
    #[track_caller]
    fn is_asked_about(&mut self, tool: &str, arguments: Value) -> bool {
        let call = self.ann.begin(tool, arguments);
        self.answer(false);
        self.ann.answer(call).code() == "approval_rejected"
    }

    #[track_caller]
    fn is_asked_about_writing(&mut self, path: &str) -> bool {
        self.is_asked_about("computer_workspace_write", self.writing(path, "hello"))
    }

    fn grants(&self) -> usize {
        self.server.gateway.gate.grants(&admin()).unwrap().grants.len()
    }

    /// A new session on the workspace, in place of one that has ended or run out.
    fn start_again(&mut self) {
        self.ann.call("computer_session_stop", json!({}));
        self.attach();
    }
}

#[test]
fn a_grant_covers_that_action_on_that_path_before_the_policies_that_asked() {
    let mut site = guarded();
    let id = site.grant(Scope::Always);
    assert_eq!([site.write("reports/q1.md"), site.write("reports/q1.md")], ["", ""]);
    assert_eq!(site.card_states(), ["used"]);
    let rows = site.home.rows("decisions.jsonl");
    let uses = rows.iter().filter(|row| row["requests"][0]["action"] == "use_grant");
    assert_eq!(uses.map(|row| &row["requests"][0]["resource"]["id"]).collect::<Vec<_>>(), [&json!(id); 2]);
    assert!(site.is_asked_about_writing("reports/q2.md"));

    site.home.write("policies/more.cedar", REPORTS_NEED_A_PERSON.replace("reports-need-a-person", "another"));
    assert!(site.is_asked_about_writing("reports/q1.md"));
    fs::remove_file(site.home.path().join("policies/more.cedar")).unwrap();
    site.home.edit(
        "policies/reports.cedar",
        r#"== Action::"write""#,
        r#"in [Action::"write", Action::"remove"]"#,
    );
    assert!(site.is_asked_about(
        "computer_workspace_remove",
        json!({"workspace_id": site.id, "path": "reports/q1.md"})
    ));

    site.ann.ok("computer_session_stop", json!({}));
    site.id = site.ann.new_workspace().parse().unwrap();
    assert!(site.is_asked_about_writing("reports/q1.md"));
}

#[test]
fn a_card_shows_a_path_as_it_was_spelt_and_its_grant_covers_every_spelling() {
    let mut site = guarded();
    let call = site.ann.begin("computer_workspace_write", site.writing("Reports/Q1.md", "first"));
    assert!(site.pending().fields.iter().any(|field| field.value.contains("Reports/Q1.md")));
    site.rule(true, Scope::Always, "");
    assert_eq!(site.ann.answer(call).code(), "");
    site.ann.ok("computer_workspace_remove", json!({"workspace_id": site.id, "path": "Reports/Q1.md"}));
    assert_eq!(site.write("reports/q1.MD"), "");
    assert!(site.is_asked_about_writing("REPORTS/q2.md"));
}

#[test]
fn a_card_names_the_policies_of_the_whole_batch() {
    let mut site = guarded();
    let removing = r#"@id("ask-before-removing") forbid (principal, action == Action::"remove", resource) unless { context.approved };"#;
    site.home.write("policies/removing.cedar", removing);
    let moving = json!({"workspace_id": site.id, "from": "note.md", "to": "reports/note.md"});
    site.ann.begin("computer_workspace_move", moving);
    let card = site.pending();
    assert_eq!(card.fields.last().unwrap().value, "ask-before-removing, reports-need-a-person");
    assert_eq!(
        card.targets,
        [format!("remove {} note.md", site.id), format!("write {} reports/note.md", site.id)]
    );
}

#[test]
fn a_call_without_a_path_or_host_is_granted_as_that_very_call() {
    let mut site = guarded();
    let listing = r#"@id("ask") forbid (principal, action == Action::"enumerate", resource) unless { context.approved };"#;
    site.home.write("policies/listing.cedar", listing);
    let call = site.ann.begin("computer_workspace_list", json!({}));
    assert!(site.pending().whole_call);
    site.rule(true, Scope::Always, "");
    assert_eq!(site.ann.answer(call).code(), "");
    site.ann.ok("computer_workspace_list", json!({}));
    assert!(site.is_asked_about("computer_workspace_list", json!({"limit": 1})));
}

#[test]
fn a_grant_ends_with_its_session_or_its_day() {
    let mut site = guarded();
    site.grant(Scope::Session);
    assert_eq!((site.write("reports/q1.md").as_str(), site.grants()), ("", 1));
    site.start_again();
    assert_eq!(site.grants(), 0);

    site.grant(Scope::Day);
    site.server.clock.advance_seconds(24 * 3600 - 60);
    site.start_again();
    assert_eq!(site.write("reports/q1.md"), "");
    site.server.clock.advance_seconds(60);
    site.start_again();
    assert_eq!(site.grants(), 0);
    assert!(site.is_asked_about_writing("reports/q1.md"));
    site.server.gateway.upkeep.reconcile().unwrap();
    assert_eq!(fs::read_dir(site.home.path().join("agents/ann/state/grants")).unwrap().count(), 0);
}

#[test]
fn revoking_in_another_process_binds_the_next_call_and_needs_no_log() {
    let mut site = guarded();
    let id = site.grant(Scope::Always);
    let other =
        Gateway::open(Home::locate(Some(site.home.path().into())).unwrap(), Options::default()).unwrap();
    assert_eq!(other.gate.revoke_grant(&viewer(), &id).unwrap_err().code, Code::Forbidden);
    assert_eq!(site.write("reports/q1.md"), "");

    let (log, aside) = (site.home.path().join("decisions.jsonl"), site.home.beside("aside").join("log"));
    fs::rename(&log, &aside).unwrap();
    fs::create_dir(&log).unwrap();
    other.gate.revoke_grant(&admin(), &id).unwrap();
    fs::remove_dir(&log).unwrap();
    fs::rename(&aside, &log).unwrap();
    assert!(site.is_asked_about_writing("reports/q1.md"));
    assert_eq!(other.gate.revoke_grant(&admin(), &id).unwrap_err().code, Code::NotFound);
}

#[test]
fn neither_a_namesake_nor_a_copy_inherits_a_grant() {
    let mut site = guarded();
    let file = format!("state/grants/{}.json", site.grant(Scope::Always));
    let stored = site.home.read(&format!("agents/ann/{file}"));
    site.home.cli(&["agent", "add", "bob"]).exits(0);
    site.home.write(&format!("agents/bob/{file}"), &stored);
    assert_eq!(site.grants(), 1);

    site.server.gateway.people.remove_employee(&Attempt::new(admin()), &"ann".parse().unwrap()).unwrap();
    site.home.cli(&["agent", "add", "ann", "--workspaces"]).exits(0);
    assert_eq!(site.grants(), 0);
    site.home.write(&format!("agents/ann/{file}"), &stored);
    site.in_the_dashboard(Order::Reassign("ann".parse().unwrap()));
    site.ann = site.home.http(&site.server.url, "ann");
    site.start_again();
    assert!(site.is_asked_about_writing("reports/q1.md"));
    assert_eq!(site.grants(), 0);
}

#[test]
fn a_damaged_or_newer_grant_gives_nothing_and_is_left_alone() {
    let mut site = guarded();
    let file = format!("agents/ann/state/grants/{}.json", site.grant(Scope::Always));
    let newer = site.home.read(&file).replace("\"version\": 1", "\"version\": 1000");
    fs::remove_file(site.home.path().join(&file)).unwrap();
    site.home.write("agents/ann/state/grants/gr-0.json", "{");
    site.home.write(&file, &newer);
    assert!(site.is_asked_about_writing("reports/q1.md"));
    site.server.gateway.upkeep.reconcile().unwrap();
    let unreadable = site.server.gateway.gate.grants(&admin()).unwrap().unreadable;
    assert!(unreadable.len() == 2 && unreadable[1].contains("newer"), "{unreadable:?}");
    assert_eq!(site.home.read(&file), newer);
}

#[test]
fn one_lasting_yes_answers_every_card_that_it_covers() {
    let mut site = guarded();
    let calls = ["one", "one", "two", "three"].map(|content| begin(&mut site, content));
    let asks =
        |site: &Site| site.home.rows("decisions.jsonl").iter().filter(|row| row["verdict"] == "ask").count();
    wait_until("the cards", || asks(&site) == 4 && site.cards().len() == 3);
    site.rule(true, Scope::Day, "");
    assert_eq!(calls.map(|call| site.ann.answer(call).code().to_owned()), [""; 4]);
    assert_eq!(
        (site.card_states(), site.grants()),
        (["used", "withdrawn", "withdrawn"].map(String::from).into(), 1)
    );
}

#[test]
fn a_no_is_repeated_with_its_note_for_some_minutes() {
    let mut site = guarded();
    let first = begin(&mut site, "機密");
    site.rule(false, Scope::Always, "Ask finance first.");
    assert!(!holds(&site, "機密"));
    for call in [first, begin(&mut site, "機密"), begin(&mut site, "機密")] {
        let refusal = site.ann.answer(call);
        assert_eq!(refusal.code(), "approval_rejected");
        assert!(refusal.value["message"].as_str().unwrap().ends_with("Ask finance first."));
    }
    assert_eq!((site.cards().len(), site.grants()), (1, 0));
    site.server.clock.advance_seconds(300);
    site.start_again();
    assert_eq!(unanswered(&mut site, "機密").code(), "approval_pending");
}

#[test]
fn the_note_of_a_yes_reaches_the_call_once_even_if_it_had_given_up_waiting() {
    let mut site = guarded();
    let call = begin(&mut site, "at once");
    site.rule(true, Scope::Once, " Keep it short. ");
    assert_eq!(site.ann.answer(call).value["approval_note"], "Keep it short.");

    unanswered(&mut site, "later");
    site.rule(true, Scope::Always, "Only the figures.");
    for note in [json!("Only the figures."), Value::Null] {
        let call = begin(&mut site, "later");
        assert_eq!(site.ann.answer(call).value["approval_note"], note);
    }
    assert_eq!(site.card_states(), ["used", "used"]);
}
