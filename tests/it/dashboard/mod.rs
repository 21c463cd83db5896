//! The dashboard: accounts, the API, the pages over plain HTTP, and the pages in a real Chromium.

mod accounts;
mod api;
mod brakes;
mod checkpoints;
mod chromium;
mod day;
mod door;
mod fuzzed;
mod grants;
mod in_chromium;
mod pages;
mod policy_warnings;
mod record;
mod recovery;
mod restraints;
mod teams;
mod timeline;
mod tokens;
mod uploads;

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Response};

use crate::support::{Client, TestHome, finish, http_agent};

pub const PASSWORD: &str = "correct horse 電池";

/// A home with the employee `ann`, who also has a shell, and the Admin `ada`.
fn home() -> TestHome {
    let home = TestHome::new();
    let root = home.beside("project");
    home.cli(&["agent", "add", "ann", "--workspaces", "--shell", root.to_str().unwrap()]).exits(0);
    finish(&mut home.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
    home
}

fn write(client: &mut Client, id: &str, path: &str, content: &str) {
    client.ok("computer_workspace_write", json!({"workspace_id": id, "path": path, "content": content}));
}

fn read(client: &mut Client, id: &str, path: &str) -> String {
    let file = client.ok("computer_workspace_read", json!({"workspace_id": id, "path": path}));
    crate::support::unfence(&file["content"]).to_owned()
}

#[derive(Debug)]
struct Reply {
    status: u16,
    headers: HeaderMap,
    bytes: Vec<u8>,
}

impl Reply {
    fn of(response: Result<Response<ureq::Body>, ureq::Error>) -> Self {
        let (head, mut body) = response.unwrap().into_parts();
        Self { status: head.status.as_u16(), headers: head.headers, bytes: body.read_to_vec().unwrap() }
    }

    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }

    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

/// Someone at the dashboard. One sign-in serves both the API and the pages.
pub struct Visitor {
    url: String,
    token: String,
}

impl Visitor {
    fn stranger(url: &str) -> Self {
        Self { url: url.to_owned(), token: "unknown".to_owned() }
    }

    fn try_login(url: &str, name: &str, password: &str) -> Reply {
        Self::stranger(url).call("login", json!({"name": name, "password": password}))
    }

    #[track_caller]
    pub fn login(url: &str, name: &str) -> Self {
        Self::login_with(url, name, PASSWORD)
    }

    #[track_caller]
    pub fn login_with(url: &str, name: &str, password: &str) -> Self {
        let token = Self::try_login(url, name, password).is(200).json()["token"].as_str().unwrap().to_owned();
        Self { url: url.to_owned(), token }
    }

    /// The same sign-in at another gateway.
    pub fn at(&self, url: &str) -> Self {
        Self { url: url.to_owned(), token: self.token.clone() }
    }

    /// Adds the viewer `vic` and signs in as them.
    pub fn viewer(&self) -> Self {
        self.ok("users.add", json!({"name": "vic", "password": PASSWORD, "role": "viewer"}));
        Self::login(&self.url, "vic")
    }

    fn send(&self, method: &str, body: &str) -> Reply {
        let request = http_agent().post(format!("{}/api/{method}", self.url));
        Reply::of(request.header("authorization", self.bearer()).send(body))
    }

    fn call(&self, method: &str, body: Value) -> Reply {
        self.send(method, &body.to_string())
    }

    #[track_caller]
    pub fn ok(&self, method: &str, body: Value) -> Value {
        self.call(method, body).is(200).json()
    }

    /// Whether the gateway lived to say that this has succeeded.
    #[track_caller]
    pub fn gets_through(&self, method: &str, body: Value) -> bool {
        let request = http_agent().post(format!("{}/api/{method}", self.url));
        let answer = request.header("authorization", self.bearer()).send(body.to_string());
        answer.map(|mut it| assert_eq!(it.status(), 200, "{:?}", it.body_mut().read_to_string())).is_ok()
    }

    /// The answer, be it a refusal or not.
    pub fn answer(&self, method: &str, body: Value) -> Value {
        self.call(method, body).json()
    }

    #[track_caller]
    pub fn refused(&self, method: &str, body: Value, status: u16, code: &str) -> Value {
        let refusal = self.call(method, body).is(status).json();
        assert!(refusal["code"] == code && refusal["message"].is_string(), "{method}: {refusal}");
        refusal
    }

    fn get_in(&self, language: &str, path: &str) -> Reply {
        let request = http_agent().get(format!("{}{path}", self.url)).header("accept-language", language);
        Reply::of(request.header("authorization", self.bearer()).call())
    }

    fn get(&self, path: &str) -> Reply {
        self.get_in("en", path)
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        self.get(path).is(200).text()
    }

    fn post(&self, path: &str, form: &[(&str, &str)]) -> Reply {
        let request = http_agent().post(format!("{}{path}", self.url));
        Reply::of(request.header("authorization", self.bearer()).send_form(form.to_vec()))
    }

    fn bearer(&self) -> String {
        format!("Bearer {}", self.token)
    }
}
