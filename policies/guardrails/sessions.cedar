// One computer session for an employee, one session for a workspace, and changes only from that session.

@id("one-session-per-employee")
@code("session_active")
@reason("You have one computer session at a time, and one is running.")
forbid (principal, action == Action::"start", resource)
when { context.session.running }
// Asking again for the attached workspace returns the live session.
unless { context has workspace && context.session has lease && context.session.lease.workspace == context.workspace }
// A session that has no workspace is given one in place.
unless { context has joining && context.joining.started && context.joining.bringsWorkspace && !(context.session has lease) };

@id("session-limit")
@code("busy")
@reason("The gateway already runs `max_sessions` browsers. Try again when one has ended, or start with `browser: false`.")
forbid (principal, action == Action::"start", resource)
when { !context.session.running && context.sessions >= context.maxSessions }
unless { context has browser && !context.browser };

@id("one-session-per-workspace")
@code("lease_held")
@reason("Another session has this workspace attached. You can list and read it now, and attach it when that session has ended.")
forbid (principal, action == Action::"attach", resource)
when { resource.leased }
unless {
  context.session has lease &&
  context.session.lease.workspace == resource &&
  context.session.lease.epoch == resource.leaseEpoch
};

@id("changes-need-a-session")
@code("no_session")
@reason("You have no running session with this workspace attached. Call computer_session_start with its id as `workspace`.")
forbid (principal, action in [Action::"hold", Action::"write", Action::"remove"], resource)
unless { context.session.running && context.session has lease && context.session.lease.workspace == resource }
unless { context has uploadedBy };

@id("no-changes-while-paused")
@code("session_paused")
@reason("An operator has paused your session. Listing and reading still work; try again once it is resumed.")
forbid (principal, action in [Action::"write", Action::"remove"], resource)
when { context.session.paused };

@id("changes-need-the-lease")
@code("lease_lost")
@reason("Your session's lease on this workspace ran out or was taken away. Start a new session to attach it again.")
forbid (principal, action in [Action::"hold", Action::"write", Action::"remove"], resource)
when { context.session has lease && !(resource.leased && context.session.lease.epoch == resource.leaseEpoch) };

@id("own-running-session-only")
@code("no_session")
@reason("You have no running computer session. Call computer_session_start first.")
forbid (principal is Employee, action, resource is Session)
unless { resource.running && resource.employee == principal };

@id("red-ends-sessions")
@code("threat_level")
@reason("The threat level went to RED.")
forbid (principal, action == Action::"keep", resource)
when { context.threat == Threat::"RED" };

@id("replaced-tokens-keep-nothing")
@code("no_session")
@reason("The token that started it was replaced or deleted.")
forbid (principal, action in [Action::"keep", Action::"keep_command", Action::"run_server"], resource)
when { context has token && context.token.startedWith != context.token.current };

@id("sessions-have-a-deadline")
@code("no_session")
@reason("It reached `max_session_minutes`.")
forbid (principal, action == Action::"keep", resource)
when { context.now >= context.deadline };

@id("idle-sessions-end")
@code("no_session")
@reason("It was not used for `idle_minutes`.")
forbid (principal, action == Action::"keep", resource)
when { context.now >= context.idleDeadline };
