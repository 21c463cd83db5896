### The shell

shell-help = Each line runs in a fresh bash in the root. /permission shows the preset; /permission read-only, workspace-write or danger-full-access changes it. /undo takes back the last change. Ctrl-C stops a command, /exit leaves.
shell-undone = Undone: { $command }
shell-undone-already = Nothing is left to undo of: { $command }
shell-undo-further = /undo { $id } goes further back, to before: { $command }
shell-nothing-to-undo = There is nothing to undo.
shell-not-restored = not restored: { $path }: { $why }
shell-more-not-restored = not restored: { $count } more
shell-asking = A wider preset needs an Admin. Asking in the dashboard inbox; Ctrl-C stops waiting.
shell-still-waiting = Still waiting for an Admin in the dashboard inbox.
shell-denied = the sandbox seems to have refused something; see /permission
shell-blocked = no connection to { $hosts }; see allowed_domains under [capabilities.shell_config]
shell-timed-out = killed after 10 minutes
shell-exited = exit { $status }
shell-signalled = signal { $signal }
run-elsewhere = This folder is not within the employee's roots, so the program runs in { $root }.
run-no-gateway = No gateway is running, so `cedarchest mcp` will not work inside. Start one first with `cedarchest up` if the program needs it.
run-hosts-refused = The program tried hosts that are not listed. If it should reach them, add: { $flags }
run-no-variable = --env { $name }: no such variable is set. Set it, or write --env { $name }=VALUE.

card-field-root = Root
card-field-workdir = Working folder
card-field-file_path = File
card-field-sandbox_permissions = Asks for
card-field-preset = New preset
card-field-session = Session
