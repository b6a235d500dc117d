// Writes: what a held one would send, what became of a run's, and what a skill may send.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { address, chip, explain, table } from "./widgets.js";
import { duration, number, t } from "./words.js";

const FIRST_FIELDS = 12;
const FIRST_CHARACTERS = 300;

const FATES = {
  "unguarded": t("the session is not guarded"),
  "replayed": t("to the recording only"),
  "untouched": t("the page sends it for any visitor"),
  "repeat": t("a repeat of what the page sends by itself"),
  "declared": t("declared"),
  "gate": t("covered by a yes to the action"),
  "approved": t("approved"),
  "granted": t("granted"),
  "person": t("by a person, in a handoff"),
  "beacon": t("a beacon"),
  "third-party": t("to a third party"),
  "blocked": t("blocked"),
  "denied": t("denied"),
  "unanswered": t("nobody answered"),
  "abandoned": t("given up before it was sent"),
};

const notShown = (phrase) => h("span.omitted", phrase);

function fieldRows({ fields, omitted_fields }, whole) {
  const shown = whole ? fields : fields.slice(0, FIRST_FIELDS);
  const start = (text) => (whole ? text : text.slice(0, FIRST_CHARACTERS));
  const row = ({ name, value, omitted_characters }) => {
    const cut = omitted_characters + name.length + value.length - start(name).length - start(value).length;
    return [
      h("dt", start(name)),
      h("dd", start(value), cut > 0 && notShown(t("{count} more characters not shown", { count: number(cut) }))),
    ];
  };
  const more = fields.length - shown.length + omitted_fields;
  return [
    h("dl.fields", shown.map(row)),
    more > 0 && notShown(t("{count} more fields not shown", { count: number(more) })),
  ];
}

function fieldList(write) {
  if (!write.fields.length) return h("p.aside", t("It has no fields."));
  const rows = h("div", fieldRows(write, false));
  const isLong = ({ name, value }) => Math.max(name.length, value.length) > FIRST_CHARACTERS;
  const all = h("button.quiet", { type: "button", onclick: showAll }, t("Show all"));
  function showAll() {
    fill(rows, fieldRows(write, true));
    all.remove();
  }
  return [rows, (write.fields.length > FIRST_FIELDS || write.fields.some(isLong)) && all];
}

/** Fills `element` with the fields of a held write. Resolves to whether the person can now see them. */
export async function showFields(element, id) {
  try {
    const { write } = await get(`approvals/${id}`);
    fill(element, fieldList(write), h("p.aside", t("From the page {url}", { url: address(write.page_url) })));
    return true;
  } catch (error) {
    fill(element, h("p.bad", explain(error)));
    return false;
  }
}

export const ruleLines = (text) => text.split("\n").map((line) => h("p", h("code", line)));

function destination({ method, url, count }) {
  if (!method) return t("{count} more, not listed because the log is full", { count: number(count) });
  return [h("code", method), " ", address(url), count > 1 && [" ", chip(`× ${number(count)}`)]];
}

export function writesTable({ writes, began }) {
  const fate = (write) => [
    write.sent ? chip(t("sent"), "good") : chip(t("not sent"), "warn"),
    h("span.aside", " ", FATES[write.fate] ?? write.fate),
  ];
  return (
    writes.length > 0 && [
      h("h2.section", t("Writes")),
      table(
        [
          [t("At"), (write) => `+${duration(Math.max(0, Date.parse(write.at) - began))}`, "minor tight"],
          [t("Request"), destination],
          [t("During"), (write) => (write.command ? h("code", write.command) : "–"), "minor tight"],
          [t("Fate"), fate, "wide"],
        ],
        writes,
      ),
    ]
  );
}

/** The plain words are a guess from each rule's path, so the rules themselves stand beside them. */
export function maySend({ guarded, sends, writes }) {
  if (!guarded) return h("p.warn", t("may send anything"));
  return [h("p", sends), writes.map((line) => h("p.aside", h("code", line)))];
}
