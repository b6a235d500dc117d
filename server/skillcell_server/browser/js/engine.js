// The selector engine that page_scripts.py registers. The other files take the place of the marker
// below and share one scope. They are set up on first use, so a run that only loads pages skips them.
(() => {
  const load = () => {
    const finders = {}; // (root, argument) => elements
    const questions = {}; // (root, argument) => anything that JSON can carry

    /* MODULES */

    finders.answer = (root, [question, argument]) => {
      const carrier = document.createElementNS("http://www.w3.org/1999/xhtml", "data");
      carrier.textContent = JSON.stringify(questions[question](root, argument) ?? null);
      return [carrier];
    };
    return finders;
  };

  let finders;
  const queryAll = (root, body) => {
    const [finder, argument] = JSON.parse(decodeURIComponent(body));
    return (finders ??= load())[finder](root, argument);
  };
  return { queryAll, query: (root, body) => queryAll(root, body)[0] };
})()
