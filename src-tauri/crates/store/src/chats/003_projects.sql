CREATE TABLE projects (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL,
    preset       TEXT,
    instructions TEXT NOT NULL,
    -- JSON: its files and folders.
    paths        TEXT NOT NULL
) STRICT;

ALTER TABLE chats ADD COLUMN project INTEGER REFERENCES projects ON DELETE SET NULL;
-- Of the new chat.
ALTER TABLE drafts ADD COLUMN project INTEGER REFERENCES projects ON DELETE SET NULL;

-- What the model is given in place of this message and all before it.
ALTER TABLE messages ADD COLUMN summary TEXT;
-- JSON: the passages that a reply was given.
ALTER TABLE messages ADD COLUMN sources TEXT;
-- Of a question: the long files are read from end to end for it, and not searched.
ALTER TABLE messages ADD COLUMN reads_all INTEGER NOT NULL DEFAULT 0;

-- Set while a file is too long to be read whole. It names the file's index.
ALTER TABLE attachments ADD COLUMN index_key TEXT;
-- To read a column that follows `content`, SQLite would go through all of that.
DROP INDEX attachments_by_chat;
CREATE INDEX attachments_by_chat ON attachments (chat, index_key);
