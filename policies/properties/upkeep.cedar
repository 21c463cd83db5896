// What is claimed of backups and of the agent-file-guard hook. workspaces.cedar says how to read a property.

// ---- Never ----

@id("no-archive-leaves-by-the-dashboard")
@says("No dashboard account gets a backup, with its tokens and credentials, or restores one.")
forbid (principal, action in [Action::"back_up", Action::"restore_home"], resource)
when { principal.surface == Surface::"dashboard" };

@id("a-restore-destroys-nothing")
@says("Nothing is restored into a home that holds anything.")
forbid (principal, action == Action::"restore_home", resource)
when { context.entries > 0 };

@id("the-hook-stops-what-it-can-see")
@says("The hook passes no call that visibly runs `ops`, acts as another employee, or reaches into the home.")
forbid (principal, action == Action::"use_host_tool", resource)
when {
  context.commands.contains("ops") || ![principal].containsAll(context.actsAs) ||
  context.folders.contains(context.home) || context.aboveHome.containsAny(context.searched)
};

// ---- Always ----

@id("a-terminal-can-back-up")
@says("An operator's terminal can always take a backup.")
@sites("any")
permit (principal, action == Action::"back_up", resource)
when { principal.surface == Surface::"terminal" && !principal.agentIdentity };

@id("the-hook-passes-ordinary-work")
@says("The hook passes a call that neither runs cedarchest nor comes near the home.")
permit (principal, action == Action::"use_host_tool", resource)
when {
  context.commands.isEmpty() && context.actsAs.isEmpty() &&
  !context.folders.contains(context.home) && !context.searched.containsAny(context.aboveHome)
};
