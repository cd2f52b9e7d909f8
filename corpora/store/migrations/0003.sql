-- Items that `import items` brought. Each also has a row in `items`, of the kind 'fields', which holds its split.
CREATE TABLE imported_items (
    item_id VARCHAR PRIMARY KEY,
    source VARCHAR NOT NULL,
    license VARCHAR,
    written_by VARCHAR NOT NULL,            -- model, if one wrote any of its fields; else human
    frozen BOOLEAN NOT NULL DEFAULT false,  -- the split can no longer change
    reason VARCHAR                          -- why `filter --items` dropped it
);

CREATE TABLE item_fields (
    item_id VARCHAR,
    field VARCHAR,
    place INTEGER NOT NULL,                 -- the last field is what is judged, and the others are its context
    text VARCHAR NOT NULL,                  -- as it came
    masked VARCHAR,                         -- as raters and releases get it, where that differs
    revision INTEGER NOT NULL DEFAULT 0,    -- how often its masking has changed
    PRIMARY KEY (item_id, field)
);

-- The file's other columns. Raters and models never get them.
CREATE TABLE item_attributes (item_id VARCHAR, attribute VARCHAR, value VARCHAR NOT NULL, PRIMARY KEY (item_id, attribute));

-- Items that are shown side by side. A set also has a row in `items`, of the kind 'set'.
CREATE TABLE sets (
    item_id VARCHAR,
    protocol VARCHAR,
    members VARCHAR[] NOT NULL,
    origin VARCHAR NOT NULL,                -- sampled or top-up
    PRIMARY KEY (item_id, protocol)
);

-- A set's items in the order in which this rater saw them.
ALTER TABLE judgments ADD COLUMN shown VARCHAR[];

-- As before. A view keeps the columns that its tables had when it was made.
CREATE OR REPLACE VIEW latest_judgments AS
SELECT j.*, q.protocol, q.type, q.signature, q.feature, r.kind, r.excluded AS rater_excluded
FROM judgments j JOIN questions q USING (version, question) JOIN raters r USING (rater_id)
-- Edits are few, so this costs far less than ranking every row.
ANTI JOIN (FROM judgments JOIN questions USING (version, question) WHERE edit > 0) later
    ON later.item_id = j.item_id AND later.protocol = q.protocol AND later.question = j.question
    AND later.signature = q.signature AND later.rater_id = j.rater_id AND later.occasion = j.occasion
    AND later.edit > j.edit;

CREATE OR REPLACE VIEW current_judgments AS
SELECT * FROM latest_judgments ANTI JOIN gold USING (item_id, protocol)
ANTI JOIN about_rejected USING (item_id, version, rater_id)
WHERE value IS NOT NULL AND excluded IS NULL AND rater_excluded IS NULL
    AND (occasion = '' OR version IN (SELECT version FROM survey_pages));
