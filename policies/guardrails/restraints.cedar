// What an Admin imposes on an employee stays with it, whichever session or gateway it turns to.

@id("suspended-employees-get-nothing")
@code("suspended")
@reason("An operator has suspended you, so every call is refused until an Admin resumes you. Stop working and tell the user.")
forbid (principal is Employee, action, resource)
when { principal has suspended && principal.suspended };

@id("paused-employees-change-nothing")
@code("session_paused")
@reason("An operator has paused you, and a new session is paused too. Reading still works; try again once you are resumed.")
forbid (
  principal,
  action in [Action::"write", Action::"remove", Action::"browse", Action::"connect", Action::"exec", Action::"write_file"],
  resource
)
when { principal has paused && principal.paused };

// The gateway gives each session of a narrowed employee that preset at most. These two hold even if it did not.
@id("past-a-narrowing-needs-an-admin")
@code("approval_required")
@reason("An Admin has narrowed your shell, so only an Admin can approve a call that asks for more.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when {
  principal has narrowedTo &&
  (if principal.narrowedTo == Preset::"read-only" then
     context.mode != Preset::"read-only" ||
     (context has beyond && !context.beyond.wanted.write.isEmpty()) ||
     (context has state && !context.state.isEmpty())
   else
     principal.narrowedTo == Preset::"workspace-write" && context.mode == Preset::"danger-full-access")
}
unless { context.approved };

// A command that started within the narrowing and runs wider has had an Admin's approval.
@id("a-narrowing-is-not-shed")
@code("sandbox_denied")
@reason("An Admin has narrowed your shell. That holds for all your sessions, until an Admin lifts it in the dashboard.")
forbid (principal, action in [Action::"change_preset", Action::"keep_command"], resource)
when { principal has narrowedTo && principal.narrowedTo != Preset::"danger-full-access" }
unless { principal has narrowedTo && [Preset::"read-only", principal.narrowedTo].contains(context.mode) }
unless {
  principal has narrowedTo && context has startedUnder &&
  [Preset::"read-only", principal.narrowedTo].contains(context.startedUnder)
};

@id("suspending-from-a-terminal-needs-approval")
@code("approval_required")
@reason("Now that an Admin exists, this needs their approval in the dashboard.")
forbid (principal, action in [Action::"suspend_employee", Action::"resume_employee"], resource)
when { principal.surface == Surface::"terminal" && context.adminExists && !context.approved };
