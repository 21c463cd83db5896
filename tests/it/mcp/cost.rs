//! What the list of tools costs a model in every conversation.

use serde_json::json;

use crate::support::TestHome;

/// A token is counted for every 4 bytes of the list as compact JSON, annotations included. The tokenizers `o200k_base`
/// and `cl100k_base` count about a tenth fewer.
#[test]
fn all_tools_together_cost_under_5500_tokens() {
    let everything = "[capabilities]\ncomputer_use = true\nshell = true\n\
                      [capabilities.computer_use_config]\nworkspace = true\n\
                      [capabilities.shell_config]\nroots = [\"/usr/src\"]\n";
    let home = TestHome::new().with_agent_toml("ann", everything);
    home.edit("config.toml", "\"none\"", "\"docker\"");
    let _server = home.serve();
    let list = home.stdio("ann").request("tools/list", json!({}));
    let tools = &list["result"]["tools"];
    assert_eq!(tools.as_array().unwrap().len(), cedarchest::internals::all_tools().len());
    let tokens = tools.to_string().len().div_ceil(4);
    assert!(tokens < 5500, "{tokens} tokens");
}
