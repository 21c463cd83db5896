//! How what a server says of its tools differs from what is pinned.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::base::diff::unified;
use crate::base::injection::{Scan, scan};
use crate::base::text::spell_out;
use crate::home::Definitions;

#[derive(Clone, Debug, Serialize)]
pub struct ToolChange {
    pub tool: String,
    /// `added`, `changed` or `removed`.
    pub change: &'static str,
    /// The definitions as lines of JSON, with whatever is invisible spelt out. Empty where there is none.
    pub before: String,
    pub after: String,
    /// Of the new definition.
    pub injection_scan: Scan,
}

impl ToolChange {
    pub fn between(pinned: &Definitions, said: &Definitions) -> Vec<Self> {
        let change = |tool: &String| {
            let (before, after) = (pinned.get(tool), said.get(tool));
            let change = match (before, after) {
                _ if before == after => return None,
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            let injection_scan = after.map(scan_of).unwrap_or_default();
            Some(Self {
                tool: tool.clone(),
                change,
                before: lines(before),
                after: lines(after),
                injection_scan,
            })
        };
        pinned.keys().chain(said.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(change).collect()
    }

    /// As a unified diff.
    pub fn diff(&self) -> String {
        let flagged = match self.injection_scan.flagged {
            true => format!(", flagged by the injection scan: {}", self.injection_scan.rules.join(", ")),
            false => String::new(),
        };
        format!("{} ({}{flagged})\n{}", self.tool, self.change, unified(&self.before, &self.after))
    }
}

/// Scans every text and name in it, since a model reads an argument's description as it does the tool's.
pub(super) fn scan_of(value: &Value) -> Scan {
    let mut all = String::new();
    gather_texts(value, &mut all);
    scan(&all)
}

pub(super) fn gather_texts(value: &Value, all: &mut String) {
    match value {
        Value::String(text) => all.extend([text, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| gather_texts(item, all)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| {
            all.extend([name, "\n"]);
            gather_texts(field, all);
        }),
        _ => {}
    }
}

fn lines(definition: Option<&Value>) -> String {
    let Some(mut sorted) = definition.cloned() else { return String::new() };
    sorted.sort_all_objects();
    spell_out(&format!("{sorted:#}\n"), &['\n'])
}
