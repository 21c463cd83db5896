//! Makes a rule on a workspace path bind every spelling of that path.
//!
//! Cedar compares text exactly. So for the actions that the schema marks `@any_spelling`, both sides are folded: the
//! request's path as it is translated, and what a policy compares it with as it is loaded. Any other action's path is a
//! file of the machine, and is compared as it is written, even by the same policy.

use std::sync::Arc;

use cedar_policy::Policy;
use cedar_policy::pst::{
    BinaryOp, Clause, EntityType, EntityUID, Expr, Literal, Name, PatternElem, PstConstructionError,
    StaticPolicy, Var,
};
use serde_json::Value;

use super::index::covers;
use super::load::Rule;
use crate::base::text::folded;

const PATH: &str = "path";

/// The names of the actions, by whether they are marked.
pub(super) struct Spellings {
    pub any: Vec<String>,
    pub exact: Vec<String>,
}

impl Spellings {
    /// What Cedar gets in place of a fact of `action`'s context, if that is its path.
    pub fn fold_fact(&self, action: &str, name: &str, fact: &Value) -> Option<Value> {
        let path =
            fact.as_str().filter(|_| name == PATH && self.any.iter().any(|marked| marked == action))?;
        Some(folded(path).into())
    }

    pub fn fold_rule(&self, rule: &mut Rule) -> Result<(), PstConstructionError> {
        let scope = rule.policy.action_constraint();
        let covers_one_of = |actions: &[String]| actions.iter().any(|action| covers(&scope, action));
        if !covers_one_of(&self.any) || !may_have_text_to_fold(&rule.text) {
            return Ok(());
        }
        let guard = covers_one_of(&self.exact).then(|| self.is_marked()).transpose()?;
        let written = rule.policy.to_pst()?.body().clone();
        let mut clauses = written.clauses().clone();
        for Clause::When(condition) | Clause::Unless(condition) in &mut clauses {
            fold_comparisons(Arc::make_mut(condition), guard.as_ref());
        }
        if clauses != *written.clauses() {
            rule.policy =
                Policy::from_pst(StaticPolicy::try_from(written.try_with_clauses(clauses)?)?.into())?;
        }
        Ok(())
    }

    /// `action in [Action::"read", …]`.
    fn is_marked(&self) -> Result<Arc<Expr>, PstConstructionError> {
        let ty = EntityType::from_name(Name::unqualified("Action")?);
        let uid = |name: &String| Literal::EntityUID(EntityUID { ty: ty.clone(), eid: name.into() });
        let marked = Expr::Set(self.any.iter().map(|name| Expr::Literal(uid(name)).into()).collect());
        Ok(Expr::BinaryOp { op: BinaryOp::In, left: Expr::Var(Var::Action).into(), right: marked.into() }
            .into())
    }
}

/// Taking a policy apart parses it again, which doubles the time to load it. An escape can stand for any letter.
fn may_have_text_to_fold(policy: &str) -> bool {
    let clauses = policy.split_once('{').map_or("", |(_, clauses)| clauses);
    clauses.contains('\\') || (clauses.contains(PATH) && folded(clauses) != clauses)
}

/// Where `guard` is given, the comparison as it was written stands beside the folded one, for the other actions.
fn fold_comparisons(expr: &mut Expr, guard: Option<&Arc<Expr>>) {
    use BinaryOp::{Contains, ContainsAll, ContainsAny, Eq, NotEq};
    parts(expr).into_iter().for_each(|part| fold_comparisons(Arc::make_mut(part), guard));
    let compares_the_path = match expr {
        Expr::Like { expr, .. } => may_be_the_path(expr),
        Expr::BinaryOp { op: Eq | NotEq | Contains | ContainsAll | ContainsAny, left, right } => {
            may_be_the_path(left) || may_be_the_path(right)
        }
        _ => false,
    };
    if !compares_the_path {
        return;
    }
    let written = expr.clone();
    parts(expr).into_iter().for_each(fold_texts);
    if let Expr::Like { pattern, .. } = expr {
        *pattern = fold_pattern(pattern);
    }
    if let Some(guard) = guard.filter(|_| *expr != written) {
        *expr = Expr::IfThenElse {
            cond: guard.clone(),
            then_expr: expr.clone().into(),
            else_expr: written.into(),
        };
    }
}

/// Text travels through `if`, sets and records, and through nothing else.
fn may_be_the_path(value: &Expr) -> bool {
    match value {
        Expr::GetAttr { expr, attr } => attr == PATH || may_be_the_path(expr),
        Expr::IfThenElse { then_expr, else_expr, .. } => {
            may_be_the_path(then_expr) || may_be_the_path(else_expr)
        }
        Expr::Set(items) => items.iter().any(|item| may_be_the_path(item)),
        Expr::Record(fields) => fields.values().any(|field| may_be_the_path(field)),
        _ => false,
    }
}

fn fold_texts(value: &mut Arc<Expr>) {
    match Arc::make_mut(value) {
        Expr::Literal(Literal::String(text)) => *text = folded(text).into(),
        Expr::IfThenElse { then_expr, else_expr, .. } => {
            [then_expr, else_expr].into_iter().for_each(fold_texts)
        }
        whole @ (Expr::GetAttr { .. } | Expr::Set(_) | Expr::Record(_)) => {
            parts(whole).into_iter().for_each(fold_texts);
        }
        _ => {}
    }
}

/// The text between two wildcards is folded as a whole, so that a letter and its accent stay together.
fn fold_pattern(pattern: &[PatternElem]) -> Vec<PatternElem> {
    let fold = |piece: &String| folded(piece).chars().map(PatternElem::Char).collect::<Vec<_>>();
    between_wildcards(pattern).iter().map(fold).collect::<Vec<_>>().join(&PatternElem::Wildcard)
}

/// The texts before, between and after the wildcards of a `like` pattern.
pub(crate) fn between_wildcards(pattern: &[PatternElem]) -> Vec<String> {
    let letter = |element: &PatternElem| if let PatternElem::Char(c) = element { Some(*c) } else { None };
    let pieces = pattern.split(|element| *element == PatternElem::Wildcard);
    pieces.map(|piece| piece.iter().filter_map(letter).collect()).collect()
}

fn parts(expr: &mut Expr) -> Vec<&mut Arc<Expr>> {
    match expr {
        Expr::UnaryOp { expr, .. }
        | Expr::GetAttr { expr, .. }
        | Expr::HasAttr { expr, .. }
        | Expr::Like { expr, .. } => vec![expr],
        Expr::BinaryOp { left, right, .. } => vec![left, right],
        Expr::Is { expr, in_expr, .. } => [expr].into_iter().chain(in_expr).collect(),
        Expr::IfThenElse { cond, then_expr, else_expr } => vec![cond, then_expr, else_expr],
        Expr::Set(items) => items.iter_mut().collect(),
        Expr::Record(fields) => fields.values_mut().collect(),
        Expr::VariadicOp { left, rights, .. } => [left].into_iter().chain(rights.iter_mut()).collect(),
        _ => Vec::new(),
    }
}
