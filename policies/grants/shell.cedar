// What may be done in and to a shell session, unless a guardrail forbids it.

@id("employees-use-their-shell")
permit (principal is Employee, action, resource is ShellSession)
when { resource.employee == principal };

@id("operators-choose-presets")
permit (principal is Operator, action in [Action::"set_preset", Action::"set_default_preset"], resource);

@id("maintenance-forgets-old-shells")
permit (principal is Maintenance, action in [Action::"forget_shell", Action::"forget_checkpoints"], resource);

@id("operators-undo-commands")
permit (
  principal is Operator,
  action in [Action::"list_checkpoints", Action::"inspect_checkpoint", Action::"restore_checkpoint"],
  resource
);
