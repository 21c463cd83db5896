// What is claimed of answers that last, and of grants. workspaces.cedar says how to read a property.

// ---- Never ----

@id("what-is-once-only-never-lasts")
@says("No yes to Full access, a wider mode, a protected file, a write under read-only, a preset or a terminal's request makes a grant.")
forbid (principal, action == Action::"decide", resource)
when { context has answer && context.answer.approve && context.answer.scope != Scope::"once" }
when {
  if resource has asks then
    resource.asks.fullAccess || resource.asks.onceOnly ||
    [CardKind::"preset", CardKind::"workspace", CardKind::"home"].contains(resource.asks.kind)
  else true
};

@id("no-grant-for-a-session-that-is-none")
@says("A yes is given for the session only to a call that was made in one.")
forbid (principal, action == Action::"decide", resource)
when { context has answer && context.answer.approve && context.answer.scope == Scope::"session" }
unless { resource has asks && resource.asks.inSession };

@id("full-access-is-approved-knowingly")
@says("A request for Full access, for one call or as a preset, gets a yes only from an Admin who has acknowledged what it means.")
forbid (principal, action == Action::"decide", resource)
when { resource has asks && resource.asks.fullAccess && context has answer && context.answer.approve }
unless { context has answer && context.answer.acknowledged && principal.role == Role::"admin" };

@id("nobody-inherits-a-grant")
@says("A grant serves neither another employee nor a later one of the same name.")
forbid (principal, action == Action::"use_grant", resource)
when { principal != resource.employee || principal.removedAt > resource.removedAt };

@id("a-grant-ends-with-its-time-or-session")
@says("A grant for a time serves only within that time, and one for a session only in that session.")
forbid (principal, action == Action::"use_grant", resource)
unless {
  (if resource has until then resource.givenAt <= context.now && context.now < resource.until else true) &&
  (if resource has session then context has sessionId && resource.session == context.sessionId else true)
};

@id("a-grant-gives-no-more-than-was-approved")
@says("A grant stands in for a card only for the paths, hosts or call that were approved, before the policies that asked then, and never for Full access or anything else that is for once only.")
forbid (principal, action == Action::"use_grant", resource)
when {
  context.onceOnly || context.fullAccess ||
  !resource.cover.policies.containsAll(context.wanted.policies) ||
  !resource.cover.calls.containsAll(context.wanted.calls) ||
  !resource.cover.targets.containsAll(context.wanted.targets) ||
  !resource.cover.reach.hosts.containsAll(context.wanted.reach.hosts) ||
  !resource.cover.reach.write.containsAll(context.wanted.reach.write) ||
  !resource.cover.reach.read.containsAll(context.wanted.reach.read)
};

// ---- Always ----

@id("an-admin-can-make-a-yes-last")
@says("An Admin in the dashboard can approve an agent's waiting call for the session, a day or always, unless it is for once only.")
@sites("any")
permit (principal, action == Action::"decide", resource)
when {
  principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity &&
  resource.state == CardState::"pending" && resource has asks &&
  (resource.asks.kind == CardKind::"call" || resource.asks.kind == CardKind::"escalation") &&
  resource.asks.inSession && !resource.asks.fullAccess && !resource.asks.onceOnly
};

@id("a-grant-can-be-used")
@says("An employee can use its lasting grant for just what was approved.")
@sites("any")
permit (principal, action == Action::"use_grant", resource)
when {
  resource.employee == principal && resource.removedAt == principal.removedAt && resource.cover == context.wanted &&
  !context.fullAccess && !context.onceOnly && !(resource has until) && !(resource has session)
}
unless { principal has suspended };

@id("an-admin-can-always-revoke-a-grant")
@says("An Admin in the dashboard can always revoke a grant.")
@sites("any")
permit (principal, action == Action::"revoke_grant", resource)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity };
