// A workspace is reached by its owner, or by an Admin's share. Neither passes to whoever carries the name next.
// Those that answer `not_found` name no policy, so a stranger cannot tell which ids exist.

@id("owner-only")
@code("not_found")
@reason("The workspace is another employee's, and is not shared with this one.")
forbid (principal is Employee, action, resource is Workspace)
unless { resource.owner == principal }
unless { principal has share && principal.share.workspace == resource && action != Action::"create" };

@id("ownerless-is-for-operators")
@code("not_found")
@reason("The workspace has no owner. Only an operator can reassign or delete it.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.state == State::"ownerless" };

// ---- The owner ----

@id("owner-credential")
@code("not_found")
@reason("The employee does not hold the workspace's credential.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.owner == principal }
unless { action == Action::"create" || principal.credential == resource.credential };

@id("owner-not-removed")
@code("not_found")
@reason("The employee that owned the workspace has been removed since.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.owner == principal && action != Action::"create" && principal.removedAt > resource.ownedSince };

// ---- Anyone else ----

@id("a-share-is-its-holders")
@code("not_found")
@reason("The share is for a team that the employee is not in, or for another or an earlier employee.")
forbid (principal is Employee, action, resource is Workspace)
when { resource.owner != principal && principal has share }
unless { principal has share.team && principal in principal.share.team }
unless {
  principal has share.personal && principal.share.personal.employee == principal &&
  principal.share.personal.credential == principal.credential && principal.removedAt <= principal.share.personal.givenAt
};

@id("a-share-to-read-only-reads")
@code("forbidden")
@reason("This workspace is shared with you to read, which needs no session. To attach or change it, ask an Admin for a share to write.")
forbid (principal, action in [Action::"attach", Action::"hold", Action::"write", Action::"remove"], resource)
when { resource.owner != principal && principal has share && !principal.share.write };

@id("a-share-has-no-past")
@code("history_gone")
@reason("That revision is from before the workspace was shared with you. Choose one that the history lists.")
forbid (principal, action in [Action::"read", Action::"write", Action::"remove"], resource)
when {
  resource.owner != principal && principal has share && context has revision && context.revision < principal.share.since
};
