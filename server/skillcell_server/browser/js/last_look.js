// What the gate judges, and the last look at it as the button or key goes down.

const factsOf = (element, activation, { names, submitter, fields, shown } = activation) => ({
  names,
  submitterNames: submitter ? namesOf(submitter) : null,
  fields: fields.flatMap((field) =>
    ["name", "id", ...(tagOf(field) === "iframe" ? ["title"] : [])].map((key) => [
      attribute(field, key) ?? "",
      attribute(field, "autocomplete") ?? "",
    ]),
  ),
  inAlertdialog: inAlertdialog(element) || (!!shown && inAlertdialog(shown)),
  setting: settingOf(activation),
});

// That, and what else a person who says yes relies on: where it leads, what is sent, what is around it.
function fingerprintOf(element, activation, { shown = element, form } = activation) {
  const values =
    form &&
    fieldsIn(form)
      .filter(isVisible)
      .map((field) => [field.value, field.checked]);
  return JSON.stringify([
    factsOf(element, activation),
    [pin(element), pin(shown), location.href, attribute(shown, "href"), attribute(shown, "formaction")],
    form && [attribute(form, "action"), values],
    surroundingsOf(shown),
  ]);
}

// Between our look and the action the page may change, as when a dialog opens and takes the focus.
const GUARDED_EVENTS =
  "pointerdown mousedown pointerup mouseup click dblclick auxclick contextmenu keydown keypress keyup";
let guard = null;

function onGuardedEvent(event) {
  if (!guard || !event.isTrusted || performance.now() > guard.expires) return;
  if (event.type === guard.checksAt && !guard.stopped) {
    if (guard.allows(event)) guard.passed = true;
    else guard.stopped = true;
  }
  if (!guard.stopped) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function setGuard(checksAt, allows) {
  guard = { checksAt, allows, expires: performance.now() + 30_000 };
  for (const type of GUARDED_EVENTS.split(" ")) addEventListener(type, onGuardedEvent, true);
}

function arm(element, activation, { kind, exact }) {
  const summary = (now) => (exact ? fingerprintOf(element, now) : JSON.stringify(factsOf(element, now)));
  const [expected, top] = [summary(activation), boxOf(element).top];
  const facts = factsOf(element, activation);
  // Until a person has said yes, a ticking number is no change, unless a list has moved the row too.
  const read = (text) => (exact || boxOf(element).top !== top ? text : text.replace(/\d/g, ""));
  const same = (now) => read(summary(now)) === read(expected);
  if (kind) setGuard("keydown", () => focusedElement() === element && same(keyActivation(element, kind)));
  else {
    let pressed = null;
    setGuard("pointerdown", (event) => {
      const hit = elementAt(event.clientX, event.clientY) ?? element;
      const [now, isSecond] = [activationOf(hit), hit === pressed];
      pressed = hit;
      return same(now) || (isSecond && !exact && saysNothingNew(factsOf(element, now), facts));
    });
  }
}

// The first click of two may select a row and make its name a button, whose text is then no longer prose.
function saysNothingNew(now, before) {
  const words = (facts) => [facts.setting.row, facts.setting.prose].join(" ").split(/\s+/).filter(Boolean);
  const rest = (facts) => JSON.stringify({ ...facts, names: [], setting: { ...facts.setting, row: "", prose: "" } });
  return (
    rest(now) === rest(before) &&
    now.names.every((name) => before.names.includes(name)) &&
    words(now).every((word) => words(before).includes(word))
  );
}

// "midway" means that the first click of two reached the page.
questions.disarm = () => {
  const stopped = guard?.stopped && (guard.passed ? "midway" : "wholly");
  guard = null;
  return stopped;
};
