//! Finds the gateway and opens a bridge's connection to it.
//!
//! The token goes only to an address that a live gateway of this home has written down, or that the
//! environment names together with the token. In the second case the home is never read.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use url::{Position, Url};

use super::message::{self, MAX_MESSAGE_BYTES};
use crate::base::secret::random_hex;
use crate::base::{Code, EmployeeName, Refusal, refusal};
use crate::home::fleet::Membership;
use crate::home::{Home, Settings, running_gateways};
use crate::shell::RUN_TOKEN_PREFIX;

pub(super) const PATH: &str = "/mcp/bridge";
pub(super) const PROTOCOL: &str = "cedarchest-bridge/1";
pub const URL_VARIABLE: &str = "CEDARCHEST_URL";
pub const TOKEN_VARIABLE: &str = "CEDARCHEST_AGENT_TOKEN";
/// A gateway that is gone refuses at once. This is for one that is frozen.
const PATIENCE: Duration = Duration::from_secs(15);
const MAX_HEAD_BYTES: u64 = 16 << 10;

/// What a bridge says about itself, as the query of its request.
#[derive(Clone, Default, Deserialize)]
pub struct Greeting {
    pub agent: String,
    pub root: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    pub session: Option<String>,
    /// The same on every reconnect, so that a restarted gateway resumes the bridge's shell session.
    pub key: Option<String>,
    /// Whether it has reached a gateway before.
    #[serde(default)]
    pub returning: bool,
}

/// Whom to connect as, and where to look for the gateway.
pub struct Dialer {
    home: Home,
    employee: EmployeeName,
    root: Option<PathBuf>,
    session: Option<String>,
    key: String,
    returning: AtomicBool,
}

impl Dialer {
    pub fn new(home: Home, employee: EmployeeName, root: Option<PathBuf>, session: Option<String>) -> Self {
        Self { home, employee, root, session, key: random_hex::<16>(), returning: AtomicBool::new(false) }
    }

    /// Connects, and repeats the client's `initialize` if it has made one.
    pub(super) fn dial(
        &self,
        handshake: Option<&Value>,
    ) -> Result<(TcpStream, BufReader<TcpStream>), Refusal> {
        let (urls, token) = self.find()?;
        let mut refusal = self.no_gateway();
        for url in urls {
            let url = self.greeting_url(&url)?;
            match open(&url, &token, handshake) {
                Ok(answer) => return answer.inspect(|_| self.returning.store(true, Ordering::Relaxed)),
                Err(error) => {
                    let message = format!(
                        "The gateway at {} does not answer ({error}). Nothing was done. Ask the user to check \
                         that it runs (`cedarchest up` starts it), then retry.",
                        &url[..Position::BeforePath]
                    );
                    refusal = Refusal::new(Code::GatewayUnavailable, message);
                }
            }
        }
        Err(refusal)
    }

    pub(super) fn no_gateway(&self) -> Refusal {
        if std::env::var(TOKEN_VARIABLE).is_ok_and(|token| token.starts_with(RUN_TOKEN_PREFIX)) {
            let message = "No gateway was running when this `cedarchest run` began, so nothing was done. Ask the user \
                           to start one with `cedarchest up`, and then to start the run again.";
            return Refusal::new(Code::GatewayUnavailable, message);
        }
        let home = self.home.root().to_string_lossy();
        let message = format!(
            "No cedarchest gateway is running, so nothing was done. Start one in a terminal with \
             `cedarchest --home {} up`, then retry.",
            shlex::try_quote(&home).unwrap_or_default()
        );
        Refusal::new(Code::GatewayUnavailable, message)
    }

    fn find(&self) -> Result<(Vec<String>, String), Refusal> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        if let (Some(url), Some(token)) = (variable(URL_VARIABLE), variable(TOKEN_VARIABLE)) {
            return Ok((vec![url], token.trim().to_owned()));
        }
        // Before the first `up` there is no employee either, and starting the gateway is the step to name.
        let urls: Vec<_> = running_gateways(&self.home).into_iter().map(|gateway| gateway.url).collect();
        if urls.is_empty() && !self.home.has_config() {
            return Err(self.no_gateway());
        }
        Ok((urls, self.token()?))
    }

    fn token(&self) -> Result<String, Refusal> {
        let (home, name) = (self.home.root(), &self.employee);
        let printable =
            |home: Home| Settings::new(home).tokens(name).unwrap_or_default().printable().map(String::from);
        let (is_a_member, has_the_database) =
            (Membership::of(home)?.is_some(), Home::database_url().is_some());
        // A fleet's employee need not have its settings in this home, and a client is given no way to the database.
        if is_a_member && !has_the_database {
            return printable(self.home.clone())
                .ok_or_else(|| refusal!(Unauthorized, "fleet-no-token-here", name = name.as_str()));
        } else if !has_the_database && Settings::new(self.home.clone()).agent(name).is_none() {
            let message = format!(
                "There is no employee {name} in {}. An operator adds one with `cedarchest agent add {name} --workspaces`.",
                home.display()
            );
            return Err(Refusal::new(Code::Disabled, message));
        }
        if let Some(token) = printable(self.home.clone().joined()?) {
            return Ok(token);
        }
        // A new or restored employee has none yet. Making one is a decision, and a bridge loads no policies.
        let make = |program| {
            Command::new(program).arg("--home").arg(home).args(["agent", "token", name.as_str()]).output()
        };
        let made = std::env::current_exe()
            .and_then(make)
            .map_err(|error| Refusal::storage("make a token", error))?;
        if !made.status.success() {
            let why = String::from_utf8_lossy(&made.stderr);
            return Err(Refusal::new(Code::Unauthorized, format!("{name} has no token yet. {}", why.trim())));
        }
        Ok(String::from_utf8_lossy(&made.stdout).trim().to_owned())
    }

    fn greeting_url(&self, gateway: &str) -> Result<Url, Refusal> {
        let mut url = Url::parse(gateway).ok().filter(|url| url.scheme() == "http").ok_or_else(|| {
            Refusal::invalid(format!(
                "{URL_VARIABLE} must look like http://127.0.0.1:7878. For HTTPS, point the client at /mcp."
            ))
        })?;
        url.set_path(PATH);
        let root = self.root.as_ref().map(|root| {
            let absolute =
                std::path::absolute(root).ok().and_then(|root| root.into_os_string().into_string().ok());
            absolute.ok_or_else(|| Refusal::invalid("--root must be a folder whose path is UTF-8."))
        });
        let cwd = std::env::current_dir().ok().and_then(|cwd| cwd.into_os_string().into_string().ok());
        let optional = [("root", root.transpose()?), ("cwd", cwd), ("session", self.session.clone())];
        url.query_pairs_mut()
            .clear()
            .extend_pairs([("agent", self.employee.as_str()), ("key", &self.key)])
            .extend_pairs(self.returning.load(Ordering::Relaxed).then_some(("returning", "true")))
            .extend_pairs(optional.into_iter().filter_map(|(name, value)| Some((name, value?))));
        Ok(url)
    }
}

type Dialled = Result<(TcpStream, BufReader<TcpStream>), Refusal>;

fn open(url: &Url, token: &str, handshake: Option<&Value>) -> io::Result<Dialled> {
    let mut attempt = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in url.socket_addrs(|| None)? {
        attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    let mut stream = attempt?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let request = format!(
        "GET {} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nConnection: upgrade\r\nUpgrade: {PROTOCOL}\r\n\r\n",
        &url[Position::BeforePath..Position::AfterQuery],
        &url[Position::BeforeHost..Position::AfterPort],
        token.escape_default(),
    );
    stream.write_all(request.as_bytes())?;

    let (mut reader, mut head) = (BufReader::with_capacity(64 << 10, stream.try_clone()?), Vec::new());
    let mut limited = (&mut reader).take(MAX_HEAD_BYTES);
    while !head.ends_with(b"\r\n\r\n") && limited.read_until(b'\n', &mut head)? > 0 {}
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(&head).map_err(io::Error::other)?;
    if response.code != Some(101) {
        let refusal = serde_json::Deserializer::from_reader(limited).into_iter().next().and_then(Result::ok);
        return refusal
            .map(Err)
            .ok_or_else(|| io::Error::other("it closed the connection, or is no cedarchest"));
    }

    if let Some(params) = handshake {
        stream.write_all(&message::line(
            &json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}),
        ))?;
        (&mut reader).take(MAX_MESSAGE_BYTES as u64).skip_until(b'\n')?;
        stream
            .write_all(&message::line(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})))?;
    }
    stream.set_read_timeout(None)?;
    Ok(Ok((stream, reader)))
}
