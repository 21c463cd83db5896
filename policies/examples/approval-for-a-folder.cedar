// Each change under `reports/` waits until an Admin has approved that very call in the dashboard.

@id("reports-need-a-person")
@reason("A person approves every change under reports/.")
forbid (principal, action in [Action::"write", Action::"remove"], resource)
when { context.path like "reports/*" && !context.approved };
