-- AUTOINCREMENT: an id is never reused, so a stale one cannot name another row,
-- and a message's id is always greater than its parent's.
CREATE TABLE chats (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    title         TEXT NOT NULL,
    leaf          INTEGER,
    updated_at    INTEGER NOT NULL,
    deleted_at    INTEGER,
    is_pinned     INTEGER NOT NULL DEFAULT 0,
    -- Null is the settings' own.
    system_prompt TEXT
) STRICT;

CREATE INDEX chats_in_order ON chats (is_pinned, updated_at, leaf) WHERE deleted_at IS NULL;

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
    reasoning     TEXT NOT NULL DEFAULT '',
    is_edited     INTEGER NOT NULL DEFAULT 0,
    -- JSON.
    calls         TEXT,
    has_ended     INTEGER AS (role != 'assistant' OR finish_reason IS NOT NULL OR failure IS NOT NULL)
) STRICT;

CREATE INDEX messages_by_chat ON messages (chat);
CREATE INDEX messages_by_parent ON messages (parent);

-- The id is the chat's, or 0 for the new chat, whose system prompt waits here too.
CREATE TABLE drafts (
    id            INTEGER PRIMARY KEY,
    text          TEXT NOT NULL DEFAULT '',
    system_prompt TEXT
) STRICT;

CREATE TRIGGER draft_goes_with_chat AFTER DELETE ON chats BEGIN
    DELETE FROM drafts WHERE id = old.id;
END;

-- With no message it is part of a draft, and with no chat either, of the new chat's.
CREATE TABLE attachments (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    chat    INTEGER REFERENCES chats ON DELETE CASCADE,
    message INTEGER REFERENCES messages ON DELETE CASCADE,
    name    TEXT NOT NULL,
    -- Only an image has one. It and an image's content are Base64.
    preview TEXT,
    content TEXT NOT NULL
) STRICT;

CREATE INDEX attachments_by_chat ON attachments (chat);
CREATE INDEX attachments_by_message ON attachments (message);

-- A reply changes twice a second until it ends, so it is indexed only then. Those that never ended are few,
-- and a search reads them.
CREATE INDEX messages_not_ended ON messages (id) WHERE NOT has_ended;

CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = 'unicode61 remove_diacritics 2');
INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER index_new_message AFTER INSERT ON messages WHEN new.has_ended BEGIN
    INSERT INTO words (rowid, text) VALUES (new.id, new.text);
END;

CREATE TRIGGER index_changed_message AFTER UPDATE OF text, finish_reason, failure ON messages BEGIN
    INSERT INTO words (words, rowid, text) SELECT 'delete', old.id, old.text WHERE old.has_ended;
    INSERT INTO words (rowid, text) SELECT new.id, new.text WHERE new.has_ended;
END;

CREATE TRIGGER unindex_message AFTER DELETE ON messages WHEN old.has_ended BEGIN
    INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text);
END;
