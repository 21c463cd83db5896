// Other MCP servers: who has one, what is withheld, and what the brakes leave.

@id("only-given-servers")
@code("disabled")
@reason("You have not been given this server. An operator adds it to `servers` under [capabilities] in your agent.toml.")
forbid (principal, action in [Action::"call_tool", Action::"run_server"], resource)
unless { principal has servers && principal.servers.contains(resource) };

@id("only-given-servers-connect")
@code("disabled")
@reason("This server is no longer yours, so it cannot connect.")
forbid (principal, action == Action::"connect", resource)
when { context.via == "server" }
unless { context has server && principal has servers && principal.servers.contains(context.server) };

@id("changed-tools-are-withheld")
@code("tool_changed")
@reason("The server has changed or dropped this tool, so it is withheld until an Admin has accepted that in the dashboard. Do without it, or tell the user.")
forbid (principal, action in Action::"call_tool", resource)
when { context.changed };

@id("red-ends-every-server")
@code("threat_level")
@reason("The threat level is RED, which ends every server and its calls. Try again once an operator has lowered it.")
forbid (principal, action in [Action::"call_tool", Action::"run_server", Action::"probe_server"], resource)
when { context.threat == Threat::"RED" };

@id("changing-tools-need-green")
@code("threat_level")
@reason("The threat level is not GREEN, so only read-only tools work. Try again once an operator has lowered it.")
forbid (principal, action in Action::"call_tool", resource)
when { !context.readOnly && context.threat == Threat::"YELLOW" };

@id("paused-employees-call-read-only-tools")
@code("session_paused")
@reason("An operator has paused you. Read-only tools still work; try this one again once you are resumed.")
forbid (principal, action in Action::"call_tool", resource)
when { !context.readOnly && principal has paused && principal.paused };

// Or a server that writes the same folder would be a way around the narrowing.
@id("a-narrowing-binds-servers")
@code("approval_required")
@reason("An Admin has narrowed you to read-only, so only an Admin can approve a tool that may change something.")
forbid (principal, action in Action::"call_tool", resource)
when { !context.readOnly && principal has narrowedTo && principal.narrowedTo == Preset::"read-only" }
unless { context.approved };

@id("no-program-that-agents-can-rewrite")
@code("sandbox_denied")
@reason("An agent could rewrite this server's program, and so take its secrets and its paths. An operator must install it outside every folder that employees or servers can write.")
forbid (principal, action in [Action::"run_server", Action::"probe_server"], resource)
unless { context.agentsWrite.isEmpty() };

@id("servers-keep-to-the-limits")
@code("quota_exceeded")
@reason("The server went past your `max_memory_mib`, `max_processes` or `max_scratch_mib`. Ask less of it at a time, or ask an operator to raise the limit.")
forbid (principal, action == Action::"run_server", resource)
when {
  context has usage &&
  (context.usage.memoryBytes > context.usage.maxMemoryBytes || context.usage.processes > context.usage.maxProcesses ||
    (context.usage.scratchBytes > context.usage.maxScratchBytes && context.usage.scratchBytes > context.usage.scratchBytesAtStart))
};
