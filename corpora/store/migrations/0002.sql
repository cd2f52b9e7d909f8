-- The versions that are pages of a survey, each with how many texts it shows.
CREATE VIEW survey_pages AS
SELECT version, coalesce(json_array_length(body, '$.headings'), 0) AS texts FROM protocols WHERE json_exists(body, '$.page');

-- Survey answers that were given with a vignette or analogy on the screen that is now rejected.
CREATE VIEW about_rejected AS
WITH rejected AS (
    FROM drafts JOIN (SELECT text_id, owner FROM texts) USING (text_id)
    WHERE verdict = 'rejected' OR original IN (SELECT text_id FROM drafts WHERE verdict = 'rejected')
)
SELECT item_id, version, rater_id FROM judgments JOIN survey_pages USING (version) JOIN rejected ON item_id = 'text:' || text_id
UNION
-- A page that shows both is filed under the vignette.
SELECT item_id, version, rater_id FROM judgments JOIN survey_pages USING (version)
JOIN rejected ON item_id = 'text:' || original AND rater_id = owner WHERE texts = 2;

-- A survey's occasions all count. Any other occasion is an extra, such as one of a model's samples.
CREATE OR REPLACE VIEW current_judgments AS
SELECT * FROM latest_judgments ANTI JOIN gold USING (item_id, protocol)
ANTI JOIN about_rejected USING (item_id, version, rater_id)
WHERE value IS NOT NULL AND excluded IS NULL AND rater_excluded IS NULL
    AND (occasion = '' OR version IN (SELECT version FROM survey_pages));
