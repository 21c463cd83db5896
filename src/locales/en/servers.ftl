server-added = Pinned { $name } with { $count ->
    [one] 1 tool
   *[other] { $count } tools
}. Give it to an employee with `servers = ["{ $name }"]` under [capabilities] in its agent.toml, or in the dashboard.
server-pinned = Pinned { $name } anew, with { $count ->
    [one] 1 tool
   *[other] { $count } tools
}.
server-unchanged = Its tools are as they were pinned.
server-removed = Removed the server { $name } and its secrets.
server-none = There is no server yet. Add one with `cedarchest server add`.
server-given-to = { $count ->
    [0] Given to nobody.
   *[other] Given to { $names }.
}
server-has-changes = These tools are withheld until an Admin accepts them in the dashboard, or `cedarchest server pin { $name }` is run.
server-tool-read-only = read-only
server-tool-asks = asks
server-tool-flagged = Warning: its definition reads like orders to a model ({ $rules }).
server-tool-unusable = Not offered: { $cause }.
server-missing = There is no server { $name }. `cedarchest server list` shows those that there are.
server-lacks-secrets = The server { $name } needs its secrets entered again: { $names }. Run `cedarchest server pin { $name }` with `--env NAME` or `--header "NAME: VALUE"` for each.
server-changed-again = The server { $name } has changed since you looked, so nothing was done. Look at it again.
server-breaks-policy = Nothing was changed, because a site policy would no longer load or no longer bind: { $cause }. Change or remove that policy first. To stop the server at once, take it out of `servers` in the employees' settings.
server-not-started = { $cause } Its sandbox has only the paths, hosts and variables that are named with `--readable`, `--writable`, `--host` and `--env`.
server-secret-in-the-open = The command, the URL or a `--set` holds what looks like a secret, and would be stored and shown as it is. Give it with `--env NAME` or `--header "NAME: VALUE"`.
server-no-program = There is no program { $name } on this PATH. Install it, or give its whole path.
server-bad-path = { $path } cannot be given to a server: { $cause }. Name a file or folder that exists.
server-bad-host = { $host } is no host. Write example.com, *.example.com or host:port.
server-bad-url = { $url } is no http:// or https:// address. Give the whole URL of the server's MCP endpoint.
server-needs-https = Over http:// the headers would cross the network in the clear. Use https://.
server-bad-variable = A variable's name is ASCII letters, digits and _, and does not start with CEDARCHEST_. A header's may have - too, and its value is one line.
server-bad-header = Write a header as "NAME: VALUE".
server-bad-set = Write `--set NAME=VALUE`.
server-unset-variable = The variable { $name } is not set here. Export it, then run this again.
card-title-pin_server = Add the server { $subject }, or pin it anew
card-title-remove_server = Remove the server { $subject }
card-field-tools = Its tools, and how they differ
card-field-variable = Variable
card-field-secret_names = Secrets
card-field-url = Address
server-writes-a-program = { $path } holds a part of the program of the server { $other }, which would then be refused. Give this one a narrower folder.
server-path-in-home = { $path } is in the gateway's home, which no server sees. Name a folder outside it.
server-wrong-secrets = A program takes `--env`, and a URL takes `--header`.
