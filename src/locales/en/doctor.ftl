# A finding is doctor-<code>, and how to mend it doctor-<code>-mend.

doctor-pass = pass
doctor-warn = warn
doctor-fail = fail
doctor-summary = Passed: { $passed }. Warnings: { $warned }. Failures: { $failed }.
doctor-row-workspaces = Computer-use workspaces
doctor-row-stored = Stored workspaces
doctor-row-settings = Settings
doctor-row-employees = Employees
doctor-row-policies = Policies
doctor-row-docker = Docker and the browser image
doctor-row-sandbox = Shell sandbox
doctor-row-permissions = File permissions
doctor-row-logs = Logs
doctor-row-gateway = Gateway
doctor-off = The feature is off.
doctor-usage = { $count ->
        [0] No workspaces yet.
        [one] 1 workspace, holding { $size }.
       *[other] { $count } workspaces, holding { $size }.
    }
doctor-section-invalid = The section is invalid, so the feature is off. { $cause }
doctor-section-invalid-mend = Correct config.toml. The change applies at once, without a restart.
doctor-platform = Workspaces are not supported on { $os }.
doctor-platform-mend = Run cedarchest on Linux or macOS.
doctor-unreadable = { $path } cannot be read: { $cause }.
doctor-unreadable-mend = Run cedarchest as the user who owns the home, and check that --home names a folder.
doctor-root-not-a-folder = { $path } is unsafe: it is a link or a file, not a folder.
doctor-root-not-a-folder-mend = Put the real folder there. To keep workspaces on another disk, mount that disk there or move the whole home.
doctor-root-open = { $path } is unsafe: another user owns it or can write to it.
doctor-root-open-mend = Run `chown "$USER" { $path }` and `chmod 700 { $path }`.
doctor-registry = The registry cannot be opened. { $cause }
doctor-registry-mend = If a newer cedarchest wrote it, upgrade. Otherwise stop the gateway, and either restore a backup into a new home (`cedarchest --home NEW restore FILE`), or move computer_workspaces.db* aside and reassign each workspace, which keeps its files but not their history.
doctor-unregistered = The registry does not know these folders, so it has lost data. Their files are safe, and are backed up:
doctor-unregistered-mend = Give each back with `cedarchest ops computer-workspaces reassign ID --owner NAME`, or in the dashboard; `list` shows whose it was.
doctor-ahead = These folders are ahead of the registry, so it has lost data or is an older copy. Their files are safe, and are backed up:
doctor-ahead-mend = Give each back with `cedarchest ops computer-workspaces reassign ID --owner NAME`, or in the dashboard. Then repeat any recent revoke.
doctor-no-daemon-id = Docker gave no daemon id, so no container can mount a workspace.
doctor-no-daemon-id-mend = Start Docker, or set `runtime = "none"` under [computer_use] for workspaces without a browser.
doctor-disk-low = The disk has { $free } free, below min_free_bytes ({ $least }), so writes are refused.
doctor-disk-low-mend = Free some space, or lower min_free_bytes in config.toml.
doctor-disk-full = The disk that holds { $path } is full. Nothing can be logged, so employees are refused, and a brake may hold in a gateway’s memory only.
doctor-disk-full-mend = Free some space before you restart a gateway. `df -h { $path }` and `df -i { $path }` show what has run out.
doctor-deleting = Left deleting:
doctor-deleting-mend = The gateway finishes this when it starts, and every 10 minutes. If it stays, check the permissions of the workspace's folder.
doctor-failed-create = Failed to create:
doctor-failed-create-mend = The gateway clears these away when it starts, and every 10 minutes. If it recurs, check the disk and the gateway's output.
doctor-ownerless = Ownerless, as the employee was removed or no longer holds the credential:
doctor-ownerless-mend = Run `cedarchest ops computer-workspaces reassign ID --owner NAME`, or `delete ID --confirm`.
doctor-unsettled-write = A write was cut off, and its outcome is unknown until it is settled:
doctor-unsettled-write-mend = Start the gateway. It completes or undoes the write as a whole.
doctor-unknown-write = The outcome of a write is unknown, as a file had neither its old nor its new text:
doctor-unknown-write-mend = Look at the files and their history in the dashboard, then clear this with `cedarchest ops computer-workspaces renew ID`.
doctor-late-write = A write landed after its lease was lost:
doctor-late-write-mend = Look at the last changes in the dashboard, then clear this with `cedarchest ops computer-workspaces renew ID`.
doctor-data-unreadable = The data folder cannot be read:
doctor-data-unreadable-mend = Make computer_workspaces/ID/data a real folder of this user's again, with mode 700, or delete the workspace.
doctor-no-home = There is no home at { $home }.
doctor-no-home-mend = Run `cedarchest up` to set one up, or name yours with --home.
doctor-setting-invalid = { $cause }
doctor-setting-invalid-mend = Correct the file. The change applies at once, without a restart.
doctor-threat-green = The threat level is GREEN.
doctor-threat-raised = The threat level is { $level }, so employees can start and change nothing.
doctor-threat-raised-mend = Once the danger is over, set it to GREEN in the dashboard or in the file threat_level.
doctor-misnamed = { $path } is not read.
doctor-misnamed-mend = Rename it to exactly { $name }.
doctor-employee-count = { $count ->
        [0] No employees yet; `cedarchest agent add NAME` adds one.
        [one] 1 employee.
       *[other] { $count } employees.
    }
doctor-agent-invalid = { $cause } Until then every switch of this employee is off.
doctor-agent-invalid-mend = Correct the file. The change applies at once, without a restart.
doctor-credentials = { $cause }.
doctor-credentials-mend = If you remove the file, its workspaces become ownerless, and `cedarchest ops computer-workspaces reassign` gives them back.
doctor-tool-undone = { $file }: { $cause }
doctor-tool-undone-mend = Make one of those changes, or take the tool out of `denied_tools`.
doctor-tool-misspelt = agents/{ $name }/agent.toml lists "{ $typed }", which is no tool.
doctor-tool-misspelt-mend = Write "{ $tool }" if that is meant.
doctor-agent-name = agents/{ $folder } is no employee. { $cause }
doctor-agent-name-mend = Rename the folder.
doctor-policies-loaded = { $builtin } built-in and { $site } site policies load{ $shadow ->
        [0] .
       *[other] ; in shadow, and so not enforced: { $shadow }.
    }
doctor-policies-invalid = The site's policies do not load, so every employee is refused: { $cause }
doctor-policies-invalid-mend = Correct the file or move it out of policies/. `cedarchest policy check` shows the place.
doctor-policies-ignored = In policies/, these are not read: { $names }.
doctor-policies-ignored-mend = Put each policy directly in policies/, in a file whose name ends in .cedar.
doctor-docker-unused = Not checked, as no session on this home uses Docker.
doctor-docker-ready = Docker { $version } started a container of { $image }.
doctor-no-container = Docker answers, but a trial container failed. { $cause }
doctor-no-container-mend = The engine must run on this machine and see the home's folder. If it does, rebuild the image: cedarchest image build
doctor-docker-snap = This Docker is a snap, whose confinement hides the home and stops containers that give up their privileges. { $cause }
doctor-docker-snap-mend = Install Docker from your distribution's or Docker's own packages instead.
doctor-docker-down = No computer session can start. { $cause }
doctor-docker-down-mend = Start Docker and check that `docker info` works for this user, or set `runtime = "none"` under [computer_use].
doctor-no-image = Docker has no image { $image }, so no computer session can start.
doctor-no-image-mend = Run `cedarchest image build`.
doctor-sandbox-ready = A trial command ran confined under { $runner }.
doctor-sandbox-unused = None works here, and no employee has a shell.
doctor-sandbox-landlock = Only Landlock works here. Under it commands have no network, and a path inside a writable root cannot be hidden ({ $cause }).
doctor-sandbox-landlock-mend = Install bubblewrap, and allow it unprivileged user namespaces.
doctor-no-sandbox = No sandbox works here, so confined commands are refused ({ $cause }).
doctor-no-sandbox-mend = Install bubblewrap, and allow it unprivileged user namespaces.
doctor-apparmor = AppArmor refuses bubblewrap the user namespaces that it needs, as Ubuntu does by default from 24.04 on.
doctor-apparmor-mend = Install this profile, which lifts that restriction for whoever runs bubblewrap: { $command }
doctor-memory-by-kernel = The kernel holds each employee to `max_memory_mib`, in a cgroup.
doctor-memory-measured = No cgroup can limit memory here, so `max_memory_mib` is measured four times a second and can be passed in between.
doctor-processes-by-kernel = The kernel holds each employee to `max_processes`, in a cgroup.
doctor-processes-measured = No cgroup can limit processes here, so `max_processes` is measured four times a second and can be passed in between.
doctor-limits-none = `max_memory_mib` and `max_processes` are not enforced on this system.
doctor-private = Only this user can get into the home.
doctor-home-foreign = { $path } belongs to user { $owner }, and this is user { $user }.
doctor-home-foreign-mend = Run cedarchest as that user, or take the home over with `chown -R "$USER" { $path }`.
doctor-home-writable = Other users can write to the home, and so replace its settings and policies.
doctor-home-writable-mend = Run `chmod 700 { $path }`.
doctor-exposed = Other users can change these, or read the secrets in them: { $names }.
doctor-exposed-mend = Run `chmod -R go-rwx { $path }`.
doctor-home-open = Other users can look into the home, though they can read no token, log or workspace.
doctor-home-open-mend = Run `chmod -R go-rwx { $path }`.
doctor-loose = Only the home's own mode keeps others from these: { $names }.
doctor-loose-mend = Run `chmod -R go-rwx { $path }`.
doctor-foreign = These belong to another user, as after a command run with sudo: { $names }.
doctor-foreign-mend = Run `sudo chown -R "$USER" { $path }`.
doctor-log-sound = { $finding }
doctor-log-broken = { $finding }
doctor-log-broken-mend = Keep that log's files as evidence. To start a new chain, stop the gateway and move all of them out of the home.
doctor-log-unusable = { $cause }.
doctor-log-unusable-mend = Make it a regular file that this user can read and write, or move it out of the home.
doctor-log-crowded = The closed files of { $log } take over half of `[audit] max_bytes`, so everyone's allowance of the log has shrunk.
doctor-log-crowded-mend = Raise `max_bytes` or lower `keep_days`. `cedarchest audit tail --event log_allowance_spent` names whoever floods the log.
doctor-log-rows-lost = Rows of the logs were lost before their age.
doctor-log-rows-lost-mend = `cedarchest audit tail --event log_rows_lost` says which, and why. Raise `[audit] max_bytes` or free the disk, then acknowledge it with `rm { $path }`.
doctor-log-read-only = { $log } cannot be appended to, and what cannot be logged is refused.
doctor-log-read-only-mend = Run `chmod u+w { $path }`, and check that the disk is not mounted read-only.
doctor-running = Running at { $url } (process { $pid }).
doctor-not-running = Not running; `cedarchest up` starts it.
doctor-restore-cut-off = A restore into this home is under way or was cut off.
doctor-restore-cut-off-mend = If none is running, empty the home and restore again.
doctor-inbox = The inbox, approvals.db, cannot be opened: { $cause }.
doctor-inbox-mend = If a newer cedarchest wrote it, upgrade. Otherwise move approvals.db* out of the home; open requests are then asked again.
doctor-accounts = Nobody can sign in to the dashboard. { $cause }
doctor-accounts-mend = If a newer cedarchest wrote it, upgrade. Otherwise take accounts.json from a backup, or remove it and add the first Admin again with `cedarchest user add`.
doctor-team-name = teams/{ $file } is no team, and is not read.
doctor-team-name-mend = Name it NAME.toml, with ASCII letters, digits, `-` and `_`.
doctor-row-servers = Other MCP servers
doctor-server-pinned = { $name }: { $count ->
    [one] 1 tool
   *[other] { $count } tools
} pinned.
doctor-server-invalid = { $cause }
doctor-server-invalid-mend = Until then, none of its tools is offered.
doctor-server-gone = The server { $name } cannot start, because these are gone: { $paths }.
doctor-server-gone-mend = Put them back, or add it again with `cedarchest server add`.
doctor-server-secrets = The server { $name } lacks its secrets: { $names }.
doctor-server-secrets-mend = Run `cedarchest server pin { $name }` with `--env` or `--header` for each.
doctor-server-rewritable = The server { $name } is refused, because agents can write a part of its program: { $paths }.
doctor-server-rewritable-mend = Install it outside every root and writable folder, and add it again.
doctor-server-changed = The server { $name } has changed these tools, which are withheld: { $tools }.
doctor-server-changed-mend = Read the difference on the dashboard's Servers page, or with `cedarchest server list`, and accept it if it is sound.
doctor-server-unknown = { $employee } is given the server { $name }, which does not exist.
doctor-server-unknown-mend = Add it with `cedarchest server add`, or take it out of `servers`.
doctor-labels = labels.db cannot be read, so every employee is refused: { $cause }.
doctor-labels-mend = If a newer cedarchest wrote it, upgrade. Otherwise stop the gateways and take it from a backup. Moving labels.db* out of the home clears the labels of every employee and every folder.
doctor-row-fleet = Fleet
doctor-fleet-serving = The database answers. Gateways that serve: { $count }.
doctor-fleet-unusable = { $cause }
doctor-fleet-unusable-mend = Look at the database's own log.
doctor-fleet-silent = The gateway on { $host } has not been heard for some seconds.
doctor-fleet-silent-mend = Check that it runs and reaches the database. `cedarchest fleet status` lists all of them.
doctor-fleet-own-threat = This machine's own threat level is above the fleet's, and no dashboard can lower it.
doctor-fleet-own-threat-mend = When the cause is over, delete { $path }.
doctor-fleet-unapplied = Changed in this home, and not in force: { $paths }
doctor-fleet-unapplied-mend = `cedarchest fleet apply` sends them to the fleet.
