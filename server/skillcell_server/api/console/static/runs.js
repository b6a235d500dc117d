// The history of runs, and one run with its timings, commands, log and last picture.

import { get } from "./api.js";
import { fill, h, renderer } from "./dom.js";
import { repairPanel } from "./repair.js";
import { address, back, chip, empty, facts, heading, screenshot, shortDigest, table, withCode } from "./widgets.js";
import { duration, t, when } from "./words.js";
import { writesTable } from "./writes.js";

const OUTCOMES = {
  succeeded: [t("succeeded"), "good"],
  failed: [t("failed"), "bad"],
  refused: [t("refused"), "warn"],
  timed_out: [t("timed out"), "bad"],
  cancelled: [t("cancelled"), "plain"],
  unavailable: [t("unavailable"), "bad"],
  interrupted: [t("interrupted"), "bad"],
};

function outcome(run) {
  if (run.waiting_for) return h("a", { href: "#approvals" }, chip(t("waiting for you"), "warn"));
  return chip(...(OUTCOMES[run.outcome] ?? [t("running"), "busy"]));
}

function runsTable({ runs, filtered }) {
  if (!runs.length && filtered) return empty(t("No run matches"), t("A skill’s name must be whole."));
  if (!runs.length)
    return empty(
      t("No runs yet"),
      t("Start one with {command}.", { command: h("code", "skillcell run NAME") }),
    );
  return table(
    [
      [t("Skill"), (run) => h("a.row-link", { href: `#run/${run.id}`, "data-focus": run.id }, run.skill)],
      [t("Outcome"), (run) => [outcome(run), run.failure && h("code.minor.aside", " ", run.failure.reason)]],
      [t("Mode"), (run) => run.mode, "minor"],
      [t("Caller"), (run) => run.subject, "minor"],
      [t("Started"), (run) => when(run.created_at)],
      [t("Took"), (run) => (run.timings ? duration(run.timings.total_ms) : "–"), "minor end"],
    ],
    runs,
  );
}

export function runsView(skill) {
  const body = h("div");
  const show = renderer(body, runsTable);
  const oninput = () => document.dispatchEvent(new Event("stale"));
  const names = h("datalist", { id: "skill-names" });
  const showNames = renderer(names, (seen) => seen.map((value) => h("option", { value })));
  const seen = new Set();
  const name = h("input", { type: "search", value: skill, list: names.id, autocapitalize: "off", oninput });
  const ending = h(
    "select",
    { oninput },
    h("option", { value: "" }, t("any")),
    h("option", { value: "running" }, t("running or waiting")),
    Object.entries(OUTCOMES).map(([value, [label]]) => h("option", { value }, label)),
  );
  async function update() {
    const wanted = { skill: name.value.trim(), outcome: ending.value };
    const runs = await get(`runs?${new URLSearchParams(wanted)}`);
    for (const run of runs) seen.add(run.skill);
    showNames([...seen].sort());
    show({ runs, filtered: Boolean(wanted.skill || wanted.outcome) });
  }
  return {
    element: h(
      "div",
      heading(t("Runs"), t("The newest 100 that match. Output is never stored.")),
      h("div.filters", h("label", t("Skill"), name), h("label", t("Outcome"), ending), names),
      body,
    ),
    update,
  };
}

function timings({ queue_ms, start_ms, script_ms, browser_ms, total_ms }) {
  const phases = [
    ["queue", t("Queue"), queue_ms],
    ["start", t("Start"), start_ms],
    ["script", t("Script"), Math.max(0, script_ms - browser_ms)],
    ["commands", t("Browser"), browser_ms],
  ];
  const segment = ([name, , milliseconds]) => {
    const element = h(`span.phase.${name}`);
    element.style.flexGrow = milliseconds;
    return element;
  };
  return h(
    "div.timings",
    h("div.phases", { "aria-hidden": "true" }, phases.map(segment)),
    h(
      "ul.legend",
      phases.map(([name, label, milliseconds]) =>
        h("li", h(`span.phase.${name}`), label, " ", h("b", duration(milliseconds))),
      ),
      h("li", t("Total"), " ", h("b", duration(total_ms))),
    ),
  );
}

function whereabouts(context) {
  const code = (text) => text && h("code", text);
  return [
    [t("Script"), code([context.script_line, context.script_code].filter(Boolean).join(": "))],
    [t("Command"), code(context.command)],
    [t("Last command"), code(context.last_command)],
    [t("Page"), context.page_url && [address(context.page_url), " ", context.page_status > 0 && result(context)]],
    [t("Nearest"), context.nearest.length > 0 && context.nearest.map((line) => h("div", code(line)))],
  ];
}

function summary(run) {
  return [
    h("header.heading", h("h1", run.skill, " ", outcome(run))),
    h(
      "div.panel.request",
      h(
        "div.request-text",
        run.failure &&
          h(
            "div.failure",
            h("code", run.failure.reason),
            h("p", run.failure.message),
            h("p.aside.hint", withCode(run.failure.hint)),
          ),
        facts(
          ...(run.failure?.context ? whereabouts(run.failure.context) : []),
          [t("Run"), h("code", run.id)],
          [t("Started"), when(run.created_at)],
          [t("Mode"), [run.mode, run.tier, run.backend].filter(Boolean).join(" · ")],
          [t("Caller"), run.subject],
          [t("Version"), shortDigest(run.digest)],
        ),
        run.timings && timings(run.timings),
      ),
      run.failure && screenshot(`runs/${run.id}/screenshot`, t("The page when the run failed")),
    ),
    repairPanel(run),
  ];
}

function result({ reason, page_status }) {
  if (reason) return [chip(t("failed"), "bad"), h("code.minor.aside", " ", reason)];
  return page_status ? chip(`HTTP ${page_status}`, page_status < 400 ? "good" : "warn") : chip("ok", "good");
}

function commandsTable({ commands, began }) {
  if (!commands.length) return h("p.aside", t("It sent no browser commands."));
  return table(
    [
      [t("At"), (command) => `+${duration(Math.max(0, Date.parse(command.at) - began))}`, "minor tight"],
      [t("Command"), (command) => h("code", command.line)],
      [t("Result"), result, "tight"],
      [t("Took"), (command) => duration(command.duration_ms), "end"],
    ],
    commands,
  );
}

export function runView(id) {
  const [top, sent, middle, bottom] = [h("div"), h("div"), h("div"), h("div")];
  const showSummary = renderer(top, summary);
  const showWrites = renderer(sent, writesTable);
  const showCommands = renderer(middle, commandsTable);
  const more = h(
    "button.more",
    {
      type: "button",
      hidden: true,
      onclick() {
        pages += 1;
        complete = false;
        document.dispatchEvent(new Event("stale"));
      },
    },
    t("Show more commands"),
  );
  let pages = 1;
  let complete = false;

  async function update() {
    if (complete) return;
    const wanted = pages;
    const { run, stderr, commands, writes, next } = await get(`runs/${id}`);
    let skip = next;
    for (let page = 1; page < wanted && skip; page += 1) {
      const later = await get(`runs/${id}?skip=${skip}`);
      commands.push(...later.commands);
      skip = later.next;
    }
    showSummary(run);
    const began = Date.parse(run.created_at);
    showWrites({ writes, began });
    showCommands({ commands, began });
    fill(bottom, stderr && [h("h2.section", t("Log")), h("pre.panel.code", { tabindex: 0 }, stderr)]);
    more.hidden = !skip;
    complete = run.outcome !== null && wanted === pages;
  }
  return {
    element: h("div", back("#runs", t("Runs")), top, sent, h("h2.section", t("Commands")), middle, more, bottom),
    update,
  };
}
