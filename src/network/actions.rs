//! Looking a name up and connecting to it, with the facts that Cedar decides them on.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Serialize;

use super::endpoint::{Endpoint, is_listed, pattern, unwrapped};
use crate::base::text::excerpt;
use crate::base::{Code, ServerName};
use crate::guard::{Action, Approved, Call, EmployeeAttributes, InCall, Seeing};
use crate::policy::{Address, EntityType, Reference, TypedEntity, TypedRequest, signatures};
use crate::sessions::{OwnSession, SessionFacts};

signatures! {
    const CONNECT = "connect": EmployeeAttributes, HostAttributes, InCall<ConnectContext>;
}

#[derive(Serialize, JsonSchema)]
struct HostAttributes {
    name: String,
}

impl EntityType for HostAttributes {
    const NAME: &'static str = "Host";
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ConnectContext {
    session: OwnSession,
    port: u16,
    endpoint: String,
    patterns: Vec<String>,
    allowed_domains: Vec<String>,
    address: Option<Address>,
    via: &'static str,
    granted: Option<BTreeSet<String>>,
    asked: Option<BTreeSet<String>>,
    own_server: Option<bool>,
    server: Option<Reference<ServerName>>,
}

/// What makes a connection.
#[derive(Clone, Debug)]
pub enum Via {
    /// `own_server`: it goes to a port on which the employee's own shell session listens.
    Browser {
        own_server: bool,
    },
    Shell {
        granted: BTreeSet<String>,
        given: GivenHosts,
    },
    /// Another MCP server's process, or the gateway on its way to one.
    Server(ServerName),
}

/// The hosts that one command's call named, spelt as in `allowed_domains`.
#[derive(Clone, Debug, Default)]
pub struct GivenHosts {
    pub named: BTreeSet<String>,
    /// Those that it has by its own decision alone.
    pub asked: BTreeSet<String>,
    pub approved: Approved,
}

impl Via {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Browser { .. } => "browser",
            Self::Shell { .. } => "shell",
            Self::Server(_) => "server",
        }
    }
}

/// An employee's session and where it may connect, as they are now.
#[derive(Clone, Debug)]
pub struct Egress {
    pub call: Call,
    pub session: SessionFacts,
    /// As written in `agent.toml`. An entry that is none covers nothing.
    pub allowed_domains: Vec<String>,
    /// Where a person has approved going in this session.
    pub approved: HashMap<Endpoint, Approved>,
    pub via: Via,
}

impl Egress {
    /// Without an address, whether the name may be looked up.
    pub fn request(&self, endpoint: &Endpoint, address: Option<IpAddr>) -> TypedRequest {
        let (own_server, granted, given) = match &self.via {
            Via::Browser { own_server } => (own_server.then_some(true), None, None),
            Via::Shell { granted, given } => (None, Some(granted.clone()), Some(given)),
            Via::Server(_) => (None, None, None),
        };
        let mut context = self.call.context(ConnectContext {
            via: self.via.name(),
            granted,
            asked: given.map(|given| given.asked.clone()),
            own_server,
            server: if let Via::Server(name) = &self.via { Some(Reference::to(name)) } else { None },
            session: self.session.own(),
            port: endpoint.port(),
            endpoint: endpoint.to_string(),
            patterns: endpoint.patterns(),
            allowed_domains: self.allowed_domains.iter().filter_map(|entry| pattern(entry)).collect(),
            address: address.map(|address| Address(unwrapped(address))),
        });
        let named = given.filter(|given| endpoint.patterns().iter().any(|it| given.named.contains(it)));
        context.approved =
            self.approved.get(endpoint).copied().or(named.map(|it| it.approved)).unwrap_or(context.approved);
        let host = TypedEntity::new(endpoint.host(), HostAttributes { name: endpoint.host() });
        CONNECT.request(self.call.employee.entity(), host, context)
    }

    /// Whether this very host and port stands in one of the lists.
    pub(super) fn names(&self, endpoint: &Endpoint) -> bool {
        let text = endpoint.to_string();
        is_listed(&text, &self.allowed_domains)
            || matches!(&self.via, Via::Shell { granted, given } if granted.contains(&text) || given.named.contains(&text))
    }

    pub fn detail(&self, endpoint: Option<&Endpoint>, code: Code) -> Option<String> {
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

/// Look a name up. That is decided first because a query alone carries data to whoever owns the name.
#[derive(Debug)]
pub struct Lookup {
    pub egress: Egress,
    pub endpoint: Endpoint,
}

impl Action for Lookup {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![self.egress.request(&self.endpoint, None)]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.egress.detail(Some(&self.endpoint), code)
    }

    fn seeing(&self) -> Seeing {
        Seeing::AndActing
    }
}

/// Connect to one of a host's addresses. All of them must be allowed. It has none if only a proxy can look it up.
#[derive(Debug)]
pub struct Connect {
    pub egress: Egress,
    pub endpoint: Endpoint,
    pub addresses: Vec<IpAddr>,
}

impl Action for Connect {
    fn requests(&self) -> Vec<TypedRequest> {
        let addresses =
            self.addresses.iter().copied().map(Some).chain(self.addresses.is_empty().then_some(None));
        addresses.map(|address| self.egress.request(&self.endpoint, address)).collect()
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.egress.detail(Some(&self.endpoint), code)
    }

    fn seeing(&self) -> Seeing {
        Seeing::AndActing
    }
}
