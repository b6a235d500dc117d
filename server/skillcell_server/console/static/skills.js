// The skills that the server holds, with the last result of `check` for each.

import { get } from "./api.js";
import { h, renderer } from "./dom.js";
import { chip, heading, table } from "./widgets.js";
import { t } from "./words.js";

function about(skill) {
  return [
    h("a", { href: `#runs/${skill.name}`, title: t("Its runs"), "data-focus": `${skill.tier}/${skill.name}` }, skill.name),
    skill.shadowed && [" ", chip(t("shadowed"))],
    skill.broken && [" ", chip(t("broken"), "bad")],
    h("p.aside", skill.broken?.message ?? skill.description),
  ];
}

function skillsTable(skills) {
  return table([
    [t("Skill"), about],
    [t("Sites"), (skill) => skill.hosts.map((host) => chip(host)), "minor"],
    [t("Access"), (skill) => skill.access, "minor tight"],
    [t("Tier"), (skill) => skill.tier, "minor tight"],
  ], skills);
}

export function skillsView() {
  const body = h("div");
  const show = renderer(body, skillsTable);
  const scope = t("Those that the server holds. For a project's own, run {command} in it.", { command: h("code", "skillcell list") });
  return { element: h("div", heading(t("Skills"), scope), body), update: async () => show(await get("skills")) };
}
