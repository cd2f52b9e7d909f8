{% include "studio_form.js" %}

{% include "studio_comment.js" %}

const page = JSON.parse(document.getElementById("door-page").textContent), send = window.fetch;
const say = (id, words) => { document.getElementById(id).textContent = words; };
const comment = offerComment(page.door);
// What the door said of the last answer.
let notice = "";

const opened = new URL(location);
opened.searchParams.delete("notice");
history.replaceState(history.state, "", opened);
addEventListener("DOMContentLoaded", () => document.body.prepend(document.getElementById("door-parts").content));

window.fetch = async (target, options) => {
  let request = new Request(target, options);
  if (new URL(request.url).origin !== location.origin) return send(request);
  if (request.method === "POST" && request.url.includes("/annotations")) request = await comment.addedTo(request);
  request.headers.set("x-door-project", page.project);
  request.headers.set("x-door-link", page.link);
  request.headers.set("x-door-version", page.version);
  const reply = await send(request), back = document.getElementById("door-back");
  if (reply.ok && request.url.includes("/annotations")) {
    const { door } = await reply.clone().json();
    notice = door.notice;
    comment.forget();
    say("door-notice", door.words);
  }
  if (reply.headers.has("x-door-progress")) {
    say("door-progress", reply.headers.get("x-door-progress"));
    back.hidden = !reply.headers.get("x-door-previous");
    back.search = "item=" + reply.headers.get("x-door-previous");
  }
  if (!reply.headers.has("x-door-leave")) return reply;
  location.assign("/r/" + page.link + (notice ? "?notice=" + notice : ""));
  return new Promise(() => {});
};
keepWork(() => page.door);
