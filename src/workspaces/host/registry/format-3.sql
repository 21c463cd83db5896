-- Format 3 of computer_workspaces.db: a version names its content by hash, so identical versions share it,
-- and a workspace may have a name.

-- A content that has no row here is the file blobs/<sha256> in the workspace's folder.
CREATE TABLE contents (
    workspace TEXT NOT NULL,
    sha256    TEXT NOT NULL,
    content   BLOB NOT NULL,
    UNIQUE (workspace, sha256)
) STRICT;

DROP VIEW spans;
ALTER TABLE versions RENAME TO texts;
CREATE TABLE versions (
    workspace TEXT NOT NULL,
    path      TEXT NOT NULL,
    since     INTEGER NOT NULL,
    sha256    TEXT NOT NULL,
    size      INTEGER NOT NULL,
    PRIMARY KEY (workspace, path, since)
) STRICT, WITHOUT ROWID;
INSERT INTO versions SELECT workspace, path, since, sha256(content), length(content) FROM texts;
INSERT OR IGNORE INTO contents SELECT workspace, sha256(content), content FROM texts;
DROP TABLE texts;

CREATE VIEW spans AS
SELECT workspace, path, since, sha256, size,
       (SELECT min(revision) FROM changes INDEXED BY changes_by_path
        WHERE workspace = versions.workspace AND path = versions.path AND revision > versions.since) AS until
FROM versions;

ALTER TABLE workspaces ADD COLUMN name TEXT;
