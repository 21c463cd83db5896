//! What a command prints, looks up, sends and fetches.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener};

use serde_json::{Value, json};

use super::{CAP_MIB, MIB, start_under};
use crate::shell::rig::{Rig, Shell};
use crate::support::{Client, MemoryCap, rounds};

/// Sends without reading until every connection is full, and then takes it all back.
const ECHOED: &str = "
import socket, sys
from concurrent.futures import ThreadPoolExecutor
port, count, mib = map(int, sys.argv[1:])
peers, block = [socket.create_connection(('127.0.0.1', port)) for _ in range(count)], bytes(1 << 20)
def send(peer):
    for _ in range(mib): peer.sendall(block)
    peer.shutdown(socket.SHUT_WR)
def take(peer):
    return sum(map(len, iter(lambda: peer.recv(1 << 16), b'')))
with ThreadPoolExecutor(count) as pool:
    pool.map(send, peers)
    print(sum(map(take, peers)))
";

const UNLISTED: &str = "
import socket, sys
names, tries = map(int, sys.argv[1:])
def found(number):
    try: return socket.gethostbyname(f'{number}.' + ('n' * 60 + '.') * 3 + 'test')
    except OSError: return None
addresses = set(map(found, range(names))) - {None}
def is_refused(address):
    with socket.socket() as peer: return peer.connect_ex((address, 443)) != 0
print(len(addresses), sum(map(is_refused, list(addresses)[:tries])))
";

#[track_caller]
fn runs(ann: &mut Client, command: &str) -> Value {
    let result = ann.ok("bash", json!({"command": command, "timeout_ms": 85_000}));
    assert_eq!(result["exit_code"], 0, "{result}");
    result
}

#[test]
#[ignore = "needs bubblewrap"]
fn output_without_end_is_cut_and_not_kept() {
    let (cap, rig, mib) = (MemoryCap::of(CAP_MIB), Rig::new(), rounds(4, 400));
    let (server, mut ann) = start_under(&cap, &rig);
    for source in ["yes", "cat /dev/zero", r"yes $'\e[1mstep\r\e[A\e]8;;'"] {
        let result = runs(&mut ann, &format!("{source} | head -c {mib}M"));
        assert!(result.to_string().len() < 250_000, "{source}");
    }
    cap.has_held(server.pid(), format_args!("{mib} MiB each of lines, one line and escapes from a command"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn connections_whose_ends_do_not_read_are_slowed_and_lose_nothing() {
    let (cap, rig, (count, mib)) = (MemoryCap::of(CAP_MIB), Rig::new(), rounds((8, 8), (48, 32)));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    rig.configure(&format!("allowed_domains = ['127.0.0.1:{port}']"));
    rig.file("root/echoed.py", ECHOED);
    std::thread::spawn(move || {
        for stream in listener.incoming().take(count).map(Result::unwrap) {
            std::thread::spawn(move || {
                io::copy(&mut (&stream).take(u64::MAX), &mut &stream)
                    .and_then(|_| stream.shutdown(Shutdown::Write))
            });
        }
    });
    let (server, mut ann) = start_under(&cap, &rig);
    let echoed = runs(&mut ann, &format!("python3 echoed.py {port} {count} {mib}"));
    assert_eq!(echoed["stdout"], format!("{}\n", count * mib * MIB));
    cap.has_held(server.pid(), format_args!("{count} connections of a command, with {mib} MiB each way"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn names_without_end_stop_being_given_addresses_and_each_connection_to_one_is_refused() {
    let (cap, rig, (names, tries)) =
        (MemoryCap::of(CAP_MIB), Rig::new(), rounds((2000, 100), (50_000, 2000)));
    rig.file("root/unlisted.py", UNLISTED);
    let (server, mut ann) = start_under(&cap, &rig);
    let refused = runs(&mut ann, &format!("python3 unlisted.py {names} {tries}"));
    assert_eq!(refused["stdout"], format!("{} {tries}\n", names.min(10_000)));
    assert_eq!(refused["blocked"].as_array().unwrap().len(), 10);
    ann.succeeds("true");
    cap.has_held(server.pid(), format_args!("{names} names and {tries} refused connections of a command"));
}
