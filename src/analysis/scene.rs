//! One concrete request, on which any part of a policy's condition can be evaluated by Cedar itself.

use std::sync::Arc;

use cedar_policy::pst::{
    BinaryOp, Clause, EntityOrSlot, Expr, Literal, PrincipalConstraint, ResourceConstraint, UnaryOp, Var,
};
use cedar_policy::{Entities, EvalResult, Expression, Policy, eval_expression};

use super::error::Error;
use super::kind::{Kind, Shape};
use crate::base::{EmployeeName, TeamName};
use crate::policy::{EntityType, Request, Rule, Translator};

pub(super) struct Scene<'a> {
    pub kind: &'a Kind,
    pub request: cedar_policy::Request,
    pub entities: Entities,
}

impl<'a> Scene<'a> {
    pub fn new(kind: &'a Kind, translator: &Translator, request: &Request) -> Result<Self, Error> {
        Ok(Self {
            kind,
            request: translator.request(request, &[]).map_err(Error::Facts)?,
            entities: translator
                .entities(&request.action, [&request.principal, &request.resource])
                .map_err(Error::Facts)?,
        })
    }

    /// `None` if evaluation fails.
    pub fn evaluate(&self, expression: &Expression) -> Option<EvalResult> {
        eval_expression(&self.request, &self.entities, expression).ok()
    }

    pub fn value(&self, expr: &Expr) -> Option<EvalResult> {
        self.evaluate(&expr.to_string().parse().ok()?)
    }

    pub fn truth(&self, expr: &Expr) -> Option<bool> {
        self.value(expr).map(|value| value == EvalResult::Bool(true))
    }

    /// Whether a rule that has this kind of request in scope matches; `None` if it fails to evaluate.
    pub fn matches(&self, rule: &Rule) -> Option<bool> {
        self.truth(&condition(rule).ok()?)
    }

    /// The permits that match if the request is `allowed`; if not, the forbids that match and whatever fails.
    pub fn deciding<'r>(&self, rules: &[&'r Rule], allowed: bool) -> Vec<&'r Rule> {
        let decides =
            |rule: &&Rule| self.matches(rule).map_or(!allowed, |yes| yes && rule.forbids != allowed);
        rules.iter().copied().filter(decides).collect()
    }
}

/// All that a rule demands of a request whose kind is in its scope, as one expression.
pub(super) fn condition(rule: &Rule) -> Result<Expr, Error> {
    condition_of(&rule.policy)
}

pub(super) fn condition_of(policy: &Policy) -> Result<Expr, Error> {
    let policy = policy.to_pst().map_err(|cause| Error::Facts(format!("{}: {cause}", policy.id())))?;
    let body = policy.body();
    let principal = match &body.principal {
        PrincipalConstraint::Eq(one) => related(Var::Principal, BinaryOp::Eq, one),
        PrincipalConstraint::In(one) | PrincipalConstraint::IsIn(_, one) => {
            related(Var::Principal, BinaryOp::In, one)
        }
        _ => None,
    };
    let resource = match &body.resource {
        ResourceConstraint::Eq(one) => related(Var::Resource, BinaryOp::Eq, one),
        ResourceConstraint::In(one) | ResourceConstraint::IsIn(_, one) => {
            related(Var::Resource, BinaryOp::In, one)
        }
        _ => None,
    };
    let clauses = body.clauses().iter().map(|clause| match clause {
        Clause::When(expr) => Expr::clone(expr),
        Clause::Unless(expr) => Expr::UnaryOp { op: UnaryOp::Not, expr: expr.clone() },
    });
    let parts = principal.into_iter().chain(resource).chain(clauses);
    let all = parts.reduce(|left, right| binary(BinaryOp::And, left, right));
    Ok(all.unwrap_or(Expr::Literal(Literal::Bool(true))))
}

/// The names along a chain of attributes, such as `context`, `session`, `paused`.
pub(super) fn path(expr: &Expr) -> Option<Vec<&str>> {
    match expr {
        Expr::Var(Var::Principal) => Some(vec!["principal"]),
        Expr::Var(Var::Resource) => Some(vec!["resource"]),
        Expr::Var(Var::Context) => Some(vec!["context"]),
        Expr::GetAttr { expr, attr } => Some([path(expr)?, vec![attr.as_str()]].concat()),
        _ => None,
    }
}

/// Whether `test` holds of `expr` or of anything inside it.
pub(super) fn anywhere(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    expr.reduce(&|part| test(part).then_some(true), &|left, right| left || right, false)
}

/// A request carries the attributes and the teams of its principal and its resource, and of no other entity. An
/// attribute of anything but a plain chain of attributes could be such an entity's, so it counts too.
pub(super) fn reads_a_third_entity(kind: &Kind, condition: &Expr) -> bool {
    anywhere(condition, |part| {
        let (holder, attributes) = match part {
            Expr::GetAttr { expr, attr } => (expr, vec![attr.as_str()]),
            Expr::HasAttr { expr, attrs } => (expr, attrs.iter().map(|attr| attr.as_str()).collect()),
            Expr::BinaryOp { op: BinaryOp::In, left, right } => {
                return asks_for_anothers_teams(kind, left, right);
            }
            Expr::Is { expr, in_expr: Some(right), .. } => return asks_for_anothers_teams(kind, expr, right),
            _ => return false,
        };
        let Some(chain) = path(holder).map(|holder| [holder, attributes].concat()) else { return true };
        let mut holders = (1..chain.len()).filter_map(|length| kind.facts.field(&chain[..length]));
        holders.any(|field| matches!(field.shape, Shape::Entity { .. }))
    })
}

/// Whether `member in group` turns on the teams of an employee that need not be the principal.
fn asks_for_anothers_teams(kind: &Kind, member: &Expr, group: &Expr) -> bool {
    let is_of_type = |expr: &Expr, wanted: &str| match (expr, path(expr)) {
        (Expr::Literal(Literal::EntityUID(uid)), _) => uid.ty.to_string() == wanted,
        (_, Some(fact)) => kind.facts.field(&fact).is_some_and(|field| field.shape.names(wanted)),
        _ => false,
    };
    let may_be = |expr: &Expr, wanted: &str| anywhere(expr, |part| is_of_type(part, wanted));
    !matches!(member, Expr::Var(_)) && may_be(member, EmployeeName::NAME) && may_be(group, TeamName::NAME)
}

pub(super) fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    Expr::BinaryOp { op, left: Arc::new(left), right: Arc::new(right) }
}

fn related(var: Var, op: BinaryOp, one: &EntityOrSlot) -> Option<Expr> {
    let EntityOrSlot::Entity(uid) = one else { return None };
    Some(binary(op, Expr::Var(var), Expr::Literal(Literal::EntityUID(uid.clone()))))
}
