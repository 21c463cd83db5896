//! An employee's requests about workspaces, one function for each action in the schema. They state facts only.

use super::{Call, Entity, Limits, Request, SessionFacts, Usage, Workspace, WorkspaceId, reference};
use crate::facts;

/// How a change would alter the room that a workspace and the disk have left.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub before: Usage,
    pub after: Usage,
    pub free_bytes_after: i64,
}

/// The gateway's side of a session start.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// Whether `[computer_use]` is valid.
    pub configured: bool,
    pub sessions: i64,
    pub max_sessions: i64,
}

pub fn start(
    call: &Call,
    session: &SessionFacts,
    wanted: Option<&WorkspaceId>,
    capacity: Capacity,
) -> Request {
    let mut context = facts! {
        "configured": capacity.configured,
        "session": session.fact(),
        "sessions": capacity.sessions,
        "maxSessions": capacity.max_sessions,
    };
    context.extend(wanted.map(|id| ("workspace".to_owned(), reference("Workspace", id.as_str()))));
    call.request("start", Entity::gateway(), context)
}

/// `owned` counts the employee's workspaces that are being created, ready or revoked.
pub fn create(call: &Call, workspace: &Workspace, limits: Limits, owned: i64, mounted: bool) -> Request {
    let context = facts! {
        "enabled": limits.enabled,
        "mounted": mounted,
        "owned": owned,
        "maxPerAgent": limits.max_per_agent,
    };
    call.on_workspace("create", workspace, context)
}

pub fn attach(
    call: &Call,
    workspace: &Workspace,
    limits: Limits,
    session: &SessionFacts,
    mounted: bool,
) -> Request {
    let context = facts! { "enabled": limits.enabled, "mounted": mounted, "session": session.fact() };
    call.on_workspace("attach", workspace, context)
}

/// Going on holding a lease. It is no tool's request, so it has none of a call's facts.
pub fn hold(call: &Call, workspace: &Workspace, limits: Limits, session: &SessionFacts) -> Request {
    let context = facts! { "enabled": limits.enabled, "session": session.fact() };
    Request::new(call.employee.entity(Some(&workspace.id)), "hold", workspace.entity(), context)
}

pub fn enumerate(call: &Call) -> Request {
    call.request("enumerate", Entity::gateway(), facts! {})
}

pub fn status(call: &Call, workspace: &Workspace) -> Request {
    call.on_workspace("status", workspace, facts! {})
}

pub fn list(call: &Call, workspace: &Workspace) -> Request {
    call.on_workspace("list", workspace, facts! {})
}

/// This and the next two still need their paths: see [`Request::for_paths`].
pub fn read(call: &Call, workspace: &Workspace) -> Request {
    call.on_workspace("read", workspace, facts! {})
}

pub fn write(
    call: &Call,
    workspace: &Workspace,
    limits: Limits,
    session: &SessionFacts,
    room: Footprint,
) -> Request {
    let context = facts! {
        "enabled": limits.enabled,
        "session": session.fact(),
        "bytesBefore": room.before.bytes_used,
        "bytesAfter": room.after.bytes_used,
        "maxBytes": limits.max_bytes,
        "filesBefore": room.before.files_used,
        "filesAfter": room.after.files_used,
        "maxFiles": limits.max_files,
        "freeBytesAfter": room.free_bytes_after,
        "minFreeBytes": limits.min_free_bytes,
    };
    call.on_workspace("write", workspace, context)
}

pub fn remove(call: &Call, workspace: &Workspace, limits: Limits, session: &SessionFacts) -> Request {
    call.on_workspace("remove", workspace, facts! { "enabled": limits.enabled, "session": session.fact() })
}
