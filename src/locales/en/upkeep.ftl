upkeep-no-home = There is no home at { $home }. Check --home, or run `cedarchest up` to set one up.

## audit

audit-empty = { $log }: no rows yet.
audit-intact = { $log }: intact, { $rows ->
        [one] 1 row
       *[other] { $rows } rows
    }.
audit-intact-rotated = { $log }: intact, { $rows } rows from row { $first } on; the older ones are no longer kept.
audit-changed = { $log }: BROKEN. Row { $seq } was changed ({ $file }, line { $line }).
audit-removed = { $log }: BROKEN. Row { $seq } was removed (it belongs before line { $line } of { $file }).
audit-reordered = { $log }: BROKEN. Rows were reordered or repeated: line { $line } of { $file } should be row { $seq }.
audit-newer = { $log }: a newer cedarchest wrote row { $seq } ({ $file }, line { $line }). Upgrade cedarchest to check it.
audit-head = head { $hash } (row { $seq })
audit-torn = The last { $bytes } bytes are an unfinished line, as a crash leaves. That is not tampering; the next append removes them.
audit-head-found = The kept head { $hash } is still in its chain.
audit-head-missing = The kept head { $hash } is in NEITHER chain: a log was cut short or rewritten, or that row has expired since.
audit-rows-lost = ROWS WERE LOST before their age. `cedarchest audit tail --event log_rows_lost` says which, and why. Once you have dealt with that, delete { $file } from the home.
audit-kept-from = { $log } goes back only to { $at }; its older rows are no longer kept.
audit-more-rows = These are the latest { $shown } rows, and there are more. Raise -n, or give a range with --since.
audit-some-rows = These are the latest { $shown } of { $total } rows; { $left } more are left out. Leave out -n to see all.
audit-later-rows = These are the next { $shown } rows, and there are more. Give the last one's seq to --after, or leave out -n.
audit-routine-rows = Routine rows left out: { $count }. --all shows them.
audit-allowance-spent = Your calls have used up your allowance of the audit log for now, so this one did not run. Wait { $seconds } seconds, then go on more slowly.
notice-rows-lost = cedarchest: audit log rows were lost before their age. Run `cedarchest doctor`.
audit-skipped = Passed over a row of { $file } that cannot be read. Run `cedarchest audit verify`.
audit-follow-with-limit = --after with --follow prints every row, so -n would leave a gap. Leave one of -n and --follow out.
audit-after-the-end = { $log } ends at row { $last }, before { $after }. It was started afresh, restored or cut short. Run `cedarchest audit verify`, and go on with --after 0.

## backup and restore

backup-contents = { $workspaces ->
        [one] 1 workspace
       *[other] { $workspaces } workspaces
    }, { $files } files, { $size }
backup-done = Wrote { $file }: { $contents }. It is not encrypted, and holds every file and log; keep it private.
backup-unprocessable = Left out, as the gateway never reads them: { $count } unprocessable items in workspaces.
backup-skipped = Left out, as it is a link or a special file: { $path }
backup-incomplete = INCOMPLETE: { $id } is not in the archive: { $cause }. Run `cedarchest doctor`, mend it and back up again.
backup-io = Stopped at { $path }: { $cause }. Mend that and run the command again.
backup-exists = { $file } exists already. Choose another name, or pass --overwrite.
backup-inside-home = { $file } is inside the home, where it would be lost with it. Choose a place outside.
restore-done = Restored { $home } as of { $at }: { $contents }. Next: `cedarchest doctor`, then `cedarchest gateway`.
restore-not-a-backup = { $file } is not a cedarchest backup, or its start is damaged. Name the .tar.gz just as `cedarchest backup` wrote it. Nothing was restored.
restore-damaged = { $file } is damaged: { $cause }. Nothing was restored. Try another copy or an earlier backup.
restore-newer = { $file } has format { $format }, from a newer cedarchest. Nothing was restored. Upgrade cedarchest.
restore-no-room = The backup needs { $needed } and the disk has { $free } free. Nothing was restored. Free some space, or name another --home.
