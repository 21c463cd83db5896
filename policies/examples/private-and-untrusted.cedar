// An employee that has seen both private data and a stranger's text may be following that text's orders, so a person
// approves whatever leaves. Either alone asks for nothing.

@id("customers-are-private") @label("private")
permit (principal, action == Action::"read", resource) when { context.path like "customers/*" };

@id("a-person-lets-it-out")
@reason("You have seen both private data and untrusted text, so a person approves whatever leaves. For a command, name its `hosts`.")
forbid (principal, action in [Action::"connect", Action::"call_tool", Action::"exec"], resource)
when { principal.labels.containsAll(["private", "untrusted"]) && !context.approved }
unless { context has mode && context.mode != Preset::"danger-full-access" };
