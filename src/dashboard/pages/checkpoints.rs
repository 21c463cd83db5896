//! An employee's checkpoints, beside what came after the chosen one.

use minijinja::context;
use minijinja::value::Serde;
use serde_json::Value;

use crate::base::diff;
use crate::base::{CheckpointId, refusal};
use crate::dashboard::arguments::MethodArguments;
use crate::dashboard::methods;
use crate::dashboard::paging::Paged;
use crate::dashboard::visit::{Fields, PageResult, Visit};
use crate::guard::Role;
use crate::shell::Cause;

pub(super) fn checkpoints(visit: &Visit) -> PageResult {
    let Visit { gateway, operator, query, reader, .. } = visit;
    let list = gateway.shells.checkpoints(operator, query.parse("employee")?)?;
    let page = Paged::of(&list.checkpoints, query.parse("page")?);
    let newest = page.rows.iter().find(|it| it.cause != Cause::Outside).or(page.rows.first());
    // A viewer would be refused, with a row in the logs, for opening the page.
    let newest = newest.filter(|_| operator.role != Role::Viewer);
    let id: Option<CheckpointId> = query.parse("id")?.or(newest.map(|it| it.id.clone()));
    let values = context! {
        employees => Serde(&list.employees),
        employee => Serde(&list.employee),
        uncovered => Serde(&list.uncovered),
        several_roots => list.checkpoints.windows(2).any(|pair| pair[0].root != pair[1].root),
        page => Serde(&page),
        id => Serde(&id),
    };
    let chosen = match id.map(|id| gateway.shells.inspect_checkpoint(operator, id, query.get("file"))) {
        None => context! {},
        Some(Err(refusal)) => context! { problem => reader.wording(&refusal) },
        Some(Ok(it)) => {
            let texts = it.detail.changes.iter().map(|change| change.texts.as_ref());
            context! {
                chosen => Serde(&it.detail),
                hunks => Serde(texts.map(|texts| texts.map(|[old, new]| diff::hunks(old, new))).collect::<Vec<_>>()),
                overwrites => Serde(it.overwrites.as_ref().ok()),
                problem => it.overwrites.as_ref().err().map(|refusal| reader.wording(refusal)),
            }
        }
    };
    visit.show("checkpoints.html", context! { ..chosen, ..values })
}

/// A restore that left something out is not confirmed as done. What it left is said instead.
pub(super) fn restore(visit: &Visit, form: &Fields) -> PageResult {
    const METHOD: &str = "checkpoints.restore";
    let arguments = MethodArguments::Form(&visit.body);
    let done = methods::run(&visit.gateway, &visit.operator, visit.reader.language, METHOD, arguments)?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let left = done["not_restored"].as_array().into_iter().flatten();
    let left: Vec<String> = left.map(|it| format!("{} ({})", text(&it["path"]), text(&it["why"]))).collect();
    if done["not_restored_count"] == done["ignored_count"] {
        return Ok(visit.done(if left.is_empty() { METHOD } else { "checkpoints.restore-but" }, form));
    }
    Err(refusal!(Conflict, "dash-restored-partly", paths = left.join(", ")))
}
