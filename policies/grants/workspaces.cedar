// What may be done with workspaces and computer sessions, unless a guardrail forbids it.

@id("employees-use-their-workspaces")
permit (
  principal is Employee,
  action in [
    Action::"create", Action::"attach", Action::"hold", Action::"status", Action::"list",
    Action::"read", Action::"write", Action::"remove"
  ],
  resource
)
when { resource.owner == principal };

// ownership.cedar says which shares count, and for what.
@id("employees-use-what-is-shared")
permit (
  principal is Employee,
  action in [
    Action::"attach", Action::"hold", Action::"status", Action::"list", Action::"read", Action::"write", Action::"remove"
  ],
  resource
)
when { principal has share };

@id("employees-run-a-session")
permit (
  principal is Employee,
  action in [Action::"enumerate", Action::"start", Action::"keep", Action::"stop"],
  resource
);

@id("operators-oversee-sessions-and-files")
permit (
  principal is Operator,
  action in [
    Action::"list_sessions", Action::"pause", Action::"resume", Action::"end",
    Action::"inspect", Action::"roll_back", Action::"purge", Action::"upload"
  ],
  resource
);

@id("maintenance-tidies-up")
permit (
  principal is Maintenance,
  action in [Action::"settle", Action::"release", Action::"expire", Action::"erase", Action::"end"],
  resource
);
