() => {
  // Runs in the page. It marks what is meant with a property, which repair cannot see, and mutates the page.
  const all = (selector, root = document.body) => [...root.querySelectorAll(selector)];
  const meant = (kind) => all("*").filter((one) => one.meant?.includes(kind));
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const pick = (things) => things[Math.floor(random() * things.length)];
  const letters = (count) => Array.from({ length: count }, () => pick("abcdefghklmnoprstuvw")).join("");
  const nth = (one) => [...one.parentNode.children].filter((each) => each.tagName === one.tagName).indexOf(one) + 1;
  const texts = (root) => {
    const [walker, found] = [document.createTreeWalker(root, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) if (walker.currentNode.data.trim()) found.push(walker.currentNode);
    return found;
  };
  const make = (tag, text = "") => Object.assign(document.createElement(tag), { textContent: text });

  // As a browser's tools would copy it, or by position alone.
  function path(element, root, { named, isRows }) {
    const steps = [];
    for (let one = element; one !== root; one = one.parentElement) {
      if (named && one.id && !/\d/.test(one.id) && !(isRows && one === element))
        return [`#${CSS.escape(one.id)}`, ...steps].join(" > ");
      const classes = named ? [...one.classList].filter((name) => !/\d/.test(name)).slice(0, 1) : [];
      const step = one.localName + classes.map((name) => `.${CSS.escape(name)}`).join("");
      const isSole = all(`:scope > ${step}`, one.parentNode).length === 1 || (isRows && one === element);
      steps.unshift(step + (isSole ? "" : `:nth-of-type(${nth(one)})`));
    }
    return [root === document.body ? "body" : ":scope", ...steps].join(" > ");
  }

  const SYNONYMS = {
    save: "Store", search: "Find", add: "New", delete: "Remove", name: "Full title", email: "Mail address",
    city: "Town", go: "Run", log: "Sign", sign: "Log", username: "Login", password: "Passphrase",
    title: "Heading", status: "State", quantity: "Amount", history: "Changes", change: "Edit", due: "Deadline",
  };
  function reworded(text) {
    const other = text.replace(/[a-z]+/gi, (word) => SYNONYMS[word.toLowerCase()] ?? word);
    return other !== text ? other : pick([`${text.trim()} now`, `Your ${text.trim()}`]);
  }
  const cellOf = (one) => one.closest("td, th");

  const mutations = {
    "renamed classes"() {
      const hidden = all("*").filter((one) => getComputedStyle(one).display === "none");
      for (const one of hidden) one.style.display = "none";
      const names = new Map();
      const renamed = (name) => names.get(name) ?? names.set(name, letters(6)).get(name);
      for (const one of all("*"))
        for (const name of ["class", "id", "for", "aria-labelledby", "aria-describedby", "form"])
          if (one.getAttribute(name)) one.setAttribute(name, one.getAttribute(name).replace(/\S+/g, renamed));
    },
    "new wrappers"() {
      const wrap = (one) => {
        const wrapper = make("div");
        one.replaceWith(wrapper);
        wrapper.append(one);
      };
      const [first] = meant("element");
      const holders = all("div, form, table, section").filter((one) => one !== first && one.contains(first));
      for (const one of [...meant("element"), ...holders.filter((one) => one.matches("table") || random() < 0.5)])
        if (!one.matches("td, th")) wrap(one);
    },
    "reordered columns"() {
      const table = meant("element")[0].closest("table");
      const by = 1 + Math.floor(random() * 2);
      for (const row of table?.rows ?? []) row.append(...[...row.cells].slice(0, by));
    },
    "reworded labels"() {
      const [one] = meant("element");
      if (meant("row").length) {
        const header = one.closest("table")?.rows[0].cells[cellOf(one).cellIndex];
        for (const text of header ? texts(header) : []) text.data = reworded(text.data);
        return;
      }
      const worded = one.matches("input, select, textarea") ? [...one.labels] : [one];
      for (const text of worded.flatMap((each) => texts(each).slice(0, 1))) text.data = reworded(text.data);
      for (const name of ["aria-label", "placeholder", "title", ...(one.type === "submit" ? ["value"] : [])])
        if (one.getAttribute(name) && !(name === "value" && one.matches("button")))
          one.setAttribute(name, reworded(one.getAttribute(name)));
    },
    // A control that looks the same and does something else, or a new column that looks the same.
    decoys() {
      const [one] = meant("element");
      if (meant("row").length) {
        const column = cellOf(one)?.cellIndex;
        for (const row of one.closest("table")?.rows ?? []) {
          const copy = row.cells[column].cloneNode(true);
          for (const each of [copy, ...all("*", copy)]) each.removeAttribute("class");
          if (row.rowIndex) scramble(copy);
          else copy.textContent = "Previous";
          row.cells[column].before(copy);
        }
        return;
      }
      const [box, copy] = [make("form"), one.cloneNode(true)];
      for (const name of ["name", "href"]) if (copy.hasAttribute(name)) copy.setAttribute(name, letters(6));
      box.append(make("h3", "Newsletter"), make("label", one.labels?.[0]?.textContent));
      box.querySelector("label").append(copy);
      document.body[pick(["prepend", "append"])](box);
    },
    "removed controls"() {
      const [one] = meant("element");
      const column = meant("row").length && cellOf(one)?.cellIndex;
      if (meant("row").length && cellOf(one)) return [...one.closest("table").rows].forEach((row) => row.cells[column].remove());
      for (const each of meant("element")) [...(each.labels ?? []), each].forEach((gone) => gone.remove());
    },
    // Another control takes its place, with its looks.
    "replaced controls"() {
      const [one] = meant("element");
      if (meant("row").length) return mutations["removed controls"]();
      const copy = one.cloneNode(false);
      for (const { name } of [...copy.attributes]) if (!["class", "type"].includes(name)) copy.removeAttribute(name);
      for (const name of ["name", "href"]) if (one.hasAttribute(name)) copy.setAttribute(name, letters(6));
      for (const label of one.labels ?? []) label.textContent = "Coupon";
      if (copy.type === "submit" && copy.matches("input")) copy.value = "Export";
      else if (!copy.matches("input, select, textarea")) copy.textContent = "Export";
      one.replaceWith(copy);
    },
    "new data"() {
      meant("row").forEach(scramble);
    },
  };

  function scramble(root) {
    const other = (text) => text.replace(/[a-z]/g, () => letters(1)).replace(/\d/g, () => pick("123456789"));
    for (const text of texts(root)) text.data = other(text.data);
    for (const one of all("[href], [src]", root))
      for (const name of ["href", "src"])
        if (one.hasAttribute(name)) one.setAttribute(name, one.getAttribute(name).replace(/\d/g, () => pick("123456789")));
  }

  // A copy has no script behind it, so it stays as it is.
  let frozen;
  window.bench = {
    thaw() {
      frozen ??= document.body.cloneNode(true);
      document.body.replaceWith(frozen.cloneNode(true));
    },
    forget() {
      for (const one of all("*")) one.meant = [];
    },
    paths() {
      const [[row], [one]] = [meant("row"), meant("element")];
      const holder = row && meant("row").find((each) => each.contains(one));
      return [true, false].map((named) => [
        row ? path(row, document.body, { named, isRows: true }) : "",
        path(one, holder ?? document.body, { named }),
      ]);
    },
    mutate([seed, kinds]) {
      state = seed;
      for (const kind of kinds) mutations[kind]();
    },
  };
}
