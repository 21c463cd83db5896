//! A request of which only a few facts are known. A condition is true of it, false, or open.
//!
//! It needs no solver, so `check` and the dashboard can use it. The price is that two conditions count as the same
//! only where they are written alike.

use cedar_policy::pst::{BinaryOp, Expr, Literal, UnaryOp, Var};

use super::kind::Kind;
use super::scene::{anywhere, path};
use crate::base::TeamName;
use crate::policy::{EntityType, is_in_group};

pub(super) struct Sketch<'a> {
    pub kind: &'a Kind,
    /// Facts such as `context.mode`, each with its text or its entity's id.
    pub known: Vec<(&'static str, &'a str)>,
    /// The principal's teams, if they are known.
    pub teams: Option<&'a [TeamName]>,
    /// Optional facts of the context, each with whether it is there.
    pub optional: Vec<(&'static str, bool)>,
    /// Conditions that are taken to hold.
    pub given: Vec<&'a Expr>,
}

/// The conditions that `condition` joins with `&&`.
pub(super) fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::BinaryOp { op: BinaryOp::And, left, right } => [conjuncts(left), conjuncts(right)].concat(),
        other => vec![other],
    }
}

impl<'a> Sketch<'a> {
    pub fn of(kind: &'a Kind) -> Self {
        Self { kind, known: Vec::new(), teams: None, optional: Vec::new(), given: Vec::new() }
    }

    /// Takes for given what `condition` says of a request of kind `other`, as far as that means the same of this one.
    pub fn alongside(mut self, other: &Kind, condition: &'a Expr) -> Self {
        let differs = |part: &Expr| match part {
            Expr::Var(Var::Action) => true,
            Expr::Var(Var::Resource) => other.resource() != self.kind.resource(),
            Expr::HasAttr { .. } => self.settled(part) == Some(false),
            _ => path(part).is_some_and(|fact| fact == ["context", "tool"]),
        };
        let mut given = conjuncts(condition);
        given.retain(|part| !anywhere(part, differs));
        self.given = given;
        self
    }

    /// `None` if it depends on what is not known.
    pub fn truth(&self, expr: &Expr) -> Option<bool> {
        self.settled(expr).or_else(|| self.given.contains(&expr).then_some(true))
    }

    fn settled(&self, expr: &Expr) -> Option<bool> {
        match expr {
            Expr::Literal(Literal::Bool(truth)) => Some(*truth),
            Expr::UnaryOp { op: UnaryOp::Not, expr } => self.truth(expr).map(|truth| !truth),
            Expr::BinaryOp { op: op @ (BinaryOp::And | BinaryOp::Or), left, right } => {
                let (decisive, sides) = (Some(*op == BinaryOp::Or), [self.truth(left), self.truth(right)]);
                if sides.contains(&decisive) { decisive } else { sides[0].and(sides[1]) }
            }
            Expr::BinaryOp { op: BinaryOp::Eq, left, right } => self.is_among(left, right),
            Expr::BinaryOp { op: BinaryOp::In, left, right } => self.is_in(left, right),
            Expr::BinaryOp { op: BinaryOp::NotEq, left, right } => self.is_among(left, right).map(|is| !is),
            Expr::BinaryOp { op: BinaryOp::Contains, left, right } => self.is_among(right, left),
            Expr::IfThenElse { cond, then_expr, else_expr } => {
                self.truth(if self.truth(cond)? { then_expr } else { else_expr })
            }
            Expr::Is { expr, entity_type, in_expr: None } if **expr == Expr::Var(Var::Resource) => {
                Some(entity_type.to_string() == self.kind.resource())
            }
            Expr::HasAttr { expr, attrs } => {
                let fact = [path(expr)?, attrs.iter().map(|attr| attr.as_str()).collect()].concat();
                let field = self.kind.facts.field(&fact);
                let told =
                    self.optional.iter().find(|(name, _)| fact == ["context", name]).map(|(_, is)| *is);
                field.map_or(Some(false), |field| {
                    (field.required && attrs.len() == 1).then_some(true).or(told)
                })
            }
            _ => None,
        }
    }

    fn is_in(&self, one: &Expr, others: &Expr) -> Option<bool> {
        match others {
            Expr::Set(items) => {
                items.iter().try_fold(false, |found, item| Some(self.is_in(one, item)? || found))
            }
            Expr::Literal(Literal::EntityUID(team)) if team.ty.to_string() == TeamName::NAME => {
                let teams = self.teams.filter(|_| *one == Expr::Var(Var::Principal))?;
                Some(teams.iter().any(|own| own.as_str() == team.eid))
            }
            group if *one == Expr::Var(Var::Action) => {
                Some(is_in_group(&self.kind.action, self.value(group)?))
            }
            other => self.is_among(one, other),
        }
    }

    /// `others` is a set, or one value.
    fn is_among(&self, one: &Expr, others: &Expr) -> Option<bool> {
        let one = self.value(one)?;
        match others {
            Expr::Set(items) => {
                items.iter().try_fold(false, |found, item| Some(found || self.value(item)? == one))
            }
            other => Some(self.value(other)? == one),
        }
    }

    fn value<'e>(&'e self, expr: &'e Expr) -> Option<&'e str> {
        match expr {
            Expr::Literal(Literal::String(text)) => Some(text),
            Expr::Literal(Literal::EntityUID(uid)) => Some(&uid.eid),
            Expr::Var(Var::Action) => Some(&self.kind.action),
            _ => {
                let fact = path(expr)?;
                let is_it = |name: &str| name.split('.').eq(fact.iter().copied());
                self.known.iter().find(|(name, _)| is_it(name)).map(|(_, value)| *value)
            }
        }
    }
}
