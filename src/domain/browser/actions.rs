//! The browser's actions, each with the facts that Cedar decides it on. They state facts only.

use std::collections::HashSet;
use std::net::IpAddr;

use jiff::Timestamp;
use serde_json::json;

use super::endpoint::unwrapped;
use super::{Authority, Endpoint, Step, pattern};
use crate::domain::text::excerpt;
use crate::domain::{Action, Call, Code, EmployeeName, Entity, Maintenance, Operator, Request, SessionFacts};
use crate::facts;

/// An employee's session and where it may connect, as they are now.
#[derive(Clone, Debug)]
pub struct Network {
    pub call: Call,
    pub session: SessionFacts,
    /// As written in `agent.toml`. An entry that is none covers nothing.
    pub allowed_domains: Vec<String>,
    /// Where a person has approved going in this session.
    pub approved: HashSet<Endpoint>,
}

impl Network {
    fn connect(&self, endpoint: &Endpoint, address: Option<IpAddr>) -> Request {
        let allowed: Vec<String> = self.allowed_domains.iter().filter_map(|entry| pattern(entry)).collect();
        let mut context = facts! {
            "session": self.session.fact(),
            "port": endpoint.port(),
            "endpoint": endpoint.to_string(),
            "patterns": endpoint.patterns(),
            "allowedDomains": allowed,
        };
        if let Some(address) = address {
            context.insert("address".into(), json!({ "__extn": { "fn": "ip", "arg": unwrapped(address) } }));
        }
        let host = Entity::new("Host", endpoint.host(), facts! { "name": endpoint.host() });
        let mut request = self.call.request("connect", host, context);
        request
            .context
            .insert("approved".into(), (self.call.approved || self.approved.contains(endpoint)).into());
        request
    }

    fn detail(&self, endpoint: Option<&Endpoint>, code: Code) -> Option<String> {
        let Some(endpoint) = endpoint.filter(|_| matches!(code, Code::HostDenied | Code::PolicyDenied))
        else {
            return self.call.detail(code);
        };
        let mut detail = format!("The connection was to {endpoint}.");
        if let Some(entry) = self.allowed_domains.iter().find(|entry| pattern(entry).is_none()) {
            detail += &format!(
                " `allowed_domains` holds {}, which covers nothing: write example.com, *.example.com, * or host:port.",
                excerpt(entry)
            );
        }
        Some(detail)
    }
}

/// Take a step. Opening a URL asks for its host in the same batch, so that one approval covers both.
#[derive(Debug)]
pub struct Browse {
    pub network: Network,
    pub step: Step,
    pub actions: i64,
    pub max_actions: i64,
}

impl Browse {
    /// Where the step leads, if it names that.
    pub fn endpoint(&self) -> Option<Endpoint> {
        match &self.step {
            Step::Navigate { url, .. } => Endpoint::of_url(url),
            _ => None,
        }
    }
}

impl Action for Browse {
    fn requests(&self) -> Vec<Request> {
        let Network { call, session, .. } = &self.network;
        // Neither the URL nor typed text is a fact: both can hold secrets, and facts are logged.
        let mut context = facts! { "actions": self.actions, "maxActions": self.max_actions };
        if let Step::Navigate { url, .. } = &self.step {
            context.insert("scheme".into(), url.scheme().into());
        }
        let browse = call.request("browse", session.entity(&call.employee.name), context);
        [browse].into_iter().chain(self.endpoint().map(|to| self.network.connect(&to, None))).collect()
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.network.detail(self.endpoint().as_ref(), code)
    }
}

/// See the page, as pixels or as text.
#[derive(Debug)]
pub struct Look {
    pub call: Call,
    pub session: SessionFacts,
}

impl Action for Look {
    fn requests(&self) -> Vec<Request> {
        vec![self.call.request("screenshot", self.session.entity(&self.call.employee.name), facts! {})]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.call.detail(code)
    }
}

/// An operator sees the page.
#[derive(Debug)]
pub struct Watch {
    pub by: Operator,
    pub employee: EmployeeName,
    pub session: SessionFacts,
}

impl Action for Watch {
    fn requests(&self) -> Vec<Request> {
        vec![Request::new(self.by.entity(), "watch", self.session.entity(&self.employee), facts! {})]
    }
}

/// Look a name up. That is decided first because a query alone carries data to whoever owns the name.
#[derive(Debug)]
pub struct Lookup {
    pub network: Network,
    pub endpoint: Endpoint,
}

impl Action for Lookup {
    fn requests(&self) -> Vec<Request> {
        vec![self.network.connect(&self.endpoint, None)]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.network.detail(Some(&self.endpoint), code)
    }
}

/// Connect to one of a host's addresses. All of them must be allowed.
#[derive(Debug)]
pub struct Connect {
    pub network: Network,
    pub endpoint: Endpoint,
    pub addresses: Vec<IpAddr>,
}

impl Action for Connect {
    fn requests(&self) -> Vec<Request> {
        self.addresses.iter().map(|&address| self.network.connect(&self.endpoint, Some(address))).collect()
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.network.detail(Some(&self.endpoint), code)
    }
}

/// What is known of a container that may have been left behind.
#[derive(Clone, Debug)]
pub struct Leftover {
    pub id: String,
    pub home: String,
    pub exited: bool,
    pub deadline_ms: i64,
    pub abandoned: bool,
    /// The lease epoch that it mounted a workspace under, and that workspace's epoch now.
    pub epochs: Option<(i64, i64)>,
}

/// Remove a container.
#[derive(Debug)]
pub struct Sweep {
    pub by: Maintenance,
    pub container: Leftover,
    pub home: String,
    pub now: Timestamp,
}

impl Action for Sweep {
    fn requests(&self) -> Vec<Request> {
        let Leftover { id, home, exited, deadline_ms, abandoned, epochs } = &self.container;
        let mut attrs =
            facts! { "home": home, "exited": exited, "deadline": deadline_ms, "abandoned": abandoned };
        attrs.extend(
            epochs
                .map(|(epoch, current)| ("lease".to_owned(), json!({ "epoch": epoch, "current": current }))),
        );
        let context = facts! { "home": self.home, "now": self.now.as_millisecond() };
        vec![Request::new(self.by.entity(), "sweep", Entity::new("Container", id, attrs), context)]
    }

    fn is_brake(&self) -> bool {
        true
    }
}

/// Build the browser's image under the name `image`.
#[derive(Debug)]
pub struct BuildImage {
    pub by: Operator,
    pub image: String,
    /// In place of the Dockerfile's own.
    pub base: Option<String>,
    /// Besides the public authorities that Chromium knows.
    pub trusted: Vec<Authority>,
    /// Installs the packages anew instead of reusing the last build.
    pub fresh: bool,
}

impl Action for BuildImage {
    fn requests(&self) -> Vec<Request> {
        vec![Request::new(self.by.entity(), "build_image", Entity::gateway(), facts! {})]
    }
}

/// Give new sessions a browser: the last step of building the image.
#[derive(Debug)]
pub struct UseDocker {
    pub by: Operator,
}

impl Action for UseDocker {
    fn requests(&self) -> Vec<Request> {
        vec![Request::new(self.by.entity(), "build_image", Entity::gateway(), facts! {})]
    }
}
