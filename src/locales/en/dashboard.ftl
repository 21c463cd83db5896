## The frame

dash-overview = Overview
dash-inbox = Inbox
dash-workspaces = Workspaces
dash-sessions = Sessions
dash-employees = Employees
dash-activity = Activity
dash-policies = Policies
dash-settings = Settings
dash-skip = Skip to the content
dash-sign-out = Sign out
dash-role-admin = Admin
dash-role-viewer = Viewer
dash-threat = Threat level
dash-threat-GREEN = Green
dash-threat-YELLOW = Yellow
dash-threat-RED = Red
dash-threat-about-GREEN = Green: employees work as usual.
dash-threat-about-YELLOW = Yellow: new sessions, browser actions, commands and writes are refused. Reading still works.
dash-threat-about-RED = Red: every session is ended, and nothing can be started or written.
dash-broken = Employees are being refused until this is mended:
dash-unstored = { $brake } ({ $subject }) holds in this gateway’s memory only. It is stored as soon as that is possible; until then other processes do not know of it, and a restart loses it.
dash-brake-threat = The threat level
dash-brake-suspend = The suspension
dash-brake-pause = The pause
dash-brake-narrow = The narrowing
dash-brake-switch_off = Switching off
dash-brake-withdraw_cards = The withdrawal of waiting requests
dash-brake-stop = The session’s end
dash-brake-preset = The session’s narrower access
dash-brake-fence = The fence
dash-brake-revoke = The workspace’s revocation
dash-brake-revoke_grant = The grant’s revocation
dash-offline = The gateway is not answering, so this page may be out of date.
dash-keys = Keyboard shortcuts

## Words that many pages use

dash-cancel = Cancel
dash-close = Close
dash-save = Save
dash-remove = Remove
dash-search = Search
dash-clear = Clear this filter
dash-previous = Previous
dash-next = Next
dash-newest = Newest
dash-older = Older
dash-page-range = { $first }–{ $last } of { $total }
dash-no-match = Nothing matches
dash-no-match-about = Try fewer words, or clear a filter.
dash-rows-older = The log goes on. Choose Older to look further back.
dash-rows-damaged = Damaged rows passed over: { $count }. Run cedarchest audit verify.
dash-rows-lost = Rows of the logs were lost before their age. Run cedarchest doctor.
dash-kept-from = Older rows are no longer kept. The log begins:
dash-counted-from = Counted from
dash-no-match-yet = Nothing in this stretch of the log. Choose Older to look further back.
dash-none = None
dash-never = Never
dash-now = Now
dash-name = Name
dash-password = Password
dash-workspace = Workspace
dash-employee = Employee
dash-employee-remove = Remove this employee
dash-employee-remove-ask = Remove { $name }?
dash-employee-remove-about = Its token, grants and shares end, and its workspaces are ownerless until you reassign them. Its timeline stays.
dash-employee-gone = No longer an employee
dash-path = Path
dash-action = Action

## Signing in

dash-sign-in = Sign in
dash-sign-in-about = See and steer what your agents do.
dash-setup = Create the first Admin
dash-setup-about = This link works once. Other accounts are added under Settings.
dash-setup-submit = Create the account
dash-password-rule = At least 8 characters.
dash-no-account = There is no account yet. Open the link that “cedarchest up” printed, or run:
dash-no-script = The dashboard needs JavaScript. Allow it for this address, and reload.
dash-lost-password = Lost your password?
dash-lost-password-about = Stop the gateway, then run this on its machine:

## Refusals. In Chinese, a `dash-refused` line stands before a refusal that exists only in English.

dash-problem = That was not done
dash-problem-missing = Not found
dash-no-page = There is no page at this address.
dash-no-end = No end yet
dash-foreign-form = That form came from another site. Sign in here instead.
dash-too-large = This file is over 4 MiB, too large to show. Download it to see it.
dash-not-text = This file is not UTF-8 text. Download it to see it.
dash-refused-not_found = It does not exist.
dash-refused-invalid_arguments = Some input is not valid.
dash-refused-revision_conflict = The workspace has changed.
dash-refused-history_gone = That version is gone.
dash-refused-other = It could not be done.

## What was just done

dash-done-approvals-decide = Your answer is recorded.
dash-done-approvals-decide_many = Your answers are recorded.
dash-done-grants-revoke = The grant is revoked.
dash-done-computer_workspaces-fence = Fenced. No session controls this workspace now.
dash-done-computer_workspaces-revoke = The workspace is revoked.
dash-done-computer_workspaces-regrant = The owner can use the workspace again.
dash-done-computer_workspaces-renew = Retention starts again from now.
dash-done-computer_workspaces-delete = The workspace is deleted.
dash-done-computer_workspaces-reassign = The workspace has its new owner.
dash-done-computer_workspaces-restore = Restored, as a new revision.
dash-done-computer_workspaces-purge = The path’s earlier versions are erased.
dash-done-computer_workspaces-share = The share is set. It applies from the next call.
dash-done-sessions-pause = The employee is paused, in all its sessions.
dash-done-sessions-resume = The employee’s sessions are running again.
dash-done-sessions-stop = The session has ended. Unless suspended, its employee can start another, with no wider access.
dash-done-permission-set = The session’s access has changed.
dash-done-permission-set_default = Saved. It applies to sessions that start from now on.
dash-done-threat-set = The threat level is set.
dash-done-employees-set_switch = Saved. It applies from the employee’s next call.
dash-done-employees-suspend = The employee is suspended, and all that it had has ended.
dash-done-employees-resume = The employee can work again.
dash-done-employees-lift_narrowing = The narrowing is lifted. New sessions start with the default access.
dash-done-employees-add = Added. “cedarchest connect” prints what a client needs.
dash-done-employees-edit = Saved. It applies from the employee’s next call.
dash-done-employees-remove = The employee is removed.
dash-done-users-add = The account is added.
dash-done-users-remove = The account is removed.
dash-done-users-set_password = Your password has changed.

## Overview and inbox

dash-overview-about = What your agents are doing, and what needs you.
dash-tile-waiting = Approvals
dash-tile-waiting-about = { $count ->
        [0] Nothing is waiting
       *[other] Waiting for an Admin
    }
dash-tile-sessions-about = { $computers } computer, { $shells } shell
dash-tile-workspaces-about = { $size } stored
dash-tile-denied-about = of { $total } calls in 24 hours
dash-latest-denials = Latest denials
dash-all-activity = All activity
dash-denials-none = Nothing has been denied
dash-denials-none-about = When a policy refuses a call, it shows here with the policy that did.
dash-welcome = Connect your first agent
dash-welcome-about = This prints the configuration to paste into an MCP client. Its calls then show here as they happen.
dash-inbox-about = Requests that only a person can allow. A yes covers exactly what the card shows: once, unless you make it last.
dash-inbox-none = Nothing is waiting
dash-inbox-none-about = Requests from terminals and agents appear here as they arrive. There is no need to reload.
dash-long-value = Long: scroll to read all { $count } characters.
dash-approve = Approve
dash-approve-chosen = Approve chosen, once
dash-deny = Deny
dash-deny-chosen = Deny chosen
dash-lapses = Expires
dash-earlier = Earlier
dash-scope = How long a yes lasts
dash-scope-once = Once
dash-scope-session = For this session
dash-scope-day = For a day
dash-scope-always = Always
dash-note = Note
dash-note-for = Note to the asker (optional)
dash-lasting-reach = A yes that lasts gives these paths and hosts to all of the employee’s commands, not to this one alone.
dash-lasting-targets = A yes that lasts covers each of these, whatever is written or sent:
dash-lasting-call = A yes that lasts covers this very call each time it is made.
dash-grants = Grants
dash-grants-about = Each is a yes that lasts. Revoking one also stops the commands that hold it.
dash-grant-read_paths = May read
dash-grant-write_paths = May write
dash-grant-hosts = May connect to
dash-grant-targets = Covers
dash-grant-policies = Required by
dash-grant-revoke = Revoke
dash-grant-unreadable = This file grants nothing:
dash-card-approved = Approved
dash-card-denied = Denied
dash-card-used = Used
dash-card-withdrawn = Withdrawn
dash-card-expired = Expired

## Workspaces

dash-workspaces-about = The folders in which employees keep files from one session to the next.
dash-workspaces-none = No workspaces yet
dash-workspaces-none-about = An employee makes one by starting a session with the workspace “new”. To connect an agent:
dash-workspaces-search = Name, owner or id
dash-owner = Owner
dash-state = State
dash-size = Size
dash-files = Files
dash-lease = Lease
dash-lease-held = In use
dash-lease-free = Free
dash-lease-until = Until
dash-expires = Expires
dash-state-any = Any state
dash-state-creating = Creating
dash-state-ready = Ready
dash-state-expired = Expired
dash-state-revoked = Revoked
dash-state-ownerless = Ownerless
dash-state-deleting = Deleting
dash-state-failed_create = Failed to create
dash-order = Order
dash-order-recent = Last used first
dash-order-size = Largest first
dash-order-owner = By owner
dash-order-name = By name
dash-order-active = Last active first
dash-order-cards = Most requests first
dash-fence = Fence
dash-fence-ask = Fence this workspace?
dash-fence-about = The session that holds it loses control once its current write has finished. The owner can attach it again.
dash-fence-reason = Reason, for the audit log (optional)
dash-revoke = Revoke
dash-revoke-about = Stop all reading, writing and attaching. No file is lost.
dash-regrant = Regrant
dash-regrant-about = Let the owner use it again.
dash-renew = Renew
dash-renew-about = Start the retention period again.
dash-reassign = Reassign
dash-reassign-ask = Give it a new owner
dash-lost = Needs recovery
dash-lost-about = The registry has lost track of this workspace. Its files are safe, and are backed up. Reassign it to give it back; the revisions that the registry lost do not return.
dash-reassign-about = The new owner can read every file in it, and their history.
dash-delete = Delete
dash-delete-ask = Delete this workspace?
dash-delete-about = This erases { $owner }’s { $files ->
        [one] file
       *[other] { $files } files
    } ({ $size }) and all history. It cannot be undone.
dash-revision = Revision { $revision }
dash-download-file = Download this file
dash-download = Download
dash-files-search = Part of a path
dash-files-none = No files yet
dash-files-none-about = What the employee writes here stays after its session ends.
dash-file-empty = This file is empty.
dash-hash-unknown = Unknown
dash-unprocessable = Items put here from the host that cannot be read or named: { $count }

## History

dash-history = History
dash-history-none = No changes to show
dash-history-none-about = Every write, edit, move and removal is listed here, and can be taken back.
dash-history-of-file = Only this file
dash-change-write = written
dash-change-edit = edited
dash-change-move = moved
dash-change-remove = removed
dash-change-restore = restored
dash-change-host = changed on the host
dash-change-recovery = recovered
dash-change-gone = text no longer kept
dash-jump = Go
dash-jump-about = Revision
dash-restore-before = Before this change
dash-restore-after = After this change
dash-restore-file = Restore file to #{ $revision }
dash-restore-all = Restore workspace to #{ $revision }
dash-restore-none = Nothing to restore
dash-diff-not-text = Only text of up to 4 MiB is compared. This version can be restored all the same.
dash-diff-gone = This text is no longer kept: it was purged, or made room for newer versions.
dash-diff-same = The text did not change.
dash-purge = Purge history
dash-purge-ask = Erase this path’s earlier versions?
dash-purge-about = This is for a secret that was written by mistake, and cannot be undone. The file’s present text stays, so have it changed or removed first.

## Sessions

dash-sessions-about = The browsers and shells that are open.
dash-sessions-none = No live sessions
dash-sessions-none-about = A session shows here once an employee starts its computer or uses its shell.
dash-session = Session
dash-kind-computer = Computer
dash-kind-shell = Shell
dash-kind-any = Everything
dash-running = Running
dash-paused = Paused
dash-started = Started
dash-ends = Ends
dash-root = Root
dash-jobs = Jobs
dash-screenshot = Latest screenshot
dash-browser = Browser
dash-page = Page
dash-pause = Pause
dash-resume = Resume
dash-stop = Stop
dash-suspend = Suspend
dash-suspend-about = End all that this employee has, and refuse it everything until it is resumed.
dash-access-stays = Narrower access stays with the employee, in all its sessions, until an Admin lifts it.
dash-access = Access
dash-access-ask = Access for { $employee }’s session
dash-access-cap = This employee’s agent.toml allows { $preset } at most.
dash-preset-read-only = Read Only
dash-preset-workspace-write = Workspace Write
dash-preset-danger-full-access = Full access
dash-preset-about-read-only = Changes no file without asking first.
dash-preset-about-workspace-write = Changes files in its root and in temporary folders, and asks for more.
dash-preset-about-danger-full-access = No sandbox, and no questions.
dash-full-access-warning = I understand the risk.
dash-full-access-acknowledge = Commands can read and change whatever the gateway’s user can, including its policies, accounts and every workspace.

## Employees

dash-employees-about = Each agent, its teams and what it has been doing. A change applies from its next call.
dash-employees-none = No employees yet
dash-employees-none-about = An employee is the identity under which one agent works. Add one here, or from a terminal:
dash-employees-add = Add employees
dash-employees-own-workspaces = Computer use and workspaces, whatever their teams give
dash-token = Token
dash-token-about = What its clients identify themselves with.
dash-token-rotate = Replace
dash-token-rotate-ask = Replace the token of { $name }?
dash-token-rotate-about = Every earlier token stops working, and the sessions, commands and requests that it started end. Clients on this machine that use stdio reconnect by themselves; the others need the new token.
dash-token-rotated = { $name } has a new token.
dash-token-rotated-about = Give it to the clients that connect over HTTP.
dash-token-new = New token
dash-active = Active
dash-suspended = Suspended
dash-suspended-by = By { $operator } ·
dash-suspended-for-removal = { $operator } approved its removal, which cedarchest agent remove has not carried out ·
dash-narrowed = Narrowed to { $preset }
dash-narrowed-about = None of its shell sessions has more.
dash-lift = Lift
dash-switch-computer_use = Computer use
dash-switch-workspace = Workspaces
dash-switch-shell = Shell
dash-switch-about-computer_use = Start a session and use its browser.
dash-switch-about-workspace = Create, attach and write workspaces.
dash-switch-about-shell = Run sandboxed commands in its roots.
dash-switch-from-team = From a team.
dash-list-allowed_domains = Sites
dash-list-roots = Roots
dash-list-shell_domains = Shell’s hosts
dash-list-readable = Also reads
dash-list-writable = Also writes
dash-list-allowed_tools = Only these tools
dash-list-denied_tools = Denied tools
dash-list-about = One entry on each line. What teams grant adds up; of their restrictions, the strictest holds.
dash-list-in-force = With its teams:
dash-list-example-allowed_domains = e.g. *.example.com
dash-list-example-shell_domains = e.g. git.example.com
dash-list-example-roots = e.g. /srv/project
dash-list-example-readable = e.g. /srv/data
dash-list-example-writable = e.g. /srv/output
dash-list-example-allowed_tools = Empty allows all
dash-list-example-denied_tools = e.g. bash

## Activity

dash-activity-about = Every decision, and the policy that made it.
dash-resource = Id or host
dash-activity-none = Nothing has happened yet
dash-activity-none-about = Calls are listed here as they are decided.
dash-decisions = Decisions
dash-security-log = Security log
dash-span-hour = Hour
dash-span-day = Day
dash-span-week = Week
dash-counts = { $allowed } allowed, { $denied } denied
dash-time = Time
dash-who = Who
dash-on = On
dash-terminal = Terminal (unverified)
dash-request = Request
dash-policy = Policy
dash-event = Event
dash-details = Details
dash-outcome = Outcome
dash-outcome-any = Any outcome
dash-outcome-allow = Allowed
dash-outcome-deny = Denied
dash-outcome-ask = Needs approval
dash-routine = Routine too
dash-routine-about = Include what operators were allowed, session heartbeats, maintenance, and the filing and redeeming of approvals.

## Policies

dash-policies-about = The Cedar rules that decide every call. A forbid always wins over a permit.
dash-policies-search = Id or text
dash-permit = permit
dash-forbid = forbid
dash-shadow = shadow
dash-origin-builtin = Built-in policies
dash-origin-site = Site policies
dash-site-none = This site has no policies of its own. They are .cedar files in the home’s policies folder. This checks one and puts it there:
dash-policy-count = { $count ->
        [one] 1 policy
       *[other] { $count } policies
    }
dash-hits = { $count ->
        [0] No hits
        [one] 1 hit
       *[other] { $count } hits
    }
dash-shadow-forbid = Would have refused { $allowed }; { $denied } refused anyway
dash-shadow-permit = Matched { $denied } refused and { $allowed } allowed
dash-policy-calls = Show its calls
dash-policy-gone = No policy has this id now. It may have been renamed or removed since.
dash-policy-warnings = { $count ->
        [one] 1 warning: a rule may not do what was meant.
       *[other] { $count } warnings: some rules may not do what was meant.
    }
dash-site-error = The site’s policies do not load, so employees’ calls are refused until this is mended.
dash-explain = Explain
dash-explain-about = Ask how a call would be decided now. Nothing is run.
dash-explain-changes = What would have to change
dash-facts = Facts

## Settings

dash-settings-about = Defaults, accounts, and how the dashboard looks.
dash-default-access = Default access
dash-default-access-about = For new shell sessions. Live and resumed ones keep theirs.
dash-default-overridden = CEDARCHEST_PERMISSION_MODE is set for this gateway, so new sessions get { $preset } whatever is chosen here.
dash-accounts = Accounts
dash-accounts-about = An Admin can act. A viewer changes nothing, and sees everything or only its teams.
dash-account-add = Add an account
dash-account-remove-ask = Remove { $name }?
dash-account-remove-about = The account is signed out at once. What it did stays in the logs.
dash-account-teams = Limit a viewer to these teams (optional)
dash-role = Role
dash-password-change = Change password
dash-password-change-about = You are then signed out everywhere, and sign in with the new one.
dash-password-current = Current password
dash-password-new = New password
dash-appearance = Appearance
dash-appearance-about = For this browser.
dash-theme = Theme
dash-theme-system = System
dash-theme-light = Light
dash-theme-dark = Dark
dash-language = Language
dash-metrics = Metrics
dash-scrape-about = Prometheus sends the scrape token as its bearer token. It opens nothing else, and lasts until it is replaced.
dash-scrape-none = No scrape token has been issued.
dash-scrape-since = The present token was issued
dash-scrape-issue = Issue a token
dash-scrape-replace = Replace the token
dash-scrape-issued = Copy the scrape token now.
dash-scrape-issued-about = Only its hash is kept, so it cannot be shown again.
dash-upload = Upload a file
dash-upload-about = Characters that a path cannot hold become _. If the name is taken, the file gets a number.
dash-upload-folder = Folder (optional)
dash-upload-replace = Replace a file of that name; history keeps the old one
dash-upload-send = Upload
dash-done-upload = Uploaded.

## Checkpoints

dash-checkpoints = Checkpoints
dash-checkpoints-about = What each command changed in a shell's root, and the way back.
dash-checkpoints-none = No checkpoints yet
dash-checkpoints-none-about = One appears here for each command that changes a shell's root.
dash-cause-restore = Restored by the employee
dash-cause-admin_restore = Restored by an Admin
dash-cause-outside = Changed from outside
dash-cause-outside-about = These changes did not come through this employee's shell. They were found at this time.
dash-paths-changed = { $count ->
    [one] 1 path
   *[other] { $count } paths
}
dash-paths-unknown = not finished
dash-pinned = pinned
dash-undo-link = Undo
dash-undo-all = Restore all to before this
dash-undo-later = { $count ->
    [0] A restore can be undone too.
    [one] This takes back 1 later step as well. A restore can be undone too.
   *[other] This takes back { $count } later steps as well. A restore can be undone too.
}
dash-undo-path = Restore
dash-undo-path-over = Restore over the outside change
dash-overwrite-ask = Overwrite changes from outside?
dash-overwrite-about = { $count ->
    [one] This path was
   *[other] These { $count } paths were
} changed by something other than this employee's shell. The restore takes that back too, and keeps a checkpoint of it.
dash-changes-files = Files and folders ({ $count })
dash-changes-git = Git's own files ({ $count })
dash-changes-more = And { $count } more.
dash-path-added = Added
dash-path-removed = Removed
dash-path-changed = Changed
dash-path-uncovered = Not covered
dash-show-diff = Show the diff
dash-uncovered = Not fully covered
dash-uncovered-some_files = is not fully covered. Files that are too large or unreadable: { $count }. Raise max_checkpoint_mib in the employee's agent.toml.
dash-uncovered-too_many_files = has too many files, so it gets no checkpoints. Choose a smaller root, or list folders in .gitignore.
dash-uncovered-no_room = gets no checkpoints for lack of room. Free disk space, or raise max_checkpoint_mib in the employee's agent.toml.
dash-done-checkpoints-restore = Restored.
dash-done-checkpoints-restore-but = Restored. Ignored folders are in no checkpoint, and did not come back.
dash-done-by = by { $operator }
dash-done-teams-add = The team is added.
dash-done-teams-edit = Saved. It applies from each member’s next call.
dash-restored-partly = The rest is restored, but not: { $paths }
dash-add = Add
dash-edit = Edit
dash-show = Show
dash-since = From
dash-until = To
dash-team = Team
dash-team-add = Add a team
dash-team-edit = What the members of { $name } get
dash-team-any = Any team
dash-team-members = { $count ->
        [one] 1 member
       *[other] { $count } members
    }
dash-teams = Teams
dash-teams-none = There are no teams yet.
dash-names = Names
dash-names-about = One or many, separated by spaces, commas or lines.
dash-bad-time = `{ $field }` takes a time with its offset, such as 2030-01-31T09:00:00Z, or a span, such as 2h or 7d.
dash-empty-range = The start of the range has to be earlier than its end.
dash-switched-off = Switched off
dash-last-activity = Last activity
dash-open-cards = Open requests
dash-cards-waiting = { $count } waiting
dash-timeline = Timeline
dash-timeline-none = Nothing in this range
dash-timeline-none-about = Commands, changes, connections, pages, approvals and refusals are listed here. Reads are under Activity.
dash-export-about = Download every entry of this range.
dash-kinds-command = Commands
dash-kinds-files = Files changed
dash-kinds-connection = Sent to hosts
dash-kinds-page = Pages opened
dash-kinds-label = Labels
dash-kinds-approval = Approvals
dash-kinds-refusal = Refusals
dash-kinds-operator = By operators
dash-entry-command = Command
dash-entry-files = Files
dash-entry-connection = Connection
dash-entry-page = Page
dash-entry-approval = Approval
dash-entry-refusal = Refusal
dash-entry-operator = Operator
dash-host = Host
dash-hosts-more = The export has { $count } more.
dash-sent = Sent
dash-sent-and-received = { $size } received
dash-received = Received
dash-carried = { $sent } out, { $received } in
dash-exit-code = exit { $code }
dash-unconfined = Unconfined
dash-unconfined-about = Full access: no sandbox, and what it reaches is not logged.
dash-unconfined-count = { $count } unconfined
dash-unconfined-lately = It acted outside the sandbox in the last 24 hours.
dash-with-approval = With approval
dash-current-command = Running now
dash-idle = Nothing
dash-choose-all = All on this page
dash-choose-cards = Choose from 1 to { $most } requests first.
dash-decided-partly = Answered: { $decided }. Not answered: { $refused }. { $cause }
dash-share = Share
dash-share-ask = Share this workspace
dash-share-about = They see its files as they are now, and its history from now on. One session at a time can write.
dash-share-team = With a team
dash-share-employee = Or with one employee
dash-share-read = Read
dash-share-write = Read and write
dash-share-since = From revision { $revision }
dash-share-end = End this share
dash-shared = Shared
dash-shared-with = Shared with
dash-hand-over = Hand over
dash-hand-over-about = { $owner } loses it, and any session that holds it ends. Its shares stay.
dash-unknown-argument = This method takes no `{ $name }`. It takes { $known }.
dash-viewer-only-looks = A viewer can look but not act. Ask an Admin.

## Servers

dash-servers = Servers
dash-servers-about = Other MCP servers behind the policies. Agents are told only what is pinned here.
dash-servers-none = No servers yet
dash-servers-none-about = Add one at a terminal, then give it to an employee or a team in its settings.
dash-server-pinned = Pinned
dash-server-held = Changed
dash-server-no-secrets = Lacks its secrets
dash-server-url = Address
dash-server-program = Program
dash-server-reads = Reads
dash-server-writes = Writes
dash-server-hosts = Connects to
dash-server-variables = Variables
dash-server-secrets = Secrets
dash-server-given = Given to
dash-server-given-none = Nobody yet. Add it in an employee’s or a team’s settings.
dash-server-running = Running for
dash-server-enter-again = Enter { $names } again with: cedarchest server pin { $name }
dash-server-held-about = These tools differ from what was pinned, and are withheld until you accept them. A model will read every word.
dash-server-tool-added = New
dash-server-tool-changed = Changed
dash-server-tool-removed = Gone
dash-server-flagged = Reads like orders
dash-server-unusable = Not offered
dash-server-tools = { $count ->
    [one] 1 pinned tool
   *[other] { $count } pinned tools
}
dash-server-read-only = Read-only
dash-server-asks = Asks
dash-server-accept = Accept the changes
dash-server-remove = Remove
dash-server-remove-ask = Remove the server { $name }?
dash-server-remove-about = Its processes end and its secrets are erased.
dash-done-servers-pin = The changes are pinned.
dash-done-servers-remove = The server is removed.
dash-list-servers = Servers
dash-list-example-servers = e.g. git
dash-kinds-tool = Servers’ tools
dash-entry-tool = Tool
dash-labels = Labels
dash-label = label
dash-entry-label = Label
dash-labels-about = What it has seen, in any session. Site policies say what follows from a label.
dash-labels-none = No labels
dash-labels-none-about = It has seen no page, no other server’s result, and nothing that a policy labels.
dash-labels-given-by = Given by
dash-labels-until = Lasts until
dash-labels-until-cleared = An Admin clears it
dash-labels-clear = Clear labels
dash-labels-clear-ask = Clear the labels of { $name }?
dash-labels-clear-about = Its jobs and servers are ended, its pages closed and its /tmp emptied. Its client goes on and still has what it has read, so start a new conversation there first.
dash-labels-clear-folders = Also clear the labels of the files that its shell can see. Otherwise its next command takes those again.
dash-labels-folders = Labelled files that its shell can see
dash-labels-folders-about = A command that can see one takes its label.
dash-labels-folders-more = Only the first { $count } are shown.
dash-labels-written-by = Written by { $name } with { $tool }
dash-labels-colleague = a colleague
dash-labels-gives = gives { $label }
dash-grant-labels = Under the labels
dash-spent-calls = Calls this hour
dash-spent-written = Written today
dash-spent-sent = Sent today
dash-done-employees-clear_labels = The labels are cleared.
dash-on-gateway = Gateway
dash-on-its-gateway = On that gateway's dashboard
