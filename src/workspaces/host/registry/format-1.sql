-- Format 1 of computer_workspaces.db. Times are milliseconds since 1970, UTC.

CREATE TABLE workspaces (
    id               TEXT PRIMARY KEY,
    owner            TEXT NOT NULL,
    credential       TEXT NOT NULL, -- its SHA-256
    state            TEXT NOT NULL,
    state_version    INTEGER NOT NULL DEFAULT 1,
    data_revision    INTEGER NOT NULL DEFAULT 0,
    bytes_used       INTEGER NOT NULL DEFAULT 0,
    files_used       INTEGER NOT NULL DEFAULT 0,
    history_bytes    INTEGER NOT NULL DEFAULT 0,
    owned_since_ms   INTEGER NOT NULL,
    last_attached_ms INTEGER NOT NULL,
    lease_epoch      INTEGER NOT NULL DEFAULT 0,
    lease_holder     TEXT,
    lease_until_ms   INTEGER NOT NULL DEFAULT 0,
    unsettled        INTEGER NOT NULL DEFAULT 0,
    unknown_writes   INTEGER NOT NULL DEFAULT 0,
    late_writes      INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
CREATE INDEX workspaces_by_owner ON workspaces (owner);

-- The ledger. `folded` is the path without letter case.
CREATE TABLE files (
    workspace TEXT NOT NULL,
    folded    TEXT NOT NULL,
    path      TEXT NOT NULL,
    size      INTEGER NOT NULL,
    sha256    TEXT, -- null if the file could not be read
    PRIMARY KEY (workspace, folded, path)
) STRICT, WITHOUT ROWID;

-- What each revision did to each path. Rows beyond the workspace's data_revision are the write intent.
-- A hash is null where there was no file, and empty once it has been purged.
CREATE TABLE changes (
    workspace  TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    path       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    author     TEXT NOT NULL,
    at_ms      INTEGER NOT NULL,
    size       INTEGER NOT NULL,
    sha256     TEXT,
    old_sha256 TEXT,
    PRIMARY KEY (workspace, revision, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX changes_by_path ON changes (workspace, path, revision);

-- What a path held before that revision changed it: first the undo record of the intent, then history.
CREATE TABLE versions (
    workspace TEXT NOT NULL,
    revision  INTEGER NOT NULL,
    path      TEXT NOT NULL,
    content   BLOB NOT NULL,
    UNIQUE (workspace, revision, path)
) STRICT;
