//! What the server says about itself, whether a gateway answers or a bridge stands in for one.

use rmcp::model::{DiscoverResult, Implementation, ProtocolVersion, ServerCapabilities, ServerConfig};

fn versions(handshake_only: bool) -> impl Iterator<Item = ProtocolVersion> {
    ProtocolVersion::KNOWN_VERSIONS
        .iter()
        .filter(move |version| version.has_initialize() || !handshake_only)
        .cloned()
}

/// The lines of `instructions.md` that name, between backticks, only these tools.
pub fn instructions(tools: &[&str], about_root: Option<String>) -> String {
    let applies = |line: &&str| line.split('`').skip(1).step_by(2).all(|named| tools.contains(&named));
    let lines = include_str!("instructions.md").lines().filter(applies);
    about_root.as_deref().into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

/// The answer to `initialize`.
pub fn handshake(wanted_version: Option<&str>, instructions: String) -> ServerConfig {
    let version = versions(true).find(|version| Some(version.as_str()) == wanted_version);
    // Prompts and resources are declared, and empty, because clients ask for them whether or not they are.
    let capabilities = ServerCapabilities::builder()
        .enable_prompts()
        .enable_resources()
        .enable_tools()
        .enable_tool_list_changed();
    ServerConfig::new(capabilities.build())
        .with_server_info(Implementation::new("cedarchest", env!("CARGO_PKG_VERSION")))
        .with_protocol_version(version.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE))
        .with_instructions(instructions)
}

/// The answer to `server/discover`. Offered only versions with a handshake, a client goes on to `initialize`.
pub fn discovery(handshake_only: bool, instructions: String) -> DiscoverResult {
    let mut server = handshake(None, instructions);
    // Without a handshake there are no subscriptions here; instead, no list of tools may be cached.
    server.capabilities.tools = Some(Default::default());
    DiscoverResult::from_server_info(versions(handshake_only).collect(), server)
}
