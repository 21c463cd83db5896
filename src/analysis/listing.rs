//! The policies in force, as people are shown them.

use serde::Serialize;

use crate::base::Code;
use crate::policy::{Engine, Rule};

#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub policies: Vec<Listed>,
    /// Why the site's policies do not load, if they do not.
    pub site_error: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    pub id: String,
    /// `permit` or `forbid`.
    pub effect: &'static str,
    /// `builtin` or `site`.
    pub origin: &'static str,
    pub file: String,
    pub line: usize,
    pub source: String,
    pub code: Option<Code>,
    pub reason: Option<String>,
    pub shadow: bool,
    /// The label that it gives, in place of allowing anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

impl From<&Engine> for Listing {
    fn from(engine: &Engine) -> Self {
        let policies = engine.rules().iter().map(Listed::from).collect();
        Self { policies, site_error: engine.site_failure().map(String::from) }
    }
}

impl From<&Rule> for Listed {
    fn from(rule: &Rule) -> Self {
        Self {
            id: rule.id.clone(),
            effect: if rule.forbids { "forbid" } else { "permit" },
            origin: if rule.site { "site" } else { "builtin" },
            file: rule.file.clone(),
            line: rule.line,
            source: rule.text.clone(),
            code: rule.forbids.then_some(rule.code),
            reason: rule.reason.clone(),
            shadow: rule.shadow,
            label: rule.label.clone(),
        }
    }
}
