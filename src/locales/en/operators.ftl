### Operator commands and approvals

## The gate

gate-waiting =
    Nothing has been done yet. Approve it in the dashboard inbox (請到儀表板的待辦核准).
    Request: { $card }
gate-run-again = Then run the same command again within { $minutes ->
        [one] 1 minute
       *[other] { $minutes } minutes
    }, or add --wait to act as soon as an Admin has decided.
gate-void-if = An earlier approval no longer counts if it was older than that, or if what it was about has changed since.
gate-waits = Waiting for an Admin. Ctrl-C stops waiting and leaves the request in the inbox.
gate-no-admin = There is no Admin yet. Add one with `cedarchest user add NAME --password-stdin`.
gate-denied = { $admin } said no to this request, so nothing was done. Running the command again files a new one.
gate-taken = Another run of this command used the approval. This run did nothing and filed no request.
gate-void = The request expired or was withdrawn, so nothing was done. Run the command again to file a new one.
gate-used =
    { $cause }
    The approval was used; a new request is needed (核准已使用，需要重新申請).
gate-denied-with-note = { $admin } said no to this request, so nothing was done. Their note: { $note }
gate-long-note = A note has at most { $most } characters.
gate-no-grant = There is no such grant; it may have ended. Reload the inbox.
gate-no-card = There is no such request. Reload the inbox.
gate-identity = The variable { $variable } is set.

## Notices and cards

notice-unverified = This request came from the local command line; the system cannot confirm who typed it. 「這筆請求由本機指令列建立，系統無法確認下指令的人是誰」
notice-workspace =
    Approval needed: { $action } { $id }
    Owner: { $owner }; files: { $files }; bytes: { $bytes }
    { notice-unverified }
notice-home =
    Approval needed: { $action }
    { notice-unverified }
notice-full-access = This card cannot show what will happen. With Full access there is no sandbox: a command runs scripts and programs that the agent may have written, and can still change; it reaches any file and host, and none of that is logged; and what it starts or leaves behind can outlast it.
notice-protected = Git, a shell, an editor or an agent's client runs what is at these paths by itself, outside the sandbox. A yes lets this call put anything there.
notice-call = Approval needed: { $employee } asks to call { $tool }
notice-digest = Further requests for approval: { $count }, from { $subjects }. Waiting in the inbox now: { $waiting }.
notice-digest-terminal = the command line

card-title-fence = Take a workspace away from its session
card-title-revoke = Revoke a workspace
card-title-regrant = Regrant a workspace
card-title-renew = Renew a workspace
card-title-delete = Delete a workspace and all its files, for good
card-title-reassign = Give a workspace a new owner
card-title-remove_employee = Remove the employee { $subject }
card-title-rotate_token = Replace the token of { $subject }
card-title-suspend_employee = Suspend the employee { $subject }
card-title-resume_employee = Resume the employee { $subject }
card-title-install_policy = Install the site policy { $subject }
card-title-call = { $subject } asks to call { $tool }
card-title-escalation = { $subject } asks for more access, for one call
card-title-reach = { $subject } asks for paths or hosts beyond its sandbox
card-title-preset = { $subject } asks for a wider preset
card-title-share = Give, change or end a share of a workspace
card-title-join_team = Add employees to { $subject }, with all that its members may do

card-field-workspace_id = Workspace
card-field-owner = Owner
card-field-new_owner = New owner
card-field-files = Files
card-field-bytes = Bytes
card-field-reason = Reason
card-field-employee = Employee
card-field-tool = Tool
card-field-policies = Required by
card-field-path = Path
card-field-read_paths = To read
card-field-write_paths = To write
card-field-hosts = To connect to
card-field-content = Content
card-field-replaces = Replaces all of
card-field-command = Command
card-field-justification = Justification
card-field-share = Share
card-field-employees = Employees
card-field-teams = Teams
card-field-switches = Their own switches
card-field-roots = Their own roots

card-note-state_changed = The workspace changed after this was asked.
card-note-employee_removed = The employee was removed.
card-note-token_replaced = The token that asked was replaced.
card-note-employee_suspended = The employee was suspended.
card-note-granted = A grant covers it.
card-note-action_failed = The approval was used, but the action failed.

## ops computer-workspaces

ops-count = { $count ->
        [one] 1 workspace
       *[other] { $count } workspaces
    }
ops-lost = The registry has lost track of { $id }. Its files are safe; `reassign` gives it back.
ops-no-home = There is no home at { $folder }. Pass --home DIR, or set one up with `cedarchest up`.
ops-none = No workspaces. An employee creates one by calling computer_session_start with workspace = "new".
ops-none-of = { $owner } has no workspaces.
ops-column-id = WORKSPACE
ops-column-state = STATE
ops-column-owner = OWNER
ops-column-files = FILES
ops-column-bytes = SIZE
ops-column-lease = LEASE ENDS
ops-column-expires = EXPIRES
ops-no-workspace = There is no workspace { $id }. `cedarchest ops computer-workspaces list` shows them all.
ops-reason-too-long = The reason is longer than { $most } characters. Shorten it.
ops-confirm = This deletes the workspace and all its files for good. Add --confirm if that is what you want.
ops-done-fence = Fenced { $id }. A session that held it can change nothing more, and ends within 15 seconds.
ops-done-revoke = Revoked { $id }. Its owner can now see only its status; `regrant` undoes this.
ops-done-regrant = Regranted { $id }. Its owner can use it again.
ops-done-renew = Renewed { $id }. Its retention period starts again now.
ops-done-delete = Deleted { $id } with its files and their history.
ops-done-reassign = Reassigned { $id }. Its new owner can attach it.
ops-done-share = The share of { $id } is set ({ $terms }). It applies from the next call.
ops-share-whom = Name either an `employee` or a `team` to share with.
ops-owner-already = { $name } owns this workspace already. Name another employee.
ops-too-many-shares = A workspace has at most { $most } shares. End one, or share it with a team.

## agent

agent-none = No employees. Add one with `cedarchest agent add NAME --workspaces`.
agent-missing = There is no employee { $name }. `cedarchest agent list` shows them all.
agent-exists = There is already an employee { $name }; names that differ only in letter case count as the same. Choose another.
agent-bad-root = { $folder } cannot be a shell's root: { $cause }. Name a folder that exists.
agent-bad-host = { $entry } covers no host. Write example.com, *.example.com, * or host:port.
agent-added =
    Added { $name }. Its settings are in { $file }
    To connect a client: cedarchest connect claude-code --agent { $name }
agent-no-switches = Every switch is off, so it can do nothing yet. Turn them on in that file.
agent-workspaces-off = Workspaces are off for everyone until config.toml has `enabled = true` in a valid [computer_use.workspaces].
agent-removed =
    Removed { $name }. Its token no longer works, and its folder is now { $folder }
    Its workspaces are ownerless; reassign or delete them with `cedarchest ops computer-workspaces`.
agent-column-name = EMPLOYEE
agent-column-computer = COMPUTER USE
agent-column-workspaces = WORKSPACES
agent-column-shell = SHELL
agent-column-roots = ROOTS
agent-column-state = STATE
agent-column-teams = TEAMS
agent-state-active = active
agent-state-suspended = suspended
agent-state-paused = paused
agent-state-narrowed = narrowed to { $preset }
agent-suspended = Suspended { $name }. All that it has ends within a second, and it is refused everything until `agent resume`.
agent-resumed = Resumed { $name }. It is neither suspended nor paused.
token-only-voided = The earlier tokens of { $name } are void, but no new one could be stored: { $cause }. Once that is mended, run: cedarchest agent token { $name }
brake-not-stored = This would undo a brake that is not stored yet, so nothing was done. Try again once it is. { $cause }
agent-on = on
agent-off = off
agent-how-many = Name from 1 to { $most } employees at once.
agent-named-twice = { $name } is named twice. Name each employee once.

## Accounts

account-missing = There is no account { $name }. The names are in accounts.json.
account-bad-name = { $name } is not an account name. Use up to { $most } letters, digits and `-_.@`, starting with a letter or a digit.
account-password-length = A password has at least { $least } characters and at most { $most } bytes. Choose another.
account-password-control = The password has a line break or a control character, which a sign-in form cannot take. Choose another.
account-taken = The name { $name } is taken. Choose another.
account-limit = There are { $most } accounts, the most there can be. Remove one.
account-link-used = This link has been used, or is from an earlier run of the gateway.
account-busy = Too many sign-ins are being checked. Try again shortly.
account-signed-out = You are not signed in, or no longer. Sign in again.
account-wrong = The name or the password is wrong.
account-throttled = Too many wrong passwords for this name. Try again in { $seconds } s.
account-added = { $name } is the first Admin. Sign in at the gateway’s address.
account-reset = { $name } has a new password. Start the gateway and sign in.
account-prompt = Password (not shown):
account-teams = `teams` limits a viewer to at least one team. An Admin cannot be limited; leave it out for all of the site.
team-missing = There is no team { $name }. Add it under Employees in the dashboard, or write teams/{ $name }.toml in the home.
team-exists = There is already a team { $name }; names that differ only in letter case count as the same. Choose another.
team-has-old-share = { $id } is still shared with an earlier team { $name }. End that share, or choose another name.
team-keeps-it-off = `switched_off` in teams/{ $name }.toml keeps this off. Change that file, or take the employee out of the team.
card-field-employee-labels = Its labels
card-title-apply_settings = Change { $subject } of the fleet's settings files
