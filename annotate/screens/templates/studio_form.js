{% include "drafts.js" %}

{% include "repeat_guard.js" %}

{% include "studio_spans.js" %}

// Keeps a rater's work on Label Studio's screen through reloads, outages and refusals.
// `owner` gives whose drafts these are, or nothing where the screen is not ours. `check` may name a problem.
function keepWork(owner, check = () => "") {
  const send = window.fetch, restored = new WeakSet(), saved = new WeakSet();
  const problem = Object.assign(document.createElement("p"), { id: "empdata-problem", role: "alert" });
  const boxesOf = (screen) => [...screen.names.values()].filter((control) => control.type === "textarea");
  const keyOf = () => owner() + ":" + Htx.task.id + ":studio";
  let last = null;

  function restore(screen) {
    const draft = drafts.get(keyOf());
    restored.add(screen);
    if (!draft) return;
    screen.deleteAllRegions({ deleteReadOnly: true });
    screen.deserializeResults(draft.chosen);
    screen.updateObjects();
    for (const box of boxesOf(screen)) box.setValue(draft.typed[box.name] || "");
  }

  // On Submit, the screen moves a text out of its box. If that fails, the rater needs it back in the box.
  function moveTextsBack(screen) {
    for (const box of boxesOf(screen).filter((one) => one.regions.length)) {
      const entries = box.regions.map((entry) => entry._value);
      [...box.regions].forEach((entry) => box.remove(entry));
      box.setValue([...entries, box._value].filter(Boolean).join("\n"));
    }
  }

  // The screen's own drafts leave out what is still in a box, and need a connection.
  function tend() {
    const screen = window.Htx?.annotationStore?.selected;
    if (!screen || screen.pk || saved.has(screen) || !Htx.task || !owner() || Htx.isSubmitting || Htx.isLoading) return;
    if (!restored.has(screen)) restore(screen);
    moveTextsBack(screen);
    const typed = Object.fromEntries(boxesOf(screen).filter((box) => box._value).map((box) => [box.name, box._value]));
    const draft = { chosen: screen.serializeAnnotation(), typed }, now = keyOf() + JSON.stringify(draft);
    if (now !== last && (draft.chosen.length || Object.keys(typed).length)) drafts.set(keyOf(), draft);
    else if (now !== last) drafts.drop(keyOf());
    last = now;
  }

  // A request that fails leaves the screen spinning for ever, so each gets a reply.
  const attempt = (request) => send(request.clone(), { signal: AbortSignal.timeout?.(20000) }).catch(() => Response.json({}, { status: 503 }));

  async function submit(request) {
    repeatGuard.arm();
    const screen = Htx.annotationStore.selected, key = keyOf(), body = await request.clone().json();
    const isSkip = body.was_cancelled || request.url.includes("was_cancelled");
    problem.textContent = isSkip ? "" : check(body.result);
    if (!problem.textContent) {
      const reply = await attempt(request), told = await reply.clone().json().catch(() => ({}));
      if (reply.ok && told.id) {
        saved.add(screen);
        if (!isSkip) drafts.drop(key);
        return reply;
      }
      problem.textContent = told.detail || NO_CONNECTION;
    }
    repeatGuard.disarm();
    // With any other status, the screen would leave the item or cover it with a page of its own.
    return Response.json({ detail: problem.textContent }, { status: 400 });
  }

  async function nextTask(request) {
    let reply = await attempt(request);
    while (reply.status > 500 || reply.status === 429) {
      problem.textContent = "Your answers so far are saved. Waiting for the study to answer.";
      await new Promise((resume) => setTimeout(resume, 2000));
      reply = await attempt(request);
    }
    problem.textContent = "";
    repeatGuard.recordDisplay();
    return reply;
  }

  window.fetch = async (target, options) => {
    const request = new Request(target, options), address = new URL(request.url);
    if (request.method === "GET" || !window.Htx?.task || !owner()) return send(request);
    if (address.searchParams.get("id") === "next_task") return nextTask(request);
    if (request.method !== "DELETE" && /\/annotations(\/\d+)?\/?$/.test(address.pathname)) return submit(request);
    if (!address.pathname.includes("/drafts")) return send(request);
    // Ours is in the browser, so a draft that the server didn't get needs no alarm.
    const reply = await attempt(request);
    return reply.ok ? reply : Response.json({});
  };
  addEventListener("DOMContentLoaded", () => document.body.append(problem));
  guardSpans(() => window.Htx?.task && owner() ? Htx.annotationStore.selected : null, (message) => { problem.textContent = message; });
  addEventListener("pagehide", tend);
  setInterval(tend, 150);
}
