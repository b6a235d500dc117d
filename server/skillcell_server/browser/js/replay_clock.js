// In a replay, a page's clock starts at the time when that page was recorded, and runs on from there.
// The replay server puts each answer's time in a Server-Timing header.
(recordingBegan) => {
  const RealDate = Date;
  const realNow = Date.now;
  const recordedAt = (entry) =>
    Number(entry?.serverTiming?.findLast((one) => one.name === "skillcell-recorded")?.description);
  const began = performance.timeOrigin;
  const [page] = performance.getEntriesByType("navigation");
  let shift = Math.round((recordedAt(page) || recordingBegan) - began - (page?.fetchStart ?? 0));

  // The person who was recorded took longer than the replay does, so later data moves the clock on.
  const catchUp = (entries) => {
    for (const entry of entries) {
      if (!["fetch", "xmlhttprequest"].includes(entry.initiatorType)) continue;
      const later = Math.round(recordedAt(entry) - began - entry.fetchStart);
      if (later > shift) shift = later;
    }
  };
  const observer = new PerformanceObserver((list) => catchUp(list.getEntries()));
  observer.observe({ type: "resource" });
  const now = () => (catchUp(observer.takeRecords()), realNow() + shift);

  RealDate.now = now;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => String(new RealDate(now())),
    construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [now()], subclass),
  });

  const formats = Intl.DateTimeFormat.prototype;
  const format = Object.getOwnPropertyDescriptor(formats, "format").get;
  Object.defineProperty(formats, "format", {
    get() {
      return (date = now()) => format.call(this)(date);
    },
  });

  // Cookies expire by the real clock.
  const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
  const inRealTime = (whole, name, date) => {
    const time = RealDate.parse(date);
    return time > now() ? name + new RealDate(time - shift).toUTCString() : whole;
  };
  Object.defineProperty(Document.prototype, "cookie", {
    set(text) {
      cookie.set.call(this, String(text).replace(/(;\s*expires\s*=)([^;]*)/i, inRealTime));
    },
  });
}
