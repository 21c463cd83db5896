//! The other MCP servers, with what each has changed since it was pinned.

use minijinja::context;
use minijinja::value::Serde;
use serde_json::json;

use crate::base::diff::hunks;
use crate::dashboard::visit::{PageResult, Visit};
use crate::servers::ServerRow;

pub(super) fn servers(visit: &Visit) -> PageResult {
    let mut list = visit.gateway.servers.list(&visit.operator)?;
    list.servers.sort_by_key(|server| server.seen.is_none());
    let with_diffs = |server: &ServerRow| {
        let mut shown = json!(server);
        for (at, change) in server.changes.iter().enumerate() {
            shown["changes"][at]["hunks"] = json!(hunks(&change.before, &change.after));
        }
        shown
    };
    let servers: Vec<_> = list.servers.iter().map(with_diffs).collect();
    visit.show("servers.html", context! { servers => Serde(servers), invalid => list.invalid })
}
