### Workspaces and the core's guardrails

workspace-lost = 登錄遺失了這個工作區的紀錄，因此沒有任何變更。請先改指派。
