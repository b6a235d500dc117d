// Repairing a failed run's skill, and what a repair would change.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { explain, withCode } from "./widgets.js";
import { number, t } from "./words.js";

function brokenSelector({ step, use, selector, replacement, problem, candidates }) {
  return h(
    "div",
    h("p", t("Step {number}", { number: String(step) }), `, ${use}: `, h("code", selector)),
    h("p.aside", problem || ["→ ", h("code", replacement)]),
    h(
      "ul",
      candidates.map((one) =>
        h("li", h("b", number(one.likeness, 2)), ` ${one.element} `, one.selector && h("code", one.selector)),
      ),
    ),
  );
}

function report({ state, selectors, findings, proof, hint }) {
  const verdict =
    state === "not_broken" ? t("It is not broken.") : t("It cannot be mended, so nothing was changed.");
  return [
    h("p", h("strong", verdict)),
    selectors.map(brokenSelector),
    findings.map(({ where, problem }) => h("p", [where, problem].filter(Boolean).join(": "))),
    proof.map((line) => h("p.aside", line)),
    hint && h("p.aside.hint", withCode(hint)),
  ];
}

/** Only for a skill that the server holds. Any other is on its caller's disk. */
export function repairPanel(run) {
  if (run.outcome !== "failed" || run.tier !== "global" || !["live", "record"].includes(run.mode)) return null;
  const result = h("div", { role: "status" });
  const button = h("button", { type: "button", onclick: repair }, t("Try to repair"));
  async function repair() {
    button.disabled = true;
    fill(result, h("p.aside", t("Comparing the live site with the recording…")));
    try {
      const repaired = await post(`runs/${run.id}/repair`, {});
      if (!repaired.proposal_id) fill(result, report(repaired));
      else if (button.isConnected) location.assign(`#proposal/${repaired.proposal_id}`);
    } catch (error) {
      fill(result, h("p.warn", explain(error)));
    }
    button.disabled = false;
  }
  return h(
    "div.panel.request-text.repair",
    h("p.aside", t("If the site has changed, its selectors may be mended. Nothing is written to the site.")),
    h("div.buttons", button),
    result,
  );
}

export function repairChanges({ diff, proof }) {
  const tone = (line) => ({ "+": ".good", "-": ".bad" })[/^([-+])(?!\1\1)/.exec(line)?.[1]] ?? "";
  return h(
    "div.panel.request-text.repair",
    h(
      "pre.code",
      { tabindex: 0 },
      diff.trimEnd().split("\n").map((line) => h(`span${tone(line)}`, `${line}\n`)),
    ),
    proof.map((line) => h("p.aside", line)),
  );
}
