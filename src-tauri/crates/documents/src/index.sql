CREATE TABLE IF NOT EXISTS documents (
    id      INTEGER PRIMARY KEY,
    -- Its path, or the key of an attachment.
    place   TEXT NOT NULL UNIQUE,
    name    TEXT NOT NULL,
    -- It changes with the file.
    stamp   TEXT NOT NULL,
    bytes   INTEGER NOT NULL DEFAULT 0,
    -- Why it could not be read.
    problem TEXT
) STRICT;

-- AUTOINCREMENT: a vector that comes late must not find another passage under its id.
CREATE TABLE IF NOT EXISTS passages (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    page     INTEGER,
    text     TEXT NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS passages_by_document ON passages (document);

CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    text, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);

-- A vector is a scale of four bytes, and then a signed byte for each dimension.
CREATE TABLE IF NOT EXISTS vectors (
    model   TEXT NOT NULL,
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    vector  BLOB NOT NULL,
    UNIQUE (passage, model)
) STRICT;
