//! What a script in the page cannot see and DevTools can: closed shadow roots, listeners, and the text that CSS draws.
//! It is handed to the script before each reading.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::devtools::CallFault;
use super::document::{Document, script};

/// Each costs a call to the browser.
const MAX_HINTS: usize = 5000;
const CALLS_AT_ONCE: usize = 64;
const GROUP: &str = "unseen";
/// A listener on one of these says nothing new.
const PLAIN: [&str; 9] =
    ["#document", "HTML", "BODY", "FORM", "BUTTON", "INPUT", "SELECT", "OPTION", "TEXTAREA"];

#[derive(Deserialize)]
struct Snapshot {
    documents: Vec<DocumentSnapshot>,
    strings: Vec<String>,
}

/// Numbers stand for `strings`, or for nodes by their place in these lists. -1 is none.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DocumentSnapshot {
    frame_id: i64,
    nodes: Nodes,
    layout: Layout,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Nodes {
    parent_index: Vec<i64>,
    node_name: Vec<i64>,
    backend_node_id: Vec<i64>,
    shadow_root_type: Rare,
    pseudo_type: Rare,
}

#[derive(Deserialize)]
struct Rare {
    index: Vec<i64>,
    value: Vec<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    node_index: Vec<i64>,
    text: Vec<i64>,
}

#[derive(Deserialize)]
struct Listeners {
    listeners: Vec<Listener>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listener {
    r#type: String,
    backend_node_id: Option<i64>,
}

type Uses = BTreeSet<&'static str>;

#[derive(Default, Serialize)]
struct Hint {
    /// It lies in a closed shadow root.
    closed: bool,
    uses: Uses,
    /// By pseudo-element: `before`, `after` or `marker`.
    drawn: BTreeMap<String, String>,
}

impl Document<'_> {
    /// False if the page has more of these than can be handed over.
    pub async fn reveal(&self) -> Result<bool, CallFault> {
        let snapshot: Snapshot =
            self.call_as("DOMSnapshot.captureSnapshot", json!({ "computedStyles": [] })).await?;
        let root = snapshot.documents.first().map_or(-1, |it| item(&it.nodes.backend_node_id, 0));
        let uses = self.uses(root).await?;
        let mut room = MAX_HINTS;
        let mut is_whole = true;
        for document in &snapshot.documents {
            let mut hints: Vec<(i64, Hint)> = hints_in(document, &snapshot.strings, &uses);
            is_whole &= hints.len() <= room;
            hints.truncate(room);
            room -= hints.len();
            match self.hand_over(string(&snapshot.strings, document.frame_id), hints).await {
                // Frames come and go.
                Ok(()) | Err(CallFault::Changed(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        self.call("Runtime.releaseObjectGroup", json!({ "objectGroup": GROUP })).await.map(|_| is_whole)
    }

    /// What the listeners of each node, in every frame, let a person do.
    async fn uses(&self, root: i64) -> Result<HashMap<i64, Uses>, CallFault> {
        // In the page's own world: asked from an isolated one, Chromium crashes a few calls later.
        let root = self.call("DOM.resolveNode", json!({ "backendNodeId": root })).await?;
        let object = &root["object"]["objectId"];
        let all = json!({ "objectId": object, "depth": -1, "pierce": true });
        let Listeners { listeners } = self.call_as("DOMDebugger.getEventListeners", all).await?;
        self.call("Runtime.releaseObject", json!({ "objectId": object })).await?;
        let mut uses: HashMap<i64, Uses> = HashMap::new();
        for listener in listeners {
            let offered = match listener.r#type.as_str() {
                "click" | "dblclick" | "contextmenu" | "mousedown" | "mouseup" | "pointerdown"
                | "pointerup" => "clickable",
                "mouseenter" | "mouseover" | "pointerenter" | "pointerover" => "hoverable",
                "drop" | "dragover" => "dropzone",
                _ => continue,
            };
            uses.entry(listener.backend_node_id.unwrap_or_default()).or_default().insert(offered);
        }
        Ok(uses)
    }

    async fn hand_over(&self, frame: &str, hints: Vec<(i64, Hint)>) -> Result<(), CallFault> {
        let world = self.world(frame).await?;
        let resolve = |(node, hint)| {
            let node = json!({ "backendNodeId": node, "executionContextId": world, "objectGroup": GROUP });
            async move {
                Some((self.call("DOM.resolveNode", node).await.ok()?["object"]["objectId"].take(), hint))
            }
        };
        let found: Vec<Option<(Value, Hint)>> =
            stream::iter(hints).map(resolve).buffered(CALLS_AT_ONCE).collect().await;
        let (objects, hints): (Vec<Value>, Vec<Hint>) = found.into_iter().flatten().unzip();
        let nodes = objects.into_iter().map(|object| json!({ "objectId": object }));
        let arguments: Vec<Value> = [json!({ "value": hints })].into_iter().chain(nodes).collect();
        let learn = json!({
            "functionDeclaration": format!("(...found) => {}", script("learn(...found)")),
            "executionContextId": world,
            "arguments": arguments,
        });
        self.call("Runtime.callFunctionOn", learn).await.map(drop)
    }
}

/// In the page's order, each with its node's id.
fn hints_in(document: &DocumentSnapshot, strings: &[String], uses: &HashMap<i64, Uses>) -> Vec<(i64, Hint)> {
    let DocumentSnapshot { nodes, layout, .. } = document;
    let parent = |node| item(&nodes.parent_index, node);
    let rare = |rare: &'_ Rare| -> BTreeMap<i64, &str> {
        rare.index.iter().zip(&rare.value).map(|(node, value)| (*node, string(strings, *value))).collect()
    };
    let (pseudos, mut hints) = (rare(&nodes.pseudo_type), BTreeMap::<i64, Hint>::new());
    for (&node, &text) in layout.node_index.iter().zip(&layout.text) {
        if let Some(pseudo) = pseudos.get(&node) {
            let text: String = string(strings, text).chars().filter(|c| !is_ornament(*c, pseudo)).collect();
            if !text.trim().is_empty() {
                hints
                    .entry(parent(node))
                    .or_default()
                    .drawn
                    .entry((*pseudo).to_owned())
                    .or_default()
                    .push_str(&text);
            }
        } else if let Some(uses) = uses.get(&item(&nodes.backend_node_id, node))
            && !PLAIN.contains(&string(strings, item(&nodes.node_name, node)))
        {
            hints.entry(node).or_default().uses.clone_from(uses);
        }
    }
    // One child of each parent is enough to find every root.
    let mut parents = HashSet::new();
    for (node, kind) in rare(&nodes.shadow_root_type) {
        if kind == "closed" && !pseudos.contains_key(&node) && parents.insert(parent(node)) {
            hints.entry(node).or_default().closed = true;
        }
    }
    hints.into_iter().map(|(node, hint)| (item(&nodes.backend_node_id, node), hint)).collect()
}

/// An icon font's private characters, and a list's bullets.
fn is_ornament(c: char, pseudo: &str) -> bool {
    matches!(c, '\u{E000}'..='\u{F8FF}' | '\u{F0000}'..) || (pseudo == "marker" && "•◦■▪▸▾".contains(c))
}

fn item(list: &[i64], index: i64) -> i64 {
    usize::try_from(index).ok().and_then(|index| list.get(index)).copied().unwrap_or(-1)
}

fn string(strings: &[String], index: i64) -> &str {
    usize::try_from(index).ok().and_then(|index| strings.get(index)).map_or("", String::as_str)
}
