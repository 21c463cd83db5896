//! A page reads as a person reads it.

use serde_json::json;

use super::{Browsing, Site, assert_mentions};
use crate::support::{unfence, wait_for};

/// Opens each page and compares its text, with the refs' numbers left out.
fn assert_reads(cases: &[(&str, &str)]) {
    let paths: Vec<String> = (0..cases.len()).map(|index| format!("/{index}")).collect();
    let pages: Vec<(&str, &str)> =
        paths.iter().zip(cases).map(|(path, (html, _))| (&**path, *html)).collect();
    let mut run = Browsing::start(Site::serve(&pages), json!({}));
    let numbers = regex::Regex::new(r"=e\d+\]").unwrap();
    let mut wrong = Vec::new();
    for (path, (html, expected)) in paths.iter().zip(cases) {
        run.open(path);
        let text = numbers.replace_all(&run.text(), "]").into_owned();
        wrong.extend((text != *expected).then(|| format!("{html}\n  reads {text:?}\n    not {expected:?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn what_changes_the_meaning_of_text_shows() {
    assert_reads(&[
        ("$19<sup>99</sup>", "$19^99"),
        ("10<sup>3</sup>kg, H<sub>2</sub>O", "10^3 kg, H_2 O"),
        ("$19<span style='font-size: 60%; position: relative; top: -6px'>99</span>", "$19^99"),
        ("$19<small>99</small>", "$19 99"),
        ("<button>$19<sup>99</sup></button>", "button \"$19^99\" [ref]"),
        ("<span style='margin-right: 8px'>12</span><span>34</span>", "12 34"),
        ("<b>1</b>2 un<i>believ</i>able", "12 unbelievable"),
        ("<del>$30</del> <span style='text-decoration: line-through'>$25</span> $20", "~~$30~~ ~~$25~~ $20"),
        (
            "<math><mn>3</mn><mfrac><mn>1</mn><mn>2</mn></mfrac><mo>=</mo><msup><mi>x</mi><mn>2</mn></msup></math>",
            "3 1/2 = x^2",
        ),
        ("<ruby>漢<rt>kan</rt></ruby>", "漢(kan)"),
        ("<style>b::before { content: '-' } b::after { content: ' ' attr(data-unit) }</style><b data-unit=EUR>5</b>", "-5 EUR"),
        ("<style>p { counter-increment: n } p::before { content: '§' counter(n) ' ' }</style><p>One<p>Two", "§1 One\n§2 Two"),
        ("<ol type=a start=2><li>Second<li><p>Third</ol><ul><li>Dot</ul>", "b. Second\nc. Third\nDot"),
        ("<style>i::before { content: '\\f101' }</style><i></i>Icon", "Icon"),
        (
            "<p id=a>slotted</p><script>const root = a.attachShadow({mode: 'closed'}); root.innerHTML = 'Closed <slot></slot> <span></span>';
             root.lastChild.attachShadow({mode: 'closed'}).innerHTML = '<button>Deep</button>'</script>",
            "Closed slotted button \"Deep\" [ref]",
        ),
        ("<svg role=img aria-label='In stock'></svg><progress value=3 max=4>old</progress>", "image \"In stock\" progress value=\"3\" max=\"4\""),
        ("10<span style='vertical-align: super'>3</span> x<sup>n + 1</sup> y", "10^3 x^(n + 1) y"),
        ("<math><mroot><mn>8</mn><mn>3</mn></mroot></math>", "8^(1/3)"),
        ("Pay <span style='font-size: 0'>9</span>5<div style='height: 0; overflow: hidden'>Cancelled</div>", "Pay 5"),
        ("<div style='height: 0; overflow: hidden'><p style='position: fixed'>Shown</div>", "Shown"),
        (
            "<style>s { all: unset; position: relative } s::after { content: ''; position: absolute; inset: 50% 0 auto; border-top: solid 1px }</style><s>$30</s> $20",
            "~~$30~~ $20",
        ),
        ("<p style='display: flex; flex-direction: row-reverse'><b>2nd</b><b>1st</b></p><bdo dir=rtl>123</bdo>", "1st\n2nd\n321"),
        ("<ul><li>Fruit<ul><li>Apple</ul><li>Bread</ul>", "Fruit\n  Apple\nBread"),
        ("<i aria-label=No></i> <i title=Yes>&#xf00c;</i>", "image \"No\" image \"Yes\" \u{f00c}"),
        ("<button><img alt=Delete> 3</button><button><svg aria-label=Close></svg></button>", "button \"Delete 3\" [ref] button \"Close\" [ref]"),
        ("<pre>a\n\n  b</pre>", "a\n\n  b"),
    ]);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn every_value_stands_under_its_own_heading() {
    let ledger = "Day | Debit | Credit\nMon |  | 5";
    let boxes = |style, row| {
        format!("<style>b {{ width: 99px }} {style}</style><p><b>Day</b><b>Debit</b><b>Credit</b></p>{row}")
    };
    let grid = |style, cells| {
        format!("<div style='display: grid; grid-template-columns: 99px 99px 99px; {style}'>{cells}</div>")
    };
    assert_reads(&[
        (
            "<table><tr><th rowspan=2>Day<th colspan=2>Sum<tr><th>Debit<th>Credit
             <tr><td rowspan=2>Mon<td>1<td><tr><td><td>2<tr><td colspan=2>Total<td>3</table>",
            "Day | Sum | Sum\nDay | Debit | Credit\nMon | 1 |\nMon |  | 2\nTotal | Total | 3",
        ),
        ("<table><tr><td>a|b<td>c<br>d<td><p>e<p>f</table>", "a\\|b | c <br> d | e <br> f"),
        ("<table><tr><td>x<td>y<tr><td><td>2<tr><td hidden>no<td>3<td>4</table>", "x | y\n | 2\n3 | 4"),
        ("<table><tr><td>a<td rowspan=2>b<td>c<tr><td>d<td>e</table>", "a | b | c\nd | b | e"),
        (
            "<div role=table><div role=row><div>Day</div><div>Debit</div><div>Credit</div></div>
             <div role=row><div>Mon</div><div></div><div>5</div></div></div>",
            ledger,
        ),
        (
            "<div style='display: grid; grid-template-columns: 1fr 1fr 1fr'><b>Day</b><b>Debit</b><b>Credit</b>
             <i>Mon</i><i style='grid-column: 3'>5</i></div>",
            ledger,
        ),
        (
            "<style>p { display: flex } b { flex: 1 }</style><p><b>Day</b><b>Debit</b><b>Credit</b><p><b>Mon</b><b></b><b>5</b>",
            ledger,
        ),
        (&boxes("p { display: flex }", "<hr><div><p><b>Mon</b><b style='margin-left: 99px'>5</b></p></div>"), ledger),
        (&boxes("p { display: flex }", "<p><b>Mon</b><b style='order: 1'>5</b><b></b>"), ledger),
        (&boxes("b { display: inline-block }", "<p><b>Mon</b><b></b><b>5</b>"), ledger),
        (&boxes("b { float: left; min-height: 1px } p { clear: both }", "<p><b>Mon</b><b></b><b>5</b>"), ledger),
        (
            &boxes("p { height: 20px } b { position: absolute } b + b { left: 107px } b:last-child { left: 206px }", "<p><b>Mon</b><b>5</b>"),
            ledger,
        ),
        (
            &boxes("p { display: flex }", "<p role=button><b>Mon</b><b></b><b>5</b>"),
            "Day | Debit | Credit\nbutton \"Mon 5\" [ref]\nMon |  | 5",
        ),
        (&grid("direction: rtl", "<b>Day</b><b>Debit</b><b>Credit</b><b>Mon</b><b></b><b>5</b>"), ledger),
        (&grid("justify-content: center", "<b>Day</b><b>Debit</b><b>Credit</b><b>Mon</b><b></b><b>5</b>"), ledger),
        (&grid("grid-auto-flow: column; grid-template-rows: auto auto", "<b>Day</b><b>Mon</b><b>Debit</b><b></b><b>Credit</b><b>5</b>"), ledger),
        (&grid("", "<b style='grid-row: span 2'>Mon</b><b>1</b><b style='grid-area: 2 / 3'>2</b>"), "Mon | 1\nMon |  | 2"),
        (
            "<style>tr + tr::before { content: '1' }</style><table><tr><th>No<th>Debit<th>Credit<tr><td><td>5</table>",
            "No | Debit | Credit\n1 |  | 5",
        ),
        ("<table><tr><th>A<th>B<tr><td><table><tr><td>a<td>b</table><td>5</table>", "A | B\na \\| b | 5"),
    ]);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_control_shows_its_state() {
    assert_reads(&[
        (
            "<button aria-pressed=true>B</button><button aria-pressed=false>I</button>",
            "button \"B\" pressed [ref] button \"I\" not-pressed [ref]",
        ),
        (
            "<div role=slider aria-label=Heat aria-valuenow=7 aria-valuemin=1 aria-valuemax=9></div>",
            "slider \"Heat\" value=\"7\" min=\"1\" max=\"9\" [ref]",
        ),
        (
            "<input type=checkbox id=a aria-label=All><script>a.indeterminate = true</script>",
            "checkbox \"All\" mixed [ref]",
        ),
        ("<button role=switch aria-checked=false>Wifi</button>", "switch \"Wifi\" [ref]"),
        ("<p aria-current=step>Pay<p inert><button>Next</button>", "current Pay\nbutton \"Next\" disabled [ref]"),
        ("<p role=gridcell tabindex=-1 aria-selected=true>15", "clickable selected [ref] 15"),
        (
            "<input aria-label=City placeholder=Where list=l><datalist id=l><option>Paris<option>Rome</datalist>",
            "textbox \"City\" placeholder=\"Where\" suggests=\"Paris, Rome\" [ref]",
        ),
        (
            "<style>p { b { display: none } &:hover b { display: block } } i:is(:where(.group):hover *) { opacity: 1 }</style>
             <p>One<b>x</b></p><div class=group>Two</div><li>Three<ul hidden><li><a href=/>x</a></ul>",
            "hoverable [ref] One\nhoverable [ref] Two\nhoverable [ref] Three",
        ),
        ("<a href=s3://ann:hunter2@h/x>x</a>", "link \"x\" href=\"s3://h/x\" [ref]"),
        ("<details><summary>More</summary>unseen</details>", "button \"More\" collapsed [ref]"),
        (
            "<fieldset disabled><input aria-label=N readonly required></fieldset>",
            "textbox \"N\" required readonly disabled [ref]",
        ),
    ]);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn errors_are_reported_once_bounded_and_fenced() {
    let page = "<img src=/empty-404><script>console.log('fine'); console.error('%s:\\nno', 'pay', 42, {code: 7})</script><script>null.x</script>";
    let flood = "<script>console.error('x'.repeat(60e6)); for (let n = 0; n < 500; n++) console.error(n, 'y'.repeat(9999))</script>ok";
    let mut run = Browsing::start(Site::serve(&[("/", page), ("/flood", flood)]), json!({}));
    let opened = run.open("/");
    let errors = unfence(&opened["errors"]);
    for expected in
        ["console: pay: no 42 {code: 7}", "Uncaught TypeError", "/empty-404: Failed to load", "404"]
    {
        assert!(errors.contains(expected), "{errors}");
    }
    assert!(!errors.contains("fine") && run.ann.ok("computer_page", json!({})).get("errors").is_none());
    let flooded = run.open("/flood");
    assert!(
        flooded.to_string().len() < 6000 && unfence(&flooded["errors"]).ends_with("and 490 more"),
        "{flooded}"
    );
    assert_eq!(run.text(), "ok");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_login_in_the_url_is_never_shown_and_a_note_belongs_to_its_call() {
    let page = "<a href=/next>Next</a><a href=#top>Top</a><img src=/empty-404><iframe src=/frame></iframe>";
    let mut run = Browsing::start(Site::serve(&[("/", page), ("/frame", "framed")]), json!({}));
    run.ann.refused("computer_navigate", json!({"url": run.site.url("/download")}), "no_session");
    let opened =
        run.ann.ok("computer_navigate", json!({"url": run.site.url("/").replace("//", "//ann:hunter2@")}));
    let read = run.ann.ok("computer_page", json!({}));
    assert_eq!(
        (&opened["url"], opened.get("notes"), read.get("notes")),
        (&json!(run.site.url("/")), None, None)
    );
    assert_mentions(&read["content"], &run.site.url("/next"));
    assert!(!format!("{opened}{read}").contains("hunter2"), "{opened}{read}");
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_page_is_read_once_it_shows_the_awaited_text() {
    let page = "<p id=a><a href=/order-placed>Wait</a></p><button onclick=\"setTimeout(() => a.innerHTML = '<a href=/>ORDER</a><br>placed', 1500)\">Go</button>";
    let mut run = Browsing::start(Site::serve(&[("/", page)]), json!({}));
    run.open("/");
    run.click("Go");
    assert_mentions(&run.ann.ok("computer_page", json!({"wait_for": "order placed"}))["content"], "ORDER");
    let waiting = run.ann.begin("computer_page", json!({"wait_for": "never"}));
    run.ann.cancel(waiting);
    wait_for("the next call", || (!run.ann.call("computer_page", json!({})).is_error).then_some(()));
}
