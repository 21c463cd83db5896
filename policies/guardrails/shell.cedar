// The shell. These rules choose the mode that a call runs in and what it reaches, and the kernel holds it to that.
// From narrowest to widest the presets are read-only, workspace-write and danger-full-access.

// ---- Whose session, and when ----

@id("employee-has-shell")
@code("disabled")
@reason("The shell is off for you. An operator turns it on with `shell = true` under [capabilities] in your agent.toml. If that says so, `switched_off` or an invalid file keeps it off.")
forbid (
  principal,
  action in [
    Action::"open_shell", Action::"view_shell", Action::"exec", Action::"read_file", Action::"write_file",
    Action::"change_preset", Action::"keep_command", Action::"connect"
  ],
  resource
)
unless { principal.shell }
unless { context has via && context.via != "shell" };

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

// A confined command loses its connections. One without a sandbox has the machine's network, which cannot be cut.
@id("pause-freezes-unconfined-commands")
@code("session_paused")
@reason("The session is paused, so a command without a sandbox is frozen until it is resumed.")
forbid (principal, action == Action::"keep_command", resource)
when { resource.paused && context.mode == Preset::"danger-full-access" && context has frozen && !context.frozen };

@id("threat-freezes-unconfined-commands")
@code("threat_level")
@reason("The threat level is not GREEN, so a command without a sandbox is frozen until it is lowered.")
forbid (principal, action == Action::"keep_command", resource)
when { context.mode == Preset::"danger-full-access" && context has frozen && !context.frozen }
unless { context.threat == Threat::"GREEN" };

@id("job-limit")
@code("busy")
@reason("You run as many jobs as you may, counting those of all your sessions. Wait for one with job_output, or end one with job_kill.")
forbid (principal, action == Action::"exec", resource)
when { context has jobs && context.jobs.running >= context.jobs.max };

// ---- A session that its client has left ----
//
// 600000 ms are ten minutes. The bound on `now` keeps the subtraction from overflowing.

@id("only-a-left-shell-is-taken-up")
@code("no_session")
@reason("A new connection takes up only a session in its own root that no client holds, that was used in the last ten minutes, and that is neither a `run`'s nor a replaced token's.")
forbid (principal, action == Action::"open_shell", resource)
when { context has takeUp }
unless {
  context has takeUp && !context.takeUp.held && !resource.underRun && resource.root == context.takeUp.fresh.root &&
  context.takeUp.token.startedWith == context.takeUp.token.current &&
  context.takeUp.now > 0 && context.takeUp.lastUsed > context.takeUp.now - 600000
};

@id("taking-up-widens-nothing")
@code("sandbox_denied")
@reason("A session that is taken up has at most the preset of a fresh one.")
forbid (principal, action == Action::"open_shell", resource)
when {
  context has takeUp && context.takeUp.fresh.preset != Preset::"danger-full-access" &&
  ![Preset::"read-only", context.takeUp.fresh.preset].contains(resource.preset)
};

@id("a-yes-is-not-inherited")
@code("sandbox_denied")
@reason("A new connection has taken up its session, and the job had more than that one may.")
forbid (principal, action == Action::"keep_command", resource)
when { context has inherited }
unless {
  context has inherited && !context.inherited.askedOnce &&
  (resource.preset == Preset::"danger-full-access" || [Preset::"read-only", resource.preset].contains(context.mode))
};

@id("left-jobs-run-out")
@code("no_session")
@reason("Its session has had no client for ten minutes, or its `cedarchest run` is over.")
forbid (principal, action == Action::"keep_command", resource)
when { context has left }
unless { context has left && !context.left.runEnded && context.left.now > 0 && context.left.since > context.left.now - 600000 };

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

// Under `cedarchest run` the client is itself the confined agent, so its yes is worth nothing. Every rule that
// honours `clientApproved`, a site's too, rests on this one.
@id("clients-answer-only-where-asked")
@code("forbidden")
@reason("A yes in the client counts only where `ask_client` is set, and never under `cedarchest run`.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context.clientApproved && (!context.askClient || resource.underRun) };

@id("escalation-needs-a-person")
@code("approval_required")
@reason("This call asks for more than the session's preset, which a person has to approve.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
unless {
  context.mode == Preset::"read-only" ||
  context.mode == resource.preset ||
  resource.preset == Preset::"danger-full-access" ||
  context.approved ||
  context.clientApproved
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

@id("modes-bound-what-is-writable")
@code("sandbox_denied")
@reason("The sandbox would make more writable than its mode allows: nothing under read-only, and under workspace-write the root, your own /tmp and caches, and `writable`.")
forbid (principal, action == Action::"exec", resource)
when { context has writes && !context.writes.isEmpty() }
unless { context.mode == Preset::"danger-full-access" }
unless {
  context.mode == Preset::"workspace-write" && context has writable && context has writes &&
  context.writable.containsAll(context.writes)
};

@id("a-whole-agent-stays-confined")
@code("sandbox_denied")
@reason("`cedarchest run` always confines its program, and no approval lifts that.")
forbid (principal, action in [Action::"exec", Action::"keep_command"], resource)
when { context has wholeAgent && context.wholeAgent && context.mode == Preset::"danger-full-access" };

@id("no-full-access-under-run")
@code("sandbox_denied")
@reason("A session of `cedarchest run` cannot be opened with Full access. Choose a narrower preset.")
forbid (principal, action == Action::"open_shell", resource)
when { resource.underRun && resource.preset == Preset::"danger-full-access" };

// ---- Paths and hosts beyond the settings ----
//
// Full access has no sandbox to widen, so it is left to the rules above.

@id("hidden-paths-cannot-be-asked-for")
@code("sandbox_denied")
@reason("A path that this call asks for is hidden from the sandbox, and no approval lifts that. Do without it, or ask the user.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context has beyond && context.beyond.andAbove.containsAny(context.places.hidden) }
unless { context.mode == Preset::"danger-full-access" };

@id("no-write-paths-past-max-preset")
@code("sandbox_denied")
@reason("`max_preset` in the employee's agent.toml is read-only, so no path can be made writable, and no approval lifts that.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context has beyond && !context.beyond.wanted.write.isEmpty() && resource.maxPreset == Preset::"read-only" };

@id("beyond-the-settings-needs-a-person")
@code("approval_required")
@reason("This call asks for paths or hosts beyond your settings and grants, which a person has to approve.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when {
  context has beyond &&
  !(context.beyond.granted.read.containsAll(context.beyond.wanted.read) &&
    context.beyond.granted.write.containsAll(context.beyond.wanted.write) &&
    context.beyond.granted.hosts.containsAll(context.beyond.wanted.hosts))
}
unless { context.mode == Preset::"danger-full-access" || context.approved || context.clientApproved };

@id("protected-files-need-a-person")
@code("approval_required")
@reason("This call asks to write a file that other programs run outside the sandbox, which a person has to approve each time.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context has beyond && !context.beyond.protected.isEmpty() }
unless { context.mode == Preset::"danger-full-access" || context.approved || context.clientApproved };

@id("read-only-writes-need-a-person")
@code("approval_required")
@reason("This call asks to write under read-only, which a person has to approve each time.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context has beyond && !context.beyond.wanted.write.isEmpty() && context.mode == Preset::"read-only" }
unless { context.approved || context.clientApproved };

@id("withdrawn-reach-stops-commands")
@code("sandbox_denied")
@reason("The command had a path that it may have no longer: a grant was revoked, a setting narrowed, or a hidden file changed.")
forbid (principal, action == Action::"keep_command", resource)
when {
  context has beyond &&
  !(context.beyond.allowed.read.containsAll(context.beyond.held.read) &&
    context.beyond.allowed.write.containsAll(context.beyond.held.write) &&
    context.beyond.allowed.hosts.containsAll(context.beyond.held.hosts))
};

// ---- What an employee's commands use up ----

@id("memory-limit")
@code("quota_exceeded")
@reason("Your commands together use more memory than `max_memory_mib`. Run fewer or smaller ones at a time, or ask an operator to raise it.")
forbid (principal, action == Action::"keep_command", resource)
when { context has usage && context.usage.memoryBytes > context.usage.maxMemoryBytes };

@id("process-limit")
@code("quota_exceeded")
@reason("Your commands together have more processes than `max_processes`. Run fewer at a time, or ask an operator to raise it.")
forbid (principal, action == Action::"keep_command", resource)
when { context has usage && context.usage.processes > context.usage.maxProcesses };

// A command that adds nothing goes on, so that one can clean up.
@id("scratch-limit")
@code("quota_exceeded")
@reason("Your /tmp and caches have grown past `max_scratch_mib`. Delete files in /tmp and $XDG_CACHE_HOME, or ask an operator to raise it.")
forbid (principal, action == Action::"keep_command", resource)
when {
  context has usage &&
  context.usage.scratchBytes > context.usage.maxScratchBytes &&
  context.usage.scratchBytes > context.usage.scratchBytesAtStart
};

// ---- The file tools ----

@id("hidden-files-stay-hidden")
@code("sandbox_denied")
@reason("This path is hidden from the sandbox. Do without it, or ask the user.")
forbid (principal, action in [Action::"read_file", Action::"write_file"], resource)
when { context.mode != Preset::"danger-full-access" && context.pathAndAbove.containsAny(context.places.hidden) };

@id("writes-stay-in-the-root")
@code("sandbox_denied")
@reason("read-only changes no file, and workspace-write only those in the root and the temporary folders. To ask a person for this one, repeat the call with it in `write_paths`, and a `justification`.")
forbid (principal, action == Action::"write_file", resource)
unless {
  context.mode == Preset::"danger-full-access" ||
  (context.mode == Preset::"workspace-write" && context.pathAndAbove.containsAny(context.writable)) ||
  (context has beyond && context.pathAndAbove.containsAny(context.beyond.wanted.write))
};

@id("files-that-run-outside-are-read-only")
@code("sandbox_denied")
@reason("Other programs run this file outside the sandbox, so it is read-only. To ask a person, repeat the call with it in `write_paths`, and a `justification`.")
forbid (principal, action == Action::"write_file", resource)
when { context.mode != Preset::"danger-full-access" && context.pathAndAbove.containsAny(context.protected) }
unless { context has beyond && context.pathAndAbove.containsAny(context.beyond.protected) };

@id("files-stay-in-the-view")
@code("sandbox_denied")
@reason("The sandbox does not see this path. To ask a person for it, repeat the call with it in `read_paths` or `write_paths`, and a `justification`.")
forbid (principal, action in [Action::"read_file", Action::"write_file"], resource)
when { context has visible && !context.pathAndAbove.containsAny(context.visible) }
unless { context.mode == Preset::"danger-full-access" };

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
