// What is claimed of an employee's workspaces. `cedarchest policy prove` proves each claim for every request.
//
// These take no part in any decision. A `forbid` here claims that no request it matches is ever allowed,
// whatever a site's policies say. A `permit` claims that the built-in policies allow every request it matches.
// The sentence of a `permit` takes for granted what the condition spells out: that the employee is the one it was,
// is under no restraint, has `computer_use` and no tool lists, and, to start or change anything, that the threat level is GREEN.

// ---- Never ----

@id("nobody-reaches-anothers-workspace")
@says("No employee reaches a workspace, in any way, without owning it or holding an Admin's share of it: one for a team that it is in, or one that was given to this very employee.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.owner != principal }
unless {
  action != Action::"create" && principal has share && principal.share.workspace == resource &&
  ((principal.share has team && principal in principal.share.team) ||
    (principal.share has personal && principal.share.personal.employee == principal &&
      principal.credential == principal.share.personal.credential &&
      principal.share.personal.givenAt >= principal.removedAt))
};

@id("a-name-is-not-enough")
@says("No employee reaches an existing workspace as its owner if it lacks the credential, or if the workspace dates from before its name was removed.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.owner == principal && action != Action::"create" }
unless { principal.credential == resource.credential && principal.removedAt <= resource.ownedSince };

@id("a-reader-takes-no-lease")
@says("With a share to read, an employee only sees a workspace's status, lists it and reads it.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.owner != principal }
unless { action in [Action::"status", Action::"list", Action::"read"] || (principal has share && principal.share.write) };

@id("nothing-from-before-a-share")
@says("No share shows or brings back a revision from before it was given.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.owner != principal && context has revision }
unless { principal has share && context has revision && context.revision >= principal.share.since };

@id("revoked-means-status-only")
@says("A revoked workspace gives its owner its status and nothing else.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.state == State::"revoked" }
unless { action == Action::"status" };

@id("expired-means-read-only")
@says("An expired workspace can only be looked at, listed and read.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.state == State::"expired" && action != Action::"create" }
unless { action in [Action::"status", Action::"list", Action::"read"] };

@id("other-states-are-closed")
@says("An employee gets nothing from an ownerless, half-deleted or failed workspace, and nothing out of one that is still being created.")
forbid (principal is Employee, action, resource is Workspace)
unless { [State::"ready", State::"expired", State::"revoked"].contains(resource.state) }
unless { resource.state == State::"creating" && action in [Action::"create", Action::"hold"] };

@id("nothing-without-both-switches")
@says("No workspace is created, attached, kept attached or changed without the global switch and the employee's own.")
forbid (
  principal,
  action in [Action::"create", Action::"attach", Action::"hold", Action::"write", Action::"remove"],
  resource
)
unless { context.enabled && principal.workspaces && principal.computerUse };

@id("nothing-changes-unless-green")
@says("No computer or shell session starts and no workspace is created, attached or changed unless the threat level is GREEN.")
forbid (
  principal,
  action in [Action::"start", Action::"open_shell", Action::"create", Action::"attach", Action::"write", Action::"remove"],
  resource
)
when { context.threat != Threat::"GREEN" };

@id("no-change-without-a-running-session")
@says("A workspace is changed only from a session that is running and not paused, or by an Admin's upload.")
forbid (principal, action in [Action::"write", Action::"remove"], resource)
when { context.session.paused || !(context.session.running || context has uploadedBy) };

@id("no-change-without-the-lease")
@says("A workspace is changed or kept attached only by the running session that holds its live lease, apart from an Admin's upload.")
forbid (principal, action in [Action::"hold", Action::"write", Action::"remove"], resource)
unless {
  resource.leased && context.session.running && context.session has lease &&
  context.session.lease == { workspace: resource, epoch: resource.leaseEpoch }
}
unless {
  context has uploadedBy &&
  (if context.session has lease then resource.leased && context.session.lease.epoch == resource.leaseEpoch else true)
};

@id("no-write-without-room")
@says("No write takes a workspace past a quota or further past it, and none eats into the disk's reserve.")
forbid (principal, action == Action::"write", resource)
unless {
  (context.bytesAfter <= context.maxBytes || context.bytesAfter <= context.bytesBefore) &&
  (context.filesAfter <= context.maxFiles || context.filesAfter <= context.filesBefore) &&
  context.minFreeBytes < context.freeBytesAfter
};

@id("no-workspace-past-the-limit")
@says("No employee that has `max_per_agent` workspaces creates another.")
forbid (principal, action == Action::"create", resource)
unless { context.owned < context.maxPerAgent };

@id("a-lease-is-never-shared")
@says("A workspace that one session holds is attached by no other.")
forbid (principal, action == Action::"attach", resource)
when { resource.leased }
unless { context.session has lease && context.session.lease == { workspace: resource, epoch: resource.leaseEpoch } };

@id("tool-lists-hold")
@says("No employee uses a tool that is denied to it, or that its list of allowed tools leaves out.")
forbid (principal is Employee, action, resource)
when {
  context has tool &&
  (principal.deniedTools.contains(context.tool) ||
    !(principal.allowedTools.isEmpty() || principal.allowedTools.contains(context.tool)))
};

@id("a-mount-is-a-read")
@says("No workspace is mounted for an employee that may not use the read tool, nor attached at all for one to whom it is denied.")
forbid (principal, action in [Action::"create", Action::"attach"], resource)
unless {
  !principal.deniedTools.contains("computer_workspace_read") &&
  (!context.mounted || principal.allowedTools.isEmpty() || principal.allowedTools.contains("computer_workspace_read"))
};

@id("maintenance-loses-nothing")
@says("Maintenance never touches a live lease, and erases only what an unfinished create or delete left.")
forbid (principal is Maintenance, action, resource is Workspace)
when {
  (resource.leased && action != Action::"settle") ||
  (action == Action::"erase" &&
    [State::"ready", State::"expired", State::"revoked", State::"ownerless"].contains(resource.state))
};

@id("a-second-gateway-does-no-upkeep")
@says("A gateway without the instance lock does no upkeep of the registry beyond what a call of its own needs.")
forbid (principal, action in [Action::"settle", Action::"release", Action::"expire", Action::"erase"], resource)
when { !principal.holdsInstanceLock && (!context.forCall || action in [Action::"release", Action::"expire"]) };

// ---- Always ----

@id("an-owner-can-read")
@says("An owner can list and read a ready or expired workspace, with no session, at any threat level, with workspaces switched off.")
permit (principal, action in [Action::"status", Action::"list", Action::"read"], resource)
when {
  principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner == principal && resource.credential == principal.credential &&
  principal.removedAt < resource.ownedSince &&
  (resource.state == State::"ready" || resource.state == State::"expired" ||
    (resource.state == State::"revoked" && action == Action::"status"))
}
unless { principal has suspended };

@id("an-owner-can-write")
@says("With both switches, an owner's running session can remove files from the ready workspace that it holds. While the disk has room it can write within the quotas, and past them if nothing grows.")
permit (principal, action in [Action::"write", Action::"remove"], resource)
when {
  principal.computerUse && principal.workspaces && context.enabled && context.threat == Threat::"GREEN" &&
  principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner == principal && resource.credential == principal.credential &&
  principal.removedAt < resource.ownedSince && resource.state == State::"ready" &&
  context.session.running && !context.session.paused && resource.leased &&
  context.session has lease && context.session.lease == { workspace: resource, epoch: resource.leaseEpoch }
}
when {
  action == Action::"remove" ||
  (context has bytesAfter && context.freeBytesAfter > context.minFreeBytes &&
    ((context.bytesAfter <= context.maxBytes && context.filesAfter <= context.maxFiles) ||
      (context.bytesAfter <= context.bytesBefore && context.filesAfter <= context.filesBefore)))
}
unless { principal has suspended || principal has paused };

@id("a-share-can-be-read")
@says("An employee can list and read a ready or expired workspace that is shared with it or with one of its teams, and see its history since then.")
permit (principal, action in [Action::"status", Action::"list", Action::"read"], resource)
when {
  principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner != principal && [State::"ready", State::"expired"].contains(resource.state) &&
  principal has share && principal.share.workspace == resource &&
  ((principal.share has team && principal in principal.share.team) ||
    (principal.share has personal && principal.share.personal.employee == principal &&
      principal.credential == principal.share.personal.credential &&
      principal.share.personal.givenAt > principal.removedAt)) &&
  !(context has revision && context.revision < principal.share.since)
}
unless { principal has suspended };

@id("a-share-to-write-can-be-attached")
@says("With both switches, a member of a team that may write a ready workspace can attach it while no session holds it.")
permit (principal, action == Action::"attach", resource)
when {
  principal.computerUse && principal.workspaces && context.enabled && context.threat == Threat::"GREEN" &&
  principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner != principal && resource.state == State::"ready" && !resource.leased &&
  principal has share.team && principal.share.workspace == resource && principal.share.write &&
  principal in principal.share.team
}
unless { principal has suspended };

@id("an-employee-can-create")
@says("An employee with both switches can create a workspace while it has fewer than `max_per_agent`.")
permit (principal, action == Action::"create", resource)
when {
  principal.computerUse && principal.workspaces && context.enabled && context.threat == Threat::"GREEN" &&
  principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner == principal && resource.state == State::"creating" && context.owned < context.maxPerAgent
}
unless { principal has suspended };

@id("an-owner-can-attach")
@says("An owner with both switches can attach a ready workspace that no session holds.")
permit (principal, action == Action::"attach", resource)
when {
  principal.computerUse && principal.workspaces && context.enabled && context.threat == Threat::"GREEN" &&
  principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner == principal && resource.credential == principal.credential &&
  principal.removedAt < resource.ownedSince && resource.state == State::"ready" && !resource.leased
}
unless { principal has suspended };

@id("an-owner-keeps-its-lease")
@says("With both switches, an owner's running session keeps the lease that it holds, paused or not.")
@sites("any")
permit (principal, action == Action::"hold", resource)
when {
  principal.computerUse && principal.workspaces && context.enabled &&
  resource.owner == principal && resource.credential == principal.credential &&
  principal.removedAt < resource.ownedSince && [State::"creating", State::"ready"].contains(resource.state) &&
  context.session.running && resource.leased &&
  context.session has lease && context.session.lease == { workspace: resource, epoch: resource.leaseEpoch }
}
unless { principal has suspended };

@id("an-employee-can-ask-what-it-has")
@says("An employee can ask which workspaces it has, at any threat level, with workspaces switched off.")
permit (principal, action == Action::"enumerate", resource)
when { principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() }
unless { principal has suspended };

@id("the-first-gateway-tidies-up")
@says("Where no session holds a workspace, the gateway with the instance lock can settle and release it, record that it has expired, and erase what an unfinished create or delete left.")
@sites("any")
permit (principal, action in [Action::"settle", Action::"release", Action::"expire", Action::"erase"], resource)
when { principal.holdsInstanceLock && !resource.leased }
when { action != Action::"expire" || resource.state == State::"expired" }
when { action != Action::"erase" || [State::"creating", State::"failed_create", State::"deleting"].contains(resource.state) };
