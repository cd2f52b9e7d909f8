// Counts characters as the server does, and hides the options that an earlier answer rules out.
function checkControls(form) {
  for (const box of form.querySelectorAll("textarea")) {
    const size = [...box.value.trim()].length, least = Number(box.dataset.least), most = Number(box.dataset.most);
    let problem = "";
    if (!size && box.required) problem = "Please write an answer.";
    if (size && size < least) problem = "Please write at least " + least + " characters. You have " + size + ".";
    if (most && size > most) problem = "Please shorten this to " + most + " characters. You have " + size + ".";
    box.setCustomValidity(problem);
    const count = document.getElementById("count-" + box.name);
    if (count) {
      count.textContent = size ? "You have " + size + "." : "";
      count.classList.toggle("problem", size > 0 && problem !== "");
    }
  }
  for (const option of form.querySelectorAll("[data-parent]")) {
    const chosen = new FormData(form).get(option.dataset.parent), input = option.querySelector("input");
    option.hidden = Boolean(chosen) && !JSON.parse(option.dataset.with).includes(chosen);
    if (option.hidden) input.checked = false;
  }
}
