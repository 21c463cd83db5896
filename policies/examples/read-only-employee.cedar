// The employee `auditor` can list and read its workspaces and change nothing in them.

@id("auditor-is-read-only")
@reason("You are a read-only employee. You can list and read, but not create, write or remove.")
forbid (principal == Employee::"auditor", action in [Action::"create", Action::"write", Action::"remove"], resource);
