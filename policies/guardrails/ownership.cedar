// A workspace belongs to the employee that created it, not to whoever carries the name now.
// All of these answer `not_found` and name no policy, so a stranger cannot tell which ids exist.

@id("owner-only")
@code("not_found")
@reason("The workspace is another employee's.")
forbid (principal is Employee, action, resource is Workspace)
unless { resource.owner == principal };

@id("owner-credential")
@code("not_found")
@reason("The employee does not hold the workspace's credential.")
forbid (principal is Employee, action, resource is Workspace)
unless { action == Action::"create" || principal.credential == resource.credential };

@id("owner-not-removed")
@code("not_found")
@reason("The employee that owned the workspace has been removed since.")
forbid (principal is Employee, action, resource is Workspace)
when { action != Action::"create" && principal.removedAt > resource.ownedSince };

@id("ownerless-is-for-operators")
@code("not_found")
@reason("The workspace has no owner. Only an operator can reassign or delete it.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.state == State::"ownerless" };
