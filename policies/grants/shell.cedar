// What may be done in and to a shell session, unless a guardrail forbids it.

@id("employees-use-their-shell")
permit (principal is Employee, action, resource is ShellSession)
when { resource.employee == principal };

@id("operators-choose-presets")
permit (principal is Operator, action in [Action::"set_preset", Action::"set_default_preset"], resource);

@id("maintenance-forgets-old-shells")
permit (principal is Maintenance, action == Action::"forget_shell", resource);
