// The parts of `drag` and of a middle click that happen in the page. pointer.py is the other half.

// Made by script: at a real one, Chromium pastes the text that was last selected in any session.
questions.middleClick = (element, point) => {
  const [box, style] = [boxOf(element), getComputedStyle(element)];
  const clientX = box.left + parseInt(style.borderLeftWidth) + point.x;
  const clientY = box.top + parseInt(style.borderTopWidth) + point.y;
  const hit = elementAt(clientX, clientY);
  if (!hit || !guard) throw new Error("The element has left the page");
  guard.stopped = !guard.allows({ clientX, clientY });
  if (guard.stopped) return;
  const how = { bubbles: true, cancelable: true, composed: true, view: window, button: 1, clientX, clientY };
  const raise = (type) =>
    EventTarget.prototype.dispatchEvent.call(
      hit,
      new PointerEvent(type, { ...how, buttons: type.endsWith("down") ? 4 : 0, pointerType: "mouse" }),
    );
  const link = around(hit, "a[href]");
  const unhandled = ["pointerdown", "mousedown", "pointerup", "mouseup", "auxclick"].map(raise).at(-1);
  if (unhandled && /^https?:/.test(link?.href)) open(link.href, "_blank", "noopener");
};

// Enough of the page to tell whether a drag did anything.
function layoutOf(element) {
  if (!isConnected(element)) return null;
  const places = pathOf(element).map((one) => [
    pin(one),
    one.offsetLeft,
    one.offsetTop,
    one.offsetWidth,
    getComputedStyle(one).transform,
  ]);
  const drawn = element instanceof SVGElement && element.outerHTML;
  return JSON.stringify([places, drawn, element.value, sourceOf(document.documentElement)]);
}

let dragged = null;

// A list accepts every drop, even one that it ignores, so there only a change of the page counts.
function noteDrop(event) {
  const item = dragged && (around(dragged.element, "[draggable=true]") ?? dragged.element);
  if (!item || !(event.target instanceof Element)) return;
  const isAlike = (one) => tagOf(one) === tagOf(item) && one.classList[0] === item.classList[0];
  const inList = [...pathOf(event.target), ...findAll(event.target, tagOf(item))].some(isAlike);
  dragged.dropped ||= !inList;
}
questions.beginDrag = (element) => {
  dragged = { element, layout: layoutOf(element), dropped: element instanceof HTMLCanvasElement };
  addEventListener("drop", noteDrop, true);
};
questions.dragHadEffect = () => !dragged || dragged.dropped || layoutOf(dragged.element) !== dragged.layout;

const centre = (element) =>
  Element.prototype.scrollIntoView.call(element, { block: "center", inline: "center", behavior: "instant" });

// A page scrolls by itself while something is held near its edge, and another place comes under the pointer.
// With `aim`, its point is brought into reach. It is not enough that an edge of the element still shows.
questions.scrolling = (element, aim) => {
  if (aim && !(aim.point ? reachAt(element, aim.point) : reach(element))) centre(element);
  return pathOf(element).map((one) => [one.scrollLeft, one.scrollTop]);
};

// Letting go where the drag began would be a click, which nobody asked for.
const swallow = (event) => {
  event.preventDefault();
  event.stopImmediatePropagation();
};
questions.swallowClicks = (_, on) => (on ? addEventListener : removeEventListener)("click", swallow, true);
