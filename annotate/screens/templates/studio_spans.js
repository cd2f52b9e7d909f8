// Makes one drag on Label Studio's screen give one span, for one question.
// `getAnnotation` returns the annotation being edited, or nothing on a screen that is not ours. `showProblem` takes a message.
function guardSpans(getAnnotation, showProblem) {
  const NO_SPAN = "Nothing was marked. Press a label of the question first, and then select words in the text that it names.";
  const wrappedLabels = new WeakSet();
  const listSpanControls = (annotation) => [...annotation?.names.values() || []].filter((tag) => tag.type === "hypertextlabels");
  let isProblemShown = false;

  // Label Studio keeps a label pressed in each question, and applies all of them to a new or selected span.
  // A click and a hotkey both call toggleSelected.
  function makeLabelsExclusive() {
    const annotation = getAnnotation(), controls = listSpanControls(annotation);
    for (const control of controls) {
      for (const label of control.tiedChildren.filter((child) => !wrappedLabels.has(child))) {
        const toggleSelected = label.toggleSelected;
        wrappedLabels.add(label);
        Object.defineProperty(label, "toggleSelected", {
          value() {
            const belongsToControl = (region) => region.results.some((result) => result.from_name === control);
            if (!annotation.selectedRegions.every(belongsToControl)) annotation.unselectAll();
            for (const other of controls) if (other !== control) other.unselectAll();
            toggleSelected();
          },
        });
      }
    }
  }

  // Returns the part of `range` that covers visible text in `container`, or null if there is none.
  function clipRange(range, container) {
    const walker = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
    let clipped = null;
    for (let node; (node = walker.nextNode()); ) {
      const start = node === range.startContainer ? range.startOffset : 0, end = node === range.endContainer ? range.endOffset : node.length;
      if (!range.intersectsNode(node) || node.parentElement.closest(".markup") || !node.data.slice(start, end).trim()) continue;
      if (!clipped) (clipped = new Range()).setStart(node, start);
      clipped.setEnd(node, end);
    }
    return clipped;
  }

  // Label Studio ignores a selection that extends beyond its field, and a mouseup outside the field.
  function finishDrag(event) {
    const annotation = getAnnotation(), controls = listSpanControls(annotation), selection = getSelection();
    if (!event.isTrusted || !controls.length || selection.isCollapsed || event.target.closest(".lsf-label, label, button")) return;
    // Selected spans of several questions show their labels as pressed.
    if (controls.filter((control) => control.isSelected).length > 1) annotation.unselectAll();
    const range = selection.getRangeAt(0), getContainer = (control) => annotation.names.get(control.toname).mountNodeRef.current;
    const active = controls.find((control) => control.isSelected), container = active && getContainer(active);
    const clipped = container && clipRange(range, container);
    if (!clipped) {
      isProblemShown = Boolean(active) || controls.some((control) => clipRange(range, getContainer(control)));
      if (isProblemShown) showProblem(NO_SPAN);
      return;
    }
    if (!container.contains(range.commonAncestorContainer)) {
      selection.removeAllRanges();
      selection.addRange(clipped);
    }
    if (!container.contains(event.target)) {
      container.dispatchEvent(new MouseEvent("mouseup", event));
      // Label Studio discards the click that follows a drag, and this drag has none inside the field.
      container.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    }
  }

  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, () => {
      if (isProblemShown) showProblem("");
      isProblemShown = false;
      makeLabelsExclusive();
    }, true);
  }
  addEventListener("mouseup", finishDrag, true);
}
