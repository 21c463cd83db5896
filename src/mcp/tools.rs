//! Every feature's tools in one table, and a tool as MCP describes it.

use std::sync::LazyLock;

use rmcp::model::ToolAnnotations;

use super::connection::Connection;
use crate::computer::{browser_tools, session_tools};
use crate::exchange::exchange_tools;
use crate::shell::shell_tools;
use crate::tool::{Description, Tool};
use crate::workspaces::workspace_tools;

pub type ServedTool = Tool<Connection>;

static TABLE: LazyLock<Vec<ServedTool>> = LazyLock::new(|| {
    let browser = served(browser_tools(), |connection| &connection.gateway.computers);
    let exchange = served(exchange_tools(), |connection| &connection.exchange);
    files_and_sessions()
        .chain(exchange)
        .chain(browser)
        .chain(served(shell_tools(), |connection| &connection.seat))
        .collect()
});

fn files_and_sessions() -> impl Iterator<Item = ServedTool> {
    let sessions = served(session_tools(), |connection| &connection.gateway.computers);
    sessions.chain(served(workspace_tools(), |connection| &connection.gateway.workspaces))
}

fn served<S: 'static>(tools: Vec<Tool<S>>, part: fn(&Connection) -> &S) -> impl Iterator<Item = ServedTool> {
    tools.into_iter().map(move |tool| tool.within(part))
}

/// Every tool, in the order in which they are listed.
pub fn all_tools() -> &'static [ServedTool] {
    &TABLE
}

pub fn is_the_shells(tool: &ServedTool) -> bool {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| shell_tools().iter().map(|it| it.description.name).collect());
    NAMES.contains(&tool.description.name)
}

pub fn tool_names() -> Vec<&'static str> {
    all_tools().iter().map(|tool| tool.description.name).collect()
}

/// What a client is shown while there is no gateway to ask: calling one says how to start it.
pub fn without_a_gateway() -> Vec<rmcp::model::Tool> {
    files_and_sessions().map(|tool| listing(&tool)).collect()
}

/// No output schema is declared: results then need no `structuredContent`, which some clients would show
/// in place of the text and the image.
pub fn listing(tool: &ServedTool) -> rmcp::model::Tool {
    let Description { name, text, parameters, read_only, destructive, open_world } = &tool.description;
    let hints =
        ToolAnnotations::new().read_only(*read_only).destructive(*destructive).open_world(*open_world);
    rmcp::model::Tool::new(*name, *text, parameters.schema()).with_annotations(hints)
}
