"""Reading `UPSTREAM_PROXY`, `NO_PROXY` and `EXTRA_CA`, and what the set-up and the doctor make of them."""

import secrets
import shutil
import sys
from contextlib import closing
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.ports import reserve_port
from skillcell.company_network import UpstreamProxy, download_environment, read_authorities, read_proxy
from skillcell.config import comparable
from skillcell.errors import SkillcellError
from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.image.bases import LOCAL_BASE, Bases
from skillcell_runner.image.builder import build, tag_for
from skillcell_runner.image.cell import ensure_cell_image, read_recipe
from skillcell_runner.image.programs import run_program
from skillcell_server.base.settings import Settings
from skillcell_server.browser.engine.authorities import trusting_environment
from skillcell_server.doctor.company_network import check_company_network
from skillcell_server.policy.addresses import AddressRule
from skillcell_server.policy.upstream import UpstreamRule, is_proxys_answer
from tests.support.company import PASSWORD, Authority
from tests.support.packaging import ROOT, docker_engine, program, run

GET = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("http://Proxy.example:3128/", ("proxy.example", 3128, b"")),
        ("proxy.example:8080", ("proxy.example", 8080, b"")),
        ("http://ada@[::1]", ("::1", 80, b"ada:")),
        ("http://CORP%5Cada:p%40ss@proxy:1", ("proxy", 1, b"CORP\\ada:p@ss")),
        ("http://ada:a/b#c@d:e@proxy:1", ("proxy", 1, b"ada:a/b#c@d:e")),
        ("env", ("from.env", 2, b"")),
    ],
)
def test_a_proxy_is_read_as_people_write_it(setting, expected):
    proxy = read_proxy(setting, {"HTTPS_PROXY": "http://from.env:2", "no_proxy": "x"})
    assert (proxy.host, proxy.port, proxy.credentials, proxy.no_proxy) == (*expected, "x")


@given(st.binary(max_size=20), st.binary(max_size=20))
def test_any_password_survives_the_url_that_installers_get(user, password):
    proxy = UpstreamProxy("proxy", 1, credentials=user + b":" + password)
    assert read_proxy(proxy.url_with_password, {}) == proxy
    sent = proxy.headers["Proxy-Authorization"].removeprefix("Basic ").rstrip("=")
    assert set(proxy.masked((sent + quote(sent, "")).encode())) == set(b"*")


@pytest.mark.parametrize(
    "setting",
    ["socks5://a:PW@proxy:1", "https://a:PW@proxy", "http://a:PW", "a:PW@", "PW", "http://a:PW@x/proxy.pac"],
)
def test_a_wrong_proxy_is_refused_and_never_quoted(setting):
    setting = setting.replace("PW", PASSWORD)
    with pytest.raises(SkillcellError, match="SKILLCELL_UPSTREAM_PROXY is wrong") as refused:
        read_proxy(setting, {})
    shown = [refused.value, Settings(upstream_proxy=setting), comparable({"upstream_proxy": setting})]
    assert PASSWORD not in repr(shown) + refused.value.hint


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost a.localhost 127.0.0.9 ::1", "example.com 10.0.0.1"),
        ("*", "example.com 10.0.0.1", ""),
        ("Corp.example, .b.org *.c.org", "corp.example x.corp.example b.org x.c.org", "acorp.example org"),
        ("a.org:443,b.org:80", "a.org", "b.org"),
        ("10.0.0.0/8,[fd00::1],<local>,1.2.*,,", "10.2.3.4 fd00::1", "11.0.0.1 1.2.3.4 local"),
    ],
)
def test_no_proxy(no_proxy, direct, proxied):
    rule = UpstreamRule("proxy.example", no_proxy)
    assert [name for name in f"{direct} {proxied}".split() if rule.is_proxied(name, 443)] == proxied.split()


def test_a_proxys_mark_counts_in_any_line_of_its_header():
    passed_on = ("Proxy-Status", "cdn; received-status=200")
    assert not is_proxys_answer(200, [passed_on, ("Server", "nginx")])
    assert is_proxys_answer(200, [passed_on, ("proxy-status", "gate; error=http_request_denied")])


def test_a_name_that_only_the_proxy_resolves_must_be_public_or_listed():
    rule = AddressRule(["wiki.corp:443", "10.0.0.0/8"])
    names = "example.com a.github.io gov.uk wiki.corp wiki ai db.internal nas.local nas.home.arpa x.corp"
    assert [name for name in names.split() if rule.allows_unresolved(name, 443)] == names.split()[:4]
    assert not rule.allows_unresolved("wiki.corp", 80)


def test_authorities_are_read_from_any_pem_file_and_nothing_else_is(company, tmp_path):
    pem, file = company.authority.path.read_text(), tmp_path / "ca.pem"
    with_a_key = (company.folder / "site.pem").read_text()
    file.write_bytes(f"Société\n{with_a_key}{pem}".replace("\n", "\r\n").encode("utf-16"))
    assert read_authorities(file)[1:] == (pem,)
    for content, cause in {
        "text": "holds no PEM certificate",
        pem.replace("MII", "AAA", 1): "damaged",
        pem + pem[:200]: "cut short",
        "x" * 2**21: "is over",
    }.items():
        file.write_text(content)
        with pytest.raises(SkillcellError, match=f"SKILLCELL_EXTRA_CA is .*{cause}"):
            read_authorities(file)
    with pytest.raises(SkillcellError, match="cannot be read"):
        read_authorities(tmp_path / "none")


def test_the_set_ups_programs_download_through_the_proxy_with_no_package_installed(company, tmp_path):
    company.secure.pages["/wheel"] = "a wheel"
    url = company.secure.url("/wheel").replace("127.0.0.1", "shop.example.com")
    settings = f'upstream_proxy = "{company.proxy.url}"\nextra_ca = "{company.authority.path}"\n'
    (tmp_path / "config.toml").write_text(settings)
    variables = {"SKILLCELL_HOME": tmp_path, "XDG_CACHE_HOME": tmp_path, "PYTHONPATH": ROOT / "client"}
    online = [sys.executable, "-S", "-m", "skillcell.company_network"]
    assert run(*online, sys.executable, "-c", GET, url, variables=variables).ok().out == "a wheel\n"

    environ = download_environment(company.proxy.url, None, {})
    with pytest.raises(SandboxUnavailable) as failed:
        run_program([sys.executable, "-c", GET, url], environ)
    assert "SKILLCELL_EXTRA_CA" in failed.value.hint
    with pytest.raises(SandboxUnavailable, match=r"http://\*\*\*@127.0.0.1"):
        run_program(["/bin/sh", "-c", "echo $https_proxy; exit 1"], environ)


@pytest.mark.slow
def test_a_build_downloads_through_the_proxy_and_keeps_no_password(company, tmp_path):
    company.secure.pages["/wheel"] = "a wheel"
    url = company.secure.url("/wheel").replace("127.0.0.1", "shop.example.com")
    ours = read_recipe()
    trusting = [
        line for line in ours["Dockerfile"].decode().splitlines() if "extra-ca" in line or "PIP_CERT" in line
    ]
    with closing(docker_engine()) as client:
        steps = [
            f"FROM {ensure_cell_image(client, print)} AS cell",
            "USER 0",
            f"LABEL a={secrets.token_hex()}",
        ]
        steps += [*trusting, f'RUN SSL_CERT_FILE=$PIP_CERT python3 -c "{GET}" {url}']
        recipe, bases = {**ours, "Dockerfile": "\n".join(steps).encode()}, Bases(LOCAL_BASE, None)
        without = download_environment(company.proxy.url, None, {})
        with pytest.raises(SandboxUnavailable) as failed:
            build(client, recipe, "cell", bases, print, without)
        assert "SKILLCELL_EXTRA_CA" in failed.value.hint
        environ = download_environment(company.proxy.url, company.authority.path, {"HOME": str(tmp_path)})
        build(client, recipe, "cell", bases, print, environ)
        image = client.images.get(tag_for("cell", recipe))
        kept = str([image.attrs, image.history()])
        image.remove()
    assert PASSWORD not in kept


def test_every_step_of_a_build_that_downloads_takes_the_proxy():
    steps = (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    downloading = [step for step in steps if step.startswith("RUN") and " install " in step]
    assert downloading
    assert [step for step in downloading if not step.startswith("RUN . /etc/build-proxy.sh ")] == []


@pytest.mark.slow
@pytest.mark.parametrize("by_name", [True, False])
def test_composes_builds_use_the_setting_and_keep_no_password(company, tmp_path, by_name):
    """Only the proxy knows the site's name. Two small downloads stand in for apt and pip."""
    company.secure.pages["/wheel"] = company.plain.pages["/wheel"] = "a wheel"
    plain, secure = (
        site.url("/wheel").replace("127.0.0.1", "shop.example.com")
        for site in (company.plain, company.secure)
    )
    ours = read_recipe()["Dockerfile"].decode().replace("\\\n", "").splitlines()
    tag = secrets.token_hex(6)
    with closing(docker_engine()) as client:
        steps = [f"FROM {ensure_cell_image(client, print)} AS cell", "USER 0", f"LABEL a={tag}"]
        steps += [next(step for step in ours if "build-proxy" in step), "COPY extra-ca.pem /"]
        gets = (f'SSL_CERT_FILE=/extra-ca.pem python3 -c "{GET}" {url}' for url in (plain, secure))
        steps.append(" && ".join(["RUN . /etc/build-proxy.sh", *gets]))
        (tmp_path / "Dockerfile").write_text("\n".join(steps))
        shutil.copy(ROOT / "compose.yaml", tmp_path)
        shutil.copy(company.authority.path, tmp_path / "extra-ca.pem")
        variables = {"IMAGE_TAG": tag, "BUILD_NETWORK": "host", "no_proxy": "direct.localhost"}
        if by_name:  # The setting wins over the variable, which here names the site and no proxy.
            variables |= {"SKILLCELL_UPSTREAM_PROXY": company.proxy.url, "https_proxy": company.plain.origin}
        else:
            variables |= {
                "SKILLCELL_UPSTREAM_PROXY": "env",
                "https_proxy": "",
                "HTTPS_PROXY": company.proxy.url,
            }
        done = run(program("docker-compose"), "build", "prepare", cwd=tmp_path, variables=variables).ok()
        image = client.images.get(f"skillcell-cell:{tag}")
        kept = str([image.attrs, image.history(), done.out, done.err])
        image.remove()
    assert PASSWORD not in kept


def test_the_doctor_names_each_cause(company, tmp_path, monkeypatch):
    def found(environ=(), **settings):
        findings = check_company_network(Settings(**settings), dict(environ))
        return "\n".join(f"{one.state} {one.detail} {one.hint}" for one in findings)

    assert found() == ""
    assert "SKILLCELL_UPSTREAM_PROXY=env" in found({"HTTPS_PROXY": company.proxy.url})
    assert found(upstream_proxy=company.proxy.url).startswith(f"ok 127.0.0.1:{company.proxy.port} takes")
    assert "does not answer" in found(upstream_proxy=f"127.0.0.1:{reserve_port()}")
    assert found(upstream_proxy="socks5://x:1", extra_ca=tmp_path).count("failed SKILLCELL_") == 2
    assert "CN=company expired" in found(extra_ca=Authority(tmp_path, days=-1).path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SkillcellError, match="certutil is not installed"):
        trusting_environment(read_authorities(company.authority.path), tmp_path)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "security add-trusted-cert" in found(extra_ca=company.authority.path)
