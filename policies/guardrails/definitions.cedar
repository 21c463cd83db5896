// What a workspace's `leased` and `state` mean, in terms of its `record`. Every other policy reads that summary.
//
// The gateway works the summary out, and these refuse a request in which it got it wrong. `@definition` lets a
// proof that something is always allowed take them for granted. They never stand in the way of a brake or a delete.

@id("leased-follows-the-record")
@definition
@code("internal")
@reason("The gateway's facts about this workspace's lease contradict each other. An Admin can fence it. Please report this fault.")
forbid (principal, action, resource is Workspace)
when {
  resource has record &&
  resource.leased != (
    resource.record has lease && resource.record.now < resource.record.lease.until && !resource.record.lease.holderDead
  )
}
unless { action in [Action::"fence", Action::"revoke", Action::"delete"] };

// A finished workspace has lost its owner unless an employee of that name holds its credential and has not been
// removed since it got the workspace.
@id("ownerless-follows-the-record")
@definition
@code("internal")
@reason("The gateway's facts about this workspace's owner contradict each other. Please report this fault.")
forbid (principal, action, resource is Workspace)
when {
  resource has record &&
  (resource.state == State::"ownerless") != (
    resource.record.state == State::"ownerless" ||
    ([State::"ready", State::"expired", State::"revoked"].contains(resource.record.state) &&
      !(resource.record has owner && resource.record.owner.credential == resource.credential &&
        resource.record.owner.removedAt <= resource.ownedSince))
  )
}
unless { action in [Action::"fence", Action::"revoke", Action::"delete"] };

// A ready workspace expires when its time has come and no session holds it. Any other state is the stored one.
@id("expired-follows-the-record")
@definition
@code("internal")
@reason("The gateway's facts about this workspace's state contradict each other. Please report this fault.")
forbid (principal, action, resource is Workspace)
when {
  resource has record && resource.state != State::"ownerless" &&
  resource.state != (
    if resource.record.state == State::"ready" && !resource.leased &&
      resource.record has expiresAt && resource.record.expiresAt <= resource.record.now
    then State::"expired"
    else resource.record.state
  )
}
unless { action in [Action::"fence", Action::"revoke", Action::"delete"] };
