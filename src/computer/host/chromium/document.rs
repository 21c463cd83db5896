//! Reads a tab's documents and finds their controls, through the script of `page/` in an isolated world of each frame.
//! Refs count up over the whole session, so one from an earlier page never names a control of this one.

use std::sync::atomic::{AtomicU64, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::devtools::{CallFault, Devtools};
use super::tabs::{Tab, Tabs};
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::computer::step::{ClickTarget, Point, Ref, clip, clip_at, without_login};

const SCRIPT: &str = concat!(
    include_str!("page/controls.js"),
    include_str!("page/tables.js"),
    include_str!("page/reading.js"),
    include_str!("page/acting.js"),
    "return { learn, read, words, aim, focus, outcome, drawn, status, fileField, wantsDownload };",
);
const MAX_FRAMES: usize = 32;
const MAX_TITLE_BYTES: usize = 256;

pub(super) struct Document<'a> {
    pub devtools: &'a Devtools,
    pub tab: Tab,
}

struct Frame {
    id: String,
    url: String,
}

#[derive(Deserialize)]
struct Text {
    text: String,
    next: Option<u64>,
}

/// What the script found or did.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Control {
    /// A point in its frame, and that frame's width and height.
    At(Point, f64, f64),
    Ready,
    Done,
    Absent,
    Hidden,
    Covered,
    Disabled,
    NoField,
    Misformatted,
    /// A click left a box or an option as it was.
    Unchanged,
    /// What a field holds, which is not what was typed.
    Holds(String),
    OtherSecret,
    /// The field went away before it had the whole text.
    Replaced,
    /// The form has an invalid field.
    Unsent,
    Undropped,
}

/// What a text holds besides the page's words.
#[derive(Clone, Copy)]
pub(super) enum Marks<'a> {
    /// With the number of the next one.
    Refs(&'a AtomicU64),
    Links,
    None,
}

/// An expression for one of the script's functions. It is kept under a symbol, since an element's id could take any name.
pub(super) fn script(call: &str) -> String {
    format!("(globalThis[Symbol.for('cedarchest')] ??= (() => {{ {SCRIPT} }})()).{call}")
}

impl Document<'_> {
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, CallFault> {
        self.devtools.call_tab(&self.tab, method, params).await
    }

    pub async fn call_as<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, CallFault> {
        self.devtools.call_tab(&self.tab, method, params).await
    }

    /// Waits until the page has drawn.
    pub async fn drawn(&self) -> Result<(), CallFault> {
        self.run::<bool>(&self.tab.target, "drawn()").await.map(drop)
    }

    /// A PNG of the window.
    pub async fn picture(&self) -> Result<Bytes, CallFault> {
        let shot = self.call("Page.captureScreenshot", json!({})).await?;
        let png = shot["data"].as_str().and_then(|data| BASE64_STANDARD.decode(data).ok());
        png.map(Bytes::from).ok_or_else(|| CallFault::Changed("it gave no picture".into()))
    }

    pub async fn url_and_title(&self) -> Result<(String, String), CallFault> {
        let target =
            self.devtools.call("Target.getTargetInfo", json!({ "targetId": self.tab.target })).await?;
        let field = |name: &str| target["targetInfo"][name].as_str().unwrap_or_default();
        Ok((clip(&without_login(field("url"))), clip_at(&without_login(field("title")), MAX_TITLE_BYTES)))
    }

    /// The HTTP status that the page came with.
    pub async fn status(&self) -> Result<Option<u16>, CallFault> {
        self.run(&self.tab.target, "status()").await
    }

    /// The page's text and then its frames', stopping soon after `enough` bytes.
    pub async fn text(&self, marks: Marks<'_>, enough: usize) -> Result<String, CallFault> {
        let mut all = String::new();
        for frame in self.frames().await? {
            let Some(room) = enough.checked_sub(all.len()) else { break };
            let main = frame.id == self.tab.target;
            let call = match marks {
                Marks::Refs(next) => format!("read({}, {room})", next.load(Ordering::Relaxed)),
                Marks::Links => format!("read(null, {room})"),
                Marks::None => format!("words({room})"),
            };
            let Text { text, next } = match self.run(&frame.id, &call).await {
                // Advertisements come and go while the page is read.
                Err(CallFault::Changed(_)) if !main => continue,
                read => read?,
            };
            if let (Marks::Refs(next_ref), Some(next)) = (marks, next) {
                next_ref.store(next, Ordering::Relaxed);
            }
            if !main && !text.is_empty() && !matches!(marks, Marks::None) {
                all.push_str(&format!("\n\nframe {:?}\n", frame.url));
            }
            all.push_str(&text);
        }
        Ok(all)
    }

    /// Scrolls a control into view and says where it is. For a plain click, `None` if choosing it needed none.
    pub async fn aim(&self, control: Ref, is_click: bool) -> Result<Option<Point>, Refusal> {
        match self.ask_frames(&format!("aim({}, {is_click})", control.0)).await? {
            (Control::At(point, ..), frame) if frame == self.tab.target => Ok(Some(point)),
            (Control::At(Point { x, y }, width, height), frame) => {
                // Input is routed by what was last drawn, which the scroll has just outdated.
                self.drawn().await?;
                let point = self.in_window(&frame, x / width, y / height).await?;
                match self.frame_at(point).await? == frame {
                    true => Ok(Some(point)),
                    false => Err(Control::Covered.refusal()),
                }
            }
            (Control::Done, _) => Ok(None),
            (obstacle, _) => Err(obstacle.refusal()),
        }
    }

    /// Moves the pointer to `point` and aims again, since that can bring up something else in the control's place.
    pub async fn approach(&self, control: Ref, point: Point) -> Result<Point, Refusal> {
        self.hover(point).await?;
        match self.aim(control, false).await {
            // Some pages draw a control anew under the pointer.
            Err(refusal) if refusal.code == Code::StaleRef => Ok(point),
            aimed => Ok(aimed?.unwrap_or(point)),
        }
    }

    pub async fn point_of(&self, target: ClickTarget) -> Result<Point, Refusal> {
        match target {
            ClickTarget::Point(point) => Ok(point),
            ClickTarget::Control(control) => {
                self.aim(control, false).await?.ok_or_else(|| Control::Hidden.refusal())
            }
        }
    }

    /// The point that lies the given shares across and down a frame, which may be scaled or turned.
    async fn in_window(&self, frame: &str, across: f64, down: f64) -> Result<Point, CallFault> {
        let owner = self.call("DOM.getFrameOwner", json!({ "frameId": frame })).await?;
        let model = self.call("DOM.getBoxModel", json!({ "backendNodeId": owner["backendNodeId"] })).await?;
        // Four corners as x and y, clockwise from the top left.
        let quad = |at: usize| model["model"]["content"][at].as_f64().unwrap_or_default();
        let [x, y] =
            [0, 1].map(|at| quad(at) + across * (quad(at + 2) - quad(at)) + down * (quad(at + 6) - quad(at)));
        Ok(Point { x, y })
    }

    /// The frame that a click would land in. A frame cannot see what its parents lay over it.
    async fn frame_at(&self, Point { x, y }: Point) -> Result<Value, CallFault> {
        let metrics = self.call("Page.getLayoutMetrics", json!({})).await?;
        let scrolled = |axis: &str| metrics["cssLayoutViewport"][axis].as_f64().unwrap_or_default();
        let on_page = json!({ "x": (x + scrolled("pageX")) as i64, "y": (y + scrolled("pageY")) as i64 });
        Ok(self.call("DOM.getNodeForLocation", on_page).await?["frameId"].take())
    }

    /// Readies a field, or the focused one, for `text`. False if setting it needed no typing.
    pub async fn focus(&self, field: Option<Ref>, text: &str) -> Result<bool, Refusal> {
        let call = format!("focus({}, {})", json!(field.map(|field| field.0)), json!(text));
        match self.ask_frames(&call).await?.0 {
            Control::Ready => Ok(true),
            Control::Done => Ok(false),
            Control::Absent | Control::NoField if field.is_none() => {
                let note = "No text field had the focus, so the keys went to the page itself.";
                self.devtools.tabs.send_modify(|tabs| tabs.note(note));
                Ok(true)
            }
            obstacle => Err(obstacle.refusal()),
        }
    }

    /// The script's handle on the file field that `control` is, or is the label of.
    pub async fn file_field(&self, control: Ref) -> Result<Option<Value>, CallFault> {
        for frame in self.frames().await? {
            let Ok(world) = self.world(&frame.id).await else { continue };
            let call =
                json!({ "expression": script(&format!("fileField({})", control.0)), "contextId": world });
            if let Ok(mut found) = self.call("Runtime.evaluate", call).await
                && found["result"]["subtype"] == "node"
            {
                return Ok(Some(found["result"]["objectId"].take()));
            }
        }
        Ok(None)
    }

    /// Whether a link with `download` was followed since the last time. The browser says nothing of that until the
    /// server answers.
    pub async fn wants_download(&self) -> Result<bool, CallFault> {
        self.run(&self.tab.target, "wantsDownload()").await
    }

    /// Tells the agent if the last click or text did something other than what was asked.
    pub async fn check_outcome(&self) -> Result<(), CallFault> {
        let (note, holds) = match self.ask_frames("outcome()").await?.0 {
            Control::Unchanged => ("The page left that box or option as it was.", None),
            Control::Holds(text) => ("The field does not hold what was typed: see `holds`.", Some(text)),
            Control::OtherSecret => ("The password field does not hold what was typed.", None),
            Control::Replaced => {
                ("The page replaced the field during the typing. Read what it holds now.", None)
            }
            Control::Unsent => {
                ("The form has an invalid field, so the browser did not send it. Read the page.", None)
            }
            Control::Undropped => ("Nothing there took the drop.", None),
            _ => return Ok(()),
        };
        self.devtools.tabs.send_modify(|tabs| {
            tabs.note(note);
            tabs.holds = holds.as_deref().map(clip);
        });
        Ok(())
    }

    /// The answer of the first frame that knows the control.
    async fn ask_frames(&self, call: &str) -> Result<(Control, String), CallFault> {
        for frame in self.frames().await? {
            match self.run(&frame.id, call).await {
                Ok(Control::Absent) | Err(CallFault::Changed(_)) => {}
                found => return Ok((found?, frame.id)),
            }
        }
        Ok((Control::Absent, String::new()))
    }

    /// The main frame first, then the others in the page's order.
    async fn frames(&self) -> Result<Vec<Frame>, CallFault> {
        let tree = self.call("Page.getFrameTree", json!({})).await?;
        let (mut frames, mut unvisited) = (Vec::new(), vec![&tree["frameTree"]]);
        while let Some(node) = unvisited.pop().filter(|_| frames.len() < MAX_FRAMES) {
            let field = |name: &str| clip(&without_login(node["frame"][name].as_str().unwrap_or_default()));
            frames.push(Frame { id: field("id"), url: field("url") });
            unvisited.extend(node["childFrames"].as_array().into_iter().flatten().rev());
        }
        Ok(frames)
    }

    async fn run<T: DeserializeOwned>(&self, frame: &str, call: &str) -> Result<T, CallFault> {
        let script = json!({
            "expression": script(call),
            "contextId": self.world(frame).await?,
            "returnByValue": true,
            "awaitPromise": true,
        });
        let answer = self.call("Runtime.evaluate", script).await?;
        T::deserialize(&answer["result"]["value"]).map_err(|_| {
            CallFault::Changed(
                answer["result"]["description"].as_str().map_or("it gave no answer".into(), excerpt),
            )
        })
    }

    /// Asks again whenever a new document arrives: Chromium never answers if that one is an error page.
    pub async fn world(&self, frame: &str) -> Result<Value, CallFault> {
        let documents = |tabs: &Tabs| tabs.find(&self.tab.session).map(|tab| tab.documents);
        loop {
            let before = documents(&self.devtools.tabs.borrow());
            let world = json!({ "frameId": frame, "worldName": "cedarchest" });
            tokio::select! {
                biased;
                world = self.call("Page.createIsolatedWorld", world) => return Ok(world?["executionContextId"].take()),
                replaced = self.devtools.until(|tabs| (documents(tabs) != before).then_some(())) => replaced?,
            }
        }
    }
}

impl Control {
    fn refusal(self) -> Refusal {
        let why = match self {
            Self::Hidden => "That control is hidden. Open whatever contains it first.",
            Self::Covered => {
                "Something covers that control, such as a banner. Close that first, or click by x and y."
            }
            Self::Disabled => "That control is disabled. Fill in what it depends on first.",
            Self::NoField => {
                "That control takes no text. Use computer_click for it, or give a text field's ref."
            }
            Self::Misformatted => {
                "That field takes a fixed format, such as 2030-12-31, 23:59, 2030-12-31T23:59, 2030-12 or #00ff00. A \
                 slider takes a number within its range and on one of its steps."
            }
            _ => {
                let why =
                    "The page has no control with that ref now. Call computer_page for the current refs.";
                return Refusal::new(Code::StaleRef, why);
            }
        };
        Refusal::invalid(why)
    }
}
