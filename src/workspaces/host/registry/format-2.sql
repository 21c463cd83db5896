-- Format 2 of computer_workspaces.db: a text is stored when it is written, not when it is replaced, so that it
-- outlasts whatever is done to the file on the host.

-- Each text that a path has held from revision `since` on, the current one included. Rows beyond the workspace's
-- data_revision belong to the write intent.
ALTER TABLE versions RENAME TO replaced;
CREATE TABLE versions (
    workspace TEXT NOT NULL,
    path      TEXT NOT NULL,
    since     INTEGER NOT NULL,
    content   BLOB NOT NULL,
    UNIQUE (workspace, path, since)
) STRICT;
INSERT OR REPLACE INTO versions
SELECT workspace, path,
       (SELECT coalesce(max(revision), 0) FROM changes INDEXED BY changes_by_path
        WHERE workspace = replaced.workspace AND path = replaced.path AND revision < replaced.revision),
       content
FROM replaced ORDER BY rowid;
DROP TABLE replaced;

-- `until` is the revision that replaced the text, and null for the current one. That row of `changes` is kept for
-- as long as the text is.
CREATE VIEW spans AS
SELECT workspace, path, since, length(content) AS size,
       (SELECT min(revision) FROM changes INDEXED BY changes_by_path
        WHERE workspace = versions.workspace AND path = versions.path AND revision > versions.since) AS until
FROM versions;

-- What `lstat` said of the file when it was last found to have this hash. Null until then.
ALTER TABLE files ADD COLUMN stamp INTEGER;

-- The revisions from `since` to just before `until` were made, but went missing with a part of the registry.
CREATE TABLE gaps (
    workspace TEXT NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    PRIMARY KEY (workspace, since)
) STRICT, WITHOUT ROWID;
