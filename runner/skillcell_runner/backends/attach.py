"""A container's attached stream on asyncio. The SDK's own blocks, which would cost a thread per cell."""

import asyncio
import ssl
import struct
from typing import Any
from urllib.parse import urlsplit

from docker import APIClient

from skillcell_runner.backends import DIAGNOSTIC_BYTES

HEADER = struct.Struct("!B3xI")
STDOUT = 1
READ_BYTES = 1024 * 1024


class Attachment:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.stderr = b""
        self._reader, self._writer = reader, writer
        self._buffer = bytearray()

    @classmethod
    async def open(cls, api: APIClient, container: str) -> "Attachment":
        reader, writer = await _connect(api)
        writer.write(
            f"POST /v{api.api_version}/containers/{container}/attach?stream=1&stdin=1&stdout=1&stderr=1 "
            "HTTP/1.1\r\nHost: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n".encode()
        )
        try:
            status = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")[0].decode(errors="replace")
            if status.split()[1:2] not in (["101"], ["200"]):
                raise ConnectionError(f"attaching to the container was answered with {status}")
        except BaseException:
            writer.close()
            raise
        return cls(reader, writer)

    async def read(self) -> bytes:
        while data := await self._reader.read(READ_BYTES):
            self._buffer += data
            if output := self._take_stdout():
                return output
        return b""

    async def write(self, data: bytes) -> None:
        if self._writer.is_closing():
            raise BrokenPipeError
        self._writer.write(data)
        await self._writer.drain()

    def close(self) -> None:
        self._writer.transport.abort()

    def _take_stdout(self) -> bytes:
        parts, buffer = [], self._buffer
        while len(buffer) >= HEADER.size:
            source, length = HEADER.unpack_from(buffer)
            end = HEADER.size + length
            if len(buffer) < end:
                break
            if source == STDOUT:
                parts.append(buffer[HEADER.size : end])
            else:
                self.stderr = (self.stderr + buffer[HEADER.size : end])[-DIAGNOSTIC_BYTES:]
            del buffer[:end]
        return b"".join(parts)


async def _connect(api: APIClient) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if path := getattr(api.get_adapter(api.base_url), "socket_path", None):
        return await asyncio.open_unix_connection(path, limit=READ_BYTES)
    address = urlsplit(api.base_url)
    if address.scheme not in ("http", "https"):
        raise ConnectionError("DOCKER_HOST must be a unix:// or tcp:// address")
    tls = _tls_context(api.verify, api.cert) if address.scheme == "https" else None
    return await asyncio.open_connection(address.hostname, address.port, ssl=tls, limit=READ_BYTES)


def _tls_context(verify: object, certificate: Any) -> ssl.SSLContext:
    """The same trust and identity as the SDK was configured with."""
    context = ssl.create_default_context(cafile=verify if isinstance(verify, str) else None)
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(*certificate)
    return context
