// The switches in config.toml and agent.toml, the tool lists and the threat level.
// With the workspace switches off an owner can still list and read; revoking stops that too.

@id("workspaces-switched-on")
@code("disabled")
@reason("Workspaces are off. An operator turns them on with `enabled = true` in a valid [computer_use.workspaces] in config.toml.")
forbid (
  principal,
  action in [Action::"create", Action::"attach", Action::"hold", Action::"write", Action::"remove"],
  resource
)
unless { context.enabled };

@id("employee-has-workspaces")
@code("disabled")
@reason("Workspaces are off for you. An operator turns them on with `workspace = true` under [capabilities.computer_use_config] in your agent.toml. If that says so, `switched_off` or an invalid file keeps it off.")
forbid (
  principal,
  action in [Action::"create", Action::"attach", Action::"hold", Action::"write", Action::"remove"],
  resource
)
unless { principal.workspaces };

@id("employee-has-computer-use")
@code("disabled")
@reason("Computer use is off for you. An operator turns it on with `computer_use = true` under [capabilities] in your agent.toml. If that says so, `switched_off` or an invalid file keeps it off.")
forbid (
  principal,
  action in [
    Action::"start", Action::"keep", Action::"create", Action::"attach", Action::"hold", Action::"enumerate",
    Action::"status", Action::"list", Action::"read", Action::"write", Action::"remove",
    Action::"browse", Action::"screenshot", Action::"connect"
  ],
  resource
)
unless { principal.computerUse }
unless { context has via && ["shell", "server"].contains(context.via) };

@id("computer-use-configured")
@code("disabled")
@reason("No session can start while [computer_use] in config.toml is invalid. Ask an operator to correct it.")
forbid (principal, action == Action::"start", resource)
unless { context.configured };

@id("tool-not-denied")
@code("tool_denied")
@reason("This tool is in your `denied_tools`. Do without it, or ask an operator.")
forbid (principal is Employee, action, resource)
when { context has tool && principal.deniedTools.contains(context.tool) };

@id("tool-allowed")
@code("tool_denied")
@reason("This tool is not in your `allowed_tools`. Do without it, or ask an operator.")
forbid (principal is Employee, action, resource)
when { context has tool && !principal.allowedTools.isEmpty() && !principal.allowedTools.contains(context.tool) };

// A mounted workspace is readable inside the container, so it is refused to whoever may not read it.
@id("no-mount-without-read")
@code("tool_denied")
@reason("Attaching a workspace needs the tool computer_workspace_read, which you may not use. Start without `workspace`, or ask an operator.")
forbid (principal, action in [Action::"create", Action::"attach"], resource)
when {
  principal.deniedTools.contains("computer_workspace_read") ||
  (context.mounted && !principal.allowedTools.isEmpty() && !principal.allowedTools.contains("computer_workspace_read"))
};

@id("changes-need-green")
@code("threat_level")
@reason("The threat level is not GREEN, so nothing can be started or changed. Listing and reading still work; try again once an operator has lowered it.")
forbid (
  principal,
  action in [Action::"start", Action::"create", Action::"attach", Action::"write", Action::"remove"],
  resource
)
unless { context.threat == Threat::"GREEN" };
