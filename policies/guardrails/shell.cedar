// The shell. These rules choose the mode that a call runs in, and the kernel holds it to that mode.
// From narrowest to widest the presets are read-only, workspace-write and danger-full-access.

// ---- Whose session, and when ----

@id("employee-has-shell")
@code("disabled")
@reason("The shell is off for you. An operator turns it on with `shell = true` under [capabilities] in your agent.toml.")
forbid (
  principal,
  action in [
    Action::"open_shell", Action::"view_shell", Action::"exec", Action::"read_file", Action::"write_file",
    Action::"change_preset", Action::"keep_command"
  ],
  resource
)
unless { principal.shell };

@id("own-running-shell-only")
@code("no_session")
@reason("This shell session was stopped, or is not one of yours. Connect again, without `--session`, for a new one.")
forbid (principal is Employee, action, resource is ShellSession)
unless { resource.running && resource.employee == principal && principal.removedAt <= resource.startedAt };

@id("shell-changes-need-green")
@code("threat_level")
@reason("The threat level is not GREEN, so no shell session or command can start and no file can change. Try again once an operator has lowered it.")
forbid (principal, action in [Action::"open_shell", Action::"exec", Action::"write_file"], resource)
unless { context.threat == Threat::"GREEN" };

@id("red-ends-the-shell")
@code("threat_level")
@reason("The threat level is RED, which ends every session and command. Try again once an operator has lowered it.")
forbid (
  principal,
  action in [Action::"view_shell", Action::"read_file", Action::"change_preset", Action::"keep_command"],
  resource
)
when { context.threat == Threat::"RED" };

@id("no-commands-while-paused")
@code("session_paused")
@reason("An operator has paused your shell session. Reading still works; try again once it is resumed.")
forbid (principal, action in [Action::"exec", Action::"write_file"], resource)
when { resource.paused };

@id("job-limit")
@code("busy")
@reason("Ten jobs are running already. Wait for one with job_output, or end one with job_kill.")
forbid (principal, action == Action::"exec", resource)
when { context has jobs && context.jobs.running >= context.jobs.max };

// ---- The root ----

@id("root-within-roots")
@code("sandbox_denied")
@reason("The session's root must lie within your `roots` and outside what is hidden. Connect with another `--root`, or ask an operator to change [capabilities.shell_config].")
forbid (
  principal,
  action in [Action::"open_shell", Action::"exec", Action::"read_file", Action::"write_file", Action::"keep_command"],
  resource
)
unless {
  context.places.rootAndAbove.containsAny(context.places.roots) &&
  !context.places.rootAndAbove.containsAny(context.places.hidden)
};

// ---- The mode ----

@id("mode-within-max-preset")
@code("sandbox_denied")
@reason("That is more than `max_preset` in the employee's agent.toml allows, and no approval lifts it.")
forbid (
  principal,
  action in [
    Action::"exec", Action::"read_file", Action::"write_file", Action::"change_preset", Action::"keep_command",
    Action::"set_preset"
  ],
  resource
)
unless {
  context.mode == Preset::"read-only" ||
  context.mode == resource.maxPreset ||
  resource.maxPreset == Preset::"danger-full-access"
};

// Under `cedarchest run` the client is itself the confined agent, so its yes is worth nothing.
@id("escalation-needs-a-person")
@code("approval_required")
@reason("This call asks for more than the session's preset, which a person has to approve.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
unless {
  context.mode == Preset::"read-only" ||
  context.mode == resource.preset ||
  resource.preset == Preset::"danger-full-access" ||
  context.approved ||
  (context.clientApproved && context.askClient && !resource.underRun)
};

@id("widening-needs-an-admin")
@code("approval_required")
@reason("A wider preset needs an Admin's approval in the dashboard.")
forbid (principal, action == Action::"change_preset", resource)
unless {
  context.mode == Preset::"read-only" ||
  context.mode == resource.preset ||
  resource.preset == Preset::"danger-full-access" ||
  context.approved
};

@id("narrowing-stops-wider-commands")
@code("sandbox_denied")
@reason("The session's preset was narrowed while the command ran.")
forbid (principal, action == Action::"keep_command", resource)
unless {
  context.startedUnder == Preset::"read-only" ||
  context.startedUnder == resource.preset ||
  resource.preset == Preset::"danger-full-access" ||
  context.mode == Preset::"read-only" ||
  context.mode == resource.preset
};

// ---- The file tools ----

@id("hidden-files-stay-hidden")
@code("sandbox_denied")
@reason("This path is hidden from the sandbox. Do without it, or ask the user.")
forbid (principal, action in [Action::"read_file", Action::"write_file"], resource)
when { context.mode != Preset::"danger-full-access" && context.pathAndAbove.containsAny(context.places.hidden) };

@id("writes-stay-in-the-root")
@code("sandbox_denied")
@reason("read-only changes no file, and workspace-write only those in the root and the temporary folders. To ask a person for more, repeat the call with `sandbox_permissions` and `justification`.")
forbid (principal, action == Action::"write_file", resource)
unless {
  context.mode == Preset::"danger-full-access" ||
  (context.mode == Preset::"workspace-write" && context.pathAndAbove.containsAny(context.writable))
};

@id("files-that-run-outside-are-read-only")
@code("sandbox_denied")
@reason("Other programs run this file outside the sandbox, so it is read-only. To ask a person, repeat the call with `sandbox_permissions: \"danger-full-access\"` and `justification`.")
forbid (principal, action == Action::"write_file", resource)
when { context.mode == Preset::"workspace-write" && context.pathAndAbove.containsAny(context.protected) };

// ---- Operators ----

@id("only-admins-choose-presets")
@code("forbidden")
@reason("Only an Admin can choose a preset, and only in the dashboard.")
forbid (principal, action in [Action::"set_preset", Action::"set_default_preset"], resource)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" };

@id("full-access-is-acknowledged")
@code("acknowledgement_required")
@reason("Full access runs commands with no sandbox, where they can read and change the gateway's home. Acknowledge that to choose it.")
forbid (principal, action in [Action::"set_preset", Action::"set_default_preset"], resource)
when { context.mode == Preset::"danger-full-access" && !context.acknowledged };
