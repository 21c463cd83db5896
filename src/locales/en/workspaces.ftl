### Workspaces and the core's guardrails

workspace-lost = The registry has lost track of this workspace, so nothing was changed. Reassign it first.
