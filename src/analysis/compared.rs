//! The texts that a condition compares a fact with, and whether the fact can ever be such a text.

use std::fmt;

use cedar_policy::pst::{BinaryOp, Expr, Literal};
use regex::Regex;

use super::kind::Kind;
use super::scene::path;
use super::surroundings::Surroundings;
use crate::policy::between_wildcards;

/// A `like` pattern, as the pieces around its wildcards. A plain text is one piece.
#[derive(Clone, Debug)]
pub(super) struct Text(Vec<String>);

/// Every text that is compared with one of `facts`, such as `context.path`, anywhere in `condition`.
pub(super) fn texts(condition: &Expr, facts: &[&str]) -> Vec<Text> {
    condition.reduce(&|part| compared(part, facts), &|left, right| [left, right].concat(), Vec::new())
}

/// The texts of which one of `facts` has to match one for `condition` to hold, if it says no more than that.
pub(super) fn alternatives(condition: &Expr, facts: &[&str]) -> Option<Vec<Text>> {
    match condition {
        Expr::BinaryOp { op: BinaryOp::Or, left, right } => {
            Some([alternatives(left, facts)?, alternatives(right, facts)?].concat())
        }
        Expr::BinaryOp { op: BinaryOp::NotEq, .. } => None,
        _ => compared(condition, facts),
    }
}

fn compared(expr: &Expr, facts: &[&str]) -> Option<Vec<Text>> {
    use BinaryOp::{Contains, ContainsAll, ContainsAny, Eq, NotEq};
    let is_fact = |expr: &Expr| path(expr).is_some_and(|path| facts.contains(&path.join(".").as_str()));
    let plain = |expr: &Expr| match expr {
        Expr::Literal(Literal::String(text)) => Some(Text(vec![text.to_string()])),
        _ => None,
    };
    let against = |fact: &Expr, other: &Expr| match other {
        _ if !is_fact(fact) => None,
        Expr::Set(items) => items.iter().map(|item| plain(item)).collect(),
        one => plain(one).map(|text| vec![text]),
    };
    match expr {
        Expr::Like { expr, pattern } if is_fact(expr) => Some(vec![Text(between_wildcards(pattern))]),
        Expr::BinaryOp { op: Eq | NotEq | Contains | ContainsAll | ContainsAny, left, right } => {
            against(left, right).or_else(|| against(right, left))
        }
        _ => None,
    }
}

impl Text {
    /// Whether it has a `*` that is no wildcard.
    pub fn has_a_plain_star(&self) -> bool {
        self.0.iter().any(|piece| piece.contains('*'))
    }

    pub fn matches(&self, name: &str) -> bool {
        let pieces: Vec<String> = self.0.iter().map(|piece| regex::escape(piece)).collect();
        Regex::new(&format!("^{}$", pieces.join(".*"))).is_ok_and(|pattern| pattern.is_match(name))
    }

    /// A letter for each wildcard breaks no rule of paths. The empty path is that of a restore which changes nothing.
    pub fn can_be_the_path_of(&self, kind: &Kind, surroundings: &Surroundings) -> bool {
        if !kind.has_workspace_path() {
            return self.can_be_a_shell_path();
        }
        let sample = self.0.join("x");
        sample.is_empty() || (surroundings.is_workspace_path)(&sample)
    }

    /// The shell's paths are absolute, and resolved.
    pub fn can_be_a_shell_path(&self) -> bool {
        let sample = self.0.join("x");
        let is_open = self.0.len() > 1 && self.0.first().is_some_and(String::is_empty);
        let names = if is_open { Some(sample.as_str()) } else { sample.strip_prefix('/') };
        sample == "/"
            || names.is_some_and(|names| names.split('/').all(|name| !matches!(name, "" | "." | "..")))
    }

    /// The entry of `hide` that covers the shell paths which it matches, if there is a plain one.
    pub fn as_hidden(&self) -> Option<String> {
        let is_name = |text: &str| !text.is_empty() && !text.contains('/');
        let name = |text: &str| Some(format!("**/{}", text.strip_prefix('/').filter(|name| is_name(name))?));
        match self.0.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [whole] => Some(whole.to_owned()),
            ["", ending] if is_name(ending) => Some(format!("*{ending}")),
            ["", last] => name(last),
            ["", folder, ""] => name(folder.strip_suffix('/')?),
            [folder, ""] => folder.strip_suffix('/').filter(|folder| !folder.is_empty()).map(String::from),
            _ => None,
        }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("*"))
    }
}
