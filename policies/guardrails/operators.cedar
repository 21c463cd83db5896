// Who counts as an operator, and what an approval has to cover.
// A terminal cannot be told from an agent with a shell, so authority comes from the dashboard alone.

// ---- Who ----

@id("agents-are-not-operators")
@code("agent_identity")
@reason("This process carries an agent's identity, so it cannot run operator commands. Run the command in a terminal of your own.")
forbid (principal is Operator, action, resource)
when { principal.agentIdentity };

// Whoever follows the one-time link has no role yet.
@id("dashboard-needs-a-sign-in")
@code("forbidden")
@reason("Sign in to the dashboard first.")
forbid (principal is Operator, action, resource)
when { principal.surface == Surface::"dashboard" && principal.role == Role::"unverified" }
unless { action == Action::"add_account" };

@id("inbox-needs-a-sign-in")
@code("forbidden")
@reason("The inbox is shown only in the dashboard. Sign in there.")
forbid (principal, action in [Action::"list_approvals", Action::"list_grants"], resource)
unless { principal.surface == Surface::"dashboard" };

@id("only-dashboard-admins-decide")
@code("forbidden")
@reason("Only an Admin can do this, and only in the dashboard.")
forbid (
  principal,
  action in [
    Action::"decide", Action::"revoke_grant", Action::"set_threat", Action::"set_switch", Action::"lift_narrowing",
    Action::"edit_employee", Action::"edit_team"
  ],
  resource
)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" };

@id("viewers-change-nothing")
@code("forbidden")
@reason("A viewer can look but not act. Ask an Admin.")
forbid (
  principal,
  action in [
    Action::"fence", Action::"revoke", Action::"regrant", Action::"renew", Action::"delete", Action::"reassign",
    Action::"share", Action::"suspend_employee", Action::"resume_employee", Action::"join_team",
    Action::"add_employee", Action::"remove_employee", Action::"reveal_token", Action::"rotate_token",
    Action::"install_policy", Action::"probe_server", Action::"pin_server", Action::"remove_server"
  ],
  resource
)
when { principal.surface == Surface::"dashboard" && principal.role != Role::"admin" };

// ---- What needs an approval ----

@id("terminal-orders-need-approval")
@code("approval_required")
@reason("A workspace is changed from a terminal only after an Admin has approved it in the dashboard.")
forbid (
  principal,
  action in [
    Action::"fence", Action::"revoke", Action::"regrant", Action::"renew", Action::"delete", Action::"reassign",
    Action::"share"
  ],
  resource
)
when { principal.surface == Surface::"terminal" && !context.approved };

@id("home-changes-need-approval")
@code("approval_required")
@reason("Now that an Admin exists, this needs their approval in the dashboard.")
forbid (
  principal,
  action in [
    Action::"remove_employee", Action::"rotate_token", Action::"install_policy", Action::"join_team",
    Action::"pin_server", Action::"remove_server", Action::"apply_settings"
  ],
  resource
)
when { principal.surface == Surface::"terminal" && context.adminExists && !context.approved };

@id("only-a-yes-is-redeemed")
@code("approval_required")
@reason("Nobody has approved this call.")
forbid (principal, action == Action::"use_approval", resource)
unless { context.approved };

// ---- What an approval is worth ----

@id("approval-is-an-admins")
@code("approval_required")
@reason("An approval counts only when an Admin gave it in the dashboard.")
forbid (principal, action, resource)
when {
  context has approval && context.approved &&
  (context.approval.role != Role::"admin" || context.approval.surface != Surface::"dashboard")
};

// One that lies in the future shows that the clock has jumped, so its age is unknown.
@id("approval-is-fresh")
@code("approval_required")
@reason("The approval is too old. Ask for a new one.")
forbid (principal, action, resource)
when {
  context has approval && context.approved &&
  (context.now < context.approval.decidedAt || context.now >= context.approval.usableUntil)
};

@id("approval-covers-the-request")
@code("approval_required")
@reason("The approval was given for another action, reason or arguments. Ask for a new one.")
forbid (principal, action, resource)
when {
  context has approval && context.approved &&
  (context.approval.action != action || context.approval.terms != context.terms)
};

@id("approval-covers-the-state")
@code("approval_required")
@reason("The workspace has changed since the approval was asked for. Ask for a new one.")
forbid (principal is Operator, action, resource is Workspace)
when { context has approval && context.approved }
unless {
  context has approval && context.approval has workspace &&
  context.approval.workspace.id == resource &&
  context.approval.workspace.state == resource.state &&
  context.approval.workspace.stateVersion == resource.stateVersion
};

// ---- The inbox ----

@id("cards-are-decided-once")
@code("conflict")
@reason("This request is no longer waiting for an answer.")
forbid (principal, action == Action::"decide", resource)
unless { resource.state == CardState::"pending" };

@id("inbox-is-bounded")
@code("busy")
@reason("Too many of your requests are open in the dashboard inbox. Wait until an Admin has answered some, or they have expired.")
forbid (principal, action == Action::"ask", resource)
when { context.waiting >= context.maxWaiting };

// ---- Orders and states ----

// `fence` and `delete` fit every state.
@id("order-fits-the-state")
@code("wrong_state")
@reason("The workspace is in the wrong state for this: `regrant` is for a revoked one, `renew` for a ready or expired one, `revoke` for one that its owner could use, and `reassign` and `share` for one that has been created and is not being deleted.")
forbid (
  principal,
  action in [Action::"revoke", Action::"regrant", Action::"renew", Action::"reassign", Action::"share"],
  resource
)
unless {
  (action == Action::"revoke" &&
    [State::"creating", State::"ready", State::"expired", State::"revoked"].contains(resource.state)) ||
  (action == Action::"regrant" && resource.state == State::"revoked") ||
  (action == Action::"renew" && [State::"ready", State::"expired"].contains(resource.state)) ||
  (action in [Action::"reassign", Action::"share"] &&
    [State::"ready", State::"expired", State::"revoked", State::"ownerless"].contains(resource.state))
};
