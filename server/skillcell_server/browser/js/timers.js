// Knows the page's short timers, one of which may still add rows to a list. It runs in the page's own world,
// and only decides how long `extract` waits. page/late_rows.py is the other half.
(() => {
  const KEY = Symbol.for("skillcell.timers");
  if (window[KEY]) return;
  const MAX_DELAY_MS = 1500;
  const schedule = setTimeout;
  const due = new Map();
  const wrap = (name, apply) => (window[name] = new Proxy(window[name], { apply }));

  for (const name of ["setTimeout", "setInterval"])
    wrap(name, (start, self, values) => {
      const id = Reflect.apply(start, self, values);
      const ms = typeof values[1] === "number" ? values[1] : 0;
      if (ms <= MAX_DELAY_MS) due.set(id, { at: performance.now() + ms, every: name === "setInterval" ? ms : 0 });
      if (due.size > 1000) due.delete(due.keys().next().value);
      return id;
    });
  for (const name of ["clearTimeout", "clearInterval"])
    wrap(name, (stop, self, values) => (due.delete(values[0]), Reflect.apply(stop, self, values)));

  // Resolves once each timer that is set now has fired. Timers fire in order, so one of ours marks that.
  async function fired() {
    const now = performance.now();
    const left = [...due.values()].map(({ at, every }) => (every && at < now ? every - ((now - at) % every) : at - now));
    await new Promise((resolve) => schedule.call(window, resolve, Math.max(0, ...left) + 1));
  }
  Object.defineProperty(window, KEY, { value: fired });
})();
