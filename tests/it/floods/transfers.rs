//! Files that come and go through `/files`.

use std::io::{self, Read};

use serde_json::Value;
use ureq::SendBody;

use super::{CAP_MIB, MIB};
use crate::support::{MemoryCap, Server, TestHome, http_agent, rounds};

#[test]
fn many_large_files_go_in_and_out_at_once_and_readers_that_stall_hold_little() {
    let (cap, (count, mib)) = (MemoryCap::of(CAP_MIB), rounds((8, 10), (12, 64)));
    let limits = "max_bytes = 1073741824\nmax_file_bytes = 1073741824";
    let home = TestHome::empty().with_workspaces(limits).with_employee("ann");
    let server = Server::start(home.wrapped(&cap.wrapper(), &["gateway"]));
    let (mut ann, bearer) = (home.stdio("ann"), format!("Bearer {}", home.token("ann")));
    let files = format!("{}/files/{}", server.url, ann.new_workspace());
    let get = |byte: u8| {
        let answer =
            http_agent().get(format!("{files}/{byte}.bin")).header("authorization", &bearer).call().unwrap();
        assert_eq!(answer.status(), 200);
        answer.into_body().into_reader()
    };
    let there_and_back = |byte: u8, mib: usize| {
        let (put, mut content) =
            (http_agent().put(format!("{files}/{byte}.bin")), io::repeat(byte).take((mib * MIB) as u64));
        let mut answer =
            put.header("authorization", &bearer).send(SendBody::from_reader(&mut content)).unwrap();
        let written: Value = answer.body_mut().read_json().unwrap();
        assert_eq!(answer.status(), 200, "{written}");
        let (mut back, mut part, expected) = (get(byte), vec![0; MIB], vec![byte; MIB]);
        assert!((0..mib).all(|_| back.read_exact(&mut part).is_ok() && part == expected));
        assert_eq!(back.read(&mut part).unwrap(), 0);
    };
    let largest = rounds(20, 300);
    there_and_back(0, largest);
    std::thread::scope(|scope| {
        (1..count).for_each(|byte| drop(scope.spawn(move || there_and_back(byte, mib))))
    });
    let _stalled = [0; 4].map(get);
    assert!(!ann.tools().is_empty());
    let flood = format!("a file of {largest} MiB and {} at once of {mib} MiB, in and out", count - 1);
    cap.has_held(server.pid(), flood);
}
