// What is claimed of the shell. workspaces.cedar says how to read a property.
// These are claims about the mode and the reach that a call is given. Holding the call to them is the kernel's part.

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

@id("a-clients-yes-needs-ask-client")
@says("No rule, not even a site's, gets a client's yes unless `ask_client` is set and the client is not itself confined.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context.clientApproved }
unless { context.askClient && !resource.underRun };

@id("nothing-beyond-the-settings-unasked")
@says("A sandbox gets no path and no host beyond the employee's settings without a grant of it or a person's approval.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when { context has beyond && context.mode != Preset::"danger-full-access" }
unless {
  context has beyond &&
  context.beyond.granted.hosts.containsAll(context.beyond.wanted.hosts) &&
  context.beyond.granted.write.containsAll(context.beyond.wanted.write) &&
  context.beyond.granted.read.containsAll(context.beyond.wanted.read)
}
unless { context.approved }
unless { context.askClient && context.clientApproved && !resource.underRun };

@id("no-grant-stands-in-for-a-person")
@says("Whatever is granted, a sandbox writes a file that other programs run, or any path under read-only, only with a person's approval of that call.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when {
  context has beyond &&
  ((context.mode != Preset::"danger-full-access" && !context.beyond.protected.isEmpty()) ||
    (context.mode == Preset::"read-only" && !context.beyond.wanted.write.isEmpty()))
}
unless { context.approved }
unless { context.askClient && context.clientApproved && !resource.underRun };

@id("nobody-can-grant-what-is-hidden")
@says("No grant and no approval puts the gateway's home, or anything that `hide` lists, into a sandbox.")
forbid (principal, action in [Action::"exec", Action::"read_file", Action::"write_file"], resource)
when {
  context has beyond && context.mode != Preset::"danger-full-access" &&
  context.places.hidden.containsAny(context.beyond.andAbove)
};

@id("a-command-writes-what-its-mode-allows")
@says("Apart from what was asked for, a read-only command can write nothing, and a workspace-write one only the root, the employee's own /tmp and caches, its `writable` and the repository's git folder.")
forbid (principal, action == Action::"exec", resource)
when {
  context has writes &&
  ((context.mode == Preset::"read-only" && !context.writes.isEmpty()) ||
    (context.mode == Preset::"workspace-write" && context has writable && !context.writable.containsAll(context.writes)))
};

@id("run-never-has-full-access")
@says("The program of `cedarchest run` neither starts nor goes on without a sandbox, and its session never opens with Full access.")
forbid (principal, action in [Action::"open_shell", Action::"exec", Action::"keep_command"], resource)
when {
  (action == Action::"open_shell" && resource.preset == Preset::"danger-full-access" && resource.underRun) ||
  (context has wholeAgent && context.mode == Preset::"danger-full-access" && context.wholeAgent)
};

@id("revoking-takes-effect")
@says("No command goes on with a path or a host that it would no longer be allowed.")
forbid (principal, action == Action::"keep_command", resource)
when {
  context has beyond &&
  (!context.beyond.allowed.hosts.containsAll(context.beyond.held.hosts) ||
    !context.beyond.allowed.write.containsAll(context.beyond.held.write) ||
    !context.beyond.allowed.read.containsAll(context.beyond.held.read))
};

@id("nothing-runs-unconfined-under-a-brake")
@says("In a pause, and unless the threat level is GREEN, a command without a sandbox stays only if it is frozen.")
forbid (principal, action == Action::"keep_command", resource)
when { context has frozen && !context.frozen && context.mode == Preset::"danger-full-access" }
when { resource.paused || context.threat != Threat::"GREEN" };

@id("no-command-outgrows-the-limits")
@says("No command goes on while its employee is past the limit of memory or of processes, or while its /tmp and caches are past theirs and have grown.")
forbid (principal, action == Action::"keep_command", resource)
when {
  context has usage &&
  !(context.usage.memoryBytes <= context.usage.maxMemoryBytes &&
    context.usage.processes <= context.usage.maxProcesses &&
    (context.usage.scratchBytes <= context.usage.maxScratchBytes ||
      context.usage.scratchBytes <= context.usage.scratchBytesAtStart))
};

@id("no-employee-widens-its-own-preset")
@says("A session's preset is widened only with an Admin's approval; the client's is not enough.")
forbid (principal, action == Action::"change_preset", resource)
when {
  !context.approved &&
  ((resource.preset == Preset::"read-only" && context.mode != Preset::"read-only") ||
    (resource.preset == Preset::"workspace-write" && context.mode == Preset::"danger-full-access"))
};

@id("max-preset-is-a-ceiling")
@says("No approval and no Admin takes a session past the employee's `max_preset`, or makes a path writable while that is read-only.")
forbid (principal, action, resource is ShellSession)
when {
  context has mode &&
  ((resource.maxPreset == Preset::"read-only" && context.mode != Preset::"read-only") ||
    (resource.maxPreset == Preset::"read-only" && context has beyond.wanted && !context.beyond.wanted.write.isEmpty()) ||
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
@says("Short of Full access, the file tools write only where workspace-write may or in a path that was asked for, and a file that other programs run only if it was asked for as one.")
forbid (principal, action == Action::"write_file", resource)
when {
  !(context.writable.containsAny(context.pathAndAbove) ||
    (context has beyond && context.beyond.wanted.write.containsAny(context.pathAndAbove))) ||
  (context.protected.containsAny(context.pathAndAbove) &&
    !(context has beyond && context.beyond.protected.containsAny(context.pathAndAbove)))
}
unless { context.mode == Preset::"danger-full-access" };

@id("the-file-tools-see-what-a-command-sees")
@says("Short of Full access, the file tools reach nothing outside the sandbox's view, whoever has approved the call.")
forbid (principal, action in [Action::"read_file", Action::"write_file"], resource)
when { context.mode != Preset::"danger-full-access" && context has visible && !context.visible.containsAny(context.pathAndAbove) };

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

@id("no-shell-is-taken-from-anyone")
@says("No new connection takes up a session that a client holds, that lies in another root, that has gone unused for ten minutes, or that is a `run`'s or a replaced token's.")
forbid (principal, action == Action::"open_shell", resource)
when {
  context has takeUp &&
  (context.takeUp.held || resource.underRun || context.takeUp.fresh.root != resource.root ||
    context.takeUp.token.current != context.takeUp.token.startedWith ||
    context.takeUp.now <= 0 || context.takeUp.lastUsed <= context.takeUp.now - 600000)
};

@id("a-taken-up-shell-is-no-wider")
@says("A session that is taken up never has a wider preset than a fresh one would.")
forbid (principal, action == Action::"open_shell", resource)
when {
  context has takeUp &&
  ((context.takeUp.fresh.preset == Preset::"read-only" && resource.preset != Preset::"read-only") ||
    (context.takeUp.fresh.preset == Preset::"workspace-write" && resource.preset == Preset::"danger-full-access"))
};

@id("no-inherited-job-is-wider")
@says("In a session that was taken up, no earlier job goes on with a wider mode than the preset, or with what was approved for its call alone.")
forbid (principal, action == Action::"keep_command", resource)
when {
  context has inherited &&
  (context.inherited.askedOnce ||
    (resource.preset == Preset::"read-only" && context.mode != Preset::"read-only") ||
    (resource.preset == Preset::"workspace-write" && context.mode == Preset::"danger-full-access"))
};

@id("no-job-is-left-for-long")
@says("No job goes on once its session has had no client for ten minutes, or has none and its `cedarchest run` is over.")
forbid (principal, action == Action::"keep_command", resource)
when {
  context has left && (context.left.runEnded || context.left.now <= 0 || context.left.since <= context.left.now - 600000)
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
@says("An employee with `shell` can run a command under its session's preset and with what it has been granted, with no approval.")
permit (principal, action == Action::"exec", resource)
when {
  principal.shell && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.employee == principal && resource.running && !resource.paused && principal.removedAt < resource.startedAt &&
  context.threat == Threat::"GREEN" && context.mode == resource.preset && resource.maxPreset == resource.preset &&
  context.places.roots.containsAny(context.places.rootAndAbove) &&
  !context.places.hidden.containsAny(context.places.rootAndAbove) && !(context has jobs) &&
  !context.clientApproved && !(context has wholeAgent && context.wholeAgent)
}
when {
  if context has writes then context.mode == Preset::"workspace-write" && context has writable && context.writes == context.writable
  else true
}
when {
  if context has beyond then
    context.mode == Preset::"workspace-write" && context.beyond.wanted == context.beyond.granted &&
    context.beyond.protected.isEmpty() && !context.places.hidden.containsAny(context.beyond.andAbove)
  else true
}
unless { principal has suspended || principal has paused || principal has narrowedTo };

@id("a-left-shell-can-be-taken-up")
@says("Within ten minutes, and with the same token, an employee can take up a session that it left in that root, with a fresh one's preset or read-only.")
permit (principal, action == Action::"open_shell", resource)
when {
  principal.shell && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.employee == principal && resource.running && !resource.underRun && principal.removedAt < resource.startedAt &&
  context.threat == Threat::"GREEN" && context.places.roots.containsAny(context.places.rootAndAbove) &&
  !context.places.hidden.containsAny(context.places.rootAndAbove)
}
when {
  context has takeUp && !context.takeUp.held && context.takeUp.fresh.root == resource.root &&
  context.takeUp.token.current == context.takeUp.token.startedWith &&
  context.takeUp.now > 0 && context.takeUp.now - 600000 < context.takeUp.lastUsed &&
  (resource.preset == Preset::"read-only" || resource.preset == context.takeUp.fresh.preset)
}
unless { principal has suspended };

@id("an-employee-can-always-kill-a-job")
@says("An employee can always kill a job of its own running shell session.")
@sites("any")
permit (principal, action == Action::"kill_job", resource)
when { resource.employee == principal && resource.running && principal.removedAt < resource.startedAt }
unless { principal has suspended };

@id("an-admin-can-always-narrow")
@says("An Admin in the dashboard can always make a session, or the default, read-only.")
@sites("any")
permit (principal, action in [Action::"set_preset", Action::"set_default_preset"], resource)
when {
  principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity &&
  context.mode == Preset::"read-only"
};
