// A document's markup. page_source.py also runs this file alone, so it must use no other.

// If it is small, and whether all of it has come.
questions.smallSource = (_, most) => {
  const source = document.querySelectorAll("*").length < most / 100 ? document.documentElement.outerHTML : "";
  return [source.length > most ? "" : source, document.readyState !== "loading"];
};

// As Playwright's `content` gives it.
questions.wholeSource = () =>
  (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "") +
  (document.documentElement?.outerHTML ?? "");
