// Text and figures in the browser's language.

import { h } from "./dom.js";
import { PORTUGUESE } from "./portuguese.js";

export const locale = navigator.languages.find((tag) => /^(en|pt)(-|$)/i.test(tag)) ?? "en";
const phrases = /^pt/i.test(locale) ? PORTUGUESE : {};

/** A phrase. With values it is a list of children, each value isolated so that it cannot reorder the rest. */
export function t(english, values) {
  const phrase = phrases[english] ?? english;
  if (!values) return phrase;
  return phrase.split(/\{(\w+)\}/).map((piece, index) => (index % 2 ? h("bdi", values[piece]) : piece));
}

export const number = (value, digits = 0) => value.toLocaleString(locale, { maximumFractionDigits: digits });

export function duration(milliseconds) {
  if (milliseconds < 1000) return `${number(milliseconds, milliseconds < 10 ? 1 : 0)} ms`;
  return milliseconds < 120_000
    ? `${number(milliseconds / 1000, 1)} s`
    : `${number(milliseconds / 60_000)} min`;
}

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${number(bytes / 1024, 1)} KiB` : `${number(bytes / 2 ** 20, 1)} MiB`;
}

/** `moment` is a timestamp's text, or seconds since 1970. */
export function when(moment) {
  if (!moment) return "–";
  const date = new Date(typeof moment === "number" ? moment * 1000 : moment);
  const isToday = date.toDateString() === new Date().toDateString();
  const style = isToday ? { timeStyle: innerWidth > 720 ? "medium" : "short" } : { dateStyle: "medium", timeStyle: "short" };
  return h("time", { datetime: date.toISOString() }, date.toLocaleString(locale, style));
}
