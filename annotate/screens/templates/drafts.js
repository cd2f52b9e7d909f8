// What a rater has entered and not yet sent. It stays in their own browser, so it needs no connection.
const drafts = (() => {
  const WEEK = 7 * 24 * 3600 * 1000, PREFIX = "empdata-draft:";
  // A browser may refuse storage. The page then works without drafts.
  const tried = (step) => { try { return step(); } catch { return null; } };
  tried(() => Object.keys(localStorage).forEach((key) => {
    if (key.startsWith(PREFIX) && Date.now() - JSON.parse(localStorage[key]).at > WEEK) localStorage.removeItem(key);
  }));
  return {
    get: (key) => tried(() => JSON.parse(localStorage[PREFIX + key]).draft),
    set: (key, draft) => tried(() => localStorage.setItem(PREFIX + key, JSON.stringify({ at: Date.now(), draft }))),
    drop: (key) => tried(() => localStorage.removeItem(PREFIX + key)),
  };
})();
const NO_CONNECTION = "Not saved yet: the study can't be reached. Your answer is still here. Please submit it again in a moment.";
