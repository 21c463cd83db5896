//! Test hosts in network namespaces, a relay that loses what it is told to, and agents that keep writing.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{first_home, founded, joining};
use crate::support::postgres::{Cluster, Database};
use crate::support::{Server, TestHome, finish, http_agent};

#[track_caller]
fn ip(arguments: &str) {
    finish(Command::new("ip").args(arguments.split(' ')), "").exits(0);
}

/// A machine with two cables: one to its clients, and one to the database. The addresses are those set aside for tests.
pub struct Host {
    name: String,
    number: u32,
}

impl Host {
    fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let number = (std::process::id() % 1000) * 32 + COUNT.fetch_add(2, SeqCst) % 32;
        let host = Self { name: format!("cct{number}"), number };
        let name = &host.name;
        ip(&format!("netns add {name}"));
        for cable in 0..2 {
            ip(&format!("link add {name}-{cable} type veth peer name cable{cable} netns {name}"));
            ip(&format!("address add {}/30 dev {name}-{cable}", host.address(cable, 1)));
            ip(&format!("-n {name} address add {}/30 dev cable{cable}", host.address(cable, 2)));
            ip(&format!("-n {name} link set cable{cable} up"));
            ip(&format!("link set {name}-{cable} up"));
        }
        host
    }

    fn address(&self, cable: u32, end: u32) -> String {
        std::net::Ipv4Addr::from(0xC612_0000 + (self.number + cable) * 4 + end).to_string()
    }

    /// `down` drops what is sent to the database without a word, and `up` mends it.
    pub fn set_database_cable(&self, state: &str) {
        ip(&format!("link set {}-1 {state}", self.name));
    }

    fn serve(&self, home: &TestHome, url: &str) -> Server {
        let plain = home.plain_command(&["gateway", "--listen", &format!("{}:0", self.address(0, 2))]);
        let mut command = Command::new("nsenter");
        command
            .arg(format!("--net=/run/netns/{}", self.name))
            .arg(plain.get_program())
            .args(plain.get_args());
        command.env_clear().envs([("PATH", "/usr/bin:/bin"), ("CEDARCHEST_DATABASE_URL", url)]);
        Server::listening(command)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        for cable in 0..2 {
            let _ = Command::new("ip").args(["link", "delete", &format!("{}-{cable}", self.name)]).output();
        }
        let _ = Command::new("ip").args(["netns", "delete", &self.name]).output();
    }
}

/// Two hosts with a gateway each, and a database of their own that they reach with TLS.
pub struct Site {
    pub servers: [Server; 2],
    pub homes: [TestHome; 2],
    pub database: Database,
    pub hosts: [Host; 2],
    pub certificates: PathBuf,
}

impl Site {
    pub fn new() -> Self {
        let (hosts, home) = ([Host::new(), Host::new()], first_home());
        let (certificates, [first, second]) =
            (home.beside("certificates"), hosts.each_ref().map(|it| it.address(1, 1)));
        let new = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        for rest in [
            "-subj /CN=unrelated -keyout unrelated.key -out unrelated.pem".to_owned(),
            "-subj /CN=ca -keyout ca.key -out ca.pem".to_owned(),
            format!(
                "-subj /CN=db -keyout server.key -out server.crt -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:{first},IP:{second} -addext basicConstraints=CA:FALSE"
            ),
        ] {
            finish(
                Command::new("openssl").current_dir(&certificates).args(format!("{new} {rest}").split(' ')),
                "",
            )
            .exits(0);
        }
        let cluster = Cluster::start("");
        for file in ["server.key", "server.crt"] {
            cluster.append(file, &std::fs::read_to_string(certificates.join(file)).unwrap());
        }
        cluster
            .append("postgresql.conf", &format!("ssl = on\nlisten_addresses = '127.0.0.1,{first},{second}'"));
        cluster.append("pg_hba.conf", "host all all 198.18.0.0/15 trust");
        cluster.control(&["restart"]);
        let database = cluster.database();
        let homes = [founded(home, &database.url()), joining(&database.url())];
        let url = |host: &Host| {
            let address = format!("{}:{}", host.address(1, 1), cluster.port);
            format!("{}?sslrootcert={}", database.url_at(&address), certificates.join("ca.pem").display())
        };
        let servers = [0, 1].map(|at| hosts[at].serve(&homes[at], &url(&hosts[at])));
        Self { servers, homes, database, hosts, certificates }
    }

    /// The database's URL as the first host has it, without its options.
    pub fn bare_url(&self) -> String {
        self.database.url_at(&format!("{}:{}", self.hosts[0].address(1, 1), self.database.cluster.port))
    }
}

/// Stands before the database. Once it is armed, it cuts the connection that next carries `MARK`.
pub struct Relay {
    pub address: String,
    /// How many more of that connection's sends get through, and whether the one after them does so unanswered.
    pub armed: Arc<Mutex<Option<(usize, bool)>>>,
    pub cuts: Arc<AtomicUsize>,
}

pub const MARK: &str = "cut-here";

impl Relay {
    pub fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            address: listener.local_addr().unwrap().to_string(),
            armed: Arc::default(),
            cuts: Arc::default(),
        };
        let (armed, cuts) = (relay.armed.clone(), relay.cuts.clone());
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let Ok(mut server) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                [&client, &server].iter().for_each(|it| it.set_nodelay(true).unwrap());
                let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
                let is_muted = Arc::new(std::sync::atomic::AtomicBool::new(false));
                let mute = Arc::clone(&is_muted);
                std::thread::spawn(move || {
                    let mut buffer = vec![0; 1 << 16];
                    while let Ok(count @ 1..) = from.read(&mut buffer) {
                        if !is_muted.load(SeqCst) {
                            let _ = to.write_all(&buffer[..count]);
                        }
                    }
                    to.shutdown(Shutdown::Both)
                });
                let (armed, cuts) = (armed.clone(), cuts.clone());
                std::thread::spawn(move || {
                    let (mut buffer, mut fuse) = (vec![0; 1 << 20], None);
                    while let Ok(count @ 1..) = client.read(&mut buffer) {
                        let sent = &buffer[..count];
                        if sent.windows(MARK.len()).any(|it| it == MARK.as_bytes()) {
                            fuse = armed.lock().take().or(fuse);
                        }
                        // A statement that is only being prepared does not count.
                        let counts = sent[0] != b'P';
                        if let Some((0, arrives)) = fuse.filter(|_| counts) {
                            cuts.fetch_add(1, SeqCst);
                            mute.store(true, SeqCst);
                            arrives.then(|| server.write_all(sent));
                            // The server must get to it before the gateway asks how it ended, which would end it.
                            std::thread::sleep(std::time::Duration::from_millis(200));
                            let _ = client.shutdown(Shutdown::Both);
                            break;
                        }
                        fuse = fuse.map(|(left, arrives)| (left - usize::from(counts), arrives));
                        let _ = server.write_all(sent);
                    }
                    server.shutdown(Shutdown::Both)
                });
            }
        });
        relay
    }
}

/// An agent that outlasts its gateway: each call is a request of its own, and one that gets no answer says so.
pub struct Agent {
    pub url: String,
    pub token: String,
    pub id: String,
    /// Each content with the revision that it was told.
    pub acknowledged: Vec<(String, i64)>,
    tries: usize,
}

impl Agent {
    pub fn new(url: &str, token: String) -> Self {
        let mut agent =
            Self { url: url.to_owned(), token, id: "new".to_owned(), acknowledged: Vec::new(), tries: 0 };
        agent.id = agent.attach()["workspace_id"].as_str().unwrap().to_owned();
        agent
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let post = |session: Option<&str>, message: Value| {
            let post = http_agent()
                .post(format!("{}/mcp", self.url))
                .header("authorization", format!("Bearer {}", self.token));
            let post = post.header("accept", "application/json, text/event-stream");
            session
                .into_iter()
                .fold(post, |post, id| post.header("mcp-session-id", id))
                .send_json(message)
                .ok()
        };
        let call = || {
            let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "agent", "version": "1"}});
            let opened =
                post(None, json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}))?;
            let session = opened.headers().get("mcp-session-id")?.to_str().ok();
            post(session, json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
            let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
            let body = post(session, call)?.body_mut().read_to_string().ok()?;
            let end = http_agent()
                .delete(format!("{}/mcp", self.url))
                .header("authorization", format!("Bearer {}", self.token));
            let _ = end.header("mcp-session-id", session?).call();
            let answer = body
                .lines()
                .find_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data:")).ok())?;
            serde_json::from_str(answer["result"]["content"][0]["text"].as_str()?).ok()
        };
        call().unwrap_or_else(|| json!({"code": "unanswered"}))
    }

    pub fn attach(&self) -> Value {
        self.call(super::START, json!({"workspace": self.id}))
    }

    /// Gives the code of a refusal. No content is ever sent twice.
    pub fn write(&mut self, prefix: &str) -> Option<String> {
        self.tries += 1;
        let content = format!("{prefix} {}", self.tries);
        let answer = self.call(super::WRITE, super::text(&self.id, "a.md", &content));
        self.acknowledged.extend(answer["data_revision"].as_i64().map(|revision| (content, revision)));
        answer["code"].as_str().map(String::from)
    }

    /// Each acknowledged content is at its revision, none is there twice, and there are at most `unheard` others.
    #[track_caller]
    pub fn assert_nothing_lost_or_doubled(&self, database: &Database, unheard: usize) {
        let query = format!(
            "SELECT convert_from(content, 'UTF8') FROM changes JOIN contents USING (workspace, sha256) WHERE workspace = '{}' ORDER BY revision",
            self.id
        );
        let stored = Vec::from_iter(database.ask(&query).lines().map(String::from));
        let row = database
            .ask(&format!("SELECT data_revision, files_used FROM workspaces WHERE id = '{}'", self.id));
        assert_eq!(row, format!("{}|1", stored.len()));
        for (content, revision) in &self.acknowledged {
            assert_eq!(&stored[*revision as usize - 1], content);
        }
        assert_eq!(std::collections::BTreeSet::from_iter(&stored).len(), stored.len());
        assert!(
            stored.len() <= self.acknowledged.len() + unheard,
            "{} of {}",
            self.acknowledged.len(),
            stored.len()
        );
    }
}
