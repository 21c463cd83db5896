//! The pages as the server sends them.

use std::io::Read;

use regex::Regex;
use serde_json::json;

use super::{PASSWORD, Reply, Visitor, home, write};
use crate::support::http_agent;

pub const SECTIONS: [&str; 13] = [
    "/",
    "/inbox",
    "/servers",
    "/workspaces",
    "/sessions",
    "/employees",
    "/employees/ann",
    "/employees/ann/labels",
    "/employees/ann/settings",
    "/activity",
    "/activity?log=security",
    "/policies",
    "/settings",
];

const SITE_POLICIES: &str = r#"
@id("no-drafts") @reason("Write under <b>notes</b> instead.")
forbid (principal, action == Action::"write", resource) when { context.path like "drafts/*" };
@id("no-text-files") @shadow
forbid (principal, action == Action::"write", resource) when { context.path like "*.txt" };
"#;

#[test]
fn every_page_needs_a_sign_in_and_comes_in_both_languages_empty_or_full() {
    let home = home();
    let server = home.serve();
    let (ada, stranger) = (Visitor::login(&server.url, "ada"), Visitor::stranger(&server.url));
    let check = |path: &str| {
        assert!(stranger.get(path).is(303).header("location").starts_with("/login"));
        for (language, threat_level) in [("en", "Threat level"), ("zh-TW", "威脅等級")] {
            let page = ada.get_in(language, path).is(200);
            assert!(
                page.header("content-security-policy").starts_with("default-src 'none'; script-src 'self';")
            );
            assert_eq!(page.header("cache-control"), "no-store");
            assert!(page.text().contains(threat_level), "{path}");
            assert_eq!(page.text().split_once("[dash-").map(|(_, key)| key), None, "{path}");
        }
    };
    SECTIONS.into_iter().for_each(check);
    assert!(["/", "/workspaces"].iter().all(|path| ada.page(path).contains("--agent ann")));

    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    let tabs = ["", "/history", "/history?path=a.md"].map(|tab| format!("/workspaces/{id}{tab}"));
    tabs.iter().for_each(|path| check(path));
    write(&mut ann, &id, "a.md", "text");
    ann.ok("permission", json!({}));
    home.cli(&["ops", "computer-workspaces", "revoke", &id]).exits(3);
    let file = format!("/workspaces/{id}/file?path=a.md");
    SECTIONS.into_iter().chain(tabs.iter().map(String::as_str)).chain([file.as_str()]).for_each(check);
    for missing in ["/nowhere", "/workspaces/ws-1", &format!("/workspaces/{id}/file?path=b.md")] {
        assert!(ada.get(missing).is(404).text().contains("Threat level"));
    }
    stranger.get(&format!("/workspaces/{id}/archive")).is(303);
}

#[test]
fn the_pages_and_the_threat_switch_survive_broken_settings() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    let id = home.stdio("ann").new_workspace();
    for file in ["config.toml", "agents/ann/agent.toml", "policies/site.cedar", "threat_level"] {
        home.write(file, "[broken");
    }
    for path in SECTIONS.into_iter().chain([format!("/workspaces/{id}").as_str()]) {
        assert!(ada.page(path).contains("Yellow: new sessions"), "{path}");
    }
    assert!(ada.page("/policies").contains("site.cedar"));
    assert!(ada.page("/employees").contains("agent.toml"));
    ada.post("/do/threat.set", &[("level", "RED")]).is(303);
    assert_eq!(home.read("threat_level").trim(), "RED");
}

#[test]
fn a_form_needs_the_token_of_a_sign_in_and_leads_nowhere_else() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    for path in ["/do/threat.set", "/settings", "/preferences"] {
        for token in ["", "1", &home.token("ann")] {
            let request = http_agent().post(format!("{}{path}", server.url)).header("cookie", "cedarchest=1");
            Reply::of(request.send_form([("sign_in", token), ("level", "RED")])).is(401);
        }
    }
    let vic = ada.viewer();
    vic.post("/do/threat.set", &[("level", "RED")]).is(403);
    assert!(!home.path().join("threat_level").exists());
    for (back, location) in [
        ("/inbox?a=b", "/inbox?a=b"),
        ("//other.test", "/"),
        ("/\\other.test", "/"),
        ("/\t/other.test", "/"),
        ("http://other.test", "/"),
    ] {
        let form = [("level", "GREEN"), ("back", back)];
        assert_eq!(ada.post("/do/threat.set", &form).is(303).header("location"), location);
    }
    assert!(ada.get("//other.test").is(404).text().contains(r#"name="back" value="&#x2f;">"#));
    let login = http_agent().post(format!("{}/login", server.url)).header("sec-fetch-site", "same-site");
    Reply::of(login.send_form([("name", "ada"), ("password", PASSWORD)])).is(403);
}

#[test]
fn what_agents_and_terminals_write_stays_text() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    let markup = "\"><img src=x>\u{202e}";
    write(&mut ann, &id, "a.md", markup);
    home.cli(&["ops", "computer-workspaces", "fence", &id, "--reason", markup]).exits(3);
    let query = "%22%3E%3Cimg%20src%3Dx%3E%E2%80%AE";
    for path in [
        "/".to_owned(),
        "/inbox".to_owned(),
        "/activity?log=security".to_owned(),
        format!("/workspaces/{id}/file?path=a.md"),
        format!("/workspaces/{id}/history"),
        format!("/workspaces?q={query}"),
        format!("/activity?policy={query}"),
        format!("/policies?id={query}&agent={query}"),
    ] {
        let page = ada.page(&path);
        assert!(page.contains(r"&quot;&gt;&lt;img src=x&gt;\u{202e}"), "{path}");
        assert!(!page.contains("<img src=x") && !page.contains('\u{202e}'), "{path}");
    }
}

#[test]
fn a_denial_leads_to_its_policy_with_hits_shadow_results_and_an_explanation() {
    let home = home();
    home.write("policies/site.cedar", SITE_POLICIES);
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "a.txt", "allowed");
    write(&mut ann, &id, "b.txt", "allowed");
    let draft = json!({"workspace_id": id, "path": "drafts/a.txt", "content": "x"});
    ann.refused("computer_workspace_write", draft, "policy_denied");

    let denials = ada.page("/activity?verdict=deny&who=ann");
    assert!(denials.contains("/policies?id=no-drafts") && !denials.contains("b.txt"));
    assert!(denials.contains("0 allowed, 1 denied"), "the chart follows the filter");
    assert!(ada.page("/activity").contains("3 allowed, 1 denied"), "the start and the writes");
    let policies = ada.page("/policies?id=no-drafts");
    let chosen = policies.split_once(r#"id="chosen""#).unwrap().1.split_once("</section>").unwrap().0;
    assert!(chosen.contains(r#"<span class="keyword">forbid</span>"#) && chosen.contains("1 hit"));
    assert!(chosen.contains("&lt;b&gt;notes") && !policies.contains("<b>notes"));
    assert!(policies.contains("Would have refused 2; 1 refused anyway"));

    let logged = Regex::new(r"/policies\?decision=[\w-]+").unwrap().find(&denials).unwrap().as_str();
    let live = |path| format!("/policies?agent=ann&action=write&workspace={id}&path={path}&q=nothing-at-all");
    for path in [&format!("{logged}&q=nothing-at-all"), &live("drafts/b.md")] {
        let page = ada.page(path);
        assert!(page.contains(">Denied<") && page.contains(r#"data-policy="no-drafts""#), "{path}");
    }
    assert!(ada.page(&live("notes/b.md")).contains(">Allowed<"));
}

#[test]
fn a_card_warns_of_text_that_has_to_be_scrolled_to() {
    let home = home();
    let server = home.serve();
    let (ada, id) = (Visitor::login(&server.url, "ada"), home.stdio("ann").new_workspace());
    let inbox_after = |reason: &str| {
        home.cli(&["ops", "computer-workspaces", "fence", &id, "--reason", reason]).exits(3);
        ada.page("/inbox")
    };
    assert!(!inbox_after("two\nlines").contains("scroll to read"));
    let inbox = inbox_after(&format!("harmless{}the rest", "\n".repeat(40)));
    assert!(inbox.contains("scroll to read all 56 characters") && inbox.contains("the rest"));
}

#[test]
fn a_workspace_offers_the_orders_that_fit_its_state() {
    let home = home().with_employee("bob");
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    let button = Regex::new(
        r#"data-open="(fence|share|reassign|delete)"|/do/computer_workspaces\.(re(?:voke|grant|new))"#,
    )
    .unwrap();
    let offered = || {
        let page = ada.page(&format!("/workspaces/{id}"));
        button.captures_iter(&page).map(|found| found.extract::<1>().1[0]).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(offered(), "fence revoke renew share reassign delete");
    ada.ok("computer_workspaces.revoke", json!({"workspace_id": id}));
    assert_eq!(offered(), "regrant share reassign delete");
    std::fs::remove_file(home.path().join("agents/ann/agent.toml")).unwrap();
    assert_eq!(offered(), "reassign delete");
    assert!(ada.page(&format!("/workspaces/{id}")).contains(r#"<option value="bob""#));
}

#[test]
fn one_file_downloads_and_never_runs_as_a_page() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "一 a.html", "<script>alert(1)</script>");
    let address = format!("/workspaces/{id}/download?path=%E4%B8%80+a.html");
    let download = ada.post(&address, &[]).is(200);
    assert_eq!(download.bytes, b"<script>alert(1)</script>");
    assert_eq!(download.header("content-disposition"), "attachment; filename*=UTF-8''%E4%B8%80%20a.html");
    assert_eq!(download.header("content-type"), "application/octet-stream");
    assert_eq!(download.header("x-content-type-options"), "nosniff");
    ada.post(&format!("/workspaces/{id}/download?path=b.md"), &[]).is(404);
}

#[test]
fn a_workspace_downloads_as_an_archive() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "筆記/一.md", "內容\r\n");
    let download = ada.get(&format!("/workspaces/{id}/archive")).is(200);
    assert_eq!(download.header("content-disposition"), format!("attachment; filename=\"{id}.tar.gz\""));
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(download.bytes.as_slice()));
    let mut files = archive.entries().unwrap().map(Result::unwrap);
    let mut text = String::new();
    files
        .find(|file| file.path().unwrap().ends_with("筆記/一.md"))
        .unwrap()
        .read_to_string(&mut text)
        .unwrap();
    assert_eq!(text, "內容\r\n");
}

#[test]
fn an_idle_dashboard_logs_nothing_and_its_pulse_moves_only_with_events() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    let pulse = || ada.get("/pulse?follows=activity").is(200).header("x-pulse").to_owned();
    let idle = pulse();
    ada.page("/");
    let logged = home.rows("decisions.jsonl").len();
    assert_eq!(pulse(), idle);
    assert_eq!(home.rows("decisions.jsonl").len(), logged);
    home.stdio("ann").new_workspace();
    assert_ne!(pulse(), idle);
}

#[test]
fn what_refuses_every_employee_is_said_on_every_page() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    assert!(!ada.get("/").text().contains("being refused"));
    home.write("policies/typo.cedar", "frobid");
    home.write("config.toml", "[computer_use.workspaces]\nmax_files = 0");
    for path in SECTIONS {
        let page = ada.get(path).is(200).text();
        assert!(
            ["being refused", "typo.cedar:1", "max_files"].iter().all(|words| page.contains(words)),
            "{path}"
        );
    }
}
