// A page keeps itself up to date, but never under the lead's hands: not once they have typed, or been told something.
let isTouched = document.querySelector(".done") !== null;
for (const kind of ["input", "click"]) {
  addEventListener(kind, (event) => { isTouched ||= event.target.closest("form, details") !== null; });
}
const pageUrl = new URL(location.href);
pageUrl.searchParams.delete("done");
history.replaceState(null, "", pageUrl);

// Unsaved input is kept in the tab's sessionStorage, so that it survives another form's submission, paging and reloads.
const getDraftKey = (form) => `draft ${document.title} ${form.dataset.draft}`;
const loadDraft = (key) => JSON.parse(sessionStorage.getItem(key)) ?? {};
addEventListener("input", ({ target: { form, name } }) => {
  if (!form?.dataset.draft) return;
  const data = new FormData(form), draft = { ...loadDraft(getDraftKey(form)), [name]: data.getAll(name) };
  // A restored decision keeps the revision for which it was typed, so that the server can tell that it is stale.
  if (data.has("revision")) draft.revision = data.getAll("revision");
  sessionStorage.setItem(getDraftKey(form), JSON.stringify(draft));
});
function restoreDrafts() {
  for (const form of document.querySelectorAll("form[data-draft]")) {
    const draft = loadDraft(getDraftKey(form));
    for (const field of form.elements) {
      if (!Object.hasOwn(draft, field.name)) continue;
      if (["radio", "checkbox"].includes(field.type)) field.checked = draft[field.name].includes(field.value);
      else field.value = draft[field.name][0] ?? "";
      form.closest("details")?.setAttribute("open", "");
      isTouched = true;
    }
  }
}
// Delete the submitted form's draft if the action succeeded. After a refusal, keep it for the current revision.
function settleSubmittedDraft() {
  const key = sessionStorage.getItem("submitted draft"), result = document.querySelector(".done");
  sessionStorage.removeItem("submitted draft");
  if (!key || !result) return;
  if (result.matches(".flag")) sessionStorage.setItem(key, JSON.stringify({ ...loadDraft(key), revision: undefined }));
  else sessionStorage.removeItem(key);
}

addEventListener("submit", (event) => {
  const { dataset } = event.target;
  if (dataset.sent) event.preventDefault();
  dataset.sent = "yes";
  if (dataset.draft && !("keepDraft" in dataset)) sessionStorage.setItem("submitted draft", getDraftKey(event.target));
});
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => delete form.dataset.sent));

let shown = document.querySelector("main").innerHTML;
settleSubmittedDraft();
restoreDrafts();
async function refresh() {
  const reply = await fetch(location.href).catch(() => null);
  document.getElementById("ended").hidden = Boolean(reply?.ok);
  if (reply?.ok) {
    const page = new DOMParser().parseFromString(await reply.text(), "text/html"), main = page.querySelector("main");
    document.getElementById("age").replaceWith(page.getElementById("age"));
    if (!isTouched && main.innerHTML !== shown && getSelection().isCollapsed) {
      shown = main.innerHTML;
      document.querySelector("main").replaceWith(main);
      document.querySelector("nav").replaceWith(page.querySelector("nav"));
      document.title = page.title;
      restoreDrafts();
    }
  }
  later();
}
function later() {
  setTimeout(() => (document.hidden ? later() : refresh()), document.querySelector("#age.stale") ? 1500 : 5000);
}
later();
