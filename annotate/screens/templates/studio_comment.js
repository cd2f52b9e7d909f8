// Keeps the door's box for a flag and a comment under the screen's questions, with a draft for each item.
function offerComment(door) {
  const box = document.getElementById("door-comment-part").content.firstElementChild;
  const flag = box.querySelector("input"), text = box.querySelector("textarea");
  const said = () => ({ flagged: flag.checked, comment: text.value });
  let key = null;

  // The screen's hotkeys would take a digit that is typed here for an answer.
  for (const type of ["keydown", "keypress", "keyup"]) text.addEventListener(type, (event) => event.stopPropagation());
  box.addEventListener("input", () => drafts.set(key, said()));
  // The screen draws each item anew, and leaves out whatever is not its own.
  setInterval(() => {
    const questions = document.querySelector(".lsf-main-view__annotation");
    if (!questions || !window.Htx?.task) return;
    if (questions.lastElementChild !== box) questions.append(box);
    const now = door + ":" + Htx.task.id + ":comment";
    if (now === key) return;
    const draft = drafts.get(key = now) || { flagged: false, comment: "" };
    [flag.checked, text.value, box.open] = [draft.flagged, draft.comment, Boolean(draft.flagged || draft.comment)];
  }, 150);

  return {
    async addedTo(request) {
      if (key !== door + ":" + Htx.task.id + ":comment" || !(flag.checked || text.value)) return request;
      return new Request(request, { body: JSON.stringify({ ...await request.clone().json(), door: said() }) });
    },
    forget: () => drafts.drop(key),
  };
}
