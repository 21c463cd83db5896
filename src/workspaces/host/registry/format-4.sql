-- Format 4 of computer_workspaces.db: a workspace may be shared.

-- A JSON list, or null for none. Being a part of the row, shares are read and changed together with its state.
ALTER TABLE workspaces ADD COLUMN shares TEXT;
CREATE INDEX shared_workspaces ON workspaces (owned_since_ms, id) WHERE shares IS NOT NULL;
