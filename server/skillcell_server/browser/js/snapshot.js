// What `snapshot` needs beyond Playwright's ARIA tree, and what a lasting selector can be made of.

// Playwright's tree has no elements in it, so they are gathered by role and paired with it by their boxes.
let gathered = [];
finders.beginGathering = (root) => ((gathered = []), [root]);
finders.gather = (element, role) => {
  const { x, y, width, height } = boxOf(element);
  gathered.push([role, [x, y, width, height].map(Math.round), pin(element)]);
  return [];
};
questions.gathered = (root) => ({ root: pin(root), elements: gathered.splice(0) });

questions.cursorInteractive = (root) =>
  within(elementOf(root), "*")
    .filter(
      (element) =>
        !matches(element, "html, body, [role]") && !pathOf(element).some(isControl) && isVisible(element),
    )
    .flatMap((element) => {
      const pointer = (one) => one && getComputedStyle(one).cursor === "pointer";
      const reasons = [
        pointer(element) && !pointer(parentOf(element)) && "cursor:pointer",
        matches(element, "[onclick]") && "onclick",
        matches(element, "[tabindex]") && element.tabIndex >= 0 && `tabindex=${element.tabIndex}`,
      ].filter(Boolean);
      return reasons.length ? [[pin(element), reasons, namesOf(element)[0] ?? tagOf(element)]] : [];
    });

let marks = [];
questions.mark = (element, [label, colour, filled]) => {
  const box = boxOf(element);
  const mark = document.createElement("div");
  mark.style.cssText = `all: initial; position: absolute; z-index: 2147483647; pointer-events: none;
    left: ${box.left + scrollX}px; top: ${box.top + scrollY}px; width: ${box.width}px; height: ${box.height}px;
    outline: 2px solid ${colour}; background: color-mix(in srgb, ${colour} ${filled ? 30 : 0}%, transparent)`;
  const tag = mark.appendChild(document.createElement("span"));
  tag.style.cssText = `all: initial; position: absolute; right: 0; ${box.top + scrollY < 12 ? "top: 0" : "bottom: 100%"};
    font: 10px/12px monospace; color: white; background: ${colour}`;
  tag.textContent = label;
  if (isVisible(element)) marks.push(document.documentElement.appendChild(mark));
};

// For a person who is asked: a ring clear of the element, and the rest dimmed. As a popover, it is
// drawn above a modal dialog too.
questions.spotlight = (element) => {
  Element.prototype.scrollIntoViewIfNeeded.call(element);
  const box = boxOf(element);
  const ring = document.createElement("div");
  ring.popover = "manual";
  ring.style.cssText = `all: initial; position: fixed; pointer-events: none; border-radius: 6px;
    left: ${box.left - 5}px; top: ${box.top - 5}px; width: ${box.width + 10}px; height: ${box.height + 10}px;
    box-shadow: 0 0 0 4px #e6003c, 0 0 0 6px white, 0 0 0 100vmax rgb(0 0 0 / 0.3)`;
  marks.push(document.documentElement.appendChild(ring));
  ring.showPopover();
};
questions.unmark = () => {
  for (const mark of marks.splice(0)) mark.remove();
};

function positionalSelector(element) {
  const steps = [];
  for (let node = element; node; ) {
    const parent = parentNodeOf(node);
    const twins = [...childNodesOf(parent)].filter(
      (one) => one instanceof Element && tagOf(one) === tagOf(node),
    );
    steps.unshift(
      CSS.escape(tagOf(node)) + (twins.length > 1 ? `:nth-of-type(${twins.indexOf(node) + 1})` : ""),
    );
    node = parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
  }
  return steps.join(" > ");
}

function landmarksOf(element) {
  const holders = pathOf(element)
    .slice(1)
    .filter((one) =>
      matches(one, "tr, li, article, section, fieldset, form, dialog, nav, [id], [data-testid]"),
    );
  return holders.slice(0, 4).map((holder) => ({
    tag: CSS.escape(tagOf(holder)),
    attributes: questions.attributes(holder),
    texts: findAll(holder, "*")
      .filter((one) => !one.firstElementChild && !pathOf(one).includes(element) && isVisible(one))
      .map((one) => squeeze(one.textContent))
      .filter((text) => text && text.length <= 80)
      .slice(0, 3),
  }));
}

questions.traits = (element) => ({
  tag: CSS.escape(tagOf(element)),
  attributes: questions.attributes(element),
  label: squeeze(labelsOf(element)[0]?.textContent),
  text: isTextField(element) ? "" : squeeze(element.textContent),
  landmarks: landmarksOf(element),
  position: positionalSelector(element),
});
