"""A site that reports each thing that is done to it, so that two runs of a script can be compared."""

from tests.support.site import Response

_REPORTER = """<meta charset=utf-8><script>
  function note(...words) {
    const request = new XMLHttpRequest();
    request.open("GET", "/note?" + new URLSearchParams({ text: words.join(" ") }), false);
    request.send();
  }
  for (const type of ["click", "dblclick", "change", "contextmenu"])
    addEventListener(type, ({ target: it, shiftKey, detail }) => it.id && note(type, it.id, shiftKey, detail,
      it.selectedOptions ? [...it.selectedOptions].map((one) => one.value) : it.value, it.checked), true);
</script>"""
_HOME = """<title>Fruit  shop</title><h1>Shop</h1>
<label>Your name <input id=who></label> <input id=query placeholder="Search fruit"
  onkeydown="if (event.key === 'Enter') setTimeout(() => found.textContent = 'Found: ' + query.value, 300)">
<p data-testid=found id=found>Nothing</p>
<label><input id=gift type=checkbox> Gift</label>
<label><input id=news type=checkbox checked> News</label>
<label>Size <select id=size><option value=s>Small<option value=l>Large</select></label>
<select id=extras multiple aria-label=Extras
><option value=a>Bag<option value=b>Bow<option value=c>Card</select>
<label>PIN <input id=pin type=password></label> <label>Photo <input id=photo type=file></label>
<ul><li>Pears <button id=pears>Add</button><li>Pears, dried <button id=dried>Add</button>
<li>Figs <button id=figs>Add</button></ul>
<div id=exact><span>Plum</span></div><div>Plum jam</div><span>Plum</span>
<button id=twin1>Twin</button><button id=twin2>Twin</button> <button id=off disabled>Off</button>
<button id=odd>It's "5/6" >> a\\b é</button> <b id=gone hidden>Gone</b>
<img id=logo alt="Our logo" width=20 height=20> <i id=tip title="A tip">?</i>
<canvas id=map width=80 height=40 onclick="note('at', event.offsetX, event.offsetY)"></canvas>
<button id=ask onclick="note('answer', confirm('Sure?'))">Ask</button>
<button id=word onclick="note('answer', prompt('Word?'))">Word</button>
<a id=help href=/help target=_blank>Help</a> <a id=export href=/report>Export</a> <a id=old href=/old>Old</a>
<a id=more href=/help>More</a> <form method=post action=/save><button id=keep>Keep</button></form>
<iframe title=Basket src=/basket></iframe>"""
_BASKET = "<button id=inner>Add</button><iframe name=deep src=/deep height=60></iframe>"


def _file(name, text):
    return Response(text, headers={"Content-Disposition": f'attachment; filename="{name}"'})


PAGES = {
    "/": _REPORTER + _HOME,
    "/basket": _REPORTER + _BASKET,
    "/deep": _REPORTER + "<input id=coupon aria-label=Coupon>",
    "/help": _REPORTER + "<title>Help</title><h2>Questions</h2><button id=thanks>Thanks</button>",
    "/report": _file("report (1).csv", "a,b\n"),
    "/old": _file("old.csv", "stale\n"),
    "/save": "Kept",
    "/note": "",
}


def take_notes(site):
    notes = [request.query["text"] for request in site.hits("/note")]
    site.requests.clear()
    return notes
