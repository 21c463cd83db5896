// Nobody changes what is under `signed/`, in any letter case and by any tool: edit, move and restore are writes and
// removes too. Add Action::"read" to hide the files' text as well. Their names stay visible in a listing.

@id("signed-is-final")
@reason("Files under signed/ are final. Write a new version somewhere else.")
forbid (principal, action in [Action::"write", Action::"remove"], resource)
when { context.path like "signed/*" };
