-- Every answer that a rater was told is saved. A handout holds only the latest, and a rater may change it.
CREATE TABLE answers (
    handout INTEGER NOT NULL REFERENCES handouts ON DELETE CASCADE,
    edit INTEGER NOT NULL,
    state TEXT NOT NULL,
    answers TEXT NOT NULL,
    seconds REAL,                       -- of the first answer; unknown after a skip
    sent_at REAL NOT NULL,
    pulled INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (handout, edit)
) WITHOUT ROWID;

INSERT INTO answers
SELECT handout, 0, state, answers, round(ended_at - given_at, 3), ended_at, pulled FROM handouts
WHERE state IN ('answered', 'skipped', 'late');

ALTER TABLE handouts DROP COLUMN pulled;

-- A trigger, so that a door that was started before the upgrade loses nothing either.
CREATE TRIGGER keep_answer AFTER UPDATE OF answers ON handouts BEGIN
    INSERT INTO answers (handout, edit, state, answers, seconds, sent_at)
    SELECT new.handout, count(*), new.state, new.answers,
           iif(count(*), max(seconds) FILTER (WHERE state != 'skipped'), round(new.ended_at - new.given_at, 3)),
           new.ended_at
    FROM answers WHERE handout = new.handout; END;

-- Who has finished a survey. No later edit of it takes their code away.
CREATE TABLE finishes (
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    survey TEXT NOT NULL,
    title TEXT NOT NULL,
    code TEXT NOT NULL,
    PRIMARY KEY (rater, survey)
);
