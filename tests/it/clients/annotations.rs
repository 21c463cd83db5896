//! Clients choose by a tool's annotations whether to ask their user first.

use serde_json::json;

use crate::support::TestHome;

#[test]
fn every_tool_is_annotated_as_the_manual_says() {
    let capabilities = "[capabilities]\ncomputer_use = true\nshell = true\n\
                        [capabilities.computer_use_config]\nworkspace = true\nallowed_domains = [\"*\"]\n\
                        [capabilities.shell_config]\nroots = [\"/var/tmp\"]\n";
    let home = TestHome::new().with_agent_toml("ann", capabilities);
    home.edit("config.toml", "\"none\"", "\"docker\"");
    let _server = home.serve();
    let list = home.stdio("ann").request("tools/list", json!({}));
    let tools = list["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), cedarchest::internals::all_tools().len());

    let table = include_str!("../../../docs/tools.md").split_once("## Annotations").unwrap().1;
    for tool in tools {
        let name = format!("`{}`", tool["name"].as_str().unwrap());
        let row = table.lines().find(|row| row.starts_with('|') && row.contains(&name)).expect(&name);
        for hint in ["readOnlyHint", "destructiveHint", "openWorldHint"] {
            assert_eq!(tool["annotations"][hint], row.contains(hint), "{name}: {hint}");
        }
    }
}
