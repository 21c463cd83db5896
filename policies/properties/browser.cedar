// What is claimed of the browser, its containers and every connection. workspaces.cedar says how to read a property.

// ---- Never ----

@id("the-browser-acts-only-when-all-is-well")
@says("The browser is driven only at GREEN, in a session that is not paused and has actions left, and opens only http and https.")
forbid (principal, action == Action::"browse", resource)
unless {
  context.threat == Threat::"GREEN" && !resource.paused && context.actions < context.maxActions &&
  (if context has scheme then context.scheme == "http" || context.scheme == "https" else true)
};

@id("a-halted-browser-is-offline")
@says("No page and no command connects anywhere while its session is paused or over, or the threat level is not GREEN.")
forbid (principal, action == Action::"connect", resource)
when { context.threat != Threat::"GREEN" || context.session.paused || !context.session.running };

@id("the-local-network-needs-naming")
@says("Nothing reaches a loopback, private or link-local address unless that very host and port is listed or, for a command, granted or approved. A browser also reaches its own employee's shell.")
forbid (principal, action == Action::"connect", resource)
when {
  context has address &&
  (context.address.isLoopback() || context.address.isMulticast() ||
    context.address.isInRange(ip("10.0.0.0/8")) || context.address.isInRange(ip("172.16.0.0/12")) ||
    context.address.isInRange(ip("192.168.0.0/16")) || context.address.isInRange(ip("169.254.0.0/16")) ||
    context.address.isInRange(ip("fc00::/7")) || context.address.isInRange(ip("fe80::/10")) ||
    context.address == ip("0.0.0.0") || context.address == ip("::"))
}
unless { context.allowedDomains.contains(context.endpoint) }
unless {
  if context.via == "shell" then
    (context has granted && context.granted.contains(context.endpoint)) ||
    (context has asked && context.asked.contains(context.endpoint))
  else context.via == "browser" && context has ownServer && context.ownServer
};

@id("no-command-connects-without-the-shell")
@says("Without `shell`, no command of an employee connects anywhere.")
forbid (principal, action == Action::"connect", resource)
when { context.via == "shell" && !principal.shell };

// A site may grant further hosts, so these two are claimed of the built-in policies alone.
@id("no-host-that-nobody-allowed")
@says("The browser and a server connect to no host that is not listed for them, apart from the browser to its own employee's shell.")
@sites("none")
forbid (principal, action == Action::"connect", resource)
when { context.via != "shell" }
unless { context.patterns.containsAny(context.allowedDomains) || (context has ownServer && context.ownServer) };

@id("no-command-connects-unasked")
@says("A confined command connects to no host without a listing, a grant, or an approval of that very call.")
@sites("none")
forbid (principal, action == Action::"connect", resource)
when { context.via == "shell" }
unless { context.patterns.containsAny(context.allowedDomains) }
unless { context has granted && context.patterns.containsAny(context.granted) }
unless { context has asked && context.patterns.containsAny(context.asked) };

@id("only-our-leftovers-are-swept")
@says("No container of another home is removed, and none that a live session uses.")
forbid (principal, action == Action::"sweep", resource)
when {
  resource.home != context.home ||
  (!resource.exited && context.now < resource.deadline && !resource.abandoned &&
    !(resource has lease && resource.lease.epoch != resource.lease.current))
};

@id("a-second-gateway-leaves-workspace-containers")
@says("A gateway without the instance lock removes a workspace's container only once it has exited or passed its deadline.")
forbid (principal, action == Action::"sweep", resource)
when { !principal.holdsInstanceLock && resource has lease && !resource.exited && context.now < resource.deadline };

// ---- Always ----

@id("an-employee-can-browse")
@says("An employee can drive and see the browser of its running session.")
permit (principal, action in [Action::"browse", Action::"screenshot"], resource)
when {
  principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  resource.employee == principal && resource.running && !resource.paused && context.threat == Threat::"GREEN"
}
unless { context has actions && (context.actions >= context.maxActions || context has scheme) }
unless { principal has suspended || principal has paused };

@id("an-allowed-host-is-reached")
@says("A page can connect to a public address of a host that `allowed_domains` covers, and to its own employee's shell.")
permit (principal, action == Action::"connect", resource)
when {
  context.via == "browser" && principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  context.session.running && !context.session.paused && context.threat == Threat::"GREEN" &&
  ((context has ownServer && context.ownServer) ||
    (context.patterns.containsAny(context.allowedDomains) &&
      (if context has address then context.address.isInRange(ip("203.0.113.0/24")) else true)))
}
unless { principal has suspended || principal has paused };

@id("a-command-reaches-what-it-was-given")
@says("A command can connect to a public address of a host that is listed, granted or approved for it, with or without `computer_use`.")
permit (principal, action == Action::"connect", resource)
when {
  context.via == "shell" && principal.shell && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() &&
  context.session.running && !context.session.paused && context.threat == Threat::"GREEN" &&
  (context.patterns.containsAny(context.allowedDomains) ||
    (context has granted && context.patterns.containsAny(context.granted)) ||
    (context has asked && context.patterns.containsAny(context.asked))) &&
  (if context has address then context.address.isInRange(ip("203.0.113.0/24")) else true)
}
unless { principal has suspended || principal has paused };

@id("leftovers-are-swept")
@says("Any gateway can remove this home's containers that have exited or passed their deadline.")
@sites("any")
permit (principal, action == Action::"sweep", resource)
when { resource.home == context.home && (resource.exited || context.now > resource.deadline) };
