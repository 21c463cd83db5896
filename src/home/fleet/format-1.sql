-- Format 1 of a fleet's database. Times in `_ms` are milliseconds since 1970, UTC. Text that is sorted or compared
-- goes by its bytes, as in SQLite.

-- One row. `version` rises with every change of `documents`, which locks this row.
CREATE TABLE fleet (
    id      text NOT NULL,
    format  bigint NOT NULL,
    version bigint NOT NULL DEFAULT 0
);

CREATE FUNCTION now_us() RETURNS bigint LANGUAGE sql
    AS $$ SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint $$;

-- The outcome of each recent transaction, for a gateway that did not hear it.
CREATE TABLE commits (
    id        text COLLATE "C" PRIMARY KEY,
    committed boolean NOT NULL,
    at        timestamptz NOT NULL DEFAULT now()
);

-- What a single home keeps in small files, under the same paths and in the same formats. A null content was removed.
CREATE TABLE documents (
    path    text COLLATE "C" PRIMARY KEY,
    content bytea,
    version bigint NOT NULL
);
CREATE INDEX ON documents (version);

-- `hour` counts local hours since 1970. `written` and `sent` are of its day.
CREATE TABLE usage (
    employee text COLLATE "C" PRIMARY KEY,
    hour     bigint NOT NULL,
    calls    bigint NOT NULL,
    written  bigint NOT NULL,
    sent     bigint NOT NULL
) WITH (fillfactor = 50);

-- Each run of a gateway. `ended` is set once it has shut down, or its own machine has found it dead.
CREATE TABLE gateways (
    id         text PRIMARY KEY,
    machine    text NOT NULL,
    host       text NOT NULL,
    url        text NOT NULL,
    release    text NOT NULL,
    started_ms bigint NOT NULL,
    seen_ms    bigint NOT NULL,
    maintains  boolean NOT NULL DEFAULT false,
    ended      boolean NOT NULL DEFAULT false
);

-- `shown` is the session as operators see it. `stop` is the operator who has ordered its end.
CREATE TABLE sessions (
    gateway  text NOT NULL REFERENCES gateways ON DELETE CASCADE,
    id       text NOT NULL,
    employee text NOT NULL,
    shown    text NOT NULL,
    stop     text,
    PRIMARY KEY (gateway, id)
);
CREATE INDEX ON sessions (employee);
CREATE INDEX ON sessions (id);

-- The registry, with the columns of computer_workspaces.db in their order. No row is ever `unsettled`.
CREATE TABLE workspaces (
    id               text COLLATE "C" PRIMARY KEY,
    owner            text NOT NULL,
    credential       text NOT NULL,
    state            text NOT NULL,
    state_version    bigint NOT NULL DEFAULT 1,
    data_revision    bigint NOT NULL DEFAULT 0,
    bytes_used       bigint NOT NULL DEFAULT 0,
    files_used       bigint NOT NULL DEFAULT 0,
    history_bytes    bigint NOT NULL DEFAULT 0,
    owned_since_ms   bigint NOT NULL,
    last_attached_ms bigint NOT NULL,
    lease_epoch      bigint NOT NULL DEFAULT 0,
    lease_holder     text,
    lease_until_ms   bigint NOT NULL DEFAULT 0,
    unsettled        boolean NOT NULL DEFAULT false,
    unknown_writes   bigint NOT NULL DEFAULT 0,
    late_writes      bigint NOT NULL DEFAULT 0,
    name             text,
    shares           text
) WITH (fillfactor = 70);
CREATE INDEX ON workspaces (owner);
CREATE INDEX ON workspaces (lease_holder) WHERE lease_holder IS NOT NULL;
CREATE INDEX ON workspaces USING gin ((shares::jsonb) jsonb_path_ops) WHERE shares IS NOT NULL;

CREATE TABLE files (
    workspace text COLLATE "C" NOT NULL,
    folded    text COLLATE "C" NOT NULL,
    path      text COLLATE "C" NOT NULL,
    size      bigint NOT NULL,
    sha256    text COLLATE "C",
    stamp     bigint,
    PRIMARY KEY (workspace, folded, path)
);

CREATE TABLE changes (
    workspace  text COLLATE "C" NOT NULL,
    revision   bigint NOT NULL,
    path       text COLLATE "C" NOT NULL,
    kind       text NOT NULL,
    author     text NOT NULL,
    at_ms      bigint NOT NULL,
    size       bigint NOT NULL,
    sha256     text COLLATE "C",
    old_sha256 text COLLATE "C",
    PRIMARY KEY (workspace, revision, path)
);
CREATE INDEX changes_by_path ON changes (workspace, path, revision);

CREATE TABLE versions (
    workspace text COLLATE "C" NOT NULL,
    path      text COLLATE "C" NOT NULL,
    since     bigint NOT NULL,
    sha256    text COLLATE "C" NOT NULL,
    size      bigint NOT NULL,
    PRIMARY KEY (workspace, path, since)
);

CREATE VIEW spans AS
SELECT workspace, path, since, sha256, size,
       (SELECT min(revision) FROM changes
        WHERE workspace = versions.workspace AND path = versions.path AND revision > versions.since) AS until
FROM versions;

CREATE TABLE gaps (
    workspace text COLLATE "C" NOT NULL,
    since     bigint NOT NULL,
    until     bigint NOT NULL,
    PRIMARY KEY (workspace, since)
);

CREATE TABLE labels (
    workspace text COLLATE "C" NOT NULL,
    path      text COLLATE "C" NOT NULL,
    since     bigint NOT NULL,
    labels    text NOT NULL,
    PRIMARY KEY (workspace, path, since)
);

CREATE TABLE contents (
    workspace text COLLATE "C" NOT NULL,
    sha256    text COLLATE "C" NOT NULL,
    content   bytea NOT NULL,
    PRIMARY KEY (workspace, sha256)
);

-- A content of over 48 KiB. It is a draft until a change gives it its `sha256`.
CREATE TABLE blobs (
    id        text COLLATE "C" PRIMARY KEY,
    workspace text COLLATE "C" NOT NULL,
    sha256    text COLLATE "C",
    at        timestamptz NOT NULL DEFAULT now(),
    UNIQUE (workspace, sha256)
);
CREATE TABLE blob_parts (
    blob   text COLLATE "C" NOT NULL REFERENCES blobs ON DELETE CASCADE,
    number bigint NOT NULL,
    bytes  bytea NOT NULL,
    PRIMARY KEY (blob, number)
);
ALTER TABLE blob_parts ALTER bytes SET STORAGE EXTERNAL;

-- The inbox, as in approvals.db.
CREATE TABLE cards (
    id         text PRIMARY KEY,
    revision   bigint NOT NULL,
    key        text NOT NULL,
    asker      text NOT NULL,
    state      text NOT NULL,
    open       boolean NOT NULL,
    expires_ms bigint NOT NULL,
    card       text NOT NULL
);
CREATE UNIQUE INDEX one_open_card ON cards (key) WHERE open;
CREATE TABLE notifications (subject text NOT NULL, sent_ms bigint NOT NULL);
CREATE TABLE held_notices (number bigserial PRIMARY KEY, subject text NOT NULL, held_ms bigint NOT NULL);
CREATE TABLE last_digest (sent_ms bigint NOT NULL);

-- The labels, as in labels.db. A path and a holder begin with their machine's id.
CREATE TABLE employees (
    name          text COLLATE "C" NOT NULL,
    removed_at_ms bigint NOT NULL,
    labels        text NOT NULL,
    cleared_ms    bigint NOT NULL,
    PRIMARY KEY (name, removed_at_ms)
);
CREATE TABLE places (
    label   text COLLATE "C" NOT NULL,
    path    bytea NOT NULL,
    command text NOT NULL,
    whole   boolean NOT NULL,
    gone    bigint NOT NULL,
    given   text NOT NULL,
    PRIMARY KEY (label, gone, path, command)
);
CREATE INDEX ON places (command) WHERE command != '';
CREATE TABLE commands (
    id         text PRIMARY KEY,
    holder     text NOT NULL,
    name       text NOT NULL,
    cleared_ms bigint,
    "row"      text NOT NULL
);

-- Each log of the fleet is its machines' rows, byte for byte, in the order of their arrival. It is counted in files as
-- a home's is. `sent` is how far the machine's own log has been copied, and `head` the hash of the last row sent.
CREATE TABLE chains (
    log             text NOT NULL,
    machine         text NOT NULL,
    host            text NOT NULL,
    sent            text NOT NULL DEFAULT '',
    head            text NOT NULL DEFAULT '',
    dropped_through bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (log, machine)
);
CREATE TABLE log_files (
    log        text NOT NULL,
    generation bigint NOT NULL,
    length     bigint NOT NULL,
    latest_ms  bigint NOT NULL,
    begun_ms   bigint,
    PRIMARY KEY (log, generation)
);
CREATE TABLE log_parts (
    log        text COLLATE "C" NOT NULL,
    generation bigint NOT NULL,
    start      bigint NOT NULL,
    machine    text NOT NULL,
    first_seq  bigint NOT NULL,
    last_seq   bigint NOT NULL,
    bytes      bytea NOT NULL,
    PRIMARY KEY (log, generation, start)
);
ALTER TABLE log_parts ALTER bytes SET STORAGE MAIN;

-- Appends a machine's rows if they follow what it has sent, and says whether they did. It does not wait for the disk:
-- what a crash loses is sent again.
CREATE FUNCTION append_rows(
    of_log text, of_machine text, sent_before text, sent_now text, new_head text,
    first bigint, last bigint, latest bigint, part bytea, file_bytes bigint
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    file log_files;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true), pg_advisory_xact_lock(hashtextextended(of_log, 0));
    UPDATE chains SET sent = sent_now, head = new_head WHERE log = of_log AND machine = of_machine AND sent = sent_before;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    SELECT * INTO file FROM log_files WHERE log = of_log ORDER BY generation DESC LIMIT 1;
    IF NOT FOUND OR file.length >= file_bytes THEN
        INSERT INTO log_files VALUES (of_log, coalesce(file.generation, 0) + 1, 0, 0) RETURNING * INTO file;
    END IF;
    INSERT INTO log_parts VALUES (of_log, file.generation, file.length, of_machine, first, last, part);
    UPDATE log_files SET length = length + length(part), latest_ms = greatest(latest_ms, latest), begun_ms = least(begun_ms, latest)
    WHERE log = of_log AND generation = file.generation;
    RETURN true;
END $$;
