// Backups, fleets, and a coding agent's own tools, unless a guardrail forbids it.

@id("operators-back-up-and-restore")
permit (principal is Operator, action in [Action::"back_up", Action::"restore_home"], resource);

@id("operators-run-a-fleet")
permit (principal is Operator, action in [Action::"found_fleet", Action::"inspect_fleet", Action::"apply_settings"], resource);

@id("employees-use-their-own-tools")
permit (principal is Employee, action == Action::"use_host_tool", resource);
