//! The ways by which what a labelled employee has seen can leave, and which of them a rule has forgotten.
//!
//! A way counts as thought of if some `forbid` on the same label can refuse it. Whether that closes it is for a
//! property to claim, and for the solver to prove.

use cedar_policy::pst::{Expr, Var};

use super::compared::texts;
use super::kind::Subject;
use super::scene::{anywhere, path};
use super::sketch::Sketch;
use super::surroundings::Surroundings;
use crate::home::Preset;
use crate::policy::{CALL_TOOL, Rule};

pub(super) struct WayOut {
    pub action: &'static str,
    /// A fact that tells it from the action's other cases.
    case: Option<(&'static str, &'static str)>,
    /// Whether it leads to another employee, who then has the label too.
    is_to_a_colleague: bool,
    pub message: &'static str,
}

const FULL_ACCESS: (&str, &str) = ("context.mode", "danger-full-access");
const CONFINED: (&str, &str) = ("context.mode", "workspace-write");
const WAYS_OUT: [WayOut; 8] = [
    WayOut {
        action: "connect",
        case: Some(("context.via", "browser")),
        is_to_a_colleague: false,
        message: "way-out-connect",
    },
    WayOut {
        action: "connect",
        case: Some(("context.via", "shell")),
        is_to_a_colleague: false,
        message: "way-out-connect",
    },
    WayOut {
        action: "connect",
        case: Some(("context.via", "server")),
        is_to_a_colleague: false,
        message: "way-out-connect",
    },
    WayOut { action: CALL_TOOL, case: None, is_to_a_colleague: false, message: "way-out-tool" },
    WayOut {
        action: "exec",
        case: Some(FULL_ACCESS),
        is_to_a_colleague: false,
        message: "way-out-full-access",
    },
    WayOut { action: "write", case: None, is_to_a_colleague: true, message: "way-out-workspace" },
    WayOut { action: "exec", case: Some(CONFINED), is_to_a_colleague: true, message: "way-out-folder" },
    WayOut { action: "write_file", case: Some(CONFINED), is_to_a_colleague: true, message: "way-out-folder" },
];

/// The labels that `condition` tests for by name.
pub(super) fn labels_in(condition: &Expr) -> Vec<String> {
    texts(condition, &["principal.labels"]).iter().map(ToString::to_string).collect()
}

/// Each with whether it undoes `own`, which is a `forbid` as `others` are. A rule that binds no way out has none.
pub(super) fn forgotten(
    subject: &Subject,
    surroundings: &Surroundings,
    own: (&Rule, &Expr),
    others: &[(&Rule, &Expr)],
) -> Vec<(&'static WayOut, bool)> {
    let labels = labels_in(own.1);
    let can_refuse = |(rule, condition): &(&Rule, &Expr), way: &WayOut| {
        let kinds =
            subject.kinds.iter().filter(|kind| kind.action == way.action && kind.is_in_scope(&rule.policy));
        let (known, optional) = (Vec::from_iter(way.case), vec![("audience", way.is_to_a_colleague)]);
        kinds
            .map(|kind| Sketch { known: known.clone(), optional: optional.clone(), ..Sketch::of(kind) })
            .any(|it| it.truth(condition) != Some(false))
    };
    if !own.0.reads_labels() || !WAYS_OUT.iter().any(|way| !way.is_to_a_colleague && can_refuse(&own, way)) {
        return Vec::new();
    }
    let is_alike = |(rule, condition): &&(&Rule, &Expr)| {
        let theirs = labels_in(condition);
        rule.reads_labels() && (theirs.is_empty() || theirs.iter().any(|label| labels.contains(label)))
    };
    let staff = || surroundings.employees.iter().map(|(_, agent)| agent);
    let defeats = |way: &WayOut| match way.action {
        _ if way.is_to_a_colleague => is_for_some_only(own.1),
        CALL_TOOL => staff().any(|agent| !agent.servers.is_empty()),
        "exec" => {
            staff().all(|agent| !agent.shell)
                || staff().any(|it| it.shell && it.widest_preset() == Preset::DangerFullAccess)
        }
        _ => true,
    };
    let is_open =
        |way: &&WayOut| !others.iter().filter(is_alike).chain([&own]).any(|rule| can_refuse(rule, way));
    let mut open: Vec<_> = WAYS_OUT.iter().filter(is_open).map(|way| (way, defeats(way))).collect();
    open.dedup_by_key(|(way, _)| way.message);
    open
}

/// Whether it asks who the employee is, so that a colleague may be free of it.
fn is_for_some_only(condition: &Expr) -> bool {
    anywhere(condition, |part| match part {
        Expr::BinaryOp { left, right, .. } => {
            [left, right].iter().any(|side| ***side == Expr::Var(Var::Principal))
        }
        Expr::Is { expr, in_expr, .. } => {
            in_expr.is_some() && path(expr).is_some_and(|it| it == ["principal"])
        }
        _ => false,
    })
}
