//! `save_to`, and the large files that it makes.

use serde_json::json;

use super::{Browsing, Site};
use crate::support::{TestHome, unfence};

#[test]
#[ignore = "needs Docker and the browser's image"]
fn only_a_session_with_a_browser_counts_against_max_sessions() {
    const START: &str = "computer_session_start";
    let mut run = Browsing::start(Site::serve(&[("/", "<p>Hello")]), json!({}));
    run.home.edit("config.toml", "runtime", "max_sessions = 1\nruntime");
    run.home.write("agents/bea/agent.toml", run.home.read("agents/ann/agent.toml"));
    let mut bea = run.home.stdio("bea");
    assert!(bea.refused(START, json!({}), "busy")["message"].as_str().unwrap().contains("browser: false"));
    let started = bea.ok(START, json!({"workspace": "new", "browser": false}));
    assert_eq!(started["mount_path"], json!(null));
    bea.ok(
        "computer_workspace_write",
        json!({"workspace_id": started["workspace_id"], "path": "a.md", "content": "x"}),
    );
    assert!(
        bea.refused("computer_page", json!({}), "runtime_unavailable")
            .to_string()
            .contains("without a browser")
    );
    run.ann.ok("computer_session_stop", json!({}));
    run.ann.ok(START, json!({}));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_saved_page_is_whole_and_clean_and_lasts_like_any_file() {
    let paragraphs = |form: fn(usize) -> String| (0..3000).map(form).collect::<Vec<_>>().join("\n");
    let html = paragraphs(|n| {
        format!("<p onclick=''>第 {n} 段, <a href='https://a:b@example.com/{n}'>source</a>.</p>")
    });
    let clean = paragraphs(|n| format!("第 {n} 段, [source](https://example.com/{n})."));
    let endless = "<script>document.write(('<p>' + 'word '.repeat(20000)).repeat(50))</script>";
    let mut run =
        Browsing::start(Site::serve(&[("/", &html), ("/endless", endless)]), json!({"workspace": "new"}));
    run.open("/");
    let page = run.ann.ok("computer_page", json!({"part": 2, "save_to": "a.md"}));
    let part = unfence(&page["content"]);
    assert!(part.contains("[ref=e") && !part.contains("第 0 段") && !part.contains("第 2999 段"));
    let id = page["saved"]["workspace_id"].as_str().unwrap();
    let data = format!("computer_workspaces/{id}/data");
    assert_eq!(run.home.read(&format!("{data}/a.md")), clean);

    run.open("/endless");
    run.ann.refused("computer_page", json!({"save_to": "a.md"}), "too_large");

    // The same text from the host is no file of the gateway's.
    run.home.write(&format!("{data}/host.md"), &clean);
    let listed = run.ann.ok("computer_workspace_list", json!({"workspace_id": id}))["workspaces"][0].take();
    assert_eq!(
        (listed["files"][0]["size"].clone(), &listed["unprocessable_items"]),
        (json!(clean.len()), &json!(1))
    );

    let found = run.ann.ok("computer_workspace_search", json!({"workspace_id": id, "query": "第 2999 段"}));
    assert_eq!(found["matches"], json!([{"path": "a.md", "line": 3000}]));
    let edit = json!({"workspace_id": id, "path": "a.md", "old_string": "第 7 段", "new_string": "seventh"});
    run.ann.ok("computer_workspace_edit", edit);
    run.ann.ok("computer_workspace_move", json!({"workspace_id": id, "from": "a.md", "to": "b/c.md"}));
    run.ann.ok("computer_workspace_restore", json!({"workspace_id": id, "revision": 1}));
    let last =
        run.ann.ok("computer_workspace_read", json!({"workspace_id": id, "path": "a.md", "offset": 3000}));
    assert_eq!(unfence(&last["content"]), clean.lines().last().unwrap());

    let (archive, other) = (run.home.beside("archives").join("home.tar.gz"), TestHome::empty());
    run.home.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    other.cli(&["restore", archive.to_str().unwrap()]).exits(0);
    assert_eq!(other.read(&format!("{data}/a.md")), clean);
}
