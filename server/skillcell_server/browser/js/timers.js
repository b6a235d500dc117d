// Knows the page's timers and WebSockets, which may still add rows to a list, and what they have added. It runs
// in the page's own world, and only decides how long `extract` waits. page/late_rows.py is the other half.
(() => {
  const KEY = Symbol.for("skillcell.timers");
  if (window[KEY]) return;
  const SHORT_MS = 1500;
  const LONGEST_MS = 60_000;
  const ANSWER_MS = 3000; // For a socket to answer what it was sent.
  const PAUSE_MS = 1000; // After a message that added elements, for the next one.
  const DRAWING_MS = 1000; // For a page to draw what a timer or a message brought.
  const SOCKET = "socket";
  const [schedule, cancel] = [setTimeout, clearTimeout];
  const sleep = (ms) => new Promise((resolve) => schedule.call(window, resolve, ms));
  const wrap = (owner, name, traps) => (owner[name] = new Proxy(owner[name], traps));

  // Elements that came just after a long timer or a message, with that delay or SOCKET. The page is observed
  // only then. A poll that draws the same rows again adds as much as it removes, and does not count.
  const causes = new WeakMap();
  let watch = null;
  let socketGrew = -Infinity;
  const sizeOf = (node) => (node instanceof Element ? 1 + Element.prototype.getElementsByTagName.call(node, "*").length : 0);
  const observer = new MutationObserver(noteChanges);
  function noteChanges(records) {
    if (!watch) return;
    for (const { addedNodes, removedNodes } of records) {
      for (const node of addedNodes) (watch.growth += sizeOf(node)), watch.added.push(node);
      for (const node of removedNodes) watch.growth -= sizeOf(node);
    }
    if (watch.growth <= 0) return;
    if (watch.cause === SOCKET && watch.added.length) socketGrew = performance.now();
    for (const node of watch.added.splice(0)) causes.set(node, watch.cause);
  }
  function stopWatching() {
    if (!watch) return;
    noteChanges(observer.takeRecords());
    observer.disconnect();
    cancel.call(window, watch.end);
    watch = null;
  }
  function watchFor(cause) {
    stopWatching();
    // A timer may ask for its rows first.
    const end = schedule.call(window, stopWatching, cause === SOCKET ? DRAWING_MS / 4 : 2 * DRAWING_MS);
    watch = { cause, end, added: [], growth: 0 };
    observer.observe(document, { childList: true, subtree: true });
  }
  // What follows an action is put down to it, and not to a timer from before it, such as a poll's.
  let actions = 0;
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (actions++, stopWatching()), { capture: true, passive: true });

  const due = new Map();
  for (const name of ["setTimeout", "setInterval"])
    wrap(window, name, {
      apply(start, self, values) {
        const [callback, delay, ...rest] = values;
        const ms = Math.max(typeof delay === "number" || typeof delay === "string" ? Math.ceil(delay) || 0 : 0, 0);
        if (ms > SHORT_MS && ms <= LONGEST_MS && typeof callback === "function") {
          const actionsBefore = actions;
          const watched = function (...given) {
            if (actions === actionsBefore) watchFor(ms);
            return callback.apply(this, given);
          };
          values = [watched, delay, ...rest];
        }
        const id = Reflect.apply(start, self, values);
        if (ms <= LONGEST_MS) due.set(id, { at: performance.now() + ms, ms, repeats: name === "setInterval" });
        if (due.size > 1000) for (const [old, one] of due) if (due.size > 900 && (one.ms <= SHORT_MS || due.size > 2000)) due.delete(old);
        return id;
      },
    });
  for (const name of ["clearTimeout", "clearInterval"])
    wrap(window, name, { apply: (stop, self, values) => (due.delete(values[0]), Reflect.apply(stop, self, values)) });

  // Each open socket, with the time until which an answer is awaited.
  const sockets = new Map();
  const expectAnswer = (socket) => sockets.set(socket, performance.now() + ANSWER_MS);
  wrap(WebSocket.prototype, "send", {
    apply: (send, socket, values) => (sockets.has(socket) && expectAnswer(socket), Reflect.apply(send, socket, values)),
  });
  WebSocket.prototype.constructor = wrap(window, "WebSocket", {
    construct(type, values, subclass) {
      const socket = Reflect.construct(type, values, subclass);
      expectAnswer(socket);
      socket.addEventListener("open", () => expectAnswer(socket));
      socket.addEventListener("close", () => sockets.delete(socket));
      socket.addEventListener("message", () => {
        // The first message may be only a greeting, so the wait is cut short and not ended.
        sockets.set(socket, Math.min(sockets.get(socket), performance.now() + PAUSE_MS));
        watchFor(SOCKET);
      });
      return socket;
    },
  });

  const timers = {
    // Resolves once each timer that is set now has fired, and the sockets are at rest. Timers fire in order,
    // so one of ours marks that.
    async fired({ longest, intervals }) {
      const began = performance.now();
      const awaited = [...due].filter(([, { ms, repeats }]) => ms <= SHORT_MS || (ms <= longest && (intervals || !repeats)));
      const times = awaited.map(([id, { at, ms, repeats }]) => [id, repeats && ms && at < began ? began + ms - ((began - at) % ms) : at]);
      // In steps, since the page may clear a long timer, as it does the time limit of a request.
      for (let left = Infinity; left > SHORT_MS; ) {
        left = Math.max(0, ...times.map(([id, at]) => (due.has(id) ? at - performance.now() : 0)));
        await sleep(left > SHORT_MS ? 100 : left + 1);
      }
      const restsAt = () => Math.min(Math.max(socketGrew + PAUSE_MS, ...sockets.values()), began + ANSWER_MS + PAUSE_MS);
      while (performance.now() < restsAt()) await sleep(50);
    },
    // The longest delay that brought one of these rows, whether a socket did, and whether one is open.
    cause(rows) {
      noteChanges(observer.takeRecords());
      const found = new Set();
      for (const row of rows) for (let node = row, depth = 0; node && depth < 100; node = node.parentNode, depth++) found.add(causes.get(node));
      return [Math.max(0, ...[...found].filter(Number.isInteger)), found.has(SOCKET), sockets.size > 0];
    },
  };
  Object.defineProperty(window, KEY, { value: timers });
})();
