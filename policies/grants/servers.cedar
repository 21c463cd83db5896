// What may be done with other MCP servers, unless a guardrail forbids it. A site policy can grant further calls.

@id("read-only-tools-need-nobody")
permit (principal is Employee, action in Action::"call_tool", resource)
when { context.readOnly };

@id("other-tools-need-a-person")
permit (principal is Employee, action in Action::"call_tool", resource)
when { !context.readOnly && context.approved };

@id("employees-run-their-servers")
permit (principal is Employee, action == Action::"run_server", resource);

@id("operators-look-after-servers")
permit (
  principal is Operator,
  action in [Action::"list_servers", Action::"probe_server", Action::"pin_server", Action::"remove_server"],
  resource
);
