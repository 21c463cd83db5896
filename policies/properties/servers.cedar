// What is claimed of other MCP servers. workspaces.cedar says how to read a property. No built-in policy reads a tool's
// arguments, so what holds of `call_tool` holds of every tool that is ever pinned.

// ---- Never ----

@id("no-server-until-it-is-given")
@says("An employee calls no tool of a server that it was not given, and no such server runs or connects for it.")
forbid (principal, action in [Action::"call_tool", Action::"run_server", Action::"connect"], resource)
when {
  if resource is Server then !(principal has servers && principal.servers.contains(resource))
  else context has via && context.via == "server" &&
    !(principal has servers && context has server && principal.servers.contains(context.server))
};

@id("no-changed-tool-is-called")
@says("A tool that its server has changed is not called, with any approval, until it is pinned again.")
forbid (principal, action in Action::"call_tool", resource)
when { context.changed };

// A site may grant such a tool, so this is claimed of the built-in policies alone.
@id("no-changing-tool-unasked")
@says("A tool that its server does not mark read-only is called only with an approval or a grant.")
@sites("none")
forbid (principal, action in Action::"call_tool", resource)
unless { context.readOnly || context.approved };

@id("the-brakes-hold-servers")
@says("At RED no server runs and no tool is called. At YELLOW, and for a paused employee, only read-only tools are. An employee that is narrowed to read-only calls no other without a yes.")
forbid (principal, action in [Action::"call_tool", Action::"run_server", Action::"probe_server"], resource)
when {
  context.threat == Threat::"RED" ||
  (context has readOnly && !context.readOnly &&
    (context.threat != Threat::"GREEN" || (principal has paused && principal.paused) ||
      (principal has narrowedTo && principal.narrowedTo == Preset::"read-only" && !context.approved)))
};

@id("no-server-runs-an-agents-program")
@says("No server is started, or goes on, whose program an employee or a server can write.")
forbid (principal, action in [Action::"run_server", Action::"probe_server"], resource)
when { !context.agentsWrite.isEmpty() };

@id("no-server-goes-on-past-a-limit")
@says("No server goes on above its employee's limit of memory or processes, or while it fills its own folders beyond theirs.")
forbid (principal, action == Action::"run_server", resource)
when { context has usage }
unless {
  context has usage &&
  context.usage.memoryBytes <= context.usage.maxMemoryBytes && context.usage.processes <= context.usage.maxProcesses &&
  (context.usage.scratchBytes <= context.usage.maxScratchBytes || context.usage.scratchBytes <= context.usage.scratchBytesAtStart)
};

// ---- Always ----

@id("a-given-servers-tools-work")
@says("At GREEN, an employee without restraints or tool lists can call each unchanged tool of its servers that is read-only or approved.")
permit (principal, action in Action::"call_tool", resource)
when {
  principal has servers && principal.servers.contains(resource) &&
  principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  !(principal has suspended) && !(principal has paused) && !(principal has narrowedTo) &&
  context.threat == Threat::"GREEN" && !context.changed && (context.readOnly || context.approved)
};

@id("a-given-server-runs")
@says("Below RED, an employee that is not suspended can start a server that it was given, if no agent can write its program.")
@sites("any")
permit (principal, action == Action::"run_server", resource)
when {
  principal has servers && principal.servers.contains(resource) && !(principal has suspended) &&
  context.threat != Threat::"RED" && context.agentsWrite.isEmpty() && !(context has usage) && !(context has token) &&
  !(context has labelsCleared)
};
