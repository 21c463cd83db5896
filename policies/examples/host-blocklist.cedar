// No browser and no command connects to these hosts, even where `allowed_domains` says "*".
// The first entry is the host itself and the second is everything below it. A command under Full access asks
// nobody before it connects, so the second policy refuses those commands.

@id("blocked-hosts")
@reason("This site is on the blocklist. Find the information elsewhere.")
forbid (principal, action == Action::"connect", resource)
when { context.patterns.containsAny(["tracker.example", "*.tracker.example"]) };

@id("no-way-around-the-blocklist")
@reason("Full access would get around the blocklist. Work inside the sandbox.")
forbid (principal, action == Action::"exec", resource)
when { context.mode == Preset::"danger-full-access" };
