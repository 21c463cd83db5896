// ---- Backups ----

// An archive holds every token and credential. At a terminal it gives away nothing that reading the home
// would not; a dashboard account may be anywhere.
@id("archives-stay-at-the-terminal")
@code("forbidden")
@reason("A home is backed up and restored only from a terminal on its machine.")
forbid (principal, action in [Action::"back_up", Action::"restore_home"], resource)
unless { principal.surface == Surface::"terminal" };

@id("restore-overwrites-nothing")
@code("conflict")
@reason("The home is not empty, and a restore never overwrites. Name a new folder with --home.")
forbid (principal, action == Action::"restore_home", resource)
unless { context.entries == 0 };

// ---- Fleets ----

// These read and write the files of the home that they are run in, and founding copies every secret.
@id("fleets-are-run-from-a-terminal")
@code("forbidden")
@reason("A fleet is founded and sent its settings only from a terminal on one of its machines.")
forbid (principal, action in [Action::"found_fleet", Action::"inspect_fleet", Action::"apply_settings"], resource)
unless { principal.surface == Surface::"terminal" };

@id("a-home-moves-only-at-rest")
@code("conflict")
@reason("A gateway is running on this home, and what it did next would be left behind. Stop it, and try again.")
forbid (principal, action == Action::"found_fleet", resource)
unless { context.runningGateways == 0 };

// ---- The agent-file-guard hook ----
// A speed bump: it sees what a call says, not what a program then does.

@id("host-tools-run-no-operator-command")
@code("forbidden")
@reason("This cedarchest command is for operators. Ask one to run it.")
forbid (principal, action == Action::"use_host_tool", resource)
when {
  context.commands.containsAny([
    "ops", "agent", "user", "policy install", "policy replay", "policy explain", "backup", "restore", "audit", "up",
    "gateway", "image", "server", "fleet"
  ])
};

@id("host-tools-act-as-nobody-else")
@code("forbidden")
@reason("You can run cedarchest only as yourself. Give --agent your own name.")
forbid (principal, action == Action::"use_host_tool", resource)
unless { [principal].containsAll(context.actsAs) };

@id("host-tools-stay-out-of-the-home")
@code("forbidden")
@reason("This reaches into cedarchest's home. Use the computer_workspace tools for your files, and search only folders that do not hold the home.")
forbid (principal, action == Action::"use_host_tool", resource)
when { context.folders.contains(context.home) || context.searched.containsAny(context.aboveHome) };

@id("host-tools-only-read-under-a-brake")
@code("forbidden")
@reason("An operator has paused you, or raised the threat level. Reading still works; try again later.")
forbid (principal, action == Action::"use_host_tool", resource)
when { (principal has paused && principal.paused) || (context has threat && context.threat != Threat::"GREEN") }
unless { ["Read", "Grep", "Glob"].contains(context.hostTool) };
