//! A property is a Cedar policy read as a claim about other policies.
//!
//! A `forbid` claims that no request it matches is ever allowed; a `permit`, that every request it matches
//! is. `@says` gives the claim as a sentence.

use serde::Serialize;

use super::error::Error;
use super::kind::Subject;
use crate::policy::{Rule, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    Never,
    Always,
}

/// The site policies under which a claim is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sites {
    /// Every set that a site could write. The default for a built-in `forbid`.
    Any,
    /// The built-in policies alone. The default for a built-in `permit`.
    None,
    /// Those in the home. The default for a site's own properties.
    Installed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Property {
    pub id: String,
    pub says: String,
    pub claim: Claim,
    pub sites: Sites,
    pub file: String,
    pub line: usize,
    #[serde(skip)]
    pub(super) is_the_sites: bool,
    #[serde(skip)]
    pub(super) rule: Rule,
}

impl Property {
    /// Reads the built-in properties and then a site's own. Their sources must have different names.
    pub fn read(subject: &Subject, builtin: &[Source], site: &[Source]) -> Result<Vec<Self>, Error> {
        let rules = subject.engine.read_properties(&[builtin, site].concat())?;
        let of_site = |rule: &Rule| site.iter().any(|source| source.name == rule.file);
        rules.into_iter().map(|rule| Self::new(of_site(&rule), rule)).collect()
    }

    fn new(of_site: bool, rule: Rule) -> Result<Self, Error> {
        let complain = |problem: &str| Error::Facts(format!("{}:{}: {problem}", rule.file, rule.line));
        let says = rule.policy.annotation("says").filter(|says| !says.is_empty());
        let says = says.ok_or_else(|| complain("a property needs a sentence; put @says(\"…\") before it"))?;
        let sites = match rule.policy.annotation("sites") {
            Some("any") => Sites::Any,
            Some("none") => Sites::None,
            Some("installed") => Sites::Installed,
            Some(_) => return Err(complain("@sites takes \"any\", \"none\" or \"installed\"")),
            None if of_site => Sites::Installed,
            None if rule.forbids => Sites::Any,
            None => Sites::None,
        };
        Ok(Self {
            id: rule.id.clone(),
            says: says.to_owned(),
            claim: if rule.forbids { Claim::Never } else { Claim::Always },
            sites,
            file: rule.file.clone(),
            line: rule.line,
            is_the_sites: of_site,
            rule,
        })
    }
}
