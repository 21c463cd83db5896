// Whoever has read a file in payroll/, or a file that such an employee wrote, reaches only the listed hosts and calls no
// other server's tool. Full access has no sandbox and so asks about no connection: it goes too.

@id("payroll-is-confidential") @label("confidential")
permit (principal, action == Action::"read", resource) when { context.path like "payroll/*" };

@id("confidential-reaches-listed-hosts")
@reason("You have read confidential files, so you reach only the company's own hosts.")
forbid (principal, action == Action::"connect", resource)
when { principal.labels.contains("confidential") }
unless { ["intranet.example.com", "git.example.com"].contains(resource.name) };

@id("confidential-calls-no-tool")
@reason("You have read confidential files, so you call no other server's tool.")
forbid (principal, action in Action::"call_tool", resource)
when { principal.labels.contains("confidential") };

@id("confidential-stays-in-the-sandbox")
@reason("You have read confidential files, so you get no Full access.")
forbid (principal, action in [Action::"exec", Action::"write_file"], resource)
when { principal.labels.contains("confidential") && context.mode == Preset::"danger-full-access" };
