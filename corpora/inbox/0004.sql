-- An item has a task in each round. SQLite can't change a UNIQUE, so the table is made anew.
PRAGMA defer_foreign_keys = ON;
CREATE TABLE old_tasks AS SELECT * FROM tasks;
DROP TABLE tasks;

CREATE TABLE tasks (
    task_id INTEGER PRIMARY KEY,
    item_id TEXT NOT NULL,
    shape TEXT NOT NULL,                -- of the protocol: other questions make another task
    round TEXT NOT NULL,
    texts TEXT NOT NULL,
    summaries TEXT NOT NULL,
    gold TEXT,
    quota INTEGER NOT NULL,
    elsewhere TEXT NOT NULL,            -- accounts that rated it outside this inbox
    taken INTEGER NOT NULL DEFAULT 0,   -- those, and the claims that are open or count
    early INTEGER NOT NULL,
    open INTEGER NOT NULL,
    unit TEXT NOT NULL DEFAULT '',      -- in a survey, the pages about one item share it
    owner TEXT NOT NULL DEFAULT '',     -- the one account that may see it
    text_ids TEXT NOT NULL DEFAULT '[]',
    study_round TEXT NOT NULL DEFAULT '',-- '' outside named rounds, and for gold, which all rounds share
    counts INTEGER NOT NULL DEFAULT 1,  -- its round is not set aside
    afresh INTEGER NOT NULL DEFAULT 0,  -- its round sends it out again, so other rounds' answers don't fill it
    reason TEXT,                        -- for practice: why its gold answers are expected
    copy_of TEXT,                       -- for gold: the study's item with the same texts
    UNIQUE (shape, owner, item_id, study_round)
);
INSERT INTO tasks SELECT *, '', 1, 0, NULL, NULL FROM old_tasks;
DROP TABLE old_tasks;
CREATE INDEX pool ON tasks (taken * NOT early, task_id) WHERE open AND gold IS NULL AND taken < quota;
CREATE INDEX checks ON tasks (round) WHERE open AND gold IS NOT NULL;

-- The named round in which it was handed out. A practice item's state is 'practice' once answered, then 'reviewed'.
ALTER TABLE handouts ADD COLUMN given_in TEXT NOT NULL DEFAULT '';

-- The handouts that bear on a task: its own, and those that finished its item in another round that counts.
CREATE VIEW claims AS
SELECT t.task_id, h.rater, h.state FROM tasks t JOIN tasks s USING (shape, owner, item_id)
JOIN handouts h ON h.task_id = s.task_id
WHERE s.task_id = t.task_id OR (t.open AND NOT t.afresh AND s.counts AND h.state IN ('answered', 'skipped'));

-- The version of the protocol whose instructions they read.
ALTER TABLE raters ADD COLUMN has_read TEXT;
UPDATE raters SET has_read = (SELECT version FROM handouts h WHERE h.rater = raters.rater ORDER BY handout LIMIT 1);

-- One that its rater took back stays as an empty row, so that `pull` removes it from the store.
CREATE TABLE comments (
    handout INTEGER PRIMARY KEY REFERENCES handouts ON DELETE CASCADE,
    flagged INTEGER NOT NULL,
    comment TEXT NOT NULL,
    sent_at REAL NOT NULL
);
