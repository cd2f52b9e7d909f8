-- As JSON: the order in which this rater sees a set's items.
ALTER TABLE handouts ADD COLUMN places TEXT;

-- As JSON: the only protocols that they rate, or NULL for all that are open.
ALTER TABLE raters ADD COLUMN protocols TEXT;
