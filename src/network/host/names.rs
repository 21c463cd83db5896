//! The name server of a shell session. It looks nothing up.
//!
//! Each name gets an address that stands for it, so that a connection to that address can be decided by the name. Only
//! then is the name looked up outside, since a query alone carries data to whoever owns it.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::task::JoinHandle;

use crate::network::endpoint::Endpoint;

/// 198.18.0.0/15 is set aside for tests of networks (RFC 2544).
const FIRST: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();
const MAX_NAMES: usize = 10_000;

#[derive(Default)]
pub struct Names(Mutex<Book>);

#[derive(Default)]
struct Book {
    names: Vec<String>,
    places: HashMap<String, usize>,
}

impl Names {
    /// Answers on `socket` until the task is aborted.
    pub fn serve(self: &Arc<Self>, socket: std::net::UdpSocket) -> io::Result<JoinHandle<()>> {
        socket.set_nonblocking(true)?;
        let (socket, names) = (tokio::net::UdpSocket::from_std(socket)?, Arc::clone(self));
        Ok(tokio::spawn(async move {
            let mut query = [0; 1500];
            while let Ok((length, asker)) = socket.recv_from(&mut query).await {
                if let Some(answer) = names.answer(&query[..length]) {
                    socket.send_to(&answer, asker).await.ok();
                }
            }
        }))
    }

    /// The ways to say where a command that connects to `peer` means to go.
    pub fn endpoints(&self, peer: SocketAddr) -> Vec<Endpoint> {
        let address = if peer.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { peer.ip() };
        let name = match address {
            IpAddr::V4(address) => {
                self.0.lock().names.get(address.to_bits().wrapping_sub(FIRST) as usize).cloned()
            }
            IpAddr::V6(_) => None,
        };
        let is_localhost = address == Ipv4Addr::LOCALHOST || address == std::net::Ipv6Addr::LOCALHOST;
        let hosts = [name.unwrap_or_else(|| address.to_string())]
            .into_iter()
            .chain(["localhost", "127.0.0.1"].map(String::from).into_iter().filter(|_| is_localhost));
        hosts.filter_map(|host| Endpoint::new(&host, peer.port())).collect()
    }

    fn answer(&self, query: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok()?;
        let (question, mut reply) = (query.questions.first()?.clone(), Packet::new_reply(query.id()));
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        match Endpoint::new(&question.qname.to_string(), 0).and_then(|host| self.address_of(host.host())) {
            Some(address) if question.qtype == QTYPE::TYPE(TYPE::A) => {
                reply.answers.push(ResourceRecord::new(
                    question.qname.clone(),
                    CLASS::IN,
                    3600,
                    RData::A(address.into()),
                ));
            }
            Some(_) => {}
            None => *reply.rcode_mut() = RCODE::NameError,
        }
        reply.questions.push(question);
        reply.build_bytes_vec().ok()
    }

    fn address_of(&self, name: String) -> Option<Ipv4Addr> {
        if name == "localhost" {
            return Some(Ipv4Addr::LOCALHOST);
        }
        let Book { names, places } = &mut *self.0.lock();
        if !places.contains_key(&name) && names.len() < MAX_NAMES {
            places.insert(name.clone(), names.len());
            names.push(name.clone());
        }
        Some(Ipv4Addr::from_bits(FIRST + u32::try_from(*places.get(&name)?).ok()?))
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged_bytes};

    fn query(name: &str) -> Vec<u8> {
        let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
        [0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, 1, 0, 1]).collect()
    }

    /// The host that a connection is decided as which goes where `reply` says.
    fn meant(names: &Names, reply: &Packet) -> Option<Endpoint> {
        let RData::A(found) = &reply.answers.first()?.rdata else { panic!("{reply:?}") };
        Some(names.endpoints((Ipv4Addr::from_bits(found.address), 443).into()).pop().unwrap())
    }

    proptest! {
        #![proptest_config(cases(1000, 100_000))]

        #[test]
        fn a_damaged_question_gets_no_answer_or_an_address_that_stands_for_its_name(
            asked in damaged_bytes(&query("Pypi.a-b.test")),
        ) {
            let names = Names::default();
            names.answer(&query("other.test")).unwrap();
            let Some(reply) = names.answer(&asked) else { return Ok(()) };
            prop_assert!(reply[..2] == asked[..2] && reply.len() <= 600);
            let reply = Packet::parse(&reply).unwrap();
            if let Some(meant) = meant(&names, &reply) {
                prop_assert_eq!(Some(meant), Endpoint::new(&reply.questions[0].qname.to_string(), 443));
            }
        }

        #[test]
        fn each_name_keeps_an_address_of_its_own(asked in prop::collection::vec(r"[aAb]{1,2}\.(test|TEST)", 1..8)) {
            let names = Names::default();
            let replies: Vec<_> = asked.iter().map(|name| names.answer(&query(name)).unwrap()).collect();
            for (name, reply) in asked.iter().zip(replies) {
                prop_assert_eq!(meant(&names, &Packet::parse(&reply).unwrap()).unwrap().host(), name.to_lowercase());
                prop_assert_eq!(names.answer(&query(name)), Some(reply));
            }
        }
    }
}
