-- What is known of raters, such as their age group. Private: a release holds them only on request.
CREATE TABLE rater_attributes (rater_id VARCHAR, attribute VARCHAR, value VARCHAR NOT NULL, PRIMARY KEY (rater_id, attribute));

-- Every item that `sample-audit` could have drawn for people to rate.
CREATE TABLE audits (
    item_id VARCHAR,
    protocol VARCHAR,
    chance DOUBLE NOT NULL,                 -- of being drawn
    drawn BOOLEAN NOT NULL,
    PRIMARY KEY (item_id, protocol)
);

-- A named part of a study, such as a pilot.
CREATE TABLE rounds (
    protocol VARCHAR,
    name VARCHAR,
    version VARCHAR NOT NULL,               -- of the protocol at the round's latest push
    counts BOOLEAN NOT NULL,                -- toward labels
    is_open BOOLEAN NOT NULL,               -- its items are the ones that raters get
    again VARCHAR,                          -- the round whose items it sends out again
    size INTEGER,                           -- the most items that it takes; NULL for all that need ratings
    opened_at TIMESTAMP NOT NULL,
    PRIMARY KEY (protocol, name)
);

CREATE TABLE round_items (protocol VARCHAR, study_round VARCHAR, item_id VARCHAR, PRIMARY KEY (protocol, study_round, item_id));

-- The named round in which the item was handed out. Edits are numbered within it.
ALTER TABLE judgments ADD COLUMN study_round VARCHAR;
ALTER TABLE remotes ADD COLUMN study_round VARCHAR;

-- For the round 'practice': why its answers are the expected ones.
ALTER TABLE gold ADD COLUMN reason VARCHAR;

-- Raters' flags and comments on items. Private: no export reads it.
CREATE TABLE comments (
    submission VARCHAR PRIMARY KEY,         -- the answer or skip with which it came
    item_id VARCHAR NOT NULL,
    protocol VARCHAR NOT NULL,
    rater_id VARCHAR NOT NULL,
    study_round VARCHAR,
    flagged BOOLEAN NOT NULL,
    comment VARCHAR NOT NULL,
    sent_at TIMESTAMP NOT NULL
);

-- Each round's own answers as they now stand, whether or not the round counts.
CREATE VIEW round_judgments AS
SELECT j.*, q.protocol, q.type, q.signature, q.feature, r.kind, r.excluded AS rater_excluded
FROM judgments j JOIN questions q USING (version, question) JOIN raters r USING (rater_id)
-- Edits are few, so this costs far less than ranking every row.
ANTI JOIN (FROM judgments JOIN questions USING (version, question) WHERE edit > 0) later
    ON later.item_id = j.item_id AND later.protocol = q.protocol AND later.question = j.question
    AND later.signature = q.signature AND later.rater_id = j.rater_id AND later.occasion = j.occasion
    AND later.study_round IS NOT DISTINCT FROM j.study_round AND later.edit > j.edit;

-- A rater's answers to an item that give way: their round is set aside, or the rater answered in a later one that counts.
CREATE VIEW outranked AS
WITH concerned AS (
    -- Few are, so this costs far less than ranking every answer of every round.
    SELECT item_id, rater_id FROM judgments WHERE item_id IN (SELECT item_id FROM round_items) GROUP BY ALL
    HAVING min(coalesce(study_round, '')) != max(study_round) OR max(study_round) IN (SELECT name FROM rounds WHERE NOT counts)
), sittings AS (
    SELECT item_id, rater_id, j.version, p.protocol, study_round, coalesce(any_value(counts), true) AS counts,
           coalesce(any_value(opened_at), min(rated_at), TIMESTAMP '1970-01-01') AS began
    FROM judgments j SEMI JOIN concerned USING (item_id, rater_id) JOIN protocols p USING (version)
    LEFT JOIN rounds r ON r.protocol = p.protocol AND r.name = study_round
    WHERE j.excluded IS NULL
    GROUP BY item_id, rater_id, j.version, p.protocol, study_round
), asked AS (
    SELECT s.*, question, signature FROM sittings s JOIN questions USING (version)
)
SELECT item_id, rater_id, protocol, question, signature, study_round FROM asked
QUALIFY NOT counts OR study_round IS DISTINCT FROM first_value(study_round) OVER (
    PARTITION BY item_id, rater_id, protocol, question, signature ORDER BY counts DESC, began DESC, study_round
);

CREATE OR REPLACE VIEW latest_judgments AS
SELECT j.* FROM round_judgments j ANTI JOIN outranked o
    ON o.item_id = j.item_id AND o.rater_id = j.rater_id AND o.protocol = j.protocol AND o.question = j.question
    AND o.signature = j.signature AND o.study_round IS NOT DISTINCT FROM j.study_round;

-- As before. A view keeps the columns that its tables had when it was made.
CREATE OR REPLACE VIEW current_judgments AS
SELECT * FROM latest_judgments ANTI JOIN gold USING (item_id, protocol)
ANTI JOIN about_rejected USING (item_id, version, rater_id)
WHERE value IS NOT NULL AND excluded IS NULL AND rater_excluded IS NULL
    AND (occasion = '' OR version IN (SELECT version FROM survey_pages));

-- What `adjudicate` stored. Append-only: a change is a new row with the next edit number.
CREATE TABLE decisions (
    item_id VARCHAR,
    protocol VARCHAR,
    question VARCHAR,
    edit INTEGER,
    signature VARCHAR NOT NULL,             -- of the question as it then stood
    value VARCHAR,                          -- NULL where the decision was taken back
    reason VARCHAR NOT NULL,
    author VARCHAR NOT NULL,                -- private: a release has a pseudonym
    used_as VARCHAR NOT NULL,               -- gold, example, or ''
    decided_at TIMESTAMP NOT NULL,
    PRIMARY KEY (item_id, protocol, question, edit)
);

CREATE VIEW current_decisions AS
FROM decisions QUALIFY edit = max(edit) OVER (PARTITION BY item_id, protocol, question) AND value IS NOT NULL;

-- Each command that changed something.
CREATE TABLE history (
    run INTEGER PRIMARY KEY,
    command VARCHAR NOT NULL,
    files VARCHAR,                          -- the names of those that it read
    began TIMESTAMP NOT NULL,
    changes VARCHAR,                        -- rows by table, as JSON; NULL for a run from before this table
    undoable BOOLEAN NOT NULL,
    undone BOOLEAN NOT NULL DEFAULT false
);

INSERT INTO history (run, command, began, undoable)
SELECT row_number() OVER (ORDER BY ran_at, rowid), command, ran_at, false FROM runs WHERE command != 'embed';

-- The rows that undoable commands changed. Private: no export reads it.
CREATE TABLE journal (
    run INTEGER NOT NULL,
    step INTEGER NOT NULL,                  -- orders a run's changes to one row
    table_name VARCHAR NOT NULL,
    item_id VARCHAR,                        -- the row's own, like the next two, so that `withdraw` finds it
    text_id VARCHAR,
    rater_id VARCHAR,
    key VARCHAR NOT NULL,                   -- the rest of the row's key, as a JSON list
    before VARCHAR,                         -- the columns that were set, as JSON; NULL for a row that was added
    after VARCHAR                           -- NULL for a row that was added or removed
);
