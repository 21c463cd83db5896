//! Whatever a person can operate, an agent can, and it is told when the page did otherwise.

use serde_json::{Value, json};

use super::{Browsing, Site, assert_mentions};
use crate::support::{unfence, wait_for};

/// The last ref before `text`, which is how an element without a role is introduced.
#[track_caller]
fn before(run: &mut Browsing, text: &str) -> String {
    let page = run.text();
    let head = page.split_once(text).unwrap_or_else(|| panic!("no {text} in:\n{page}")).0;
    let found = head.trim_end().strip_suffix(']').and_then(|head| head.rsplit_once("[ref="));
    found.unwrap_or_else(|| panic!("no ref for {text} in:\n{page}")).1.to_owned()
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn listeners_menus_and_cards_can_be_used() {
    let page = r#"<style>nav ul { display: none } nav div:hover ul { display: block } section { height: 60px }</style>
        <ul><li id=own>Own</ul><ul id=list><li>First<li>Second</ul>
        <nav><div>Menu<ul><li><button onclick="document.title = 'css'">Item</button></ul></div></nav>
        <p id=tip>Tip</p><p draggable=true>Card</p><section id=done>Done</section><p id=knob>Knob</p>
        <div style="height: 3000px"></div><script>
        const tell = (element, type, text) => element.addEventListener(type, (event) => document.title = text(event));
        tell(own, 'click', () => 'own'), tell(list, 'click', (event) => event.target.innerText);
        tell(tip, 'mouseenter', () => 'tip'), tell(done, 'drop', () => 'dropped');
        done.addEventListener('dragover', (event) => event.preventDefault());
        knob.onpointerdown = () => tell(window, 'pointerup', (event) => [event.x, event.y]);
        </script>"#;
    let mut run = Browsing::start(Site::serve(&[("/", page)]), json!({}));
    run.open("/");
    let done = before(&mut run, "Done");
    for (text, mut arguments, title) in [
        ("Own", json!({}), "own"),
        ("Second", json!({}), "Second"),
        ("Tip", json!({"hover": true}), "tip"),
        ("Card", json!({"drag_to": done}), "dropped"),
        ("Knob", json!({"drag_to": "300, 20"}), "300,20"),
    ] {
        arguments["ref"] = json!(before(&mut run, text));
        run.ann.ok("computer_click", arguments);
        wait_for(title, || (run.ann.ok("computer_page", json!({}))["title"] == title).then_some(()));
    }
    run.open("/");
    let menu = before(&mut run, "Menu");
    run.ann.ok("computer_click", json!({"ref": menu, "hover": true}));
    assert_eq!(run.click("button \"Item\"")["title"], "css");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_result_says_when_the_page_did_otherwise() {
    let page = r#"<input aria-label=Short maxlength=8><input aria-label=Count type=number><input aria-label=Free>
        <input aria-label=Pin type=password maxlength=4><input type=checkbox aria-label=Stuck onclick="return false">
        <input type=checkbox aria-label=Loose><select onchange="this.selectedIndex = 0"><option>One<option>Two</select>
        <input type=date aria-label=Day onchange="this.value = '2030-01-01'"><button role=switch aria-checked=false>Wifi</button>
        <p oninput="this.innerHTML = '<input>'"><input aria-label=Redrawn></p><p draggable=true>Card</p>
        <form><input required><button>Send</button></form><input aria-label=Full maxlength=3 value=100>"#;
    let mut run = Browsing::start(Site::serve(&[("/", page)]), json!({}));
    run.open("/");
    let mut fill = |control: &str, text: &str| -> Value {
        let field = run.find(control);
        run.ann.ok("computer_type", json!({"ref": field, "text": text}))
    };
    assert_eq!(unfence(&fill("Short", "1234567890123")["holds"]), "12345678");
    assert_eq!(unfence(&fill("Count", "a12")["holds"]), "12");
    assert_eq!(fill("Free", "as typed").get("notes"), None);
    assert_eq!(unfence(&fill("Day", "2031-05-05")["holds"]), "2030-01-01");
    assert_mentions(&fill("Redrawn", "hello")["notes"], "replaced");
    let pin = fill("Pin", "hunter2");
    assert!(pin["notes"].to_string().contains("does not hold") && !pin.to_string().contains("hunt"), "{pin}");
    assert_mentions(&run.click("Stuck")["notes"], "as it was");
    assert_mentions(&run.click("\"Two\"")["notes"], "as it was");
    assert_eq!(run.click("Loose").get("notes"), None);
    assert_mentions(&run.click("Wifi")["notes"], "as it was");
    assert_mentions(&run.click("Send")["notes"], "did not send");
    run.click("Full");
    assert_eq!(unfence(&run.ann.ok("computer_type", json!({"text": "0"}))["holds"]), "100");
    let card = before(&mut run, "Card");
    assert_mentions(
        &run.ann.ok("computer_click", json!({"ref": card, "drag_to": "900,600"}))["notes"],
        "drop",
    );
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_click_works_the_control_that_was_meant_or_none() {
    let page = r##"<p onclick="document.title ||= 'row'" style="display: flex; justify-content: space-between; width: 300px">
        <b>Invoice</b><button onclick="document.title = 'deleted'">Delete</button><b>Jan 2030</b></p>
        <p style="position: relative" onmouseenter="buy.hidden = false"><button>Open</button>
        <button id=buy hidden style="position: absolute; inset: 0; width: 100%" onclick="document.title = 'bought'">Buy</button></p>
        <img usemap=#m width=200 height=100 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
        <map name=m><area coords=0,0,50,50 href=#north alt=North></map>"##;
    let mut run = Browsing::start(Site::serve(&[("/", page)]), json!({}));
    run.open("/");
    let (row, open) = (before(&mut run, "Invoice"), run.find("Open"));
    assert_eq!(run.ann.ok("computer_click", json!({"ref": row}))["title"], "row");
    run.ann.refused("computer_click", json!({"ref": open}), "invalid_arguments");
    let north = run.click("North");
    assert_eq!((&north["url"], &north["title"]), (&json!(run.site.url("/#north")), &json!("row")));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn tabs_are_listed_and_chosen_by_number() {
    let pages = [
        ("/", "<title>Home</title><a href=/more target=_blank>More</a>"),
        ("/more", "<title>Other</title>other"),
    ];
    let mut run = Browsing::start(Site::serve(&pages), json!({}));
    assert_eq!(run.open("/").get("tabs"), None);
    let listed =
        format!("1: \"Home\" {}\n2 (current): \"Other\" {}", run.site.url("/"), run.site.url("/more"));
    assert_eq!(unfence(&run.click("link \"More\"")["tabs"]), listed);
    let first = run.ann.ok("computer_key", json!({"key": "Ctrl+1"}));
    assert!(first["title"] == "Home" && unfence(&first["tabs"]).starts_with("1 (current)"), "{first}");
    run.ann.ok("computer_screenshot", json!({}));
    assert_mentions(&run.ann.ok("computer_key", json!({"key": "Ctrl+3"}))["notes"], "no tab");
    run.ann.ok("computer_key", json!({"key": "Ctrl+2"}));
    assert_eq!(run.text(), "other");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_page_with_listeners_outlasts_many_readings() {
    let listening = "<p>Here<script>document.querySelector('p').addEventListener('click', () => 1)</script>";
    let outer = format!("{listening}<iframe src=/inner></iframe>");
    let mut run = Browsing::start(Site::serve(&[("/", &outer), ("/inner", listening)]), json!({}));
    run.open("/");
    (0..30).for_each(|_| assert_eq!(run.text().matches("clickable").count(), 2));
}
