//! Says in plain words why a condition has its value on one request, and what would give it the other.
//!
//! The words come from the policy's own syntax tree, so they cannot drift from it, and they serve a site's
//! policies as well as the built-in ones.

use std::net::IpAddr;
use std::sync::Arc;

use cedar_policy::pst::{BinaryOp, Expr, UnaryOp, Var};
use cedar_policy::{EntityUid, EvalResult};

use super::scene::{Scene, anywhere, binary, path};
use crate::base::locale::{Language, say};

const MAX_VALUE_CHARS: usize = 120;

pub(super) struct Words<'a> {
    scene: &'a Scene<'a>,
    language: Language,
}

/// What it takes for a condition to have a value.
#[derive(Clone, PartialEq)]
enum Need {
    Nothing,
    Impossible,
    One(String),
    All(Vec<Need>),
    Any(Vec<Need>),
}

/// Whether a sentence reports what is so, or what would have to be.
#[derive(Clone, Copy)]
enum Mood {
    Actual,
    Wanted,
}

impl<'a> Words<'a> {
    pub fn new(scene: &'a Scene<'a>, language: Language) -> Self {
        Self { scene, language }
    }

    /// Who does what to which resource.
    pub fn call(&self) -> String {
        let name = |uid: Option<&EntityUid>| uid.map(|uid| self.entity(uid)).unwrap_or_default();
        let (who, action) = (name(self.scene.request.principal()), self.scene.kind.action.as_str());
        if self.scene.kind.resource() == "Gateway" {
            return say!(self.language, "words-call-alone", who = who, action = action);
        }
        say!(
            self.language,
            "words-call",
            who = who,
            action = action,
            what = name(self.scene.request.resource())
        )
    }

    /// Facts that together give `expr` the value that it has.
    pub fn grounds(&self, expr: &Expr) -> Vec<String> {
        match fieldwise(expr).as_ref().unwrap_or(expr) {
            Expr::UnaryOp { op: UnaryOp::Not, expr } => self.grounds(expr),
            Expr::BinaryOp { op: op @ (BinaryOp::And | BinaryOp::Or), left, right } => {
                let settles = Some(*op == BinaryOp::Or);
                match self.scene.truth(left) {
                    first if first == settles || first.is_none() => self.grounds(left),
                    _ if self.scene.truth(right) == settles => self.grounds(right),
                    _ => [self.grounds(left), self.grounds(right)].concat(),
                }
            }
            Expr::IfThenElse { cond, then_expr, else_expr } => {
                let taken = if self.scene.truth(cond) == Some(true) { then_expr } else { else_expr };
                [self.grounds(cond), self.grounds(taken)].concat()
            }
            _ if self.is_fixed(expr) => Vec::new(),
            _ => vec![match self.scene.truth(expr) {
                Some(truth) => self.sentence(expr, truth, Mood::Actual),
                None => self.failure(expr),
            }],
        }
    }

    /// How the facts would have to differ for `expr` to be `want`; `None` if no facts would do.
    pub fn change(&self, expr: &Expr, want: bool) -> Option<String> {
        self.phrase(&self.need(expr, want), false)
    }

    fn need(&self, expr: &Expr, want: bool) -> Need {
        match fieldwise(expr).as_ref().unwrap_or(expr) {
            _ if self.scene.truth(expr) == Some(want) => Need::Nothing,
            Expr::UnaryOp { op: UnaryOp::Not, expr } => self.need(expr, !want),
            Expr::BinaryOp { op: op @ (BinaryOp::And | BinaryOp::Or), left, right } => {
                let sides = [self.need(left, want), self.need(right, want)];
                if (*op == BinaryOp::And) == want { Need::all(sides) } else { Need::any(sides) }
            }
            Expr::IfThenElse { cond, then_expr, else_expr } => Need::any([
                Need::all([self.need(cond, true), self.need(then_expr, want)]),
                Need::all([self.need(cond, false), self.need(else_expr, want)]),
            ]),
            _ if self.is_fixed(expr) => Need::Impossible,
            _ => Need::One(self.sentence(expr, want, Mood::Wanted)),
        }
    }

    fn phrase(&self, need: &Need, nested: bool) -> Option<String> {
        let (parts, key) = match need {
            Need::Nothing | Need::Impossible => return None,
            Need::One(sentence) => return Some(sentence.clone()),
            Need::All(parts) => (parts, "words-and"),
            Need::Any(parts) => (parts, "words-or"),
        };
        let parts = parts.iter().filter_map(|part| self.phrase(part, true));
        let joined = parts.reduce(|left, right| say!(self.language, key, left = left, right = right))?;
        Some(if nested { format!("[{joined}]") } else { joined })
    }

    /// Whether `expr` is the same for every request of this kind.
    fn is_fixed(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Is { in_expr: None, .. } => true,
            Expr::HasAttr { expr, attrs } => path(expr).is_some_and(|mut path| {
                !attrs.iter().any(|attr| {
                    path.push(attr);
                    self.scene.kind.facts.field(&path).is_some_and(|field| !field.required)
                })
            }),
            _ => !anywhere(expr, |part| matches!(part, Expr::Var(var) if *var != Var::Action)),
        }
    }

    fn sentence(&self, expr: &Expr, truth: bool, mood: Mood) -> String {
        let pick = |yes: &'static str, no: &'static str| if truth { yes } else { no };
        let relate = |key: &str, left: &Expr, right: &Expr| {
            say!(self.language, key, left = self.operand(left, mood), right = self.operand(right, mood))
        };
        match expr {
            Expr::BinaryOp { op, left, right } => match op {
                BinaryOp::Eq | BinaryOp::NotEq => {
                    let equal = truth == (*op == BinaryOp::Eq);
                    match (mood, path(left), self.scene.value(left)) {
                        (_, Some(fact), _) if fact == ["principal"] && self.is_fixed(right) => {
                            let key = if equal { "words-asker-is" } else { "words-asker-is-not" };
                            say!(self.language, key, who = self.operand(right, mood))
                        }
                        (Mood::Actual, Some(fact), Some(value)) if self.is_fixed(right) => {
                            say!(
                                self.language,
                                "words-is",
                                left = self.name(&fact),
                                right = self.show(&value)
                            )
                        }
                        _ => relate(if equal { "words-is" } else { "words-is-not" }, left, right),
                    }
                }
                BinaryOp::Less => relate(pick("words-below", "words-at-least"), left, right),
                BinaryOp::LessEq => relate(pick("words-at-most", "words-above"), left, right),
                BinaryOp::Greater => relate(pick("words-above", "words-at-most"), left, right),
                BinaryOp::GreaterEq => relate(pick("words-at-least", "words-below"), left, right),
                BinaryOp::In | BinaryOp::IsInRange => {
                    relate(pick("words-among", "words-not-among"), left, right)
                }
                BinaryOp::Contains => relate(pick("words-among", "words-not-among"), right, left),
                BinaryOp::ContainsAny => relate(pick("words-overlaps", "words-disjoint"), left, right),
                BinaryOp::ContainsAll => relate(pick("words-covers", "words-does-not-cover"), left, right),
                _ => self.verbatim(expr, truth),
            },
            Expr::UnaryOp { op: UnaryOp::IsEmpty, expr } => {
                say!(self.language, pick("words-empty", "words-not-empty"), fact = self.operand(expr, mood))
            }
            Expr::Like { expr: text, .. } => {
                let whole = expr.to_string();
                let pattern = whole.strip_prefix(&text.to_string()).unwrap_or(&whole);
                let pattern = pattern.split_once(" like ").map_or(pattern, |(_, pattern)| pattern);
                let left = self.operand(text, mood);
                say!(self.language, pick("words-like", "words-unlike"), left = left, right = pattern)
            }
            Expr::HasAttr { expr: holder, attrs } => match path(holder) {
                Some(mut fact) => {
                    fact.extend(attrs.iter().map(|attr| attr.as_str()));
                    self.flag(&fact, truth, pick("words-present", "words-absent"))
                }
                None => self.verbatim(expr, truth),
            },
            _ => match path(expr) {
                Some(fact) => self.flag(&fact, truth, pick("words-true", "words-false")),
                None => self.verbatim(expr, truth),
            },
        }
    }

    /// The glossary's sentence for a yes-or-no fact, or else the general one, `fallback`.
    fn flag(&self, fact: &[&str], truth: bool, fallback: &str) -> String {
        let own = self.glossary(fact, if truth { "-yes" } else { "-no" });
        own.unwrap_or_else(|| say!(self.language, fallback, fact = self.name(fact)))
    }

    fn verbatim(&self, expr: &Expr, truth: bool) -> String {
        say!(self.language, if truth { "words-true" } else { "words-false" }, fact = format!("`{expr}`"))
    }

    /// Names the expression that fails, with the value of each fact in it.
    fn failure(&self, expr: &Expr) -> String {
        let facts = expr.reduce(
            &|part| path(part).map(|_| vec![self.operand(part, Mood::Actual)]),
            &|left, right| [left, right].concat(),
            Vec::new(),
        );
        say!(self.language, "words-fails", expression = expr.to_string(), facts = facts.join(", "))
    }

    fn operand(&self, expr: &Expr, mood: Mood) -> String {
        let value = self.scene.value(expr).map(|value| self.show(&value));
        let name = match (path(expr), &value, mood) {
            (Some(fact), Some(value), Mood::Actual) if fact.len() == 1 => return value.clone(),
            (Some(fact), ..) => self.name(&fact),
            (None, Some(value), _) if self.is_fixed(expr) => return value.clone(),
            (None, ..) => format!("`{expr}`"),
        };
        match (value, mood) {
            (None, _) => name,
            (Some(value), Mood::Actual) => say!(self.language, "words-valued", fact = name, value = value),
            (Some(value), Mood::Wanted) => {
                say!(self.language, "words-valued-now", fact = name, value = value)
            }
        }
    }

    fn name(&self, fact: &[&str]) -> String {
        self.glossary(fact, "").unwrap_or_else(|| format!("`{}`", fact.join(".")))
    }

    /// Keys are `fact-`, then the entity's type or `context`, then the attributes.
    fn glossary(&self, fact: &[&str], ending: &str) -> Option<String> {
        let (root, attributes) = fact.split_first()?;
        let root = match *root {
            "principal" => self.scene.kind.principal(),
            "resource" => self.scene.kind.resource(),
            other => other.to_owned(),
        };
        let key = attributes.iter().fold(format!("fact-{root}"), |key, name| format!("{key}-{name}"));
        self.language.lookup(&format!("{key}{ending}"), &[])
    }

    fn entity(&self, uid: &EntityUid) -> String {
        let id = uid.id().unescaped();
        let named =
            self.language.lookup(&format!("entity-{}", uid.type_name()), &[("id", format!("{id:?}").into())]);
        named.unwrap_or_else(|| id.escape_debug().to_string())
    }

    fn show(&self, value: &EvalResult) -> String {
        let whole = match value {
            EvalResult::EntityUid(uid) => self.entity(uid),
            EvalResult::Set(items) => {
                format!("[{}]", items.iter().map(|item| self.show(item)).collect::<Vec<_>>().join(", "))
            }
            EvalResult::ExtensionValue(call) => short_address(call).unwrap_or_else(|| call.clone()),
            other => other.to_string(),
        };
        match whole.char_indices().nth(MAX_VALUE_CHARS) {
            Some((end, _)) => format!("{}…", &whole[..end]),
            None => whole,
        }
    }
}

/// A comparison with a record, as one comparison for each field, so that only the field that differs is told.
fn fieldwise(expr: &Expr) -> Option<Expr> {
    let Expr::BinaryOp { op: BinaryOp::Eq, left, right } = expr else { return None };
    let Expr::Record(fields) = &**right else { return None };
    let compare = |(name, value): (&String, &Arc<Expr>)| {
        binary(BinaryOp::Eq, Expr::GetAttr { expr: left.clone(), attr: name.into() }, Expr::clone(value))
    };
    fields.iter().map(compare).reduce(|left, right| binary(BinaryOp::And, left, right))
}

/// Cedar writes one address as `ip("0000:0000:0000:0000:0000:0000:0000:0001/128")`.
fn short_address(call: &str) -> Option<String> {
    let text = call.strip_prefix("ip(\"")?.strip_suffix("\")")?;
    let (address, prefix) = text.split_once('/').unwrap_or((text, ""));
    let address: IpAddr = address.parse().ok()?;
    let is_single = prefix.is_empty() || prefix == if address.is_ipv4() { "32" } else { "128" };
    Some(if is_single { address.to_string() } else { format!("{address}/{prefix}") })
}

impl Need {
    fn all(sides: [Self; 2]) -> Self {
        let flat =
            sides.into_iter().flat_map(|side| if let Self::All(parts) = side { parts } else { vec![side] });
        Self::join(flat, Self::Nothing, Self::Impossible, Self::All)
    }

    fn any(sides: [Self; 2]) -> Self {
        let flat =
            sides.into_iter().flat_map(|side| if let Self::Any(parts) = side { parts } else { vec![side] });
        Self::join(flat, Self::Impossible, Self::Nothing, Self::Any)
    }

    fn join(
        parts: impl Iterator<Item = Self>,
        neutral: Self,
        decisive: Self,
        many: fn(Vec<Self>) -> Self,
    ) -> Self {
        let mut parts: Vec<Self> = parts.filter(|part| *part != neutral).collect();
        match parts.len() {
            _ if parts.contains(&decisive) => decisive,
            0 | 1 => parts.pop().unwrap_or(neutral),
            _ => many(parts),
        }
    }
}
