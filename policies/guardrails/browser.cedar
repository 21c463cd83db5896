// When the browser acts, where it or a command connects, and which containers are swept away.
// Seeing the page changes nothing, so it goes on under YELLOW, in a pause and after the budget is spent.

@id("browsing-needs-green")
@code("threat_level")
@reason("The threat level is not GREEN, so nothing can connect and the browser can only be looked at. Try again once an operator has lowered it.")
forbid (principal, action in [Action::"browse", Action::"connect"], resource)
unless { context.threat == Threat::"GREEN" };

@id("no-browsing-while-paused")
@code("session_paused")
@reason("An operator has paused your session. You can still look at the page; try again once it is resumed.")
forbid (principal, action == Action::"browse", resource)
when { resource.paused };

@id("connections-need-an-active-session")
@code("session_paused")
@reason("The session is paused or over, so its pages and commands cannot connect.")
forbid (principal, action == Action::"connect", resource)
unless { context.session.running && !context.session.paused };

@id("action-budget")
@code("action_limit")
@reason("This session has used its `max_actions` browser actions. Save your notes, then stop it and start another.")
forbid (principal, action == Action::"browse", resource)
when { context.actions >= context.maxActions };

@id("only-http-and-https")
@code("host_denied")
@reason("Only a URL that begins with http:// or https:// can be opened.")
forbid (principal, action == Action::"browse", resource)
when { context has scheme && !["http", "https"].contains(context.scheme) };

// An IPv4 address that is wrapped in IPv6 arrives here unwrapped.
@id("private-addresses-need-listing")
@code("host_denied")
@reason("This host has a loopback, private or link-local address. An operator can allow it by adding this very host:port to `allowed_domains`; a wildcard or a bare name is not enough.")
forbid (principal, action == Action::"connect", resource)
when {
  context has address &&
  (if context.address.isIpv4() then
     context.address.isInRange(ip("0.0.0.0/8")) ||        // this machine
     context.address.isInRange(ip("10.0.0.0/8")) ||
     context.address.isInRange(ip("100.64.0.0/10")) ||    // carriers and overlay networks
     context.address.isInRange(ip("127.0.0.0/8")) ||
     context.address.isInRange(ip("169.254.0.0/16")) ||   // link-local, with the clouds' metadata services
     context.address.isInRange(ip("172.16.0.0/12")) ||
     context.address.isInRange(ip("192.0.0.0/24")) ||
     context.address.isInRange(ip("192.168.0.0/16")) ||
     context.address.isInRange(ip("198.18.0.0/15")) ||
     context.address.isInRange(ip("224.0.0.0/3"))         // multicast, reserved and broadcast
   else
     !context.address.isInRange(ip("2000::/3")) ||        // all but global unicast
     context.address.isInRange(ip("2001::/32")) ||        // Teredo and 6to4, which tunnel to any IPv4 address
     context.address.isInRange(ip("2002::/16")))
}
unless { context.allowedDomains.contains(context.endpoint) }
unless { context.via == "shell" && context has granted && context.granted.contains(context.endpoint) }
unless { context.via == "shell" && context has asked && context.asked.contains(context.endpoint) }
unless { context.via == "browser" && context has ownServer && context.ownServer };

@id("images-are-built-at-a-terminal")
@code("forbidden")
@reason("The image is built with `cedarchest image build`, on the gateway's machine.")
forbid (principal, action == Action::"build_image", resource)
unless { principal.surface == Surface::"terminal" };

@id("sweep-own-home-only")
@code("forbidden")
@reason("The container belongs to another home.")
forbid (principal, action == Action::"sweep", resource)
unless { resource.home == context.home };

@id("sweep-leftovers-only")
@code("lease_held")
@reason("The container is in use, or it has a workspace and this gateway does not hold the instance lock.")
forbid (principal, action == Action::"sweep", resource)
unless {
  resource.exited || context.now >= resource.deadline ||
  (if resource has lease then
     principal.holdsInstanceLock && (resource.abandoned || resource.lease.epoch != resource.lease.current)
   else
     resource.abandoned)
};
