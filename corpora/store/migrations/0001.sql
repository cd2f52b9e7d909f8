-- There are no foreign keys: in DuckDB they block updates and most ALTERs. Times are UTC.

CREATE TABLE meta (key VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);

CREATE TABLE texts (
    text_id VARCHAR PRIMARY KEY,
    source VARCHAR NOT NULL,
    source_id VARCHAR,                      -- the user's own id
    content_hash VARCHAR NOT NULL,          -- private
    text VARCHAR NOT NULL,                  -- as it came
    written_by VARCHAR NOT NULL,            -- human or model
    license VARCHAR,
    owner VARCHAR,                          -- the participant for whom it was written
    answer_to VARCHAR,                      -- the item that it answers; such a text is no part of the corpus
    metadata VARCHAR,                       -- the file's other columns, as JSON; private
    split VARCHAR,
    frozen BOOLEAN NOT NULL DEFAULT false,  -- the split can no longer change
    verdict VARCHAR,                        -- kept or dropped; NULL before `filter`
    rule VARCHAR,
    reason VARCHAR,
    borderline VARCHAR                      -- why a person should look at it
);

-- A text as raters and releases get it. The one in `texts` is revision 0.
CREATE TABLE revisions (
    text_id VARCHAR,
    revision INTEGER,
    text VARCHAR NOT NULL,
    names VARCHAR[] NOT NULL,               -- the names masked in it; private
    PRIMARY KEY (text_id, revision)
);

CREATE VIEW latest_revisions AS FROM revisions QUALIFY revision = max(revision) OVER (PARTITION BY text_id);

-- Other ids under which a stored text arrived.
CREATE TABLE aliases (source VARCHAR, source_id VARCHAR, text_id VARCHAR NOT NULL, PRIMARY KEY (source, source_id));

CREATE TABLE items (
    item_id VARCHAR PRIMARY KEY,
    kind VARCHAR NOT NULL,                  -- text, pair, gold, survey, case (a model's task) or outside (imported)
    origin VARCHAR NOT NULL,                -- corpus, sampled, imported or gold
    split VARCHAR,
    bin INTEGER,
    similarity DOUBLE,
    sampling INTEGER,
    owner VARCHAR                           -- the one rater whose item it is
);

CREATE TABLE item_texts (item_id VARCHAR, role VARCHAR, text_id VARCHAR NOT NULL, PRIMARY KEY (item_id, role));

CREATE TABLE samplings (sampling INTEGER PRIMARY KEY, settings VARCHAR NOT NULL);

CREATE TABLE bins (
    sampling INTEGER, split VARCHAR, stratum VARCHAR, bin INTEGER, low DOUBLE, high DOUBLE, size BIGINT, drawn INTEGER,
    PRIMARY KEY (sampling, split, stratum, bin)
);

-- Items with known answers. They test raters, and stay out of agreement and releases.
CREATE TABLE gold (
    item_id VARCHAR,
    protocol VARCHAR,
    round VARCHAR NOT NULL,                 -- gold, attention or qualification
    texts VARCHAR NOT NULL,                 -- as JSON, like the next two
    summaries VARCHAR NOT NULL,
    answers VARCHAR NOT NULL,               -- each question's accepted values
    retired BOOLEAN NOT NULL DEFAULT false, -- no longer given out
    PRIMARY KEY (item_id, protocol)
);

-- Items that get more ratings than the rest.
CREATE TABLE top_ups (
    item_id VARCHAR,
    protocol VARCHAR,
    quota INTEGER NOT NULL,
    first_pass VARCHAR[] NOT NULL,          -- who had rated it before it was topped up
    PRIMARY KEY (item_id, protocol)
);

CREATE TABLE raters (
    rater_id VARCHAR PRIMARY KEY,
    kind VARCHAR NOT NULL,
    model VARCHAR,
    excluded VARCHAR,                       -- why none of their judgments count
    consent VARCHAR,                        -- the text that they agreed to
    consented_at TIMESTAMP
);

-- Private: no export reads it.
CREATE TABLE rater_accounts (platform VARCHAR, account VARCHAR, rater_id VARCHAR NOT NULL, PRIMARY KEY (platform, account));

CREATE TABLE protocols (version VARCHAR PRIMARY KEY, protocol VARCHAR NOT NULL, body VARCHAR NOT NULL);

CREATE TABLE questions (
    version VARCHAR,
    question VARCHAR,
    protocol VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    signature VARCHAR NOT NULL,             -- answers pool across versions that share it
    feature BOOLEAN NOT NULL,
    PRIMARY KEY (version, question)
);

-- Append-only: an edit is a new row with the next edit number.
CREATE TABLE judgments (
    item_id VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    question VARCHAR NOT NULL,
    rater_id VARCHAR NOT NULL,
    occasion VARCHAR NOT NULL DEFAULT '',   -- such as a model's sample; '' is the answer that counts
    edit INTEGER NOT NULL,
    value VARCHAR,                          -- NULL where an edit cleared the answer
    seconds DOUBLE,
    origin VARCHAR NOT NULL,
    batch VARCHAR NOT NULL,                 -- which project, upload or file
    rated_at TIMESTAMP,
    excluded VARCHAR                        -- why it doesn't count
);

CREATE VIEW latest_judgments AS
SELECT j.*, q.protocol, q.type, q.signature, q.feature, r.kind, r.excluded AS rater_excluded
FROM judgments j JOIN questions q USING (version, question) JOIN raters r USING (rater_id)
-- Edits are few, so this costs far less than ranking every row.
ANTI JOIN (FROM judgments JOIN questions USING (version, question) WHERE edit > 0) later
    ON later.item_id = j.item_id AND later.protocol = q.protocol AND later.question = j.question
    AND later.signature = q.signature AND later.rater_id = j.rater_id AND later.occasion = j.occasion
    AND later.edit > j.edit;

CREATE VIEW current_judgments AS
SELECT * FROM latest_judgments ANTI JOIN gold USING (item_id, protocol)
WHERE value IS NOT NULL AND excluded IS NULL AND rater_excluded IS NULL AND occasion = '';

-- A place where items are rated, such as one Label Studio project.
CREATE TABLE remotes (
    remote_id INTEGER PRIMARY KEY,
    target VARCHAR NOT NULL,
    address VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    marker VARCHAR NOT NULL,                -- finds the project again when the reply to its creation was lost
    project VARCHAR,
    cursor VARCHAR,                         -- how far `pull` has read
    closed BOOLEAN NOT NULL DEFAULT false
);

CREATE TABLE assignments (
    remote_id INTEGER,
    item_id VARCHAR,
    round VARCHAR NOT NULL,
    quota INTEGER NOT NULL,
    shown VARCHAR NOT NULL,                 -- as JSON
    task VARCHAR,
    state VARCHAR NOT NULL,                 -- sent or deleted
    PRIMARY KEY (remote_id, item_id)
);

-- Everything that a rater sent, valid or not, with a new revision for each change.
CREATE TABLE submissions (
    remote_id INTEGER,
    submission VARCHAR,
    revision INTEGER,
    item_id VARCHAR NOT NULL,
    rater_id VARCHAR NOT NULL,
    answers VARCHAR NOT NULL,               -- as JSON
    seconds DOUBLE,
    submitted_at TIMESTAMP,
    state VARCHAR NOT NULL,                 -- accepted, skipped, or why it is set aside
    reason VARCHAR,
    deleted BOOLEAN NOT NULL DEFAULT false, -- gone from the remote; ours stays
    PRIMARY KEY (remote_id, submission, revision)
);

CREATE TABLE labels (
    item_id VARCHAR NOT NULL,
    protocol VARCHAR NOT NULL,
    question VARCHAR NOT NULL,
    method VARCHAR NOT NULL,
    label VARCHAR,                          -- NULL for a tie
    uncertainty DOUBLE,
    ratings INTEGER,
    distribution VARCHAR,                   -- a soft label, as JSON
    assisted BOOLEAN NOT NULL DEFAULT false,-- a model's guess went into it
    imported_from VARCHAR                   -- NULL for labels aggregated here
);

-- Texts that reach participants only once a researcher has approved them.
CREATE TABLE drafts (
    text_id VARCHAR PRIMARY KEY,
    kind VARCHAR NOT NULL,                  -- vignette or analogy
    original VARCHAR NOT NULL,              -- the text from which it was made
    target VARCHAR,                         -- the participant whose reaction an analogy should stir
    concerns VARCHAR NOT NULL,              -- what the checks found
    verdict VARCHAR                         -- approved or rejected
);

-- A vector is its float32 values as bytes, which read twice as fast as a list.
CREATE TABLE embeddings (model VARCHAR, content_hash VARCHAR, vector BLOB NOT NULL, PRIMARY KEY (model, content_hash));

CREATE TABLE scores (scorer VARCHAR, content_hash VARCHAR, value VARCHAR NOT NULL, PRIMARY KEY (scorer, content_hash));

CREATE TABLE llm_calls (
    request_hash VARCHAR,
    attempt INTEGER,
    item_id VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    reply VARCHAR,
    problem VARCHAR,                        -- why the reply was not usable
    input_tokens INTEGER,
    output_tokens INTEGER,
    PRIMARY KEY (request_hash, attempt)
);

CREATE TABLE runs (command VARCHAR NOT NULL, parameters VARCHAR NOT NULL, versions VARCHAR NOT NULL, ran_at TIMESTAMP NOT NULL);

CREATE TABLE releases (
    content_hash VARCHAR NOT NULL,
    version VARCHAR,
    private BOOLEAN NOT NULL,
    manifest VARCHAR NOT NULL,
    texts VARCHAR[] NOT NULL,               -- what it holds, so that `withdraw` can name it
    raters VARCHAR[] NOT NULL
);

-- What was erased and must stay out. Private.
CREATE TABLE withdrawn (
    kind VARCHAR,                           -- text, rater, item, content, origin or account
    key VARCHAR,
    value VARCHAR NOT NULL,
    PRIMARY KEY (kind, key)
);
