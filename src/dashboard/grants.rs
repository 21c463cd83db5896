//! The grants as an operator reads them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::cards::FieldView;
use crate::base::locale::Language;
use crate::base::{EmployeeName, Refusal};
use crate::gateway::Gateway;
use crate::guard::{Grant, GrantList, Operator, Scope};

#[derive(Serialize)]
pub(super) struct GrantViews {
    grants: Vec<GrantView>,
    unreadable: Vec<String>,
}

#[derive(Serialize)]
struct GrantView {
    id: String,
    employee: EmployeeName,
    scope: Scope,
    read_paths: BTreeSet<String>,
    write_paths: BTreeSet<String>,
    hosts: BTreeSet<String>,
    targets: BTreeSet<String>,
    call: Vec<FieldView>,
    policies: BTreeSet<String>,
    labels: BTreeSet<String>,
    session_id: Option<String>,
    given_by: String,
    given_at: Timestamp,
    expires_at: Option<Timestamp>,
    note: Option<String>,
}

pub(super) fn grant_views(
    gateway: &Gateway,
    operator: &Operator,
    language: Language,
) -> Result<GrantViews, Refusal> {
    let view = |Grant {
                    id, employee, scope, cover, call, session, given_by, given_at, until, note, ..
                }| GrantView {
        id,
        employee,
        scope,
        read_paths: cover.reach.read,
        write_paths: cover.reach.write,
        hosts: cover.reach.hosts,
        targets: cover.targets,
        call: FieldView::all(&call, language).into_iter().map(FieldView::masked).collect(),
        policies: cover.policies,
        labels: cover.labels.unwrap_or_default(),
        session_id: session,
        given_by,
        given_at,
        expires_at: until,
        note,
    };
    let GrantList { grants, unreadable } = gateway.gate.grants(operator)?;
    Ok(GrantViews { grants: grants.iter().map(|grant| view(Grant::clone(grant))).collect(), unreadable })
}
