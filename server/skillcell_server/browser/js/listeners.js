// Runs in the page's own world, where DevTools' getEventListeners sees its listeners. Each element that
// listens for clicks gets an event, which snapshot.js hears. A page can only mislead it about what to list.
(signal, listenersOf) => {
  const CLICKS = ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];
  const MOST_TYPES = 30; // A framework's root listens for everything.
  const visit = (root) => {
    for (const element of root.querySelectorAll("*")) {
      const types = Object.keys(listenersOf(element));
      if (types.length <= MOST_TYPES && CLICKS.some((type) => types.includes(type)))
        element.dispatchEvent(new Event(signal, { composed: true }));
      if (element.shadowRoot) visit(element.shadowRoot);
    }
  };
  visit(document);
}
