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

@id("a-bad-approval-is-worth-nothing")
@says("Whoever presents an approval gets nothing by it unless an Admin gave it in the dashboard, it is fresh, and it is for that action, those terms and any workspace's present state.")
forbid (principal, action, resource)
when {
  context has approval && context.approved &&
  !(context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
    context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil &&
    context.approval.action == action && context.approval.terms == context.terms &&
    (if resource is Workspace then
       context.approval has workspace &&
       context.approval.workspace == { id: resource, state: resource.state, stateVersion: resource.stateVersion }
     else true))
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
  context.approved && context.approval.action == action && context.approval.terms == context.terms &&
  context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil
};

@id("policies-and-staff-change-only-with-an-admin")
@says("Once an Admin exists, a terminal installs no policy, applies no settings to a fleet, adds, pins or removes no server, removes no employee, adds none to a team and replaces no token without an Admin's fresh approval of it.")
forbid (
  principal,
  action in [
    Action::"install_policy", Action::"remove_employee", Action::"rotate_token", Action::"join_team",
    Action::"pin_server", Action::"remove_server", Action::"apply_settings"
  ],
  resource
)
when { principal.surface != Surface::"dashboard" && context.adminExists }
unless {
  context.approved && context.approval.action == action && context.approval.terms == context.terms &&
  context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil
};

// The list is of what a viewer may do, so that an action added later is covered without being named.
@id("a-viewer-only-looks")
@says("In the dashboard, anyone but an Admin can only look, ask, change their own password, and make the very first account.")
forbid (principal is Operator, action, resource)
when { principal.surface == Surface::"dashboard" && principal.role != Role::"admin" }
unless {
  action in [
    Action::"list_workspaces", Action::"list_sessions", Action::"list_approvals", Action::"list_employees",
    Action::"inspect", Action::"watch", Action::"read_logs", Action::"list_accounts", Action::"review_policies",
    Action::"list_grants", Action::"list_checkpoints", Action::"read_metrics", Action::"ask", Action::"change_password",
    Action::"oversee", Action::"list_servers"
  ]
}
// Whoever follows the one-time link has no role yet.
unless { action == Action::"add_account" && context has accounts && context.accounts == 0 };

@id("a-limited-viewer-sees-no-other-team")
@says("An account that is limited to teams is shown no file, screen or entry of a list or log that is not of one of them, and no policies, servers, accounts or metrics.")
forbid (
  principal is Operator,
  action in [
    Action::"oversee", Action::"inspect", Action::"watch",
    Action::"review_policies", Action::"list_accounts", Action::"read_metrics", Action::"list_servers"
  ],
  resource
)
when { principal has teams && !(context has teams && context.teams.containsAny(principal.teams)) };

@id("a-visitor-sees-nothing")
@says("Whoever has not signed in to the dashboard can do nothing there but make the very first account.")
forbid (principal is Operator, action, resource)
when { principal.surface == Surface::"dashboard" && ![Role::"admin", Role::"viewer"].contains(principal.role) }
unless { action == Action::"add_account" && context has accounts && context.accounts == 0 };

// This list too is of what is left, so that an action added later is covered.
@id("some-things-need-the-dashboard")
@says("A terminal can at most list workspaces and employees, read the logs, ask for and carry out orders, manage employees, policies, servers, backups, a fleet and the image, make an account and reset a password. Files, screens, sessions, the inbox, grants, presets, switches, the editing of settings and the threat level need the dashboard.")
forbid (principal is Operator, action, resource)
when { principal.surface == Surface::"terminal" }
unless {
  action in [
    Action::"list_workspaces", Action::"list_employees", Action::"read_logs", Action::"ask",
    Action::"fence", Action::"revoke", Action::"regrant", Action::"renew", Action::"delete", Action::"reassign",
    Action::"share", Action::"suspend_employee", Action::"resume_employee", Action::"join_team", Action::"oversee",
    Action::"add_employee", Action::"remove_employee", Action::"reveal_token", Action::"rotate_token",
    Action::"review_policies", Action::"install_policy", Action::"back_up", Action::"restore_home",
    Action::"build_image", Action::"add_account", Action::"reset_password",
    Action::"list_servers", Action::"probe_server", Action::"pin_server", Action::"remove_server",
    Action::"found_fleet", Action::"inspect_fleet", Action::"apply_settings"
  ]
};

@id("some-things-need-the-machine")
@says("No dashboard account gets a backup, with its tokens and credentials, restores one, founds a fleet, reads or replaces its settings files, builds the image or resets a password.")
forbid (
  principal,
  action in [
    Action::"back_up", Action::"restore_home", Action::"build_image", Action::"reset_password",
    Action::"found_fleet", Action::"inspect_fleet", Action::"apply_settings"
  ],
  resource
)
when { principal.surface == Surface::"dashboard" };

@id("orders-revive-nothing-by-the-way")
@says("Only a revoked workspace is regranted, and no unfinished or half-deleted one is reassigned or shared. Renewing lifts nothing but expiry, and no ownerless, half-deleted or failed workspace is revoked, from where a regrant would revive it.")
forbid (
  principal,
  action in [Action::"regrant", Action::"reassign", Action::"share", Action::"renew", Action::"revoke"],
  resource
)
when {
  (action == Action::"regrant" && resource.state != State::"revoked") ||
  (action in [Action::"reassign", Action::"share"] &&
    [State::"creating", State::"deleting", State::"failed_create"].contains(resource.state)) ||
  (action == Action::"renew" && resource.state != State::"ready" && resource.state != State::"expired") ||
  (action == Action::"revoke" && [State::"ownerless", State::"deleting", State::"failed_create"].contains(resource.state))
};

@id("nobody-floods-the-inbox")
@says("Nobody has more than a bounded number of requests waiting for an Admin.")
forbid (principal, action == Action::"ask", resource)
unless { context.waiting < context.maxWaiting };

@id("nobody-makes-themselves-an-admin")
@says("Only an Admin in the dashboard adds or removes accounts or issues the scrape token. The exception is the very first account, which is an Admin's.")
forbid (principal, action in [Action::"add_account", Action::"remove_account", Action::"issue_scrape_token"], resource)
when { principal.role != Role::"admin" || principal.surface != Surface::"dashboard" }
unless { action == Action::"add_account" && context.accounts == 0 && resource is Account && resource.role == Role::"admin" };

@id("the-last-admin-stays")
@says("The last Admin cannot be removed.")
forbid (principal, action == Action::"remove_account", resource)
unless { resource.role != Role::"admin" || context.admins > 1 };

@id("nobody-takes-over-an-account")
@says("A password is changed only by its holder in the dashboard, or reset while no gateway runs.")
forbid (principal, action in [Action::"change_password", Action::"reset_password"], resource)
unless { action == Action::"change_password" && resource.holder == principal && principal.surface == Surface::"dashboard" }
unless { action == Action::"reset_password" && context.runningGateways == 0 };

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
@says("With a fresh approval of just that, a terminal can fence, revoke, renew, share or delete a ready workspace, regrant a revoked one and reassign an ownerless one.")
@sites("any")
permit (
  principal,
  action in [
    Action::"fence", Action::"revoke", Action::"renew", Action::"delete", Action::"regrant", Action::"reassign",
    Action::"share"
  ],
  resource
)
when {
  principal.surface == Surface::"terminal" && !principal.agentIdentity &&
  (if action == Action::"regrant" then resource.state == State::"revoked"
   else if action == Action::"reassign" then resource.state == State::"ownerless"
   else resource.state == State::"ready") &&
  context.approved && context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil &&
  context.approval.action == action && context.approval.terms == context.terms &&
  context.approval has workspace &&
  context.approval.workspace == { id: resource, state: resource.state, stateVersion: resource.stateVersion }
};

@id("an-admins-yes-can-be-used")
@says("With a fresh approval of just that, an employee can go on with its call, and a terminal can install a policy, apply settings to a fleet, pin or remove a server, remove an employee, add one to a team or replace a token.")
@sites("any")
permit (
  principal,
  action in [
    Action::"use_approval", Action::"install_policy", Action::"remove_employee", Action::"rotate_token", Action::"join_team",
    Action::"pin_server", Action::"remove_server", Action::"apply_settings"
  ],
  resource
)
when { principal is Employee || (principal.surface == Surface::"terminal" && !principal.agentIdentity) }
when {
  context.approved && context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil &&
  context.approval.action == action && context.approval.terms == context.terms
}
unless { principal has suspended };

@id("a-terminal-needs-no-approval-to-set-up")
@says("With no approval, a terminal can list workspaces and employees, read the logs, add an employee, print its token, and build the image.")
@sites("any")
permit (
  principal,
  action in [
    Action::"list_workspaces", Action::"list_employees", Action::"add_employee", Action::"reveal_token",
    Action::"build_image", Action::"read_logs"
  ],
  resource
)
when { principal.surface == Surface::"terminal" && !principal.agentIdentity };

@id("every-account-can-look")
@says("Unless it is limited to teams, an Admin or a viewer in the dashboard can always see the workspaces with their files, the sessions with their screens, the timelines of checkpoints, the inbox, the grants, the employees, the accounts, the policies and the logs.")
@sites("any")
permit (
  principal,
  action in [
    Action::"list_workspaces", Action::"inspect", Action::"list_sessions", Action::"watch", Action::"list_approvals",
    Action::"list_employees", Action::"list_accounts", Action::"review_policies", Action::"read_logs",
    Action::"list_grants", Action::"list_checkpoints", Action::"oversee"
  ],
  resource
)
when {
  [Role::"admin", Role::"viewer"].contains(principal.role) &&
  principal.surface == Surface::"dashboard" && !principal.agentIdentity
}
unless { principal has teams };

@id("a-limited-viewer-sees-its-teams")
@says("A viewer that is limited to teams can see the files, screens and entries of each of them.")
@sites("any")
permit (principal, action in [Action::"oversee", Action::"inspect", Action::"watch"], resource)
when {
  principal.role == Role::"viewer" && principal.surface == Surface::"dashboard" && !principal.agentIdentity &&
  principal has teams && context has teams && context.teams.containsAny(principal.teams)
};

@id("metrics-can-be-read")
@says("The holder of the scrape token, and an Admin or a viewer of the whole site in the dashboard, can always read the metrics.")
@sites("any")
permit (principal, action == Action::"read_metrics", resource)
when {
  principal is Scraper ||
  ([Role::"admin", Role::"viewer"].contains(principal.role) &&
    principal.surface == Surface::"dashboard" && !principal.agentIdentity)
}
unless { principal has teams };

@id("anyone-can-ask")
@says("An employee or a terminal can ask an Admin while it has room in the inbox.")
@sites("any")
permit (principal, action == Action::"ask", resource)
when { principal is Employee || (principal.surface == Surface::"terminal" && !principal.agentIdentity) }
when { context.waiting < context.maxWaiting }
unless { principal has suspended };

@id("an-admin-can-answer-and-steer")
@says("An Admin in the dashboard can deny any waiting request or approve it for once, resume a session, set an employee's switches, and edit an employee or a team.")
@sites("any")
permit (
  principal,
  action in [Action::"decide", Action::"resume", Action::"set_switch", Action::"edit_employee", Action::"edit_team"],
  resource
)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity }
unless { resource is Card && resource.state != CardState::"pending" }
unless { context has answer && context.answer.approve && (context.answer.scope != Scope::"once" || !context.answer.acknowledged) };

@id("an-admin-can-share-and-hand-over")
@says("An Admin in the dashboard can share a ready, expired, revoked or ownerless workspace, end a share of it, and give it another owner.")
@sites("any")
permit (principal, action in [Action::"share", Action::"reassign"], resource)
when {
  principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity &&
  !context.approved && [State::"ready", State::"expired", State::"revoked", State::"ownerless"].contains(resource.state)
};

@id("an-admin-can-undo-and-purge")
@says("An Admin in the dashboard can put a ready, expired or revoked workspace back to an earlier revision, erase a path's history, and upload what its owner could write.")
@sites("any")
permit (principal, action in [Action::"roll_back", Action::"purge", Action::"upload"], resource)
when {
  principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity &&
  [State::"ready", State::"expired", State::"revoked"].contains(resource.state)
};

@id("an-admin-keeps-the-accounts")
@says("An Admin in the dashboard can add an account, remove any but the last Admin's, and issue the scrape token.")
@sites("any")
permit (principal, action in [Action::"add_account", Action::"remove_account", Action::"issue_scrape_token"], resource)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity }
unless { action == Action::"remove_account" && resource is Account && resource.role == Role::"admin" && context.admins < 2 };

@id("nobody-is-locked-out")
@says("Whoever is signed in can change their own password, and a terminal can reset a lost one while no gateway runs.")
@sites("any")
permit (principal, action in [Action::"change_password", Action::"reset_password"], resource)
when {
  !principal.agentIdentity &&
  (if action == Action::"change_password" then
     principal.surface == Surface::"dashboard" && principal.role != Role::"unverified" && resource.holder == principal
   else
     principal.surface == Surface::"terminal" && context.runningGateways == 0)
};
