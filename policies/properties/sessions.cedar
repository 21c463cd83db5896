// What is claimed of computer sessions. workspaces.cedar says how to read a property.

// ---- Never ----

@id("nothing-without-computer-use")
@says("Without `computer_use` an employee starts no session, keeps none, and reaches no workspace and no browser.")
forbid (principal is Employee, action, resource)
when {
  resource is Workspace || resource is Host ||
  action in [Action::"start", Action::"keep", Action::"enumerate", Action::"browse", Action::"screenshot"]
}
unless { principal.computerUse }
// A command's connection needs `shell` instead, and a server's that it was given.
unless { context has via && ["shell", "server"].contains(context.via) };

@id("no-session-past-the-limits")
@says("A new session starts only under a valid configuration, for an employee that has none, and with a browser only below `max_sessions`.")
forbid (principal, action == Action::"start", resource)
unless {
  context.configured && !context.session.running &&
  (context.sessions < context.maxSessions || (context has browser && !context.browser))
}
// Asking for the workspace that is attached already starts nothing new.
unless {
  context.configured && context.session.running &&
  context has workspace && context.session has lease && context.workspace == context.session.lease.workspace
}
// Nor does giving a running session its first workspace.
unless {
  context.configured && context.session.running && !(context.session has lease) &&
  context has joining && context.joining.bringsWorkspace && context.joining.started
};

@id("nobody-reaches-anothers-session")
@says("An employee acts only on its own computer session, and only while that runs.")
forbid (principal is Employee, action, resource is Session)
when { resource.employee != principal || !resource.running };

@id("every-session-ends")
@says("No session goes on under RED, past its deadline, or after it has been idle too long.")
forbid (principal, action == Action::"keep", resource)
unless { context.threat != Threat::"RED" && context.now < context.deadline && context.now < context.idleDeadline };

@id("nothing-outlives-its-token")
@says("No computer session, command or server goes on once the token that started it has been replaced or deleted.")
forbid (principal, action in [Action::"keep", Action::"keep_command", Action::"run_server"], resource)
when { context has token }
unless { context has token && context.token.current == context.token.startedWith };

// ---- Always ----

@id("an-employee-can-start")
@says("An employee that has no session can start one while the configuration is valid, and one with a browser while the gateway has room.")
permit (principal, action == Action::"start", resource)
when {
  principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  context.configured && context.threat == Threat::"GREEN" &&
  !context.session.running && (context.sessions < context.maxSessions || (context has browser && !context.browser))
}
unless { principal has suspended };

@id("a-session-goes-on")
@says("Short of RED, and while its token lasts, a session goes on until its deadline or until it has been idle too long.")
@sites("any")
permit (principal, action == Action::"keep", resource)
when {
  principal.computerUse && resource.employee == principal && resource.running &&
  context.threat != Threat::"RED" && context.now < context.deadline && context.now < context.idleDeadline
}
unless { context has token && context.token.current != context.token.startedWith }
unless { principal has suspended };

@id("an-employee-can-always-stop")
@says("An employee can always stop its own session.")
@sites("any")
permit (principal, action == Action::"stop", resource)
when { resource.employee == principal && resource.running }
unless { principal has suspended };

@id("the-gateway-can-always-end-a-session")
@says("The gateway can always end a session by itself.")
@sites("any")
permit (principal is Maintenance, action == Action::"end", resource);
