//! The timeline of a shell's root, and the way back.

use serde_json::json;

use super::{Visitor, home};

#[test]
#[ignore = "needs a sandbox"]
fn one_click_takes_a_command_back_and_only_admins_see_the_diff() {
    let home = home();
    let (root, server) = (home.beside("project"), home.serve());
    std::fs::write(root.join(".env"), "<b>dummy-secret</b>\n").unwrap();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    assert!(ada.page("/checkpoints").contains("No checkpoints yet"));
    ann.ok("bash", json!({"command": "rm .env # <i>"}));

    let (vic, listed) = (ada.viewer(), ada.ok("checkpoints.list", json!({"employee": "ann"})));
    let newest = &listed["checkpoints"][0];
    assert_eq!(
        json!([newest["command"], newest["root"], newest["changed"]]),
        json!(["rm .env # <i>", root, 1])
    );
    let (id, page) = (newest["id"].as_str().unwrap(), ada.page("/checkpoints"));
    assert!(
        page.contains("&lt;b&gt;dummy-secret")
            && !page.contains("<i>")
            && !page.contains("<dialog id=\"overwrite\"")
    );
    assert_eq!(vic.ok("checkpoints.list", json!({"employee": "ann"})), listed);
    let page = vic.page(&format!("/checkpoints?id={id}&file=.env"));
    assert!(page.contains("rm .env") && !page.contains("dummy-secret"));
    vic.refused("checkpoints.restore", json!({"id": id}), 403, "forbidden");
    ada.refused("checkpoints.restore", json!({"id": format!("cp-{}", "0".repeat(32))}), 404, "not_found");

    ada.post("/do/checkpoints.restore", &[("id", id), ("back", "/checkpoints")]).is(303);
    assert_eq!(std::fs::read_to_string(root.join(".env")).unwrap(), "<b>dummy-secret</b>\n");
    std::fs::write(root.join("mine"), "").unwrap();
    assert!(ada.page(&format!("/checkpoints?id={id}")).contains("<dialog id=\"overwrite\""));
    assert_eq!(ada.call("checkpoints.restore", json!({"id": id})).json()["code"], "acknowledgement_required");
    assert_eq!(ada.ok("checkpoints.restore", json!({"id": id, "acknowledge": true}))["restored"], 1);
    assert!(ada.get_in("zh-TW", "/checkpoints").text().contains("來自外部的變更"));
}
