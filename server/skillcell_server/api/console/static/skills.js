// The skills that the server holds, with the last result of `check` for each.

import { get } from "./api.js";
import { h, renderer } from "./dom.js";
import { chip, heading, table } from "./widgets.js";
import { t, when } from "./words.js";
import { maySend } from "./writes.js";

const VERDICTS = {
  fine: [t("fine"), "good"],
  replay_only: [t("replay is fine"), "good"],
  skill_broken: [t("skill broken"), "bad"],
  site_changed: [t("site changed"), "bad"],
  signed_out: [t("signed out"), "warn"],
  unreachable: [t("unreachable"), "warn"],
};

const runsLink = (name, place) =>
  h("a", { href: `#runs/${name}`, title: t("Its runs"), "data-focus": `${place}/${name}` }, name);

function lastCheck(check) {
  if (!check) return h("span.aside", "–");
  const [finding] = check.findings;
  return [
    chip(...(VERDICTS[check.verdict] ?? [t("not checked")])),
    " ",
    when(check.checked_at),
    finding && h("p.aside", finding.where && [h("code", finding.where), ": "], finding.problem),
  ];
}

function about(skill) {
  return [
    runsLink(skill.name, skill.tier),
    skill.shadowed && [" ", chip(t("shadowed"))],
    skill.broken && [" ", chip(t("broken"), "bad")],
    h("p.aside", skill.broken?.message ?? skill.description),
    !skill.broken && h("div.sends", maySend(skill)),
  ];
}

/** `checks` come newest first. */
function tables({ skills, checks }) {
  const checkOf = (skill) =>
    !skill.shadowed && checks.find((check) => check.held_by_server && check.skill === skill.name);
  const callers = checks.filter((check) => !check.held_by_server);
  const newest = callers.filter((check) => check === callers.find((other) => other.skill === check.skill));
  return [
    table(
      [
        [t("Skill"), about],
        [t("Sites"), (skill) => skill.hosts.map((host) => h("p", h("code", host))), "minor sites"],
        [t("Access"), (skill) => skill.access, "minor tight"],
        [t("Tier"), (skill) => skill.tier, "minor tight"],
        [t("Last check"), (skill) => lastCheck(checkOf(skill)), "wide"],
      ],
      skills,
    ),
    newest.length > 0 && [
      h("h2.section", t("Checked from projects")),
      table(
        [
          [t("Skill"), (check) => runsLink(check.skill, "project")],
          [t("Last check"), lastCheck, "wide"],
        ],
        newest,
      ),
    ],
  ];
}

export function skillsView() {
  const body = h("div");
  const show = renderer(body, tables);
  const scope = t("Those that the server holds. For a project's own, run {command} in it.", {
    command: h("code", "skillcell list"),
  });
  return {
    element: h("div", heading(t("Skills"), scope), body),
    update: async () => show(await get("skills")),
  };
}
