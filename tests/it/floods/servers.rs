//! What another MCP server says.

use serde_json::json;

use super::{CAP_MIB, MIB, start_under};
use crate::servers::Servers;
use crate::shell::rig::Rig;
use crate::support::{MemoryCap, rounds};

/// Answers one call after the other, each after `noise` notifications, with `bytes` of text and `values` numbers. It writes
/// in pieces, since the cap counts its memory too.
const WORDY: &str = r#"
import json, sys
say = sys.stdout.write
for message in map(json.loads, sys.stdin):
    if 'id' not in message: continue
    head, given = '{"jsonrpc":"2.0","id":%s,"result":' % json.dumps(message['id']), message.get('params', {}).get('arguments')
    if given is None:
        schema = {'type': 'object', 'properties': {name: {'type': 'integer'} for name in ['noise', 'bytes', 'values']}}
        tools = [{'name': 'say', 'inputSchema': schema, 'annotations': {'readOnlyHint': True}}]
        hello = {'protocolVersion': '2025-06-18', 'capabilities': {'tools': {}}, 'serverInfo': {'name': 'wordy', 'version': '1'}}
        say(head + json.dumps(hello if message['method'] == 'initialize' else {'tools': tools}) + '}\n')
    else:
        for _ in range(given['noise']):
            say('{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"%s"}}\n' % ('x' * 9000))
        say(head + '{"structuredContent":{"a":[' + '0,' * given['values'] + '0]},"content":[{"type":"text","text":"')
        for _ in range(given['bytes'] // 1024): say('word' * 256)
        say('"}]}}\n')
    sys.stdout.flush()
"#;

#[test]
#[ignore = "needs bubblewrap"]
fn the_largest_results_at_once_pass_and_larger_ones_end_only_their_server() {
    let (cap, rig) = (MemoryCap::of(CAP_MIB), Rig::new());
    let (calls, mib, values, noise) = rounds((4, 1, 20_000, 100), (16, 7, 490_000, 30_000));
    let program = rig.file("programs/wordy.py", WORDY);
    rig.cli(&["server", "add", "wordy", "--", "python3", program.to_str().unwrap()]).exits(0);
    rig.give("ann", &["wordy"], "");
    let (server, mut ann) = start_under(&cap, &rig);
    let saying =
        |noise: usize, bytes: usize, values: usize| json!({"noise": noise, "bytes": bytes, "values": values});
    for (count, given) in
        [(1, saying(noise, 1024, 0)), (calls, saying(0, mib * MIB, 0)), (calls, saying(0, 1024, values))]
    {
        for call in Vec::from_iter((0..count).map(|_| ann.begin("wordy__say", given.clone()))) {
            let result = ann.response(call)["result"].take();
            assert_eq!(
                result["content"][0]["text"].as_str().unwrap().len(),
                given["bytes"],
                "{:.300}",
                result.to_string()
            );
        }
    }
    for too_much in [saying(0, 300 * MIB, 0), saying(0, 0, 3 * MIB)] {
        ann.refused("wordy__say", too_much, "server_unavailable");
    }
    let flood = format!(
        "{noise} notifications, and {calls} results at once of {mib} MiB and of {values} values, from a server"
    );
    cap.has_held(server.pid(), flood);
}
