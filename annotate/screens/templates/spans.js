// Turns selected words into a ticked box in their question. A field's text on the page has the stored one's offsets.
function offerMarking(form, draft) {
  const questions = [...form.querySelectorAll("[data-marks]")], fields = document.querySelectorAll("[data-field]");
  if (!questions.length) return;
  const bar = Object.assign(document.createElement("div"), { id: "marker" });
  const fieldOf = (question) => fields[question.dataset.at];
  const boxesOf = (question) => [...question.querySelectorAll(".marks input")];

  function add(question, value) {
    const span = JSON.parse(value), same = (box) => ["start", "end", "label"].every((key) => JSON.parse(box.value)[key] === span[key]);
    let box = boxesOf(question).find(same);
    if (!box) {
      box = Object.assign(document.createElement("input"), { type: "checkbox", name: question.dataset.marks });
      const label = Object.assign(document.createElement("label"), { className: "option" });
      label.append(box, ((span.label || "") + " “" + span.quote + "”").trim());
      question.querySelector(".marks").append(label);
    }
    Object.assign(box, { value, checked: true });
  }

  // In code points, as the store counts. JavaScript counts an emoji as two.
  function offset(field, node, at) {
    const before = new Range();
    before.selectNodeContents(field);
    const side = before.comparePoint(node, at);
    if (!side) before.setEnd(node, at);
    return side < 0 ? 0 : [...before.toString()].length;
  }

  function rangeOf(field, span) {
    const range = new Range(), walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT);
    for (let passed = 0, node; passed < span.end && (node = walker.nextNode()); passed += [...node.data].length) {
      const units = (at) => [...node.data].slice(0, at - passed).join("").length;
      if (span.start >= passed) range.setStart(node, units(span.start));
      range.setEnd(node, units(span.end));
    }
    return range;
  }

  function paint() {
    const ranges = questions.flatMap((question) => boxesOf(question).filter((box) => box.checked).map((box) => rangeOf(fieldOf(question), JSON.parse(box.value))));
    CSS.highlights?.set("marked", new Highlight(...ranges));
  }

  function quoteOf(field, span) {
    const words = rangeOf(field, span).cloneContents();
    words.querySelectorAll(".markup").forEach((hidden) => hidden.replaceWith(" "));
    return words.textContent.replace(/\s+/g, " ").trim();
  }

  function buttonsFor(question, range) {
    const field = fieldOf(question), labels = JSON.parse(question.dataset.labels);
    const span = { start: offset(field, range.startContainer, range.startOffset), end: offset(field, range.endContainer, range.endOffset) };
    if (span.start >= span.end || !(span.quote = quoteOf(field, span))) return [];
    return (labels.length ? labels : [undefined]).map((label) => {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.textContent = label && questions.length === 1 ? label : [question.dataset.prompt, label].filter(Boolean).join(" ");
      // A press would otherwise clear the selection, and so remove the button before its click.
      button.addEventListener("pointerdown", (event) => event.preventDefault());
      button.addEventListener("mousedown", (event) => event.preventDefault());
      button.addEventListener("click", () => {
        add(question, JSON.stringify({ ...span, label }));
        getSelection().removeAllRanges();
        bar.replaceChildren();
        form.dispatchEvent(new Event("input"));
      });
      return button;
    });
  }

  document.addEventListener("selectionchange", () => {
    const selection = getSelection();
    if (bar.contains(document.activeElement)) return;
    bar.replaceChildren(...(selection.isCollapsed ? [] : questions.flatMap((question) => buttonsFor(question, selection.getRangeAt(0)))));
  });
  for (const question of questions) {
    const textContent = "Select words under “" + fieldOf(question).previousElementSibling.textContent + "”, then press the button that appears.";
    Object.assign(question.querySelector(".limits"), { textContent, hidden: false });
    for (const value of draft?.[question.dataset.marks] || []) add(question, value);
    if ([...question.querySelectorAll("textarea")].some((box) => draft?.[box.name]?.[0])) question.querySelector("details").open = true;
  }
  form.prepend(bar);
  form.addEventListener("input", paint);
  queueMicrotask(paint);
}
