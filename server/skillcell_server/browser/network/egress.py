"""The way out: resolve a name once, check the addresses, and connect to those very addresses.

An upstream proxy is given the name, and resolves it again: there the check is only of what we can see.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from aiohappyeyeballs import AddrInfoType, start_connection

from skillcell.company_network import UpstreamProxy
from skillcell.hosts import join_host
from skillcell_server.browser.network.connection_errors import (
    cause_of,
    not_a_public_name,
    not_public,
    own_listener,
    proxy_failed,
    unreachable,
)
from skillcell_server.policy.addresses import (
    Address,
    AddressRule,
    is_loopback_name,
    is_own_listener,
    plain_address,
)
from skillcell_server.policy.domains import is_address
from skillcell_server.policy.upstream import UpstreamRule

_CONNECT_SECONDS = 12  # Within `goto`'s own limit, so that the cause is what the user sees.
_NEXT_ADDRESS_SECONDS = 0.25
_LOOKUP_THREADS = 16
_NO_ANSWER = f"no answer in {_CONNECT_SECONDS} s"
# What a resolver says on a network where only the proxy knows the web's names.
_UNKNOWN_HERE = (socket.EAI_NONAME, socket.EAI_NODATA, socket.EAI_AGAIN, socket.EAI_FAIL)


def family_of(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


class Egress:
    def __init__(
        self,
        rule: AddressRule,
        own_ports: Callable[[], Collection[int]],
        upstream: UpstreamProxy | None = None,
        authorities: Sequence[str] = (),
    ) -> None:
        self._rule = rule
        self._own_ports = own_ports
        self._upstream = upstream
        self._upstream_rule = UpstreamRule(upstream.host, upstream.no_proxy) if upstream else None
        self.tls = _trusting(authorities) if authorities else None  # For the server's own requests.
        self.own_endpoints: set[tuple[Address, int]] = set()  # The proxies, and a remote browser.
        # A page that asks for slow names must not use up the threads of the rest of the server.
        self._lookups = ThreadPoolExecutor(_LOOKUP_THREADS, thread_name_prefix="dns")

    async def lookup(self, name: str) -> list[Address]:
        try:
            return await self._resolve(name)
        except (OSError, UnicodeError) as error:
            raise unreachable(name, f"its name does not resolve: {cause_of(error)}", directly=True) from None

    async def allowed_addresses(self, name: str, port: int) -> list[Address]:
        found = await self.lookup(name)
        self._refuse_our_own(name, port, found)
        if allowed := [address for address in found if self._rule.allows(name, address, port)]:
            return allowed
        raise not_public(name, found[0])

    async def connect(self, name: str, port: int) -> socket.socket:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await _connect_to(await self.allowed_addresses(name, port), port)
        except TimeoutError:
            raise unreachable(join_host(name, port), _NO_ANSWER, directly=True) from None
        except OSError as error:
            raise unreachable(join_host(name, port), cause_of(error), directly=True) from None

    def upstream_for(self, name: str, port: int) -> UpstreamProxy | None:
        return self._upstream if self._upstream_rule and self._upstream_rule.is_proxied(name, port) else None

    async def require_allowed_upstream(self, name: str, port: int) -> None:
        """The proxy chooses the address, so every one that we can find must be allowed."""
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                found = await self._resolve(name)
        except socket.gaierror as error:
            if error.errno not in _UNKNOWN_HERE:
                raise unreachable(name, f"its name could not be looked up: {cause_of(error)}") from None
            if not self._rule.allows_unresolved(name, port):
                raise not_a_public_name(name) from None
            return
        except (OSError, UnicodeError) as error:
            cause = cause_of(error) or _NO_ANSWER
            raise unreachable(name, f"its name could not be looked up: {cause}") from None
        self._refuse_our_own(name, port, found)
        refused = [address for address in found if not self._rule.allows(name, address, port)]
        # Both of loopback's addresses stand for `localhost`, and operators list either.
        if refused == found or (refused and not is_loopback_name(name)):
            raise not_public(name, refused[0])

    async def upstream_addresses(self, proxy: UpstreamProxy, target: str) -> list[Address]:
        """The operator chose the proxy, so the address rule is not asked about it."""
        try:
            return await self._resolve(proxy.host)
        except (OSError, UnicodeError) as error:
            raise proxy_failed(
                proxy, target, f"has a name that does not resolve: {cause_of(error)}"
            ) from None

    async def connect_upstream(self, proxy: UpstreamProxy, target: str) -> socket.socket:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await _connect_to(await self.upstream_addresses(proxy, target), proxy.port)
        except OSError as error:
            raise proxy_failed(proxy, target, f"does not answer: {cause_of(error) or _NO_ANSWER}") from None

    def close(self) -> None:
        self._lookups.shutdown(wait=False, cancel_futures=True)

    async def _resolve(self, name: str) -> list[Address]:
        if is_address(name):
            return [plain_address(name)]
        if is_loopback_name(name):
            return [plain_address("127.0.0.1"), plain_address("::1")]
        found = await asyncio.get_running_loop().run_in_executor(
            self._lookups, socket.getaddrinfo, name, None, socket.AF_UNSPEC, socket.SOCK_STREAM
        )
        return list(dict.fromkeys(plain_address(str(entry[4][0])) for entry in found))

    def _refuse_our_own(self, name: str, port: int, addresses: list[Address]) -> None:
        ports = self._own_ports()
        if any(is_own_listener(one, port, self.own_endpoints, ports, _is_this_machine) for one in addresses):
            raise own_listener(name, port)


async def _connect_to(addresses: list[Address], port: int) -> socket.socket:
    targets: list[AddrInfoType] = [
        (family_of(address), socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port))
        for address in addresses
    ]
    return await start_connection(targets, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)


def _trusting(authorities: Sequence[str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(cadata="".join(authorities))
    context.set_alpn_protocols(["http/1.1"])
    return context


def _is_this_machine(address: Address) -> bool:
    if address.is_loopback or address.is_unspecified:
        return True
    with socket.socket(family_of(address), socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((str(address), 0))
        except OSError:
            return False
    return True


def address_facing(peer: Address) -> Address:
    """This machine's address on the route to `peer`. No packet is sent."""
    with socket.socket(family_of(peer), socket.SOCK_DGRAM) as probe:
        probe.connect((str(peer), 9))
        return plain_address(probe.getsockname()[0])
