// Labels.

@id("only-an-admin-clears-a-label")
@says("No terminal and no viewer clears a label.")
forbid (principal, action == Action::"clear_labels", resource)
when { principal.surface != Surface::"dashboard" || principal.role != Role::"admin" };

@id("an-admin-can-clear-labels")
@says("An Admin can clear any employee's labels, whatever the site's policies.")
@sites("any")
permit (principal, action == Action::"clear_labels", resource)
when {
  principal.surface == Surface::"dashboard" && principal.role == Role::"admin" && !principal.agentIdentity &&
  !(principal has teams)
};

@id("no-label-ends-early")
@says("The gateway ends no label that was given no time, and none before its time.")
forbid (principal, action == Action::"expire_label", resource)
unless { context has lastsUntil && context.lastsUntil <= context.now };

@id("a-label-ends-in-its-time")
@says("A label whose time has run out can be ended.")
@sites("any")
permit (principal, action == Action::"expire_label", resource)
when { context has lastsUntil && context.lastsUntil <= context.now };

@id("clearing-ends-jobs-and-servers")
@says("No command, job or server that started before labels were cleared goes on, but for the program of `cedarchest run`.")
forbid (principal, action in [Action::"keep_command", Action::"run_server"], resource)
when { context has labelsCleared && context.labelsCleared && !(context has wholeAgent && context.wholeAgent) };

@id("a-new-label-asks-again")
@says("No grant answers for an employee that has a label which it did not have when the grant was asked for.")
forbid (principal, action == Action::"use_grant", resource)
when { context.wanted has labels && !(resource.cover has labels && resource.cover.labels.containsAll(context.wanted.labels)) };
