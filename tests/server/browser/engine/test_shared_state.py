"""What one session leaves in the browser, another on the same site cannot find."""

from tests.support.site import Response

# Each leaves a canary, and then says whether it can be found.
CHANNELS = {
    "cookie": ("document.cookie = 'a=canary'", "document.cookie"),
    "local storage": ("localStorage.a = 'canary'", "localStorage.a"),
    "session storage": ("sessionStorage.a = 'canary'", "sessionStorage.a"),
    "window name": ("window.name = 'canary'", "window.name"),
    "IndexedDB": (
        "new Promise(done => indexedDB.open('canary').onsuccess = () => done())",
        "indexedDB.databases().then(all => all[0]?.name)",
    ),
    "cache storage": ("caches.open('canary')", "caches.keys().then(String)"),
    "file system": (
        "navigator.storage.getDirectory().then(root => root.getFileHandle('canary', {create: true}))",
        "navigator.storage.getDirectory().then(async root => (await root.keys().next()).value)",
    ),
    "HTTP cache": ("fetch('/cached', {headers: {mark: 'canary'}}).then(r => r.text())", "read('/cached')"),
    "HTTP authentication": (
        "{ const r = new XMLHttpRequest(); r.open('GET', '/auth/', false, 'canary', 'x'); r.send() }",
        "read('/auth/probe')",
    ),
    "Web Locks": (
        "new Promise(held => navigator.locks.request('canary', () => new Promise(() => held())))",
        "navigator.locks.query().then(locks => locks.held[0]?.name)",
    ),
    "shared worker": ("askWorker('canary')", "askWorker('')"),
    "BroadcastChannel": (
        "{ window.talk = new BroadcastChannel('c'); talk.onmessage = () => talk.postMessage('canary') }",
        """new Promise(done => {
            const channel = new BroadcastChannel('c');
            channel.onmessage = event => done(event.data);
            channel.postMessage('anyone?');
            setTimeout(done, patience);
        })""",
    ),
    "permission": (
        "0",
        "navigator.permissions.query({name: 'midi'}).then(p => p.state == 'granted' && 'canary')",
    ),
}
PAGE = """<script>
const read = path => fetch(path).then(answer => answer.text());
const askWorker = text => new Promise(done => {
  const {port} = window.worker = new SharedWorker('/worker.js');
  port.onmessage = event => done(event.data);
  port.postMessage(text);
});
dropped = '';
</script>
<p id=from draggable=true ondragstart="event.dataTransfer.setData('text/plain', 'canary')">From</p>
<p id=to ondragover="event.preventDefault()"
 ondrop="dropped += event.dataTransfer.getData('text/plain')">To</p>
<a id=file href=/cached download=canary.txt>File</a>"""
WORKER = "kept = ''; onconnect = ({ports: [port]}) => port.onmessage = e => port.postMessage(kept += e.data)"


def challenge(request):
    return (
        "" if request.headers["Authorization"] else Response("", 401, {"WWW-Authenticate": "Basic realm=x"})
    )


PAGES = {
    "/": PAGE,
    "/worker.js": Response(WORKER, headers={"Content-Type": "text/javascript"}),
    "/cached": lambda request: Response(
        request.headers["mark"] or "", headers={"Cache-Control": "max-age=600"}
    ),
    "/auth/": challenge,
    "/auth/probe": lambda request: "canary" if request.headers["Authorization"] else "",
}


async def found(browser, patience_ms):
    await browser.page.evaluate(f"patience = {patience_ms}")
    return {
        name for name, (_, look) in CHANNELS.items() if "canary" in str(await browser.page.evaluate(look))
    }


async def test_no_canary_passes_from_one_session_to_another(make_site, visit):
    site = make_site(PAGES)
    owner, other = await visit(site), await visit(site)
    await owner.page.context.grant_permissions(["midi"])
    for leave, _ in CHANNELS.values():
        await owner.page.evaluate(leave)
    assert await found(owner, 30_000) == set(CHANNELS)
    assert await found(other, 200) == set()


async def test_a_drag_and_a_download_stay_in_their_session(make_site, visit):
    site = make_site(PAGES)
    owner, other = await visit(site), await visit(site)
    await owner.page.hover("#from")
    await owner.page.mouse.down()
    for browser in (owner, owner, other, other):
        await browser.page.hover("#to")
    for browser in (other, owner):
        await browser.page.mouse.up()
    assert [await each.page.evaluate("dropped") for each in (owner, other)] == ["canary", ""]

    async with owner.page.expect_download():
        await owner("click", "#file")
    assert [len(each.session.state.downloads) for each in (owner, other)] == [1, 0]
