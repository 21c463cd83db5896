// What is claimed of checkpoints. workspaces.cedar says how to read a property.

// ---- Never ----

@id("an-employee-undoes-only-its-own")
@says("An employee's restore never overwrites what was changed from outside its shell, whatever its preset or approval.")
forbid (principal, action == Action::"write_file", resource)
when { context has changedOutside && context.changedOutside };

@id("only-an-admin-opens-a-checkpoint")
@says("Only an Admin in the dashboard sees a checkpoint's files or restores it, and overwrites changes from outside only after acknowledging them.")
forbid (principal, action in [Action::"inspect_checkpoint", Action::"restore_checkpoint"], resource)
when {
  principal.role != Role::"admin" || principal.surface != Surface::"dashboard" ||
  (context has changedOutside && context.changedOutside > 0 && !context.acknowledged)
};

@id("checkpoints-last-a-week")
@says("A root's checkpoints are not erased while a session has them open, nor within a week of their last use, nor within 30 days unless 16 other roots have been used since.")
forbid (principal, action == Action::"forget_checkpoints", resource)
when {
  resource.held || context.now <= 0 || resource.lastUsed >= context.now - 604800000 ||
  (resource.newer < 16 && resource.lastUsed >= context.now - 2592000000)
};

// ---- Always ----

@id("an-admin-can-always-undo-a-command")
@says("An Admin in the dashboard can always see a checkpoint and, having acknowledged what it overwrites, restore it.")
@sites("any")
permit (principal, action in [Action::"inspect_checkpoint", Action::"restore_checkpoint"], resource)
when { principal.role == Role::"admin" && principal.surface == Surface::"dashboard" && !principal.agentIdentity }
unless { context has changedOutside && context.changedOutside > 0 && !context.acknowledged };

@id("unused-checkpoints-go")
@says("The gateway can erase the checkpoints of a root that has not been used for 30 days.")
@sites("any")
permit (principal, action == Action::"forget_checkpoints", resource)
when { !resource.held && context.now > 0 && resource.lastUsed < context.now - 2592000000 };
