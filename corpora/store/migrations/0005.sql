-- Each question's options when the answers were written, as JSON, so that an answer can follow its label to another value.
ALTER TABLE gold ADD COLUMN options VARCHAR;

-- The masked forms that a field had before, newest first, as JSON. Spans and cached model calls may refer to them.
ALTER TABLE item_fields ADD COLUMN earlier_forms VARCHAR;

-- A source in release.withhold that one of the item's rows showed, by a link or a column.
ALTER TABLE imported_items ADD COLUMN linked_source VARCHAR;

-- The cell as it was imported, where `text` differs from it. Imported span offsets may refer to it.
ALTER TABLE item_fields ADD COLUMN raw_text VARCHAR;

-- A journal line whose table_name is 'supplied:TABLE' marks a stored row that the run's input also contained.
-- Earlier imports have no such lines. Each may have repeated the rows of any earlier one of its kind.
CREATE TABLE unrecorded_imports (run INTEGER PRIMARY KEY, kind VARCHAR NOT NULL);

INSERT INTO unrecorded_imports
SELECT run, CASE WHEN is_text_import THEN 'texts' ELSE command END
FROM (
    SELECT *, command IN ('ingest', 'scrape reddit', 'import eaf', 'import empathic-stories') AS is_text_import FROM history
)
WHERE undoable AND NOT undone
    AND (is_text_import OR command IN ('import ratings', 'import items', 'import gold', 'raters import', 'survey import'));

-- Work whose answers `withdraw` erased, and which `pay` still counts. It holds no item, answer or account.
CREATE TABLE withdrawn_work (
    work_id VARCHAR PRIMARY KEY,            -- a hash, so that a submission that is pulled again counts once
    rater_id VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    platform VARCHAR,                       -- of the rater's account, since a crowd platform pays its own workers
    form VARCHAR NOT NULL,                  -- the protocol's name, with the page for a survey
    is_skipped BOOLEAN NOT NULL,
    is_imported BOOLEAN NOT NULL,
    seconds DOUBLE,
    ended_at TIMESTAMP,
    runs INTEGER[]                          -- the imports that brought it; it goes when all of them are undone
);
