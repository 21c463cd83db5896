//! A method's arguments, which the API sends as JSON and a page as a form.

use std::collections::BTreeMap;
use std::str::FromStr;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use url::form_urlencoded;

use crate::base::moment::moment;
use crate::base::text::excerpt;
use crate::base::{Refusal, refusal};

#[derive(Clone, Copy)]
pub(super) enum MethodArguments<'a> {
    Json(&'a [u8]),
    Form(&'a [u8]),
}

impl MethodArguments<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, Refusal> {
        let parsed = match self {
            Self::Json(body) => {
                let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
                serde_json::from_slice(body).map_err(|cause| cause.to_string())
            }
            Self::Form(body) => {
                serde_urlencoded::from_str(&each_once(body)).map_err(|cause| cause.to_string())
            }
        };
        parsed
            .map_err(|cause| Refusal::invalid(format!("The arguments do not fit this method: {cause:.300}")))
    }

    /// For a method in which leaving an argument out widens what is given or shown. A form has fields of its own.
    pub fn refuse_others_than(self, known: &[&str]) -> Result<(), Refusal> {
        let Self::Json(_) = self else { return Ok(()) };
        let given: BTreeMap<String, IgnoredAny> = self.parse()?;
        given.keys().find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
            Err(refusal!(
                InvalidArguments,
                "dash-unknown-argument",
                name = excerpt(name),
                known = known.join(", ")
            ))
        })
    }
}

/// The values of a field that is repeated become its lines. The last value of a switch counts, so that a hidden
/// `false` can stand before its checkbox.
fn each_once(form: &[u8]) -> String {
    let mut fields: BTreeMap<_, String> = BTreeMap::new();
    for (name, value) in form_urlencoded::parse(form) {
        let all = fields.entry(name).or_default();
        *all = if all.is_empty() || (all == "false" && value == "true") {
            value.into_owned()
        } else {
            format!("{all}\n{value}")
        };
    }
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

/// Declares a method's arguments and binds each to a variable of its name.
macro_rules! take {
    ($arguments:expr => $($name:ident: $kind:ty),+) => {
        #[derive(serde::Deserialize)]
        struct Body { $($name: $kind),+ }
        let Body { $($name),+ } = $arguments.parse()?;
    };
}
pub(super) use take;

/// A list, or a text with an entry on each line.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of texts")]
pub(super) enum Texts {
    List(Vec<String>),
    Lines(String),
}

impl Texts {
    /// Trimmed, and without the blank lines of a text.
    pub fn entries(&self) -> Vec<String> {
        match self {
            Self::List(entries) => entries.iter().map(|entry| entry.trim().to_owned()).collect(),
            Self::Lines(text) => {
                text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
            }
        }
    }

    /// Sorted, and each once.
    pub fn names<T: FromStr<Err = Refusal> + Ord>(&self) -> Result<Vec<T>, Refusal> {
        let names = self
            .entries()
            .iter()
            .map(|name| name.parse())
            .collect::<Result<std::collections::BTreeSet<T>, _>>();
        Ok(names?.into_iter().collect())
    }
}

/// An optional name. A form sends an empty one for none.
pub(super) fn given<T: FromStr<Err = Refusal>>(name: Option<String>) -> Result<Option<T>, Refusal> {
    name.filter(|name| !name.is_empty()).map(|name| name.parse()).transpose()
}

/// The times that `since` and `until` name.
pub(super) fn time_range(ends: [Option<&str>; 2], now: Timestamp) -> Result<[Option<Timestamp>; 2], Refusal> {
    let [since, until] = ends.map(|end| end.map(|text| moment(text.trim(), now)).transpose());
    let bad = |field| move |_| refusal!(InvalidArguments, "dash-bad-time", field = field);
    match [since.map_err(bad("since"))?, until.map_err(bad("until"))?] {
        [Some(since), Some(until)] if since >= until => Err(refusal!(InvalidArguments, "dash-empty-range")),
        range => Ok(range),
    }
}
