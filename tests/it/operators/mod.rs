//! Operator commands and the approval gate: the real binary as the terminal, beside a gateway whose clock the
//! test moves.

mod brakes;
mod calls;
mod employees;
mod faults;
mod grants;
mod notifications;
mod orders;
mod races;
mod rules;
mod sharing;
mod teams;

use cedarchest::internals::{
    Attempt, CardView, Gated, Language, Operator, Options, Order, Refusal, Role, WorkspaceId, card_views,
};
use serde_json::{Value, json};

use crate::support::{Client, Embedded, Finished, TestHome, finish, wait_for};

const GO_TO_THE_INBOX: &str = "請到儀表板的待辦核准";

fn admin() -> Operator {
    Operator::dashboard("root", Role::Admin)
}

fn viewer() -> Operator {
    Operator::dashboard("guest", Role::Viewer)
}

fn terminal() -> Attempt {
    Attempt::new(Operator::terminal(false))
}

fn add_admin(home: &TestHome) {
    finish(&mut home.command(&["user", "add", "root", "--password-stdin"]), "a long enough password\n")
        .exits(0);
}

/// A home where `ann` has a live session on a workspace that holds one five-byte file.
struct Site {
    ann: Client,
    id: WorkspaceId,
    server: Embedded,
    home: TestHome,
}

impl Site {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(adjust: impl FnOnce(&mut Options)) -> Self {
        let home = TestHome::new().with_employee("ann");
        let server = home.embed_with(adjust);
        let token = server.gateway.people.employee_token(&admin(), &"ann".parse().unwrap()).unwrap();
        let mut ann = Client::http(&server.url, &token).initialized();
        let id = ann.new_workspace().parse().unwrap();
        let mut site = Self { ann, id, server, home };
        assert_eq!(site.write("note.md"), "");
        site
    }

    fn writing(&self, path: &str, content: &str) -> Value {
        json!({ "workspace_id": self.id, "path": path, "content": content })
    }

    /// The code that a write is refused with, or "".
    fn write(&mut self, path: &str) -> String {
        let arguments = self.writing(path, "hello");
        self.ann.call("computer_workspace_write", arguments).code().to_owned()
    }

    fn attach(&mut self) {
        self.ann.ok("computer_session_start", json!({ "workspace": self.id }));
    }

    fn ops_command(&self, action: &str, more: &[&str]) -> std::process::Command {
        self.home.command(&[&["ops", "computer-workspaces", action, self.id.as_str()], more].concat())
    }

    /// `ops computer-workspaces ACTION ID MORE…` in a real terminal.
    fn ops(&self, action: &str, more: &[&str]) -> Finished {
        finish(&mut self.ops_command(action, more), "")
    }

    /// The same order from a terminal that shares the gateway's clock and faults.
    fn order(&self, order: Order, reason: &str) -> Result<Gated<()>, Refusal> {
        self.server.gateway.workspaces.order(&terminal(), &self.id, order, reason)
    }

    #[track_caller]
    fn ask(&self, order: Order, reason: &str) -> String {
        match self.order(order, reason) {
            Ok(Gated::Waiting { card, .. }) => card,
            other => panic!("expected a card, got {other:?}"),
        }
    }

    #[track_caller]
    fn in_the_dashboard(&self, order: Order) {
        assert_eq!(
            self.server.gateway.workspaces.order(&Attempt::new(admin()), &self.id, order, ""),
            Ok(Gated::Done(()))
        );
    }

    fn cards(&self) -> Vec<CardView> {
        card_views(&self.server.gateway, &admin(), Language::English).unwrap()
    }

    /// Sorted.
    fn card_states(&self) -> Vec<String> {
        let mut states: Vec<_> = self.cards().iter().map(|card| card.state.to_string()).collect();
        states.sort();
        states
    }

    fn pending(&self) -> CardView {
        wait_for("a pending card", || {
            self.cards().into_iter().find(|card| card.state.to_string() == "pending")
        })
    }

    #[track_caller]
    fn answer(&self, approve: bool) {
        self.server.gateway.gate.decide(&admin(), &self.pending().id, approve).unwrap();
    }

    /// The workspace's row; null once it is gone.
    fn row(&self) -> Value {
        let rows = self.server.gateway.workspaces.rows(&admin(), None).unwrap();
        json!(rows.iter().find(|row| row.status.workspace_id == self.id))
    }

    fn version(&self) -> i64 {
        self.row()["state_version"].as_i64().unwrap()
    }

    fn events(&self, event_type: &str) -> Vec<Value> {
        self.home
            .rows("security_audit.jsonl")
            .into_iter()
            .filter(|row| row["event_type"] == event_type)
            .collect()
    }

    fn phases(&self) -> Vec<String> {
        let rows = self.events("computer_workspace_cli_action");
        rows.iter().map(|row| row["details"]["phase"].as_str().unwrap().to_owned()).collect()
    }
}
