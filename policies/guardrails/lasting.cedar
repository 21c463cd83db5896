// Which yes can last, and what a grant is worth.

// ---- Answering ----

@id("some-answers-are-for-once")
@code("forbidden")
@reason("Full access, a wider mode or preset, a protected file, a write under read-only and a terminal's request are approved for once only.")
forbid (principal, action == Action::"decide", resource)
when { context has answer && context.answer.approve && context.answer.scope != Scope::"once" }
unless {
  resource has asks && [CardKind::"call", CardKind::"escalation"].contains(resource.asks.kind) &&
  !resource.asks.fullAccess && !resource.asks.onceOnly
};

@id("a-session-grant-needs-a-session")
@code("wrong_state")
@reason("This call was made in no session. Approve it for once, for a day or always.")
forbid (principal, action == Action::"decide", resource)
when {
  context has answer && context.answer.approve && context.answer.scope == Scope::"session" &&
  resource has asks && !resource.asks.inSession
};

@id("a-yes-to-full-access-is-acknowledged")
@code("acknowledgement_required")
@reason("Full access runs commands with no sandbox, where they can read and change the gateway's home. Acknowledge that to approve it.")
forbid (principal, action == Action::"decide", resource)
when {
  resource has asks && resource.asks.fullAccess &&
  context has answer && context.answer.approve && !context.answer.acknowledged
};

// ---- Using a grant ----

@id("a-grant-is-one-employees")
@code("approval_required")
@reason("The grant was given to another employee, or to an earlier one of this name.")
forbid (principal, action == Action::"use_grant", resource)
unless { resource.employee == principal && principal.removedAt <= resource.removedAt };

// One that was given in the future shows that the clock has jumped, so its age is unknown.
@id("a-grant-runs-out")
@code("approval_required")
@reason("The grant has run out, or was given for another session.")
forbid (principal, action == Action::"use_grant", resource)
when {
  (resource has until && (context.now < resource.givenAt || context.now >= resource.until)) ||
  (resource has session && !(context has sessionId && context.sessionId == resource.session))
};

@id("a-grant-covers-the-call")
@code("approval_required")
@reason("The grant was given for other paths, hosts, calls or policies.")
forbid (principal, action == Action::"use_grant", resource)
unless {
  resource.cover.reach.read.containsAll(context.wanted.reach.read) &&
  resource.cover.reach.write.containsAll(context.wanted.reach.write) &&
  resource.cover.reach.hosts.containsAll(context.wanted.reach.hosts) &&
  resource.cover.targets.containsAll(context.wanted.targets) &&
  resource.cover.calls.containsAll(context.wanted.calls) &&
  resource.cover.policies.containsAll(context.wanted.policies)
};

@id("no-grant-for-what-is-once-only")
@code("approval_required")
@reason("A person has to approve this each time.")
forbid (principal, action == Action::"use_grant", resource)
when { context.fullAccess || context.onceOnly };
