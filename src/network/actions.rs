//! Looking a name up and connecting to it, with the facts that Cedar decides them on.

use std::collections::HashMap;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Serialize;

use super::endpoint::{Endpoint, pattern, unwrapped};
use crate::base::Code;
use crate::base::text::excerpt;
use crate::guard::{Action, Approved, Call, EmployeeAttributes, InCall};
use crate::policy::{Address, EntityType, TypedEntity, TypedRequest, signatures};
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
}

impl Egress {
    /// Without an address, whether the name may be looked up.
    pub fn request(&self, endpoint: &Endpoint, address: Option<IpAddr>) -> TypedRequest {
        let mut context = self.call.context(ConnectContext {
            session: self.session.own(),
            port: endpoint.port(),
            endpoint: endpoint.to_string(),
            patterns: endpoint.patterns(),
            allowed_domains: self.allowed_domains.iter().filter_map(|entry| pattern(entry)).collect(),
            address: address.map(|address| Address(unwrapped(address))),
        });
        context.approved = self.approved.get(endpoint).copied().unwrap_or(context.approved);
        let host = TypedEntity::new(endpoint.host(), HostAttributes { name: endpoint.host() });
        CONNECT.request(self.call.employee.entity(), host, context)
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
}

/// Connect to one of a host's addresses. All of them must be allowed.
#[derive(Debug)]
pub struct Connect {
    pub egress: Egress,
    pub endpoint: Endpoint,
    pub addresses: Vec<IpAddr>,
}

impl Action for Connect {
    fn requests(&self) -> Vec<TypedRequest> {
        self.addresses.iter().map(|&address| self.egress.request(&self.endpoint, Some(address))).collect()
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.egress.detail(Some(&self.endpoint), code)
    }
}
