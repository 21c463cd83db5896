// Who may take a label away, unless a guardrail forbids it.

@id("operators-clear-labels")
permit (principal is Operator, action == Action::"clear_labels", resource);

@id("the-gateway-expires-labels")
permit (principal is Maintenance, action == Action::"expire_label", resource);
