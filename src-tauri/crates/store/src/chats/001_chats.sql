-- AUTOINCREMENT: an id is never reused, so a stale one cannot name another row,
-- and a message's id is always greater than its parent's.
CREATE TABLE chats (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    title      TEXT NOT NULL,
    leaf       INTEGER,
    updated_at INTEGER NOT NULL,
    deleted_at INTEGER
) STRICT;

CREATE TABLE messages (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    chat          INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    -- No cascade here: it would recurse once per message, and SQLite stops at 1,000.
    parent        INTEGER REFERENCES messages,
    role          TEXT NOT NULL CHECK (role IN ('system', 'user', 'assistant')),
    created_at    INTEGER NOT NULL,
    model         TEXT,
    preset        TEXT,
    -- These three are JSON.
    finish_reason TEXT,
    usage         TEXT,
    failure       TEXT,
    text          TEXT NOT NULL DEFAULT '',
    reasoning     TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE INDEX messages_by_chat ON messages (chat);
CREATE INDEX messages_by_parent ON messages (parent);
