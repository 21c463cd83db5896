### Workspaces and the core's guardrails
