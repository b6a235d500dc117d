// Pieces that several views use.

import { ApiError, request } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./words.js";

const NOTICE_MS = 6000;
const SETTLE_MS = 700;
const RING = [0xe6, 0x00, 0x3c]; // As `spotlight` in snapshot.js draws it.

export const chip = (text, tone = "plain") => h(`span.chip.${tone}`, text);
export const empty = (title, text) => h("div.empty", h("strong", title), h("p", text));
export const back = (href, label) => h("a.back", { href }, "← ", label);
export const shortDigest = (digest) => h("code", { title: digest }, digest.slice(0, 19));

export const heading = (title, text) => h("header.heading", h("h1", title), text && h("p", text));

/** Terms with their values. Those without a value are left out. */
export function facts(...rows) {
  return h(
    "dl.facts",
    rows.filter(([, value]) => value).map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}

/** A column is [title, cell(row), class]. In a narrow window, those of class "minor" go. */
export function table(columns, rows) {
  const cells = (tag, content) => columns.map((column) => h(tag, { class: column[2] }, content(column)));
  return h(
    "div.panel",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          cells("th", ([title]) => title),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            cells("td", ([, cell]) => cell(row)),
          ),
        ),
      ),
    ),
  );
}

/** A URL as text, never as a link, with the host that it really leads to set off. */
export function address(text) {
  let url;
  try {
    url = new URL(text);
  } catch {
    return h("code.address", text);
  }
  if (!url.host) return h("code.address", text);
  const path = url.pathname + url.search + url.hash;
  return h("code.address", h("span", `${url.protocol}//`), h("b", url.host), h("span.path", path));
}

/** A hint of the server's, with what it has between backticks as code. */
export const withCode = (hint) =>
  hint.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", piece) : piece));

export function explain(error) {
  if (!(error instanceof ApiError)) return t("The server does not answer.");
  return [error.message, error.hint && [". ", withCode(error.hint)]];
}

export function notify(text, tone = "good") {
  const notice = h(`p.${tone}`, text);
  fill(document.getElementById("notice"), notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

/** A button that does one thing at a time, says when it fails, and then has the page refreshed. */
export function action(selector, label, perform) {
  let busy = false;
  async function onclick({ currentTarget }) {
    if (busy || currentTarget.ariaDisabled === "true") return;
    busy = true;
    try {
      await perform();
    } catch (error) {
      notify(explain(error), "bad");
    }
    busy = false;
    document.dispatchEvent(new Event("stale"));
  }
  return h(selector, { type: "button", onclick }, label);
}

/** Hold every yes for a moment after things moved, so that a click meant for one cannot land on another. */
export function settle(container) {
  clearTimeout(container.settling);
  const hold = (held) => {
    for (const button of container.querySelectorAll("button.yes")) button.setAttribute("aria-disabled", held);
  };
  hold(true);
  container.settling = setTimeout(hold, SETTLE_MS, false);
}

/** A picture that opens at full size. Its box is there at once, so that nothing moves when it arrives. */
export function screenshot(path, description) {
  const figure = h("figure.shot");
  request(path)
    .then(async (response) => {
      if (response.status === 204) return fill(figure, h("figcaption", t("No screenshot")));
      const blob = await response.blob();
      const onclick = () => enlarge(picture(blob, description));
      const image = picture(blob, description);
      image.addEventListener("load", () => scrollToRing(figure, image));
      fill(figure, h("button", { type: "button", title: t("Enlarge"), onclick }, image));
      figure.after(h("p.aside.shot-help", t("Drag the picture to see the rest, or tap to enlarge it.")));
    })
    .catch((error) => fill(figure, h("figcaption", explain(error))));
  return figure;
}

/** A phone shows only part of a picture. That should be the part with the ring around the held element. */
function scrollToRing(figure, image) {
  if (figure.scrollWidth <= figure.clientWidth) return;
  const { naturalWidth: width, naturalHeight: height } = image;
  const canvas = new OffscreenCanvas(width, height).getContext("2d");
  canvas.drawImage(image, 0, 0);
  const { data } = canvas.getImageData(0, 0, width, height);
  let [sum, count] = [0, 0];
  for (let at = 0; at < data.length; at += 4) {
    if (data[at] !== RING[0] || data[at + 1] !== RING[1] || data[at + 2] !== RING[2]) continue;
    sum += (at / 4) % width;
    count += 1;
  }
  if (count) figure.scrollLeft = (sum / count / width) * figure.scrollWidth - figure.clientWidth / 2;
}

function picture(blob, alt) {
  const src = URL.createObjectURL(blob);
  return h("img", { src, alt, onload: () => URL.revokeObjectURL(src) });
}

function enlarge(image) {
  const dialog = h(
    "dialog",
    { "aria-label": image.alt, onclick: () => dialog.close(), onclose: () => dialog.remove() },
    h("button", { type: "button" }, t("Close")),
    image,
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
}
