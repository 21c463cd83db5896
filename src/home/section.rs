//! Strict reading of one TOML table: every complaint names the file, the key and what would be right.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use toml::{Table, Value};

use crate::base::text::{excerpt, is_unprintable, nearest};

/// Why a file or a section cannot be used, as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    pub(super) fn unreadable(file: &str, cause: impl Display) -> Self {
        Self(format!("{file} cannot be read: {cause}."))
    }
}

/// Parses a file. The complaint gives the line's number but not its text, which may hold a secret.
pub(super) fn parse(file: &str, text: &str) -> Result<Table, Invalid> {
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let (line, start) = (before.split('\n').count(), before.rsplit('\n').next().unwrap_or_default());
        let key = start.split_once('=').map(|(key, _)| format!(" at `{}`", key.trim())).unwrap_or_default();
        let pasted = text.lines().nth(line - 1).and_then(|line| line.chars().find(|c| is_look_alike(*c)));
        let pasted = pasted.map_or_else(String::new, |c| {
            format!(" The line holds U+{:04X}; retype it with plain spaces and quotes.", u32::from(c))
        });
        Invalid(format!("{file} line {line} is not valid TOML{key}: {}.{pasted}", error.message().trim_end()))
    })
}

/// What a web page or an input method leaves where TOML wants ASCII.
fn is_look_alike(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || is_unprintable(c) || "“”‘’＝，＂".contains(c))
}

fn whole_number(range: &RangeInclusive<i64>) -> String {
    format!("a whole number from {} to {}, without quotes", range.start(), range.end())
}

pub(super) struct Section<'a> {
    file: &'a str,
    name: String,
    table: Option<&'a Table>,
    known: Vec<&'static str>,
}

impl<'a> Section<'a> {
    pub fn root(file: &'a str, table: &'a Table) -> Self {
        Self { file, name: String::new(), table: Some(table), known: Vec::new() }
    }

    pub fn section(&mut self, key: &'static str) -> Result<Self, Invalid> {
        // Unknown tables belong to other programs, but ours in another spelling must not pass for one.
        if let Some(near) = self
            .entries()
            .map(|(name, _)| name)
            .find(|name| *name != key && name.replace('-', "_").eq_ignore_ascii_case(key))
        {
            return Err(self.complain(near, &format!("must be written `{key}`")));
        }
        let table = self.typed(key, "a table", Value::as_table)?;
        Ok(Self { file: self.file, name: format!("{}{key}.", self.name), table, known: Vec::new() })
    }

    /// Refuses `keys` of `table` where they would be ignored: at the top of the file, or under nearly its name.
    pub fn misplaced(&self, keys: &[&str], table: &str) -> Result<(), Invalid> {
        let here = self.name.trim_end_matches('.');
        let last_name = table.rsplit('.').next().unwrap_or(table);
        let is_near = || here.is_empty() || nearest(here, &[table, last_name]).is_some();
        for (key, value) in self.entries() {
            if let Some(inner) = value.as_table() {
                let name = format!("{}{key}.", self.name);
                Self { file: self.file, name, table: Some(inner), known: Vec::new() }
                    .misplaced(keys, table)?;
            } else if here != table && keys.contains(&key.as_str()) && is_near() {
                return Err(self.complain(key, &format!("belongs under [{table}]")));
            }
        }
        Ok(())
    }

    pub fn switch(&mut self, key: &'static str) -> Result<bool, Invalid> {
        Ok(self.typed(key, "true or false, without quotes", Value::as_bool)?.unwrap_or(false))
    }

    pub fn number(
        &mut self,
        key: &'static str,
        range: RangeInclusive<i64>,
        default: i64,
    ) -> Result<i64, Invalid> {
        let wanted = whole_number(&range);
        Ok(self
            .typed(key, &wanted, |value| value.as_integer().filter(|n| range.contains(n)))?
            .unwrap_or(default))
    }

    /// A table whose keys are the site's to choose.
    pub fn numbers(self, range: RangeInclusive<i64>) -> Result<BTreeMap<String, i64>, Invalid> {
        let number = |(key, value): (&String, &Value)| match value.as_integer().filter(|n| range.contains(n))
        {
            Some(number) => Ok((key.clone(), number)),
            None => Err(self.complain(key, &format!("must be {}", whole_number(&range)))),
        };
        self.entries().map(number).collect()
    }

    pub fn text(&mut self, key: &'static str) -> Result<Option<String>, Invalid> {
        self.typed(key, "text in quotes", |value| value.as_str().map(str::to_owned))
    }

    pub fn choice<T: FromStr + Display + strum::IntoEnumIterator>(
        &mut self,
        key: &'static str,
    ) -> Result<Option<T>, Invalid> {
        let choices: Vec<String> = T::iter().map(|choice| format!("\"{choice}\"")).collect();
        self.typed(key, &format!("one of {}", choices.join(", ")), |value| {
            value.as_str()?.trim().parse().ok()
        })
    }

    pub fn texts(&mut self, key: &'static str) -> Result<Vec<String>, Invalid> {
        let texts =
            |value: &Value| value.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect();
        Ok(self.typed(key, "a list of texts, such as [\"a\", \"b\"]", texts)?.unwrap_or_default())
    }

    /// Refuses any key that was not asked for, and leaves unknown tables to the programs that keep them.
    pub fn no_other_keys(self) -> Result<(), Invalid> {
        self.refuse_unknown(|value| !value.is_table())
    }

    /// Refuses unknown tables too.
    pub fn nothing_else(self) -> Result<(), Invalid> {
        self.refuse_unknown(|_| true)
    }

    fn refuse_unknown(&self, counts: fn(&Value) -> bool) -> Result<(), Invalid> {
        match self.entries().find(|(key, value)| counts(value) && !self.known.contains(&key.as_str())) {
            Some((key, _)) => {
                Err(self
                    .complain(key, &format!("is not a known key; the keys are {}", self.known.join(", "))))
            }
            None => Ok(()),
        }
    }

    fn entries(&self) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.table.into_iter().flatten()
    }

    fn typed<T>(
        &mut self,
        key: &'static str,
        wanted: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Invalid> {
        self.known.push(key);
        let value = self.table.and_then(|table| table.get(key));
        value
            .map(|value| read(value).ok_or_else(|| self.complain(key, &format!("must be {wanted}"))))
            .transpose()
    }

    pub fn complain(&self, key: &str, complaint: &str) -> Invalid {
        Invalid(format!("In {}, {} {complaint}.", self.file, excerpt(&format!("{}{key}", self.name))))
    }
}
