"""A company's network: Debian's tinyproxy, and a certificate authority of its own."""

import ipaddress
import re
import socket
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from benchmarks.ports import reserve_port
from tests.support.machine import SYSTEM_MOUNTS
from tests.support.packaging import program
from tests.support.service import eventually
from tests.support.site import Site

# Only the proxy resolves the first two. The others resolve on both sides, for us as `two_sided_dns` says.
NAMES = ["shop.example.com", "wiki.corp", "private.example.com", "mixed.example.com", "listed.corp"]
PASSWORD = "open-sesame-4711"
_PEM = serialization.Encoding.PEM


@dataclass
class Tinyproxy:
    address: str
    port: int
    log: Path

    @property
    def url(self):
        return f"http://ada:{PASSWORD}@{self.address}:{self.port}"

    def requests(self):
        """Each as `METHOD TARGET`."""
        return re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self.log.read_text())


@contextmanager
def tinyproxy(folder, *, connect_ports, address="127.0.0.1", hosts=None):
    """It wants a password, and tunnels only to `connect_ports`. `hosts` are names that it alone resolves."""
    proxy, config = Tinyproxy(address, reserve_port(), folder / "tinyproxy.log"), folder / "tinyproxy.conf"
    lines = [f"Listen {address}", f"Port {proxy.port}", "LogLevel Connect", f"BasicAuth ada {PASSWORD}"]
    lines += [f'LogFile "{proxy.log}"', "Timeout 600", *(f"ConnectPort {port}" for port in connect_ports)]
    config.write_text("\n".join(lines) + "\n")
    command = [program("tinyproxy"), "-d", "-c", config]
    if hosts:
        (folder / "hosts").write_text(f"127.0.0.1 {' '.join(hosts)}\n")
        view = [*SYSTEM_MOUNTS, "--dev", "/dev", "--bind", folder, folder, "--die-with-parent"]
        view += ["--ro-bind", folder / "hosts", "/etc/hosts"]
        command = [program("bwrap"), *view, *command]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((address, proxy.port)) == 0

    with subprocess.Popen(command) as process:
        try:
            eventually(listens)
            yield proxy
        finally:
            process.kill()


class Authority:
    def __init__(self, folder, name="company", days=1):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        usage = x509.KeyUsage(*[False] * 5, True, True, False, False)  # Signing certificates and lists.
        self.path = folder / f"{name}.pem"
        self.path.write_bytes(
            self._signed(self._name, self._key, days, x509.BasicConstraints(True, None), usage)
        )

    def serving(self, *hosts, days=1, claiming=None):
        """A site's TLS. With `claiming`, its chain shows an authority that did not sign it."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = [
            x509.IPAddress(ipaddress.ip_address(host)) if host[-1].isdigit() else x509.DNSName(host)
            for host in hosts
        ]
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "site")])
        chain = self._signed(subject, key, days, x509.SubjectAlternativeName(names))
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (self._folder / "site.pem").write_bytes(chain + (claiming or self).path.read_bytes() + private)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._folder / "site.pem")
        return context

    def _signed(self, subject, key, days, *extensions):
        now, public = datetime.now(UTC), key.public_key()
        builder = x509.CertificateBuilder(
            self._name,
            subject,
            public,
            x509.random_serial_number(),
            now - timedelta(9),
            now + timedelta(days),
        )
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        builder = builder.add_extension(issuer, critical=False)
        for extension in extensions:
            builder = builder.add_extension(extension, not isinstance(extension, x509.SubjectAlternativeName))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """As Squid does by default, its proxy tunnels only to the site that has TLS."""
    folder = tmp_path_factory.mktemp("company")
    authority = Authority(folder)
    with (
        Site() as plain,
        Site(tls=authority.serving("127.0.0.1", *NAMES)) as secure,
        tinyproxy(folder, connect_ports=[secure.port], hosts=NAMES) as proxy,
    ):
        yield SimpleNamespace(authority=authority, plain=plain, secure=secure, proxy=proxy, folder=folder)
