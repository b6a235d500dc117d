// Follows what an input event sets off: timers, animation frames and requests, and what those set off.
// It runs in the page's own world, where timers can be seen. It only decides how long we wait, so a page
// that tampers with it gains nothing. action_waiter.py is the other half.
(() => {
  const KEY = Symbol.for("skillcell.activity");
  if (window[KEY]) return;
  const MAX_DELAY_MS = 1500;
  const MAX_CHAIN_MS = 2500;
  const MAX_REPEATS = 2; // A debounce sets its timer a second time. A third time makes it a poll.
  const MAX_IMMEDIATE_REPEATS = 30; // Promise libraries, such as jQuery's, take a timer of 0 ms for each link.
  const MAX_FRAMES = 30;
  // An editor may cancel `beforeinput` and insert the text itself, and then no `input` follows.
  const INPUT_EVENTS = `pointerdown pointerup pointermove mousedown mouseup mousemove click dblclick auxclick
    contextmenu keydown keyup beforeinput input change submit dragstart dragenter dragover drop dragend`;

  const nextFrame = requestAnimationFrame;
  const pending = new Set();
  const urls = [];
  let onIdle = () => {};
  let ours = true; // False within a callback that the page runs on its own account.
  let waiting = false;

  // The chain of steps from an input event to the code that runs now. Null for the page's own business.
  let cause = null;
  // A cause outlives its task by a few more, in which promises and frameworks' schedulers go on with it.
  let tasksLeft = 0;
  const { port1, port2 } = new MessageChannel();
  const checkIdle = () => !tasksLeft && !pending.size && onIdle();
  port1.onmessage = () => {
    if (--tasksLeft) return port2.postMessage(0);
    cause = null;
    checkIdle();
  };
  function resume(chain) {
    cause = chain;
    if (!tasksLeft) port2.postMessage(0);
    tasksLeft = 3;
  }
  const START = { ms: 0, frames: 0, steps: [] };
  for (const type of INPUT_EVENTS.split(/\s+/))
    addEventListener(type, (event) => event.isTrusted && resume(START), { capture: true, passive: true });
  // `select`, `upload` and a middle click raise these by script.
  for (const type of ["input", "change", "auxclick"])
    addEventListener(type, () => cause ?? (ours && resume(START)), true);
  // Not once the wait has begun, since a page may scroll itself for ever.
  addEventListener("scroll", () => waiting || resume(START), { capture: true, passive: true });

  // The present chain with one more step, or null if that is too much to wait for.
  function extended(step, ms = 0, mostRepeats = MAX_REPEATS) {
    if (!cause || ms > MAX_DELAY_MS || cause.ms + ms > MAX_CHAIN_MS) return null;
    if (cause.steps.filter((one) => one === step).length >= mostRepeats) return null;
    return { ...cause, ms: cause.ms + ms, steps: [...cause.steps, step] };
  }

  // A proxy keeps the function's name, length and properties.
  function wrap(owner, name, apply) {
    if (typeof owner[name] === "function") owner[name] = new Proxy(owner[name], { apply });
  }

  function followCallbacks(start, cancel, kind, chainFor) {
    wrap(window, start, (schedule, self, [callback, ...rest]) => {
      if (typeof callback !== "function") return Reflect.apply(schedule, self, [callback, ...rest]);
      const chain = cause && chainFor(callback, Math.max(Number(rest[0]) || 0, 0));
      function run(...values) {
        if (pending.delete(kind + id)) {
          resume(chain);
          return callback.apply(this, values);
        }
        const interrupted = cause;
        [cause, ours] = [null, false];
        try {
          return callback.apply(this, values);
        } finally {
          [cause, ours] = [interrupted, true];
        }
      }
      const id = Reflect.apply(schedule, self, [run, ...rest]);
      if (chain) pending.add(kind + id);
      return id;
    });
    wrap(window, cancel, (stop, self, values) => {
      // Not idle at once: a debounce sets its next timer in the same task.
      if (pending.delete(kind + values[0])) resume(cause);
      return Reflect.apply(stop, self, values);
    });
  }
  function afterTimer(callback, ms) {
    const step = `${ms} ${Function.prototype.toString.call(callback).slice(0, 200)}`;
    return extended(step, ms, ms <= 1 ? MAX_IMMEDIATE_REPEATS : MAX_REPEATS);
  }
  const afterFrame = () => (cause.frames < MAX_FRAMES ? { ...cause, frames: cause.frames + 1 } : null);
  followCallbacks("setTimeout", "clearTimeout", "timer", afterTimer);
  followCallbacks("setInterval", "clearInterval", "timer", afterTimer);
  followCallbacks("requestAnimationFrame", "cancelAnimationFrame", "frame", afterFrame);

  // Returns what to call when the work ends.
  function follow(chain) {
    if (chain) pending.add(chain);
    return () => pending.delete(chain) && resume(chain);
  }
  function followRequest(address) {
    const url = cause && URL.parse(address, document.baseURI);
    const chain = url && extended(url.origin + url.pathname);
    if (chain) urls.push(url.href.split("#")[0]);
    return follow(chain);
  }
  wrap(window, "fetch", (fetch, self, values) => {
    const answer = Reflect.apply(fetch, self, values);
    return cause ? answer.finally(followRequest(values[0]?.url ?? values[0])) : answer;
  });
  for (const name of ["json", "text", "blob", "arrayBuffer"])
    wrap(Response.prototype, name, (read, self, values) => {
      const body = Reflect.apply(read, self, values);
      return cause ? body.finally(follow({ ...cause })) : body;
    });
  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (open, request, values) => {
    if (!opened.has(request)) {
      // Before the page's own handlers, so that what they start counts.
      const ended = () => request.readyState === request.DONE && opened.get(request).ended?.();
      request.addEventListener("readystatechange", ended, true);
    }
    opened.get(request)?.ended?.();
    opened.set(request, { address: values[1] });
    return Reflect.apply(open, request, values);
  });
  wrap(XMLHttpRequest.prototype, "send", (send, request, values) => {
    const state = opened.get(request);
    if (state) state.ended ??= followRequest(state.address);
    return Reflect.apply(send, request, values);
  });

  const activity = {
    // Resolves to the URLs of the requests that were set off.
    async idle(afterScroll) {
      // The scroll event comes with the next frame, and observers of intersection just after it.
      if (afterScroll)
        for (const _ of [1, 2]) await new Promise((resolve) => nextFrame.call(window, resolve));
      waiting = true;
      await new Promise((resolve) => {
        onIdle = resolve;
        checkIdle();
      });
      return activity.finish();
    },
    // What outlasted one wait must not hold up the next.
    finish() {
      pending.clear();
      waiting = false;
      return urls.splice(0).slice(-100);
    },
  };
  Object.defineProperty(window, KEY, { value: activity });
})();
