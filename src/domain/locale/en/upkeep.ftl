upkeep-no-home = There is no home at { $home }. Check --home, or run `cedarchest up` to set one up.

## audit

audit-empty = { $log }: no rows yet.
audit-intact = { $log }: intact, { $rows ->
        [one] 1 row
       *[other] { $rows } rows
    }.
audit-intact-rotated = { $log }: intact, { $rows } rows from row { $first } on; rotation dropped the older ones.
audit-changed = { $log }: BROKEN. Row { $seq } was changed ({ $file }, line { $line }).
audit-removed = { $log }: BROKEN. Row { $seq } was removed (it belongs before line { $line } of { $file }).
audit-reordered = { $log }: BROKEN. Rows were reordered or repeated: line { $line } of { $file } should be row { $seq }.
audit-newer = { $log }: a newer cedarchest wrote row { $seq } ({ $file }, line { $line }). Upgrade cedarchest to check it.
audit-head = head { $hash } (row { $seq })
audit-torn = The last { $bytes } bytes are an unfinished line, as a crash leaves. That is not tampering; the next append removes them.
audit-head-found = The kept head { $hash } is still in its chain.
audit-head-missing = The kept head { $hash } is in NEITHER chain: a log was cut short or rewritten, or rotation has dropped that row since.
audit-skipped = Passed over a row of { $file } that cannot be read. Run `cedarchest audit verify`.
