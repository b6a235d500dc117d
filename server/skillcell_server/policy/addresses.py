"""Which IP addresses the browser may connect to."""

from collections.abc import Callable, Collection, Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from skillcell.errors import Reason, SkillcellError
from skillcell.hosts import split_host
from skillcell_server.policy.domains import is_address, is_public_name

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# What some Python versions take for global, and one cloud's metadata service.
_ALSO_NOT_PUBLIC = tuple(
    ip_network(text)
    for text in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2002::/16", "3fff::/20")
)


def plain_address(text: str) -> Address:
    """Parse an address, seeing through the IPv6 spelling of an IPv4 one."""
    address = ip_address(text.partition("%")[0])
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return (
        address.is_global
        and not address.is_multicast
        and not any(address in network for network in _ALSO_NOT_PUBLIC)
    )


def is_loopback_name(name: str) -> bool:
    return name == "localhost" or name.endswith(".localhost")


def is_own_listener(
    address: Address,
    port: int,
    endpoints: Collection[tuple[Address, int]],
    ports: Collection[int],
    is_this_machine: Callable[[Address], bool],
) -> bool:
    """No setting opens these to a page. `ports` count on every address of this machine."""
    if (address, port) in endpoints:
        return True
    on_every_address = port in ports or any(
        one.is_unspecified and number == port for one, number in endpoints
    )
    return on_every_address and is_this_machine(address)


class AddressRule:
    """Public addresses, and what the operator lists: networks, addresses and names, with a port or not."""

    def __init__(self, allow_private: Iterable[str] = ()) -> None:
        self._networks: list[tuple[IPv4Network | IPv6Network, int | None]] = []
        self._names: list[tuple[str, int | None]] = []
        for entry in filter(None, map(str.strip, allow_private)):
            try:
                self._add(entry)
            except ValueError as error:
                raise SkillcellError(
                    Reason.BAD_SETTING,
                    f"SKILLCELL_ALLOW_PRIVATE: {error}",
                    "list networks or hosts, such as 127.0.0.0/8,wiki.corp.example:8080",
                ) from None

    def _add(self, entry: str) -> None:
        if "/" in entry and "://" not in entry:
            self._networks.append((ip_network(entry, strict=False), None))
            return
        name, port = split_host(entry)
        if is_address(name):
            self._networks.append((ip_network(plain_address(name)), port))
        else:
            self._names.append((name, port))

    def allows_unresolved(self, name: str, port: int) -> bool:
        """Whether to let an upstream proxy connect to a name that only it can resolve."""
        return is_public_name(name) or any(
            listed == name and only in (None, port) for listed, only in self._names
        )

    def allows(self, name: str, address: Address, port: int) -> bool:
        """Whether to connect to `address`, which `name` resolved to."""
        if address.is_unspecified or address.is_multicast:
            return False
        names = (name, "localhost") if is_loopback_name(name) else (name,)
        return (
            is_public(address)
            or any(address in network and only in (None, port) for network, only in self._networks)
            or any(listed in names and only in (None, port) for listed, only in self._names)
        )
