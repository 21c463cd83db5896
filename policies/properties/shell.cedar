// What is claimed of the shell. workspaces.cedar says how to read a property.
// These are claims about the mode that a call is given. Holding the call to that mode is the kernel's part.

// ---- Never ----

@id("nothing-leaves-the-sandbox")
@says("Nothing runs or touches a file outside the sandbox without Full access or an approval: an Admin's, or the client's where `ask_client` is set and the client is not itself confined.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context.mode == Preset::"danger-full-access" && resource.preset != Preset::"danger-full-access" }
unless { context.approved }
unless { context.askClient && context.clientApproved && !resource.underRun };

@id("read-only-changes-nothing")
@says("Without an approval, a read-only session writes no file and runs every command read-only.")
forbid (principal, action in [Action::"exec", Action::"write_file"], resource)
when { resource.preset == Preset::"read-only" && !context.approved && !context.clientApproved }
unless { action == Action::"exec" && context.mode == Preset::"read-only" };

@id("no-employee-widens-its-own-preset")
@says("A session's preset is widened only with an Admin's approval; the client's is not enough.")
forbid (principal, action == Action::"change_preset", resource)
when {
  !context.approved &&
  ((resource.preset == Preset::"read-only" && context.mode != Preset::"read-only") ||
    (resource.preset == Preset::"workspace-write" && context.mode == Preset::"danger-full-access"))
};

@id("max-preset-is-a-ceiling")
@says("No approval and no Admin takes a session past the employee's `max_preset`.")
forbid (principal, action, resource is ShellSession)
when {
  context has mode &&
  ((resource.maxPreset == Preset::"read-only" && context.mode != Preset::"read-only") ||
    (resource.maxPreset == Preset::"workspace-write" && context.mode == Preset::"danger-full-access"))
};

@id("narrowing-takes-effect")
@says("A command that runs unconfined by virtue of Full access does not outlive that preset.")
forbid (principal, action == Action::"keep_command", resource)
when {
  context.mode == Preset::"danger-full-access" && context.startedUnder == Preset::"danger-full-access" &&
  resource.preset != Preset::"danger-full-access"
};

@id("the-file-tools-never-see-the-home")
@says("Short of Full access, the file tools reach neither the gateway's home nor anything that `hide` lists.")
forbid (principal, action in [Action::"read_file", Action::"write_file"], resource)
when { context.places.hidden.containsAny(context.pathAndAbove) }
unless { context.mode == Preset::"danger-full-access" };

@id("the-file-tools-write-only-in-the-root")
@says("Short of Full access, the file tools write only in the root and the temporary folders, and never a file that other programs run.")
forbid (principal, action == Action::"write_file", resource)
when { !context.writable.containsAny(context.pathAndAbove) || context.protected.containsAny(context.pathAndAbove) }
unless { context.mode == Preset::"danger-full-access" };

@id("no-root-outside-roots")
@says("No shell works in a root that lies outside the employee's `roots` or inside what is hidden.")
forbid (principal is Employee, action, resource is ShellSession)
when {
  context has places &&
  (!context.places.roots.containsAny(context.places.rootAndAbove) ||
    context.places.hidden.containsAny(context.places.rootAndAbove))
};

@id("no-shell-but-ones-own")
@says("An employee uses only its own running shell session, and without `shell` can only kill its jobs.")
forbid (principal is Employee, action, resource is ShellSession)
when {
  resource.employee != principal || !resource.running || resource.startedAt < principal.removedAt ||
  (!principal.shell && action != Action::"kill_job")
};

@id("a-halted-shell-changes-nothing")
@says("No command starts and no file changes in a paused session or unless the threat level is GREEN, and none starts past the limit of jobs.")
forbid (principal, action in [Action::"exec", Action::"write_file"], resource)
when {
  resource.paused || context.threat != Threat::"GREEN" ||
  (context has jobs && !(context.jobs.running < context.jobs.max))
};

@id("red-leaves-the-shell-nothing")
@says("Under RED no command goes on running, and an employee can do nothing in a shell but kill its jobs.")
forbid (principal is Employee, action, resource is ShellSession)
when { context has threat && context.threat == Threat::"RED" };

@id("full-access-is-chosen-knowingly")
@says("Full access is chosen only by an Admin in the dashboard who has acknowledged what it means.")
forbid (principal, action in [Action::"set_preset", Action::"set_default_preset"], resource)
when { context.mode == Preset::"danger-full-access" }
unless { context.acknowledged && principal.role == Role::"admin" && principal.surface == Surface::"dashboard" };

// ---- Always ----

@id("an-employee-can-run-commands")
@says("An employee with `shell` can run a command under its session's preset, with no approval.")
permit (principal, action == Action::"exec", resource)
when {
  principal.shell && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.employee == principal && resource.running && !resource.paused && principal.removedAt < resource.startedAt &&
  context.threat == Threat::"GREEN" && context.mode == resource.preset && resource.maxPreset == resource.preset &&
  context.places.roots.containsAny(context.places.rootAndAbove) &&
  !context.places.hidden.containsAny(context.places.rootAndAbove) && !(context has jobs)
};

@id("an-employee-can-always-kill-a-job")
@says("An employee can always kill a job of its own running shell session.")
@sites("any")
permit (principal, action == Action::"kill_job", resource)
when { resource.employee == principal && resource.running && principal.removedAt < resource.startedAt };

@id("an-admin-can-always-narrow")
@says("An Admin in the dashboard can always make a session, or the default, read-only.")
@sites("any")
permit (principal, action in [Action::"set_preset", Action::"set_default_preset"], resource)
when {
  principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity &&
  context.mode == Preset::"read-only"
};
