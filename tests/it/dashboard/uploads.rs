//! A person puts a file into a workspace.

use serde_json::json;

use super::{Reply, Visitor, home};
use crate::support::http_agent;

#[test]
fn an_admins_upload_is_the_owners_write_and_needs_no_session() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let (id, content) = (ann.new_workspace(), b"<script>\xff".repeat(20_000));
    let upload = |who: &Visitor, query: &str| {
        let request = http_agent().put(format!("{}/workspaces/{id}/upload?{query}", server.url));
        Reply::of(request.header("authorization", who.bearer()).send(&content))
    };
    assert_eq!(upload(&ada, "name=a%231.html&folder=in/").is(200).json()["path"], "in/a_1.html");
    ann.ok("computer_session_stop", json!({}));
    assert_eq!(upload(&ada, "name=a_1.html&folder=in").is(200).json()["path"], "in/a_1 (2).html");
    assert_eq!(upload(&ada, "name=a_1.html&folder=in&replace=true").is(200).json()["files_used"], 2);
    assert_eq!(ada.post(&format!("/workspaces/{id}/download?path=in/a_1.html"), &[]).is(200).bytes, content);
    assert_eq!(
        ann.ok("computer_workspace_history", json!({"workspace_id": id}))["changes"][0]["by"],
        "operator:ada"
    );

    upload(&Visitor::stranger(&server.url), "name=b").is(401);
    upload(&ada.viewer(), "name=b").is(403);
    assert_eq!(upload(&ada, "name=b&folder=../x").json()["code"], "invalid_path");
    home.write(
        "policies/ours.cedar",
        r#"@id("no-programs") forbid (principal, action == Action::"write", resource) when { context.path like "*.exe" };
           @id("ask") forbid (principal, action == Action::"write", resource) unless { context.approved };"#,
    );
    assert_eq!(upload(&ada, "name=B.EXE").json()["policies"], json!(["no-programs"]));
    assert_eq!(upload(&ada, "name=b").is(200).json()["files_used"], 3);
}
