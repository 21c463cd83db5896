// Quotas and disk space. A change that does not add to a figure is allowed even past its quota, so a full
// workspace can always be cleaned up.

@id("workspace-limit")
@code("workspace_limit")
@reason("You have as many workspaces as `max_per_agent` allows. Attach one of them, or ask an operator to delete one.")
forbid (principal, action == Action::"create", resource)
when { context.owned >= context.maxPerAgent };

@id("byte-quota")
@code("quota_exceeded")
@reason("The workspace would pass `max_bytes`, so nothing was written. Remove or shorten files first.")
forbid (principal, action == Action::"write", resource)
when { context.bytesAfter > context.maxBytes && context.bytesAfter > context.bytesBefore };

@id("file-quota")
@code("quota_exceeded")
@reason("The workspace would pass `max_files`, so nothing was written. Remove a file, or add to one that exists.")
forbid (principal, action == Action::"write", resource)
when { context.filesAfter > context.maxFiles && context.filesAfter > context.filesBefore };

@id("disk-reserve")
@code("disk_low")
@reason("The host's free disk space would not stay above `min_free_bytes`, so nothing was written. Ask an operator to free space.")
forbid (principal, action == Action::"write", resource)
unless { context.freeBytesAfter > context.minFreeBytes };
