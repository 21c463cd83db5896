//! Several gateways, each with a home of its own, on one PostgreSQL database.

mod brakes;
mod faults;
mod founding;
mod network;
mod record;
mod settings;
mod together;

use std::path::Path;

use serde_json::{Value, json};

use crate::dashboard::{PASSWORD, Visitor};
use crate::support::postgres::Database;
use crate::support::{Client, Server, TestHome, finish, unfence, wait_for};

const START: &str = "computer_session_start";
const WRITE: &str = "computer_workspace_write";
const READ: &str = "computer_workspace_read";

/// A home with the Admin `ada`, and `ann` and `bob`, who have workspaces and a shell. It is in no fleet yet.
fn first_home() -> TestHome {
    let home = TestHome::empty_in(Path::new("/var/tmp")).with_workspaces("max_per_agent = 20");
    let root = home.beside("project");
    for name in ["ann", "bob"] {
        home.cli(&["agent", "add", name, "--workspaces", "--shell", root.to_str().unwrap()]).exits(0);
    }
    finish(&mut home.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
    home
}

fn founded(home: TestHome, url: &str) -> TestHome {
    let home = home.with_database(url);
    home.cli(&["fleet", "init"]).exits(0).says("Moved and verified");
    home
}

fn joining(url: &str) -> TestHome {
    TestHome::empty_in(Path::new("/var/tmp")).with_database(url)
}

/// Two machines. The first has founded the fleet.
struct Pair {
    servers: [Server; 2],
    homes: [TestHome; 2],
    database: Database,
}

impl Pair {
    fn new() -> Self {
        Self::from(first_home())
    }

    fn from(home: TestHome) -> Self {
        let database = Database::new();
        let homes = [founded(home, &database.url()), joining(&database.url())];
        Self { servers: [homes[0].serve(), homes[1].serve()], homes, database }
    }

    fn client(&self, machine: usize, employee: &str) -> Client {
        self.homes[machine].http(&self.servers[machine].url, employee)
    }

    fn admin(&self, machine: usize) -> Visitor {
        Visitor::login(&self.servers[machine].url, "ada")
    }

    /// Runs a command on the first machine, has an Admin approve it on the second, and runs it again.
    fn approved(&self, arguments: &[&str]) -> crate::support::Finished {
        self.homes[0].cli(arguments).exits(3);
        approve(&self.admin(1));
        self.homes[0].cli(arguments)
    }
}

fn pending_card(admin: &Visitor) -> Value {
    wait_for("a card", || {
        let cards = admin.ok("approvals.list", json!({}))["approvals"].take();
        cards.as_array().unwrap().iter().find(|card| card["state"] == "pending").cloned()
    })
}

fn approve(admin: &Visitor) {
    admin.ok("approvals.decide", json!({"id": pending_card(admin)["id"], "approve": true}));
}

fn file(id: &str, path: &str) -> Value {
    json!({"workspace_id": id, "path": path})
}

fn text(id: &str, path: &str, content: &str) -> Value {
    json!({"workspace_id": id, "path": path, "content": content})
}

#[track_caller]
fn read(client: &mut Client, arguments: Value) -> String {
    unfence(&client.ok(READ, arguments)["content"]).to_owned()
}

fn sessions(admin: &Visitor) -> Vec<Value> {
    admin.ok("sessions.list", json!({}))["sessions"].as_array().unwrap().clone()
}

/// Bytes that do not compress.
fn noise(bytes: usize) -> Vec<u8> {
    (0..bytes as u64).map(|n| (n.wrapping_mul(n).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8).collect()
}

fn put(url: &str, token: &str, id: &str, path: &str, bytes: &[u8]) {
    let put = crate::support::http_agent().put(format!("{url}/files/{id}/{path}"));
    let mut reply = put.header("authorization", format!("Bearer {token}")).send(bytes).unwrap();
    assert_eq!(reply.status(), 200, "{:?}", reply.body_mut().read_to_string());
}

fn get(url: &str, token: &str, id: &str, path: &str) -> Vec<u8> {
    let get = crate::support::http_agent().get(format!("{url}/files/{id}/{path}"));
    get.header("authorization", format!("Bearer {token}")).call().unwrap().body_mut().read_to_vec().unwrap()
}
