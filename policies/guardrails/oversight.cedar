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
