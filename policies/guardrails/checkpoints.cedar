// Checkpoints of a shell's root. An employee's restore is a `write_file` of each path, so shell.cedar binds it too.

@id("restores-spare-outside-changes")
@code("conflict")
@reason("This was changed from outside your shell since the checkpoint, so you cannot restore it. Ask the user; an Admin can do it in the dashboard.")
forbid (principal, action == Action::"write_file", resource)
when { context has changedOutside && context.changedOutside };

@id("checkpoints-need-a-sign-in")
@code("forbidden")
@reason("Checkpoints are shown only in the dashboard. Sign in there.")
forbid (principal, action == Action::"list_checkpoints", resource)
unless { principal.surface == Surface::"dashboard" };

// A checkpoint holds hidden files, such as .env.
@id("only-admins-open-checkpoints")
@code("forbidden")
@reason("Only an Admin can see what is in a checkpoint or restore it, and only in the dashboard.")
forbid (principal, action in [Action::"inspect_checkpoint", Action::"restore_checkpoint"], resource)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" };

@id("overwriting-others-is-acknowledged")
@code("acknowledgement_required")
@reason("This would also overwrite changes that were made from outside the employee's shell. Repeat it with `acknowledge` to do so; that can be undone too.")
forbid (principal, action == Action::"restore_checkpoint", resource)
when { context.changedOutside > 0 && !context.acknowledged };

// 2592000000 ms are 30 days, and 604800000 a week. The bound on `now` keeps the subtractions from overflowing.
@id("used-checkpoints-are-kept")
@code("conflict")
@reason("The checkpoints of a root are kept for 30 days after their last use, or for a week once the employee has used 16 other roots since.")
forbid (principal, action == Action::"forget_checkpoints", resource)
unless {
  !resource.held && context.now > 0 &&
  (resource.lastUsed < context.now - 2592000000 || (resource.newer >= 16 && resource.lastUsed < context.now - 604800000))
};
