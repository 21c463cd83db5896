// What is claimed of suspending, pausing and narrowing an employee. workspaces.cedar says how to read a property.
// No claim here speaks of the session, so each holds in a new one as in the one that the Admin acted on.

// ---- Never ----

@id("a-suspended-employee-does-nothing")
@says("A suspended employee is refused everything: no call, session, command, connection, lease, card or grant, and no tool that the hook sees.")
forbid (principal is Employee, action, resource)
when { principal has suspended && principal.suspended };

@id("no-session-sheds-a-pause")
@says("A paused employee changes no file, starts no command, drives no browser and connects nowhere, in any session and with any approval.")
forbid (
  principal,
  action in [Action::"exec", Action::"write_file", Action::"write", Action::"remove", Action::"browse", Action::"connect"],
  resource
)
when { principal has paused && principal.paused };

@id("no-session-sheds-a-narrowing")
@says("Without an Admin's approval of that call, an employee narrowed to read-only writes nothing, and one narrowed to workspace-write stays in the sandbox, whatever its session's preset, its grants, its client or `cedarchest run --state` say.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when {
  !context.approved && principal has narrowedTo &&
  ((principal.narrowedTo == Preset::"workspace-write" && context.mode == Preset::"danger-full-access") ||
    (principal.narrowedTo == Preset::"read-only" &&
      (context.mode != Preset::"read-only" || action == Action::"write_file" ||
        (context has state && !context.state.isEmpty()) ||
        (context has beyond && !context.beyond.wanted.write.isEmpty()))))
};

@id("no-employee-undoes-a-narrowing")
@says("No employee takes a preset beyond its narrowing, even with an approval, and no command that started and runs beyond it goes on.")
forbid (principal, action in [Action::"change_preset", Action::"keep_command"], resource)
when {
  principal has narrowedTo &&
  ((principal.narrowedTo == Preset::"read-only" && context.mode != Preset::"read-only" &&
      !(context has startedUnder && context.startedUnder == Preset::"read-only")) ||
    (principal.narrowedTo == Preset::"workspace-write" && context.mode == Preset::"danger-full-access" &&
      !(context has startedUnder && context.startedUnder != Preset::"danger-full-access")))
};

@id("only-an-admin-lifts-a-restraint")
@says("Once an Admin exists, an employee is suspended, resumed, widened or freed of a narrowing only by an Admin in the dashboard, or with an Admin's fresh approval of just that.")
forbid (
  principal,
  action in [
    Action::"suspend_employee", Action::"resume_employee", Action::"resume", Action::"set_preset", Action::"lift_narrowing"
  ],
  resource
)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" }
unless { context has adminExists && !context.adminExists }
unless {
  context has approval && context.approved && context.approval.action == action && context.approval.terms == context.terms &&
  context.approval.role == Role::"admin" && context.approval.surface == Surface::"dashboard" &&
  context.approval.decidedAt <= context.now && context.now < context.approval.usableUntil
};

// ---- Always ----

@id("an-admin-can-always-suspend")
@says("An Admin in the dashboard can always suspend an employee, resume it and lift its narrowing.")
@sites("any")
permit (principal, action in [Action::"suspend_employee", Action::"resume_employee", Action::"lift_narrowing"], resource)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity }
unless { context has approved && context.approved };
