//! Downloads, uploads and saved screenshots.

use cedarchest::internals::{Gateway, Home, Operator, Role, card_views};
use serde_json::{Value, json};

use super::site::Site;
use super::{AGENT_TOML, Browsing, assert_mentions, inside, only_container};
use crate::support::{Answer, finish, http_agent, wait_until};

const FORM: &str = "<form action=/echo method=post enctype=multipart/form-data>
    <label>Attachment <input type=file name=a></label><button>Send</button></form>";

impl Browsing {
    fn signed_in(pages: &[(&str, &str)]) -> (Self, Value) {
        let mut run = Self::start(Site::serve(pages), json!({"workspace": "new"}));
        run.open("/sign-in");
        let id = run.ann.ok("computer_workspace_list", json!({}))["workspaces"][0]["workspace_id"].clone();
        (run, id)
    }

    fn stored(&self, id: &Value, path: &Value) -> Vec<u8> {
        let data = self.home.path().join("computer_workspaces").join(id.as_str().unwrap()).join("data");
        std::fs::read(data.join(path.as_str().unwrap())).unwrap()
    }

    #[track_caller]
    fn upload(&mut self, control: &str, path: &str) -> Answer {
        let control = self.find(control);
        self.ann.call("computer_upload", json!({"ref": control, "path": path}))
    }
}

#[test]
#[ignore = "needs Docker, the browser's image and a sandbox"]
fn an_agent_downloads_totals_stores_and_uploads_and_no_file_passes_through_it() {
    let csv: String = (1..=20_000).map(|n| format!("item{n},{n}\r\n")).collect();
    let page = format!(
        "<a href='/files/q1?Q1%2C%20final%23.csv'>Sales</a> <a href=/files/terms.pdf>Terms</a>{FORM}"
    );
    let (mut run, id) =
        Browsing::signed_in(&[("/", &page), ("/files/q1", &csv), ("/files/terms.pdf", "%PDF-1.4\n\0é")]);
    let shell = format!("[capabilities]\nshell = true\nshell_config.roots = [{:?}]", run.home.beside("root"));
    run.home.edit(AGENT_TOML, "[capabilities]", &shell);

    let (sales, terms) = (run.click("link \"Sales\""), run.click("link \"Terms\""));
    let [sales_file, terms_file] = [&sales, &terms].map(|result| &result["downloads"][0]);
    assert_eq!(
        json!([sales_file["path"], sales_file["size"]]),
        json!(["downloads/Q1_ final_.csv", csv.len()])
    );
    assert_eq!(run.stored(&id, &terms_file["path"]), "%PDF-1.4\n\0é".as_bytes());
    let results = [
        run.ann.ok(
            "computer_workspace_export",
            json!({"workspace_id": id, "path": sales_file["path"], "file_path": "in.csv"}),
        ),
        run.ann
            .ok("bash", json!({"command": "awk -F, '{ sum += $2 } END { print sum }' in.csv > total.txt"})),
        run.ann.ok(
            "computer_workspace_import",
            json!({"workspace_id": id, "file_path": "total.txt", "path": "總計.txt"}),
        ),
        run.upload("file \"Attachment\"", "總計.txt").value,
    ];
    assert_eq!(results[0]["sha256"], sales_file["sha256"]);
    assert!(run.text().contains("總計.txt"), "{}", run.text());
    run.click("button \"Send\"");
    assert!(
        run.site.was_sent("filename=\"總計.txt\"\r\nContent-Type: text/plain\r\n\r\n200010000\n".as_bytes())
    );
    let seen = json!([sales, terms, results]).to_string();
    assert!(!seen.contains("item1") && !seen.contains("200010000"), "{seen}");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn every_way_to_a_download_is_reported_by_its_call_and_nothing_is_overwritten() {
    let page = "<a href=/files/slow?a.txt download>Slow</a> <a href=/files/b?A.txt target=_blank>Tab</a>
        <button onclick=\"Object.assign(document.createElement('a'),
          { href: window.URL.createObjectURL(new Blob([])), download: 'made.csv' }).click()\">Blob</button>";
    let (mut run, id) = Browsing::signed_in(&[("/", page)]);
    let results =
        [run.click("\"Slow\""), run.click("\"Tab\""), run.open("/files/c?a.txt"), run.click("\"Blob\"")];
    let paths = results.each_ref().map(|result| result["downloads"][0]["path"].as_str().unwrap_or_default());
    assert_eq!(
        paths,
        ["a.txt", "A (2).txt", "a (3).txt", "made.csv"].map(|it| format!("downloads/{it}")),
        "{results:?}"
    );

    assert_eq!(run.open("/files/d?%E5%A0%B1%E8%A1%A8.csv")["downloads"][0]["path"], "downloads/報表.csv");

    let shots = [0, 1]
        .map(|_| run.ann.ok("computer_screenshot", json!({"save_to": "shot.png"}))["saved"]["path"].clone());
    assert_eq!(json!(shots), json!(["shot.png", "shot (2).png"]));
    assert!(run.stored(&id, &shots[1]).starts_with(b"\x89PNG"));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_download_that_is_endless_cut_off_or_forbidden_leaves_nothing() {
    let (mut run, _) = Browsing::signed_in(&[("/", "<a href=/files/a?a.exe>Program</a>")]);
    run.ann.refused("computer_navigate", json!({"url": run.site.url("/files/endless?e")}), "too_large");
    run.ann.refused("computer_navigate", json!({"url": run.site.url("/files/cut?c")}), "navigation_failed");
    run.ann.refused("computer_navigate", json!({"url": run.site.url("/files/reset?r")}), "navigation_failed");
    let rule = r#"@id("no-programs") forbid (principal, action == Action::"write", resource) when { context.path like "*.exe" };"#;
    run.home.write("policies/ours.cedar", rule);
    let failed = &run.click("\"Program\"")["downloads_failed"][0];
    assert_eq!(json!([failed["path"], failed["policies"]]), json!(["downloads/a.exe", ["no-programs"]]));
    assert_eq!(run.ann.ok("computer_workspace_list", json!({}))["workspaces"][0]["data_revision"], 0);
    assert_eq!(inside(&only_container(&run.home), "sandbox", "ls -A /tmp/downloads").unwrap(), "");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn an_upload_reaches_a_field_that_a_script_makes_and_is_a_read() {
    let page = "<button onclick=\"const field = Object.assign(document.createElement('input'), { type: 'file' });
        field.onchange = () => fetch('/echo', { method: 'POST', body: field.files[0] }); field.click()\">Pick</button>
        <button>Idle</button> <input type=file webkitdirectory aria-label=Folder>";
    let (mut run, id) = Browsing::signed_in(&[("/", page)]);
    let content: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    let put = http_agent().put(format!("{}/files/{}/big.bin", run.server.url, id.as_str().unwrap()));
    assert_eq!(
        put.header("authorization", format!("Bearer {}", run.home.token("ann")))
            .send(&content)
            .unwrap()
            .status(),
        200
    );

    let result = run.upload("\"Pick\"", "big.bin");
    assert!(!result.is_error && result.value.get("notes").is_none(), "{}", result.value);
    wait_until("the upload", || run.site.was_sent(&content));
    assert_mentions(&run.upload("\"Idle\"", "big.bin").value, "asked for no file");
    assert_mentions(&run.upload("\"Folder\"", "big.bin").value, "whole folder");
    assert_eq!(run.upload("\"Pick\"", "absent").code(), "not_found");
    let rule = r#"@id("ours") forbid (principal, action == Action::"read", resource) when { context has size && context.size > 9 };"#;
    run.home.write("policies/ours.cedar", rule);
    assert_eq!(run.upload("\"Pick\"", "big.bin").code(), "policy_denied");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_download_into_a_frame_one_that_waits_for_a_yes_and_a_late_one_all_arrive() {
    let page =
        "<iframe name=f></iframe> <a href=/files/slow?framed target=f>Framed</a> <a href=/files/a?ask>Ask</a>
        <button onclick=\"setTimeout(() => (location = '/files/b?late'), 1500)\">Late</button>";
    let (mut run, _) = Browsing::signed_in(&[("/", page)]);
    assert_eq!(run.click("\"Framed\"")["downloads"][0]["path"], "downloads/framed");

    finish(&mut run.home.command(&["user", "add", "ada", "--password-stdin"]), "a dummy passphrase\n")
        .exits(0);
    let rule = r#"@id("ours") forbid (principal, action == Action::"write", resource) when { context.path like "*ask" && !context.approved };"#;
    run.home.write("policies/ours.cedar", rule);
    assert_mentions(&run.click("\"Ask\"")["downloads_failed"], "Do not download it again");
    let home = Home::locate(Some(run.home.path().to_owned())).unwrap();
    let gateway = Gateway::open(home, Default::default()).unwrap();
    let ada = Operator::dashboard("ada", Role::Admin);
    let card = json!(card_views(&gateway, &ada, Default::default()).unwrap());
    gateway.gate.decide(&ada, card[0]["id"].as_str().unwrap(), true).unwrap();
    let stored = run.ann.ok("computer_page", json!({}));
    assert_eq!(stored["downloads"][0]["path"], "downloads/ask", "{stored}");

    run.click("\"Late\"");
    let container = only_container(&run.home);
    wait_until("the download", || {
        inside(&container, "sandbox", "ls /tmp/downloads | grep -v crdownload").is_ok()
    });
    assert_eq!(run.ann.ok("computer_session_stop", json!({}))["downloads"][0]["path"], "downloads/late");
}
