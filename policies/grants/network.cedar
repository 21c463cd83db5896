// Where a browser or a command may connect, unless a guardrail forbids it. A site policy can grant further hosts.

@id("allowed-domains")
permit (principal is Employee, action == Action::"connect", resource)
when { context.allowedDomains.containsAny(context.patterns) };

@id("commands-reach-granted-hosts")
permit (principal is Employee, action == Action::"connect", resource)
when { context.via == "shell" && context has granted && context.granted.containsAny(context.patterns) };

// `beyond-the-settings-needs-a-person` has decided on these hosts, when the command was started.
@id("commands-reach-the-hosts-they-asked-for")
permit (principal is Employee, action == Action::"connect", resource)
when { context.via == "shell" && context has asked && context.asked.containsAny(context.patterns) };

@id("browsers-reach-their-own-shells-servers")
permit (principal is Employee, action == Action::"connect", resource)
when { context.via == "browser" && context has ownServer && context.ownServer };
