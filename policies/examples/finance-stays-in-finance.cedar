// Whoever has read a file in ledger/ writes nowhere that anyone outside the team `finance` can read: no workspace that
// is shared beyond it, and no folder that another's shell or server sees.

@id("the-ledger-is-finances") @label("finance")
permit (principal, action == Action::"read", resource) when { context.path like "ledger/*" };

@id("finance-stays-in-finance")
@reason("You have read finance's files, and someone outside finance can read there. Write somewhere else.")
forbid (principal, action in [Action::"write", Action::"write_file", Action::"exec", Action::"call_tool"], resource)
when { principal.labels.contains("finance") && context has audience && !context.audience.allIn.contains(Team::"finance") };
