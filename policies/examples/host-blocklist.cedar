// No browser and no confined command connects to these hosts, even where `allowed_domains` says "*".
// The first entry is the host itself and the second is everything below it.

@id("blocked-hosts")
@reason("This site is on the blocklist. Find the information elsewhere.")
forbid (principal, action == Action::"connect", resource)
when { context.patterns.containsAny(["tracker.example", "*.tracker.example"]) };
