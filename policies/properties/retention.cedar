// What is claimed of leases, expiry and lost owners, in terms of the clock and of what is stored.
// workspaces.cedar says how to read a property.

// ---- Never ----

@id("retention-runs-out")
@says("Once its retention has run out, a finished workspace that no session holds is neither attached nor changed.")
forbid (principal, action in [Action::"attach", Action::"hold", Action::"write", Action::"remove"], resource)
when {
  resource has record && resource.record.state != State::"creating" &&
  resource.record has expiresAt && resource.record.now >= resource.record.expiresAt &&
  !(resource.record has lease && resource.record.now < resource.record.lease.until && !resource.record.lease.holderDead)
};

@id("nothing-expires-early")
@says("No workspace is recorded as expired before its time, or while retention is off.")
forbid (principal, action == Action::"expire", resource)
when {
  resource.state != State::"expired" ||
  (resource has record && resource.record.state != State::"expired" &&
    !(resource.record has expiresAt && resource.record.now >= resource.record.expiresAt))
};

@id("a-dead-lease-changes-nothing")
@says("A lease that has run out, or whose gateway is provably gone, neither changes a workspace nor keeps it attached. An Admin's upload needs none.")
forbid (principal, action in [Action::"hold", Action::"write", Action::"remove"], resource)
when {
  resource has record &&
  (if resource.record has lease
   then resource.record.now >= resource.record.lease.until || resource.record.lease.holderDead
   else true)
}
unless { context has uploadedBy };

@id("a-live-lease-is-left-alone")
@says("Until a lease runs out or its gateway is provably gone, maintenance does not release, expire or erase the workspace.")
forbid (principal, action in [Action::"release", Action::"expire", Action::"erase"], resource)
when {
  resource has record &&
  resource.record has lease && resource.record.now < resource.record.lease.until && !resource.record.lease.holderDead
};

@id("the-summary-is-true")
@says("Apart from a fence, a revoke or a delete, nothing is allowed on a `state` or a `leased` that the record does not bear out. A site's policies can rely on both.")
forbid (principal, action, resource is Workspace)
when { resource has record }
unless { action in [Action::"fence", Action::"revoke", Action::"delete"] }
unless {
  resource has record &&
  (if resource.record has lease
   then resource.leased == !(resource.record.lease.holderDead || resource.record.lease.until <= resource.record.now)
   else !resource.leased) &&
  (if [State::"creating", State::"failed_create", State::"deleting", State::"ownerless"].contains(resource.record.state)
   then resource.state == resource.record.state
   else if !(resource.record has owner && resource.record.owner.credential == resource.credential) ||
     (resource.record has owner && resource.record.owner.removedAt > resource.ownedSince)
   then resource.state == State::"ownerless"
   else if resource.record.state != State::"ready" || resource.leased ||
     !(resource.record has expiresAt && resource.record.now >= resource.record.expiresAt)
   then resource.state == resource.record.state
   else resource.state == State::"expired")
};

@id("no-shell-is-forgotten-early")
@says("A shell session's record is deleted only when nobody has it open and it has gone unused for 30 days.")
forbid (principal, action == Action::"forget_shell", resource)
when { resource.held || context.now <= 0 || resource.lastUsed >= context.now - 2592000000 };

// ---- Always ----

@id("a-workspace-lasts-its-time")
@says("Until its retention runs out, an owner with both switches can attach a ready workspace that has no live lease.")
permit (principal, action == Action::"attach", resource)
when {
  principal.computerUse && principal.workspaces && context.enabled && context.threat == Threat::"GREEN" &&
  principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner == principal && resource.credential == principal.credential && principal.removedAt < resource.ownedSince &&
  resource has record && resource.record.state == State::"ready" && resource.record has owner &&
  resource.record.owner == { credential: principal.credential, removedAt: principal.removedAt } &&
  !(resource.record has expiresAt && resource.record.now >= resource.record.expiresAt) &&
  !(resource.record has lease && resource.record.now < resource.record.lease.until && !resource.record.lease.holderDead)
}
unless { principal has suspended };

@id("expiry-takes-no-file-away")
@says("An owner can list and read its workspace however long ago its retention ran out.")
permit (principal, action in [Action::"status", Action::"list", Action::"read"], resource)
when {
  principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.owner == principal && resource.credential == principal.credential && principal.removedAt < resource.ownedSince &&
  resource has record && [State::"ready", State::"expired"].contains(resource.record.state) &&
  resource.record has owner &&
  resource.record.owner == { credential: principal.credential, removedAt: principal.removedAt }
}
unless { principal has suspended };

@id("old-shells-are-forgotten")
@says("Any gateway can delete the record of a shell session that nobody has open and that has gone unused for 30 days.")
@sites("any")
permit (principal, action == Action::"forget_shell", resource)
when { !resource.held && context.now > 0 && resource.lastUsed < context.now - 2592000000 };
