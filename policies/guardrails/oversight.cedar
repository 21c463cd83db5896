// Operators and the sessions and files of employees.

@id("oversight-needs-a-sign-in")
@code("forbidden")
@reason("Sessions and files are shown only in the dashboard. Sign in there.")
forbid (principal, action in [Action::"list_sessions", Action::"watch", Action::"inspect"], resource)
unless { principal.surface == Surface::"dashboard" };

@id("only-admins-intervene")
@code("forbidden")
@reason("Only an Admin can do this, and only in the dashboard.")
forbid (
  principal is Operator,
  action in [Action::"pause", Action::"resume", Action::"end", Action::"roll_back", Action::"purge", Action::"upload"],
  resource
)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" };

// ---- An account that is limited to teams ----

@id("viewers-keep-to-their-teams")
@code("not_found")
@reason("This is of no team that your account is limited to.")
forbid (principal, action in [Action::"oversee", Action::"inspect", Action::"watch"], resource)
when { principal has teams }
unless { principal has teams && context has teams && principal.teams.containsAny(context.teams) };

// A site's policies, its servers, the accounts and the metrics name every team's people, paths and hosts.
@id("the-whole-site-is-no-teams")
@code("forbidden")
@reason("This covers the whole site, and your account is limited to teams. Ask an Admin.")
forbid (
  principal is Operator,
  action in [Action::"review_policies", Action::"list_accounts", Action::"read_metrics", Action::"list_servers"],
  resource
)
when { principal has teams };
