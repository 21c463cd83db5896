-- Format 1 of labels.db. Times are milliseconds since 1970, UTC.

-- `labels` is a JSON object: for each label, the call that gave it and when its content was last seen.
CREATE TABLE employees (
    name          TEXT NOT NULL,
    removed_at_ms INTEGER NOT NULL,
    labels        TEXT NOT NULL,
    cleared_ms    INTEGER NOT NULL,
    PRIMARY KEY (name, removed_at_ms)
) STRICT, WITHOUT ROWID;

-- A real path, and all beneath it. `command` is empty unless that command may still be changing it; then `whole` says
-- that it stays labelled as a whole afterwards. `gone` is set once the path was found missing, or was cleared: only a
-- restore of a checkpoint can bring back what it held.
CREATE TABLE places (
    label   TEXT NOT NULL,
    path    BLOB NOT NULL,
    command TEXT NOT NULL,
    whole   INTEGER NOT NULL,
    gone    INTEGER NOT NULL,
    given   TEXT NOT NULL,
    PRIMARY KEY (label, gone, path, command)
) STRICT, WITHOUT ROWID;
CREATE INDEX places_of_commands ON places (command) WHERE command != '';

-- What runs now. `holder` names a file that its process keeps locked. `cleared_ms` is its employee's at the start,
-- and null if it outlives a clearing.
CREATE TABLE commands (
    id         TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,
    name       TEXT NOT NULL,
    cleared_ms INTEGER,
    row        TEXT NOT NULL
) STRICT, WITHOUT ROWID;
