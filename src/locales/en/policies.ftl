## policy check and policy install

check-valid = Valid: { $builtin } built-in policies, { $site } of the site's own, { $properties } properties.
check-warning = { $place }: warning: { $policy }: { $message }
check-annotation = @{ $name } means nothing here. A site policy takes @id, @reason, @label and @shadow.
check-no-employee = this home has no employee named "{ $name }". Check the spelling.
check-host-spelling = no host is ever called "{ $name }". Write it in lower case, in Punycode, with no final dot.
check-not-nfc = its text is not in Unicode NFC. To a workspace path that is all one, but an accented name in any other text may never match. Retype the name.
check-workspace-path = "{ $text }" matches no workspace path. One never starts with "/" or ".", and has up to four names of letters, digits, spaces and -_.() with "/" between them. Write it like "notes/*".
check-shell-path = "{ $text }" matches no path of the shell. Those are absolute and resolved, with no "~", no "." or ".." and no final "/". Write it like "/home/ann/notes/*" or "*/.env".
check-plain-star = the * in "{ $text }" stands for itself. It is a wildcard only after `like`.
check-no-tool = no tool is called "{ $name }". `cedarchest call --agent NAME` lists an employee's.
check-no-tool-in-common = Its own `allowed_tools` and its teams’ have no tool in common, so it can call none. List each tool that it needs in all of them.
check-no-team = this home has no team named "{ $name }". Check the spelling.
check-tool-misspelt = no tool is called "{ $name }". Did you mean "{ $tool }"?
check-permit-grants-nothing = this permit changes nothing. A site can grant only `connect` and other servers' tools: all else is allowed already, or forbidden whatever is permitted. To allow only this, write a `forbid` with `unless`.
check-permit-overruled = this permit changes nothing, since { $policy } forbids all that it matches. Give that policy an `unless`.
check-bash-can-read = `read` is denied, but a command run with `bash` reads the same files. Deny `bash` too, or allow `read` and list the secret files in `hide`.
check-bash-can-write = `write` is denied, but a command run with `bash` changes the same files. Deny `bash` too, or set `max_preset = "read-only"`.
way-command-reads = it binds the file tools alone, and a command (`exec`) such as `cat` reads the same files. What holds for commands: `{ $hide }` with `max_preset = "workspace-write"` in agent.toml, or forbidding `exec` too.
way-command-writes = it binds the file tools alone, and a command (`exec`) changes the same files. What holds for commands: `max_preset = "read-only"` in agent.toml, `{ $hide }` with `max_preset = "workspace-write"`, or forbidding `exec` too.
way-full-access-files = a command (`exec`) under Full access has no sandbox, and reaches the same files. What holds: `max_preset = "workspace-write"` in agent.toml, or forbidding `exec` in that mode.
way-full-access-connects = a command (`exec`) under Full access has no sandbox, and connects without asking. What holds: `max_preset = "workspace-write"` in agent.toml, or forbidding `exec` in that mode.
way-full-access-home = a command (`exec`) under Full access reaches the workspaces' folders directly. What holds: `max_preset = "workspace-write"` in agent.toml, or forbidding `exec` in that mode.
way-list = `list` still shows these files' names, sizes and hashes. Forbidding `list` hides those of the whole workspace.
way-remove = `remove` can still take these files away. Forbid both to keep them as they are.
way-write = `write` can still replace these files' text. Forbid both to keep them as they are.
way-other-words = it goes by a command's text, and other words do the same. Only the sandbox confines a command.
way-other-tool = it goes by a tool's name, and another tool may do the same. A rule on the action binds every tool.
way-open-to = { $way } Open to: { $names }.
check-third-entity = it reads an attribute or the teams of an entity that is neither the principal nor the resource. A request does not carry those, so the policy can fail and refuse the request.
check-builtin-folder = { $path } is laid out like the built-in policies, and a site's are expected here. Give it as --builtin { $path }.
install-done = Installed { $path }. It applies from the next request on.
install-no-builtin = --builtin does not go with `policy install`: a gateway always uses the policies that are built into it.
install-bad-name = A policy file's name must end in .cedar and must not start with a dot, or no gateway would read it. Rename { $name }.
install-too-large = { $name } is over { $kib } KiB, which is more than an Admin can be shown. Split it into several files.
install-does-not-load = Nothing was installed, because the policies would not load: { $cause }

## policy prove

prove-no-solver = This command needs the solver cvc5, which could not be started: { $cause }. Install it (on Debian or Ubuntu: `apt install cvc5`; elsewhere from https://cvc5.github.io), then put it on PATH or name it in the variable CVC5. The gateway does not need it.
prove-no-properties = There are no properties to prove. They belong in properties/*.cedar.
prove-third-entity = Nothing can be proved about { $policy } ({ $place }): it reads an attribute or the teams of an entity that is neither the principal nor the resource, and no request carries those. Use `principal`, `resource` and `context` alone.
prove-for-any = Whatever the site's policies say:
prove-for-none = With the built-in policies alone:
prove-for-installed = With the site policies that are installed:
prove-but = But { $way }
prove-defeated = { $count ->
        [one] The property marked ! holds for the actions that it names, and another action has the same effect.
       *[other] The { $count } properties marked ! hold for the actions that they name, and others have the same effect.
    }
prove-failed = NOT PROVED { $id }: { $says }
prove-allowed = Yet this is allowed, by { $policies }: { $call }.
prove-site-could-allow = Yet no guardrail stands against this, so one permit would allow it: { $call }.
prove-refused = Yet this is refused, by { $policies }: { $call }.
prove-site-could-refuse = Yet a site policy could refuse this: { $call }.
prove-ungranted = Yet no policy allows this: { $call }.
prove-never-fails = No built-in policy and no property can fail to evaluate.
prove-fails = Yet { $policy } ({ $place }) fails on this: { $call }.
prove-not-dead = Every built-in policy and every property bears on some request.
prove-dead = Yet { $policy } ({ $place }) bears on none.
prove-also = It fails too for: { $actions }.
prove-done = Proved: { $properties } properties, over every request of { $actions } actions. None of the { $policies } built-in policies can fail to evaluate or is dead.
prove-not-done = { $count ->
        [one] 1 claim does not hold.
       *[other] { $count } claims do not hold.
    }

## policy diff

diff-more = { $actions }: allows more
diff-less = { $actions }: allows less
diff-both = { $actions }: allows both more and less
diff-same = The same as before: { $actions }
diff-now-allowed = Newly allowed (see { $policies }): { $call }.
diff-now-refused = Newly refused (see { $policies }): { $call }.
diff-allows-more = The change allows requests that were refused before.
diff-allows-no-more = The change allows nothing new.

## policy replay

replay-no-log = { $home } has no logged decisions to replay. Check --home.
replay-empty-window = --since has to be earlier than --until. For the day before the last 24 hours, give --since 48h --until 24h.
replay-summary = { $changed } of { $replayed } logged decisions would have gone differently.
replay-turn = { $employee }, { $policy }: { $calls } { $was }, would be { $now }
replay-first = first: { $call } at { $at } (decision { $id })
replay-allow = allowed
replay-ask = held for approval
replay-deny = refused
replay-withhold = allowed with files withheld
replay-shadow = The shadow policy { $policy } would have matched { $calls } of them.
replay-unjudged-by = Decisions that cannot be judged, because { $policy } reads a fact that the log has cut or masked: { $calls }.
replay-unjudged = Decisions that cannot be judged, because the log has only a part of their requests, or their tool is no longer pinned as it was: { $calls }.
replay-unreadable = Rows that are damaged or do not fit the schema, and were not replayed: { $count }. `cedarchest audit verify` finds damage.

## policy explain

explain-allow = Allowed: { $call }. { $reason }
explain-ask = Needs approval: { $call }. { $reason }
explain-deny = Refused: { $call }. { $reason }
explain-changes = What would have to change
explain-policies = Deciding policies
explain-facts = Facts
explain-logged = This is decision { $id }, made at { $at }.
explain-spelling = A rule on a workspace path binds every spelling of it, so "{ $path }" is compared as "{ $folded }".
explain-batch = The call put { $count } questions, and one of them is shown.
explain-gaps = The log has cut or masked a part of this row: { $places }
explain-unjudged = A policy may depend on that part, so the question shown need not be the one that decided, and what would have to change cannot be told.
explain-withheld = The call went ahead, with { $count } of its paths withheld.
explain-differs-today = On the same facts, today's policies answer "{ $verdict }". What would have to change is told of today's.
explain-policy-gone = The policy { $policy } is no longer installed.
explain-shadow = The shadow policy { $policy } matches too, and is not enforced.
explain-approval-suffices = An Admin's approval alone would allow it.
explain-lifted-once = { $policy } no longer applies once { $change }.
explain-never-lifted = { $policy } applies whatever the facts are. It would have to be changed or removed.
explain-mend-policy = { $policy } fails to evaluate on these facts and has to be corrected.
explain-mend-site = The site's policies have to load again: { $cause }
explain-ungranted = A policy has to permit it, and none does. { $ways }
explain-granted-once = { $policy } would, once { $change }.
explain-no-request = That decision was about no request.
explain-unknown-action = The schema has no action { $action } for that principal and resource.
explain-no-decision = The decision log has no row { $id }. `cedarchest audit tail` shows the ids; the oldest rows expire.
explain-no-refusal = None of the latest decisions refused such a call. Give a decision's id, or --agent and --action.
explain-no-employee = There is no employee named { $name }. `cedarchest agent list` shows them.
explain-no-workspace = No workspace has this id. `cedarchest ops computer-workspaces list` shows them.
explain-not-live = Only these actions can be tried out: { $actions }. For any other, explain a logged decision by its id.
explain-needs-workspace = Explaining { $action } takes the id of a workspace.
explain-needs-path = Explaining { $action } takes a path.
explain-assumes-session = A session's state is known only to its gateway. The one that holds the lease is taken to be running and not paused.
explain-assumes-no-session = A session's state is known only to its gateway. The employee is taken to have none.
explain-assumes-size = The write is taken to be of one byte.

## Conditions in words

words-call = { $who } asks to `{ $action }` on { $what }
words-call-alone = { $who } asks to `{ $action }`
words-and = { $left } and { $right }
words-or = { $left } or { $right }
words-is = { $left } is { $right }
words-is-not = { $left } is not { $right }
words-asker-is = it is { $who } who asks
words-asker-is-not = someone other than { $who } asks
words-below = { $left } is below { $right }
words-at-most = { $left } is at most { $right }
words-above = { $left } is above { $right }
words-at-least = { $left } is at least { $right }
words-among = { $left } is in { $right }
words-not-among = { $left } is not in { $right }
words-overlaps = { $left } shares an entry with { $right }
words-disjoint = { $left } shares no entry with { $right }
words-covers = { $left } includes all of { $right }
words-does-not-cover = { $left } lacks some of { $right }
words-like = { $left } matches { $right }
words-unlike = { $left } does not match { $right }
words-empty = { $fact } is empty
words-not-empty = { $fact } is not empty
words-present = { $fact } is given
words-absent = { $fact } is not given
words-true = { $fact } is true
words-false = { $fact } is false
words-fails = `{ $expression }` cannot be evaluated, with { $facts }
words-valued = { $fact } ({ $value })
words-valued-now = { $fact } (now { $value })

entity-Employee = employee { $id }
entity-Operator = operator { $id }
entity-Maintenance = the gateway's maintenance
entity-Workspace = workspace { $id }
entity-Session = session { $id }
entity-Host = host { $id }
entity-Container = container { $id }
entity-Card = approval request { $id }
entity-Account = account { $id }
entity-ShellSession = shell session { $id }
entity-Team = team { $id }
entity-Server = server { $id }
check-no-server = there is no server { $name }; `cedarchest server list` shows those that there are
way-server-files = it binds the file tools alone, and another MCP server (`call_tool`) was given the same files. What holds for servers: `{ $hide }` in agent.toml, or adding the server without that folder.
check-no-argument = no pinned tool has an argument `{ $name }`, so the test for it is always false
explain-inexact = A number in the arguments cannot be held exactly ({ $names }), so 0 stands in for it among the facts.
check-no-label = no policy gives the label "{ $name }", so no employee takes it. Check its spelling, or add a `@label` policy.
check-no-secret = "{ $name }" is no kind of secret. The kinds are { $kinds }.
way-label-command = it labels the file tools alone, and a command (`exec`) such as `cat` reads the same files and takes no label. What holds: the same `@label` on `exec`, by the root or folder that `context.canRead` contains; or `{ $hide }` with `max_preset = "workspace-write"` in agent.toml.
way-label-server = it labels the file tools alone, and another MCP server (`call_tool`) was given the same files. What holds: the same `@label` on that server, or `{ $hide }` in agent.toml.
way-out-connect = a connection (`connect`) of the browser, a command or a server is a way out that no rule on this label binds. Forbid it too.
way-out-tool = another server's tool (`call_tool`) takes text in its arguments, and no rule on this label binds it. Forbid it too.
way-out-full-access = a command (`exec`) under Full access has no sandbox and connects without asking, and no rule on this label binds it. Forbid `exec` in that mode too, or set `max_preset = "workspace-write"` in agent.toml.
way-out-workspace = a shared workspace (`write`) passes the text to a colleague, who takes the label and is bound only if the rule covers that employee too. To keep it out, forbid `write` when `context has audience`.
way-out-folder = a folder that several employees use (`exec`, `write_file`) passes the text to a colleague, who takes the label and is bound only if the rule covers that employee too. To keep it out, forbid both when `context has audience`.
learn-nothing = The log has no allowed call of that employee or team in that time, so there is nothing to learn from. Check the name and `--since`.
learn-replayed = replay: of { $replayed } logged calls, this policy would have broken { $broken }.
learn-narrows = diff: it allows nothing new, and narrows { $count ->
        [one] 1 action
       *[other] { $count } actions
    }.
learn-widens = diff: it allows more than the policy that was learned earlier, for { $actions }.
learn-no-solver = diff: not run, since cvc5 is not installed. The policy has only `forbid`s, which can only narrow.
learn-next = Read it, save it to a file, and put it in force with `cedarchest policy install FILE`.
learn-next-again = Read it, save it under the name of the file that was learned earlier, and replace that with `cedarchest policy install FILE`.
replay-labelled = { $policy } would have given its label in { $calls ->
        [one] 1 call
       *[other] { $calls } calls
    }. Later calls were replayed with the labels that they had, so what a new label would refuse is not shown.
check-label-by-root = a session whose root lies inside, above or beside that folder may read it too, and take no label. Test `context.canRead.contains("/the/folder")` on `exec`, and `context.pathAndAbove` on `read_file`.
prove-working = Proving { $count } properties…
