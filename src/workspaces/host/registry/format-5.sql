-- Format 5 of computer_workspaces.db: a file carries the labels of whoever wrote it.

-- What `path` carries from revision `since` on, until its next row: a JSON object, with the call that gave each label.
-- A change on the host adds no row, and so takes no label away. Rows beyond the workspace's data_revision belong to
-- the write intent.
CREATE TABLE labels (
    workspace TEXT NOT NULL,
    path      TEXT NOT NULL,
    since     INTEGER NOT NULL,
    labels    TEXT NOT NULL,
    PRIMARY KEY (workspace, path, since)
) STRICT, WITHOUT ROWID;
