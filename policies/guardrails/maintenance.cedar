// What the gateway may do by itself.

@id("one-gateway-maintains")
@code("forbidden")
@reason("Only the gateway that holds the instance lock maintains the registry.")
forbid (principal, action in [Action::"settle", Action::"release", Action::"expire", Action::"erase"], resource)
// Any gateway may settle a cut-off write that blocks a call, and clear away its own failed start.
unless { principal.holdsInstanceLock || (context.forCall && action in [Action::"settle", Action::"erase"]) };

@id("maintenance-respects-leases")
@code("lease_held")
@reason("A live session holds the workspace.")
forbid (principal, action in [Action::"release", Action::"expire", Action::"erase"], resource)
when { resource.leased };

@id("maintenance-erases-only-leftovers")
@code("wrong_state")
@reason("Only an unfinished create or delete is erased without an operator. Expiry deletes nothing.")
forbid (principal, action == Action::"erase", resource)
unless { [State::"creating", State::"failed_create", State::"deleting"].contains(resource.state) };

@id("only-the-expired-expire")
@code("wrong_state")
@reason("The workspace's retention has not run out.")
forbid (principal, action == Action::"expire", resource)
unless { resource.state == State::"expired" };

// 2592000000 ms are 30 days. The bound on `now` keeps the subtraction from overflowing.
@id("used-shells-are-kept")
@code("conflict")
@reason("This shell session is in use, or was in the last 30 days.")
forbid (principal, action == Action::"forget_shell", resource)
unless { !resource.held && context.now > 0 && resource.lastUsed < context.now - 2592000000 };
