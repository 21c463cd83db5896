serve-cannot-listen = Cannot listen on { $address }: { $cause }. If a gateway already runs there, use it; otherwise choose another address with --listen.
serve-no-home = { $home } does not exist. Set it up with `cedarchest up`, or name another home with --home.
serve-plain-http = { $address } can be reached from other machines, and tokens and passwords travel unencrypted. Put a TLS proxy in front of it.
serve-stopping = Stopping: ending sessions and releasing leases. A second signal stops at once.

up-wrote-config = Wrote { $file }: workspaces are on, and the runtime is "{ $runtime }".
up-no-browser = Sessions have no browser for now: { $cause }
up-kept-config = Using { $file } as it is.
up-kept-runtime = --runtime was not applied, because an existing configuration is never changed. Set `runtime` under [computer_use] in that file.
up-workspaces-off = Workspaces are off in it. To use them, set `enabled = true` under [computer_use.workspaces].
up-added-employee = Wrote { $file }: the employee "{ $name }" may use workspaces.
up-connect = Connect an agent by pasting this into its MCP configuration (`cedarchest connect CLIENT --agent NAME` prints one client's own form):
up-claude-code = For Claude Code, this one command does it:
up-no-employee = There is no employee yet. Add one with `cedarchest agent add NAME --workspaces`.
up-first-admin = Create the dashboard's first Admin with this one-time link:
up-dashboard = Dashboard: { $url }

call-no-tools = This employee has no tools: its switches are off, or its agent.toml is invalid. `cedarchest doctor` checks that file.
call-bad-json = The arguments must be one JSON object: { $cause }

connect-no-employee = There is no employee { $name } in { $home }. Run `cedarchest up` on a new home, or `cedarchest agent add { $name } --workspaces`.
connect-not-utf8 = { $path } is not UTF-8, so it cannot be written into a configuration. Move it to a path that is.
connect-add-to = Add this to { $file }:
connect-or-run = Instead of editing .mcp.json, you can add it to every project. Claude Code then asks before it uses a tool, and `claude -p` refuses to, unless `permissions` is in ~/.claude/settings.json too:
connect-then = Then restart the client, and keep `cedarchest up` running.
connect-then-run = Then install what its first line names, set OPENAI_API_KEY, keep `cedarchest up` running, and run `python agent.py "your task"`.
