"""A bank with a sign-in, its identity provider, and a shop. Each counts what it really received."""

import secrets
from http.cookies import SimpleCookie

from tests.support.site import Response, redirect

PASSWORD = "correct hörse 42"
CODE = "314159"
MARKER = "meta[name=user-login]"
BUTTON = (150, 120)  # Where each form's button is.
PROVIDER_BUTTON = (150, 220)

_PLACED = "style='position: absolute; left: 100px; top: {}px; width: 100px; height: 40px'"


# Our own check loads these pages too, so only a pointer proves that the person's copy takes input.
_TELL_WHEN_POINTED_AT = """<script>
    const field = document.querySelector("input");
    field.focus();
    addEventListener("pointermove", () => fetch("/pointed?field=" + field.name), {once: true});
</script>"""


def _form(action, field):
    button = f"<button {_PLACED.format(100)}>Go</button>"
    return f"<form method=post action={action}><input {field}>{button}</form>{_TELL_WHEN_POINTED_AT}"


def cookies_of(request):
    return {name: morsel.value for name, morsel in SimpleCookie(request.headers.get("Cookie", "")).items()}


class Bank:
    """Signing in takes a password and a code, or the provider's pop-up."""

    def __init__(self, make_site):
        self.sessions = set()
        self.provider = make_site(name="provider.localhost")
        self.site = make_site(name="bank.localhost")
        self.shop = make_site(name="shop.localhost")
        self.host, self.url, self.hits = self.site.host, self.site.url, self.site.hits
        pop_up = f"window.open('{self.provider.url('/consent')}')"
        sign_in = _form("/login/password", "type=password name=password")
        provider = f'<button {_PLACED.format(200)} onclick="{pop_up}">Provider</button>'
        marked = "document.head.innerHTML = '<meta name=user-login>'"
        self.site.pages = {
            "/login": Response(
                f"<h1>Sign in</h1>{sign_in}{provider}",
                headers={"Set-Cookie": "logged_in=yes; Path=/"},  # Which proves nothing.
            ),
            "/login/password": self._password,
            "/login/code": self._code,
            "/auth/callback": self._callback,
            "/account": self._private(redirect("/login?next=/account")),
            "/unauthorized": self._private(Response("who?", 401)),
            "/forbidden": self._private(Response("no", 403)),
            "/welcome": self._private("<h1>Welcome, stranger</h1>"),
            "/app": self._private("<script>location = '/login'</script>"),
            "/federated": self._private(redirect(self.provider.url("/consent"))),
            "/late": f"<script>setTimeout(() => {marked}, 200)</script>",
            "/broken": Response("down", 503),
        }
        self.provider.pages = {
            "/consent": Response(_form("/agree", "name=user"), headers={"Set-Cookie": "provider=known"}),
            "/agree": redirect(self.url("/auth/callback")),
        }
        self.shop.pages = {"/": lambda request: f"<p>{cookies_of(request).get('basket', 'empty')}</p>"}

    def was_pointed_at(self, field):
        hits = self.hits("/pointed") + self.provider.hits("/pointed")
        return any(hit.query["field"] == field for hit in hits)

    def new_session(self):
        self.sessions.add(session := secrets.token_hex(16))
        return session

    def cookies_txt(self):
        return f"#HttpOnly_{self.host}\tFALSE\t/\tFALSE\t0\tsid\t{self.new_session()}\n"

    def _private(self, refusal):
        page = "<meta name=user-login content=ada><h1>Balance: 42</h1>"
        return lambda request: page if cookies_of(request).get("sid") in self.sessions else refusal

    def _session_cookie(self):
        return {"Set-Cookie": f"sid={self.new_session()}; Path=/; HttpOnly"}

    def _password(self, request):
        right = request.form.get("password") == PASSWORD
        return _form("/login/code", "name=code autocomplete=one-time-code") if right else redirect("/login")

    def _code(self, request):
        right = request.form.get("code") == CODE
        return redirect("/account", **self._session_cookie()) if right else redirect("/login")

    def _callback(self, _request):
        return Response(
            "<script>opener.location = '/account'; close()</script>", headers=self._session_cookie()
        )
