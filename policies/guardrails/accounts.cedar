// Whoever can make or take over an Admin's account can approve anything.

@id("only-admins-add-accounts")
@code("forbidden")
@reason("Only the first Admin is made this way. Later accounts are added by an Admin, under Settings in the dashboard.")
forbid (principal, action == Action::"add_account", resource)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" }
unless { context.accounts == 0 && resource.role == Role::"admin" };

@id("only-admins-manage-sign-ins")
@code("forbidden")
@reason("Only an Admin can remove an account or issue the scrape token, and only in the dashboard.")
forbid (principal, action in [Action::"remove_account", Action::"issue_scrape_token"], resource)
unless { principal.surface == Surface::"dashboard" && principal.role == Role::"admin" };

@id("one-admin-remains")
@code("conflict")
@reason("This is the only Admin. Add another one first.")
forbid (principal, action == Action::"remove_account", resource)
when { resource.role == Role::"admin" && context.admins <= 1 };

@id("a-password-is-its-holders")
@code("forbidden")
@reason("Only its holder can change a password, after signing in to the dashboard.")
forbid (principal, action == Action::"change_password", resource)
unless { principal.surface == Surface::"dashboard" && resource.holder == principal };

// An agent that reaches a terminal cannot do this without stopping the gateway, which people notice.
@id("reset-needs-the-gateway-stopped")
@code("forbidden")
@reason("A lost password is reset from a terminal while no gateway runs on this home or in its fleet. Stop the gateway and try again.")
forbid (principal, action == Action::"reset_password", resource)
unless { principal.surface == Surface::"terminal" && context.runningGateways == 0 };

@id("accounts-and-metrics-need-a-sign-in")
@code("forbidden")
@reason("Accounts and metrics are shown only in the dashboard. Sign in there.")
forbid (principal is Operator, action in [Action::"list_accounts", Action::"read_metrics"], resource)
unless { principal.surface == Surface::"dashboard" };
