{% include "drafts.js" %}

{% include "repeat_guard.js" %}

{% include "controls.js" %}

{% include "spans.js" %}

// A notice is about the last answer, and must not come back with a reload.
if (location.search.startsWith("?notice")) history.replaceState(null, "", location.pathname);
// A page from the back/forward cache would show the form as it was left, and not as it is saved.
addEventListener("pageshow", (event) => event.persisted && location.reload());
const form = document.querySelector("form[data-draft]");
if (form) {
  // A question called "dataset" or "elements" hides the form's property of that name.
  const key = form.getAttribute("data-draft"), problem = document.getElementById("problem");
  const fields = () => [...form.querySelectorAll("[name]")].filter((field) => !/^_(?!flag|comment)/.test(field.name));
  const isTicked = (field) => field.type === "radio" || field.type === "checkbox";
  const serializeAnswers = () => JSON.stringify([...new FormData(form)].filter(([, value]) => value));
  const draft = drafts.get(key), savedAnswers = serializeAnswers();
  offerMarking(form, draft);
  for (const field of draft ? fields() : []) {
    const values = draft[field.name] || [];
    if (isTicked(field)) field.checked = values.includes(field.value);
    else field.value = values[0] || "";
  }
  // Both elements exist only on the page of an earlier answer.
  document.getElementById("unsaved-draft")?.toggleAttribute("hidden", serializeAnswers() === savedAnswers);
  document.getElementById("discard-draft")?.addEventListener("click", () => drafts.drop(key));
  const comment = document.getElementById("door-comment");
  if (comment && (draft?._flag?.length || draft?._comment?.[0])) comment.open = true;
  // A browser can't point at a field that is folded away.
  comment?.addEventListener("invalid", () => { comment.open = true; }, true);
  checkControls(form);
  form.addEventListener("input", () => {
    checkControls(form);
    const data = new FormData(form);
    drafts.set(key, Object.fromEntries(fields().map((field) => [field.name, data.getAll(field.name)])));
  });
  let isSending = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    const body = new URLSearchParams(new FormData(form)), action = event.submitter ? event.submitter.value : "answer";
    body.set("_do", action);
    const sent = { method: "POST", body, headers: { accept: "application/json" }, signal: AbortSignal.timeout?.(20000) };
    const reply = await fetch(form.getAttribute("action"), sent).then((one) => one.json()).catch(() => ({ detail: NO_CONNECTION }));
    if (reply.next) {
      // After a skip it is kept, in case the skip was a slip.
      if (action === "answer") drafts.drop(key);
      return location.assign(reply.next);
    }
    isSending = false;
    problem.textContent = reply.detail || NO_CONNECTION;
    for (const one of form.querySelectorAll("[data-question]")) {
      one.classList.toggle("wrong", (reply.wrong || []).includes(one.dataset.question));
    }
    problem.scrollIntoView({ block: "nearest" });
  });
}
