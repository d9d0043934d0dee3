-- Format 1; docs/storage.md describes it.
-- A `key` is the session's id times 2^32 plus a number within the session. Rows name one another by that
-- number alone, so a session is one range of each table, which can be copied or erased as it stands.

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL DEFAULT '',
    kind TEXT NOT NULL DEFAULT 'chat',
    listed INTEGER NOT NULL DEFAULT 0,
    origin TEXT NOT NULL DEFAULT '',
    fingerprint TEXT,
    created REAL NOT NULL,
    updated REAL NOT NULL,
    leaf INTEGER NOT NULL DEFAULT 0,
    totals TEXT NOT NULL DEFAULT '{}',
    draft TEXT NOT NULL DEFAULT ''
);
CREATE INDEX sessions_by_fingerprint ON sessions (fingerprint) WHERE fingerprint IS NOT NULL;

CREATE TABLE texts (key INTEGER PRIMARY KEY, hash INTEGER, body TEXT NOT NULL);
CREATE INDEX texts_by_hash ON texts (hash);

CREATE TABLE events (
    key INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    kind TEXT NOT NULL,
    number INTEGER,
    position INTEGER,
    follows INTEGER,
    live INTEGER NOT NULL,
    time REAL NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_position ON events (session, position) WHERE live AND position IS NOT NULL;
CREATE INDEX events_by_number ON events (session, kind, number) WHERE number IS NOT NULL;
CREATE INDEX events_by_follows ON events (session, follows) WHERE follows IS NOT NULL;

CREATE TABLE pieces (key INTEGER PRIMARY KEY, hash INTEGER NOT NULL, kind TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX pieces_by_hash ON pieces (hash);

CREATE TABLE requests (
    key INTEGER PRIMARY KEY,
    event INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    data TEXT NOT NULL,
    address INTEGER NOT NULL,
    body TEXT NOT NULL,
    blocks TEXT NOT NULL
);

-- The rest follows from the events, and is there for speed.

CREATE TABLE removals (key INTEGER NOT NULL, event INTEGER NOT NULL, PRIMARY KEY (key, event)) WITHOUT ROWID;

CREATE TABLE checkpoints (
    key INTEGER PRIMARY KEY,
    state BLOB NOT NULL,
    count INTEGER NOT NULL,
    entries BLOB NOT NULL
);

CREATE VIRTUAL TABLE search USING fts5 (words, content='', detail=none, columnsize=0, prefix=3, tokenize='ascii');
