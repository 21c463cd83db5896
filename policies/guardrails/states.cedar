// What each state of a workspace still allows its owner.

@id("revoked-gives-status-only")
@code("revoked")
@reason("An operator has revoked this workspace, so only its status can be seen. Ask an operator to regrant it.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.state == State::"revoked" && action != Action::"status" };

@id("expired-is-read-only")
@code("expired")
@reason("This workspace has expired. You can still list and read it; to write, create a new one or ask an operator to renew it.")
forbid (principal, action in [Action::"attach", Action::"hold", Action::"write", Action::"remove"], resource)
when { resource.state == State::"expired" };

// A new workspace stays `creating`, under its creator's lease, until the session has started.
@id("unfinished-is-unusable")
@code("not_found")
@reason("The workspace is still being created, is being deleted, or could not be created.")
forbid (principal is Employee, action, resource is Workspace)
when {
  resource.state == State::"deleting" ||
  resource.state == State::"failed_create" ||
  (resource.state == State::"creating" && action != Action::"create" && action != Action::"hold")
};
