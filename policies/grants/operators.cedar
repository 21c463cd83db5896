// What operators may do with workspaces, approvals and employees, unless a guardrail forbids it.

@id("operators-administer")
permit (
  principal is Operator,
  action in [
    Action::"list_workspaces", Action::"fence", Action::"revoke", Action::"regrant", Action::"renew",
    Action::"delete", Action::"reassign", Action::"list_approvals", Action::"decide", Action::"set_threat",
    Action::"list_employees", Action::"add_employee", Action::"remove_employee", Action::"reveal_token",
    Action::"set_switch", Action::"install_policy", Action::"list_grants", Action::"revoke_grant",
    Action::"rotate_token", Action::"share", Action::"join_team", Action::"edit_employee", Action::"edit_team",
    Action::"oversee"
  ],
  resource
);

@id("anyone-may-ask-an-admin")
permit (principal, action in [Action::"ask", Action::"use_approval", Action::"use_grant"], resource);

@id("operators-restrain-employees")
permit (
  principal is Operator,
  action in [Action::"suspend_employee", Action::"resume_employee", Action::"lift_narrowing"],
  resource
);
