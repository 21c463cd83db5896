// What is claimed of operators, approvals and accounts. workspaces.cedar says how to read a property.

// ---- Never ----

@id("an-agent-is-no-operator")
@says("A process that carries an agent's identity does nothing as an operator.")
forbid (principal is Operator, action, resource)
when { principal.agentIdentity };

@id("a-terminal-needs-a-fresh-bound-approval")
@says("A terminal does nothing to a workspace without a fresh approval that an Admin gave in the dashboard for that action, those terms, that workspace and its present state.")
forbid (principal is Operator, action, resource is Workspace)
when { principal.surface != Surface::"dashboard" }
unless {
  context has approval && context.approved &&
  context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil &&
  context.approval.action == action && context.approval.terms == context.terms &&
  context.approval has workspace &&
  context.approval.workspace == { id: resource, state: resource.state, stateVersion: resource.stateVersion }
};

@id("only-a-dashboard-admin-approves")
@says("Only an Admin in the dashboard answers a request for approval, and only while it is waiting.")
forbid (principal, action == Action::"decide", resource)
unless {
  principal.role == Role::"admin" && principal.surface == Surface::"dashboard" &&
  resource.state == CardState::"pending"
};

@id("an-employee-needs-an-admins-yes")
@says("An employee redeems only a fresh approval that an Admin gave in the dashboard for that very call.")
forbid (principal, action == Action::"use_approval", resource)
unless {
  context.approved && context.approval.terms == context.terms &&
  context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil
};

@id("policies-and-staff-change-only-with-an-admin")
@says("Once an Admin exists, a terminal installs no policy and removes no employee without that Admin's fresh approval of it.")
forbid (principal, action in [Action::"install_policy", Action::"remove_employee"], resource)
when { principal.surface != Surface::"dashboard" && context.adminExists }
unless {
  context.approved && context.approval.action == action && context.approval.terms == context.terms &&
  context.approval.role == Role::"admin" && context.now < context.approval.usableUntil
};

// The list is of what a viewer may do, so that an action added later is covered without being named.
@id("a-viewer-only-looks")
@says("In the dashboard, anyone but an Admin can only look, ask, and change their own password.")
forbid (principal is Operator, action, resource)
when { principal.surface == Surface::"dashboard" && principal.role != Role::"admin" }
unless {
  action in [
    Action::"list_workspaces", Action::"list_sessions", Action::"list_approvals", Action::"list_employees",
    Action::"inspect", Action::"watch", Action::"read_logs", Action::"list_accounts", Action::"review_policies",
    Action::"ask", Action::"change_password"
  ]
}
// Whoever follows the one-time link has no role yet.
unless { action == Action::"add_account" && context has accounts && context.accounts == 0 };

@id("some-things-need-the-dashboard")
@says("No terminal sees the inbox, sessions, files or accounts, steers a session, or sets the threat level or a switch; nor does anyone who has not signed in.")
forbid (
  principal is Operator,
  action in [
    Action::"list_approvals", Action::"list_sessions", Action::"inspect", Action::"watch", Action::"read_logs",
    Action::"list_accounts", Action::"pause", Action::"resume", Action::"end", Action::"set_threat", Action::"set_switch"
  ],
  resource
)
when { principal.surface == Surface::"terminal" || principal.role == Role::"unverified" };

@id("orders-revive-nothing-by-the-way")
@says("Only a revoked workspace is regranted and only an ownerless one reassigned, and renewing never lifts a revoke.")
forbid (principal, action in [Action::"regrant", Action::"reassign", Action::"renew"], resource)
when {
  (action == Action::"regrant" && resource.state != State::"revoked") ||
  (action == Action::"reassign" && resource.state != State::"ownerless") ||
  (action == Action::"renew" && resource.state == State::"revoked")
};

@id("nobody-floods-the-inbox")
@says("Nobody has more than a bounded number of requests waiting for an Admin.")
forbid (principal, action == Action::"ask", resource)
unless { context.waiting < context.maxWaiting };

@id("nobody-makes-themselves-an-admin")
@says("After the first account, only an Admin in the dashboard adds or removes accounts or issues the scrape token.")
forbid (principal, action in [Action::"add_account", Action::"remove_account", Action::"issue_scrape_token"], resource)
when { principal.role != Role::"admin" || principal.surface != Surface::"dashboard" }
unless { action == Action::"add_account" && context has accounts && context.accounts == 0 };

@id("the-last-admin-stays")
@says("The last Admin cannot be removed.")
forbid (principal, action == Action::"remove_account", resource)
unless { resource.role != Role::"admin" || context.admins > 1 };

@id("nobody-takes-over-an-account")
@says("A password is changed only by its holder, or reset while no gateway runs.")
forbid (principal, action in [Action::"change_password", Action::"reset_password"], resource)
unless { action == Action::"change_password" && resource.holder == principal }
unless { action == Action::"reset_password" && context has runningGateways && context.runningGateways == 0 };

// ---- Always ----

@id("an-admin-can-always-stop")
@says("An Admin in the dashboard can always pause or end a session, fence or delete a workspace, and set the threat level.")
@sites("any")
permit (
  principal is Operator,
  action in [Action::"pause", Action::"end", Action::"fence", Action::"delete", Action::"set_threat"],
  resource
)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity }
unless { context has approved && context.approved };

@id("an-admin-can-always-revoke")
@says("An Admin in the dashboard can always revoke a workspace that its owner could still use, with no approval.")
@sites("any")
permit (principal, action == Action::"revoke", resource)
when {
  principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity &&
  !context.approved && [State::"creating", State::"ready", State::"expired"].contains(resource.state)
};

@id("an-approved-terminal-acts")
@says("A terminal can fence, revoke, renew or delete a ready workspace with a fresh approval of just that.")
@sites("any")
permit (principal, action in [Action::"fence", Action::"revoke", Action::"renew", Action::"delete"], resource)
when {
  principal.surface == Surface::"terminal" && !principal.agentIdentity && resource.state == State::"ready" &&
  context.approved && context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil &&
  context.approval.action == action && context.approval.terms == context.terms &&
  context.approval has workspace &&
  context.approval.workspace == { id: resource, state: resource.state, stateVersion: resource.stateVersion }
};

@id("an-admin-can-see-everything")
@says("An Admin in the dashboard can always see the workspaces, the sessions with their screens, the accounts and the logs.")
@sites("any")
permit (
  principal,
  action in [
    Action::"list_workspaces", Action::"list_sessions", Action::"inspect", Action::"watch",
    Action::"list_accounts", Action::"read_logs"
  ],
  resource
)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity };

@id("anyone-can-ask")
@says("An employee can ask an Admin while it has room in the inbox.")
@sites("any")
permit (principal is Employee, action == Action::"ask", resource)
when { context.waiting < context.maxWaiting };

@id("an-admin-can-answer-and-review")
@says("An Admin in the dashboard can answer any waiting request, add accounts and review the policies.")
@sites("any")
permit (principal, action in [Action::"decide", Action::"add_account", Action::"review_policies"], resource)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity }
unless { resource is Card && resource.state != CardState::"pending" };
