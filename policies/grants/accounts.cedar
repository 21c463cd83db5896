// What may be done with the dashboard's accounts, unless a guardrail forbids it.

@id("operators-keep-accounts")
permit (
  principal is Operator,
  action in [
    Action::"add_account", Action::"remove_account", Action::"change_password", Action::"reset_password",
    Action::"issue_scrape_token"
  ],
  resource
);

@id("operators-see-logs-and-accounts")
permit (principal is Operator, action in [Action::"read_logs", Action::"list_accounts"], resource);

@id("operators-and-scrapers-see-metrics")
permit (principal, action == Action::"read_metrics", resource);
