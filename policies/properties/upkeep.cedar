// What is claimed of backups, of fleets and of the agent-file-guard hook. workspaces.cedar says how to read a property.

// ---- Never ----

@id("a-restore-destroys-nothing")
@says("Nothing is restored into a home that is not empty.")
forbid (principal, action == Action::"restore_home", resource)
when { context.entries != 0 };

@id("a-move-leaves-no-gateway-behind")
@says("No home is moved into a fleet while a gateway serves it.")
forbid (principal, action == Action::"found_fleet", resource)
when { context.runningGateways != 0 };

@id("the-hook-stops-what-it-can-see")
@says("The hook passes no call that visibly changes the home, reads its logs or secrets or starts a gateway through a cedarchest command, acts as another employee, or reaches into the home.")
forbid (principal, action == Action::"use_host_tool", resource)
when {
  context.commands.containsAny(["ops", "agent", "user", "policy install", "restore", "image"]) ||
  context.commands.containsAny(["audit", "policy explain", "policy replay", "backup"]) ||
  context.commands.containsAny(["up", "gateway", "server", "fleet"]) ||
  ![principal].containsAll(context.actsAs) ||
  context.folders.contains(context.home) || context.aboveHome.containsAny(context.searched)
};

// ---- Always ----

@id("a-terminal-can-back-up")
@says("An operator's terminal can always take a backup, and restore one into an empty home.")
@sites("any")
permit (principal, action in [Action::"back_up", Action::"restore_home"], resource)
when { principal.surface == Surface::"terminal" && !principal.agentIdentity }
unless { context has entries && context.entries != 0 };

@id("a-terminal-can-found-a-fleet")
@says("An operator's terminal can always move a home that no gateway serves into a fleet, and list a fleet's gateways.")
@sites("any")
permit (principal, action in [Action::"found_fleet", Action::"inspect_fleet"], resource)
when { principal.surface == Surface::"terminal" && !principal.agentIdentity }
unless { context has runningGateways && context.runningGateways != 0 };

@id("a-brake-reaches-the-hook")
@says("Under a pause, YELLOW or RED the hook passes only the tools that read.")
forbid (principal, action == Action::"use_host_tool", resource)
when { context.hostTool != "Read" && context.hostTool != "Grep" && context.hostTool != "Glob" }
when { (principal has paused && principal.paused) || (context has threat && context.threat != Threat::"GREEN") };

@id("the-hook-passes-ordinary-work")
@says("At GREEN, the hook passes a call that neither runs cedarchest nor comes near the home.")
permit (principal, action == Action::"use_host_tool", resource)
when {
  context.commands.isEmpty() && context.actsAs.isEmpty() &&
  !context.folders.contains(context.home) && !context.searched.containsAny(context.aboveHome)
}
unless { principal has suspended || principal has paused || (context has threat && context.threat != Threat::"GREEN") };
