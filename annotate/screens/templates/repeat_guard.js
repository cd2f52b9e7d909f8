// Cancels the second half of a double click, double tap or held key, which would act on an item that nobody has seen.
// The guard is armed by the input that leaves an item. Any other input disarms it, so deliberate work is never delayed.
const repeatGuard = (() => {
  // DOUBLE_CLICK_MS counts from the previous input. REACTION_MS counts from the display of the next item.
  const DOUBLE_CLICK_MS = 700, REACTION_MS = 250, MOUSE_RADIUS_PX = 8, TOUCH_RADIUS_PX = 32, STORAGE_KEY = "empdata-last-input";
  let lastInput = null, armedInput = null, displayedAt = Date.now(), isFirstInput = true;
  // A browser may refuse storage. The click count and the repeat flag of an event work without it.
  try {
    armedInput = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    sessionStorage.removeItem(STORAGE_KEY);
  } catch {}

  function repeatsArmedInput(input, radius) {
    if (!armedInput || input.key !== armedInput.key) return false;
    if (!input.key && Math.hypot(input.x - armedInput.x, input.y - armedInput.y) > radius) return false;
    return input.time - armedInput.time < DOUBLE_CLICK_MS || input.time - displayedAt < REACTION_MS;
  }

  function filterInput(event, input, isRepeat) {
    const radius = event.pointerType === "touch" ? TOUCH_RADIUS_PX : MOUSE_RADIUS_PX;
    if ((isFirstInput && isRepeat) || repeatsArmedInput(input, radius)) {
      event.preventDefault();
      event.stopImmediatePropagation();
      return;
    }
    [lastInput, armedInput, isFirstInput] = [input, null, false];
  }

  addEventListener("click", (event) => {
    // A click count of 0 marks a click that a key or a script caused.
    if (!event.detail) return;
    const mayNavigate = Boolean(event.target.closest("a, button"));
    filterInput(event, { x: event.clientX, y: event.clientY, time: Date.now(), mayNavigate }, event.detail > 1);
  }, true);
  addEventListener("keydown", (event) => {
    if (["Control", "Meta", "Alt", "Shift"].includes(event.key)) return;
    filterInput(event, { key: event.key, time: Date.now(), mayNavigate: event.key === "Enter" }, event.repeat);
  }, true);
  addEventListener("input", (event) => { if (event.target.matches("textarea, [type=number]")) armedInput = null; }, true);
  addEventListener("pagehide", () => {
    try {
      if (lastInput?.mayNavigate) sessionStorage.setItem(STORAGE_KEY, JSON.stringify(lastInput));
    } catch {}
  });

  return {
    // Call when an answer or a skip is sent.
    arm() { [armedInput, isFirstInput] = [lastInput, true]; },
    // Call when it was not saved, so that the rater can send it again at once.
    disarm() { [lastInput, armedInput] = [null, null]; },
    // Call when the next item replaces the previous one without a page load.
    recordDisplay() { displayedAt = Date.now(); },
  };
})();
