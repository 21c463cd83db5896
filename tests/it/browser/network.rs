//! Every way in which a page reaches for the network goes through the gateway's decision.

use serde_json::json;

use super::{AGENT_TOML, Browsing, Site, assert_mentions};
use crate::support::wait_until;

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_site_that_is_not_allowed_gets_no_connection_of_any_kind() {
    let other = Site::serve(&[]);
    let page = "<link rel=preconnect href=http://OTHER><link rel=stylesheet href=http://OTHER/css>
        <img src=http://OTHER/img><iframe src=http://OTHER/frame></iframe><a href=http://OTHER/link>Away</a>
        <a href=http://OTHER/tab target=_blank>Tab</a><script>
        navigator.sendBeacon('http://OTHER/beacon');
        const socket = (host) => new Promise((done) => new WebSocket(`ws://${host}/socket`).onclose = done);
        const worker = new Worker(URL.createObjectURL(new Blob([`fetch('http://OTHER/worker').finally(() => postMessage(0))`])));
        Promise.allSettled([
          fetch('http://OTHER/fetch'), fetch('https://OTHER/tls'), socket('OTHER'), socket(location.host),
          new Promise((done) => worker.onmessage = done),
        ]).then(() => fetch('/tried'))</script>"
        .replace("OTHER", &other.endpoint());
    let mut run = Browsing::start(Site::serve(&[("/", &page)]), json!({}));
    let blocked = &run.open("/")["blocked"][0];
    assert_eq!((&blocked["endpoint"], &blocked["code"]), (&json!(other.endpoint()), &json!("host_denied")));
    wait_until("the page to have tried everything", || run.site.saw("/tried"));
    assert!(run.site.saw("/socket"));
    let tab = run.click("link \"Tab\"");
    assert_mentions(&tab["notes"], "error page");
    assert_mentions(&tab["blocked"], &other.endpoint());
    run.ann.ok("computer_key", json!({"key": "Ctrl+W"}));
    assert_mentions(&run.click("link \"Away\"")["blocked"], &other.endpoint());

    let port = other.port;
    for (url, endpoint) in [
        (run.site.url(&format!("/redirect?{}", other.url("/"))), other.endpoint()),
        (format!("http://0x7f.1:{port}/"), other.endpoint()),
        (format!("http://{}@{}/", run.site.endpoint(), other.endpoint()), other.endpoint()),
        (run.site.url(&format!("/redirect?http://BLOCKED.test.:{port}/")), format!("blocked.test:{port}")),
        (format!("http://BLOCKED.test.:{port}/"), format!("blocked.test:{port}")),
    ] {
        assert_mentions(&run.ann.refused("computer_navigate", json!({"url": url}), "host_denied"), &endpoint);
    }
    for url in [
        "file:///etc/passwd",
        "data:text/html,hi",
        "javascript:1",
        "chrome://version",
        "view-source:http://a.test/",
    ] {
        let refusal = run.ann.refused("computer_navigate", json!({"url": url}), "host_denied");
        assert_eq!(refusal["policies"][0], "only-http-and-https");
    }
    let to_a_file = json!({"url": run.site.url("/redirect?file:///etc/passwd")});
    run.ann.refused("computer_navigate", to_a_file, "navigation_failed");

    // Neither a wildcard nor a site's permit reaches loopback.
    run.home.edit(AGENT_TOML, "allowed_domains = [", "allowed_domains = ['*', '127.0.0.1', 'http://typo', ");
    run.home.write("policies/all.cedar", "@id(\"all\") permit (principal, action, resource);");
    let refusal = run.ann.refused("computer_navigate", json!({"url": other.url("/")}), "host_denied");
    assert_eq!(refusal["policies"], json!(["private-addresses-need-listing"]));
    assert_mentions(&refusal, "http://typo");
    assert_eq!(other.connections(), 0);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn bytes_pass_unchanged_and_an_open_connection_is_cut_when_its_host_is_withdrawn() {
    // The first fetch is never read, and must not hold up the others.
    let page = "<script>(async () => {
        const body = new Uint8Array(3e6).map((_, at) => at % 251);
        const echo = () => fetch('/echo', {method: 'POST', body});
        window.unread = await echo();
        const copies = await Promise.all([1, 2, 3].map(async () => new Uint8Array(await (await echo()).arrayBuffer())));
        const small = await Promise.all(Array.from({length: 150}, (_, n) => fetch('/?' + n)));
        const same = copies.every((copy) => copy.length === body.length && copy.every((byte, at) => byte === body[at]));
        fetch(`/silent?${same && small.every((answer) => answer.ok)}`).catch(() => document.title = 'cut');
    })()</script>";
    let mut run = Browsing::start(Site::serve(&[("/", page)]), json!({}));
    run.open("/");
    wait_until("the transfers", || run.site.saw("/silent?true") || run.site.saw("/silent?false"));
    assert!(run.site.saw("/silent?true") && run.site.open_connections() > 0);

    run.home.edit(AGENT_TOML, &run.site.endpoint(), "elsewhere.test");
    assert_mentions(&run.ann.ok("computer_screenshot", json!({}))["blocked"], &run.site.endpoint());
    wait_until("the connection to be cut", || run.site.open_connections() == 0);
}
