// When a label goes, and what goes with it. What a label forbids is for a site to say.

@id("only-dashboard-admins-clear-labels")
@code("forbidden")
@reason("Only an Admin can clear labels, and only in the dashboard.")
forbid (principal, action == Action::"clear_labels", resource)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" };

@id("labels-last-their-time")
@code("wrong_state")
@reason("This label lasts until an Admin clears it, or its time has not run out.")
forbid (principal, action == Action::"expire_label", resource)
unless { context has lastsUntil && context.now >= context.lastsUntil };

// The program of `cedarchest run` is the client itself.
@id("nothing-outlives-its-labels")
@code("no_session")
@reason("Your labels were cleared, which ends what was running.")
forbid (principal, action in [Action::"keep_command", Action::"run_server"], resource)
when { context has labelsCleared && context.labelsCleared }
unless { context has wholeAgent && context.wholeAgent };

@id("a-grant-covers-no-later-label")
@code("approval_required")
@reason("The grant was given before you had one of your labels.")
forbid (principal, action == Action::"use_grant", resource)
when { context.wanted has labels }
unless { resource.cover has labels && context.wanted has labels && resource.cover.labels.containsAll(context.wanted.labels) };
