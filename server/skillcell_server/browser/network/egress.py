"""The way out: resolve a name once, check the addresses, and connect to those very addresses."""

import asyncio
import socket
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

from aiohappyeyeballs import AddrInfoType, start_connection

from skillcell.hosts import join_host
from skillcell_server.browser.network.connection_errors import cause_of, not_public, own_listener, unreachable
from skillcell_server.policy.addresses import Address, AddressRule, is_loopback_name, plain_address
from skillcell_server.policy.domains import is_address

_CONNECT_SECONDS = 12  # Within `goto`'s own limit, so that the cause is what the user sees.
_NEXT_ADDRESS_SECONDS = 0.25
_LOOKUP_THREADS = 16


def family_of(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


class Egress:
    def __init__(self, rule: AddressRule, own_ports: Callable[[], Collection[int]]) -> None:
        self._rule = rule
        self._own_ports = own_ports
        self.own_endpoints: set[tuple[Address, int]] = set()  # The proxies, and a remote browser.
        # A page that asks for slow names must not use up the threads of the rest of the server.
        self._lookups = ThreadPoolExecutor(_LOOKUP_THREADS, thread_name_prefix="dns")

    async def lookup(self, name: str) -> list[Address]:
        if is_address(name):
            return [plain_address(name)]
        if is_loopback_name(name):
            return [plain_address("127.0.0.1"), plain_address("::1")]
        try:
            found = await asyncio.get_running_loop().run_in_executor(
                self._lookups, socket.getaddrinfo, name, None, socket.AF_UNSPEC, socket.SOCK_STREAM
            )
        except (OSError, UnicodeError) as error:
            raise unreachable(name, f"its name does not resolve: {cause_of(error)}") from None
        return list(dict.fromkeys(plain_address(str(entry[4][0])) for entry in found))

    async def allowed_addresses(self, name: str, port: int) -> list[Address]:
        found = await self.lookup(name)
        if any(self._is_ours(address, port) for address in found):
            raise own_listener(name, port)
        if allowed := [address for address in found if self._rule.allows(name, address, port)]:
            return allowed
        raise not_public(name, found[0])

    async def connect(self, name: str, port: int) -> socket.socket:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                targets: list[AddrInfoType] = [
                    (family_of(address), socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port))
                    for address in await self.allowed_addresses(name, port)
                ]
                return await start_connection(targets, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
        except TimeoutError:
            raise unreachable(join_host(name, port), f"no answer in {_CONNECT_SECONDS} s") from None
        except OSError as error:
            raise unreachable(join_host(name, port), cause_of(error)) from None

    def close(self) -> None:
        self._lookups.shutdown(wait=False, cancel_futures=True)

    def _is_ours(self, address: Address, port: int) -> bool:
        if (address, port) in self.own_endpoints:
            return True
        on_every_address = port in self._own_ports() or any(
            listener.is_unspecified and number == port for listener, number in self.own_endpoints
        )
        return on_every_address and _is_this_machine(address)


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
