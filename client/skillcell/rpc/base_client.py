"""The constructors that the blocking client and the asyncio client share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from skillcell.local import Progress
from skillcell.rpc.endpoint import Endpoint, Token


class BaseClient(ABC):
    def __init__(
        self, address: str, token: Token, *, tls_ca: str | Path | None = None, allow_plaintext: bool = False
    ) -> None:
        self.endpoint = Endpoint(address, token, tls_ca=tls_ca, allow_plaintext=allow_plaintext)
        self._open(self.endpoint)

    @classmethod
    def from_environment(
        cls, environ: Mapping[str, str] | None = None, progress: Progress = lambda _: None
    ) -> Self:
        """Connect as the CLI does, as an agent; with no address, start a local server on demand."""
        return cls.at(Endpoint.from_environment(os.environ if environ is None else environ, progress))

    @classmethod
    def at(cls, endpoint: Endpoint) -> Self:
        client = cls.__new__(cls)
        client.endpoint = endpoint
        client._open(endpoint)
        return client

    @abstractmethod
    def _open(self, endpoint: Endpoint) -> None:
        """Make the gRPC channel."""
