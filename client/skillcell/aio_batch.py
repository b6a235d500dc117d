"""`AsyncClient.run_each`: one skill over many inputs. `skillcell.batch` has the same for blocking code."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, Self

from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.batches import BatchCall, Input, InputResult, stop_request
from skillcell.v1.run_pb2 import RunEachRequest, RunRequest

_Requests = asyncio.Queue[RunEachRequest | None]


class AsyncBatchResults(AsyncIterator[InputResult]):
    """As `BatchResults`. Results arrive even while an asynchronous source has no next input yet."""

    def __init__(
        self,
        make_call: Callable[[], BatchCall],
        inputs: Iterable[Input] | AsyncIterable[Input],
        method: Callable[[AsyncIterator[RunEachRequest]], Any],
        upload: Callable[[RunRequest], Awaitable[RunRequest]],
    ) -> None:
        self._make_call, self._method, self._upload = make_call, method, upload
        self._requests: _Requests | None = None
        self._stopping = False
        self._room = asyncio.Event()
        self._results = self._follow(inputs if isinstance(inputs, AsyncIterable) else _each(inputs))

    def stop(self, *, cancel: bool = False) -> None:
        """Start no more inputs, and with `cancel` end those under way. Go on reading for their results."""
        self._stopping = True
        if self._requests:
            self._requests.put_nowait(stop_request(cancel=cancel))

    async def close(self) -> None:
        await self._results.aclose()

    async def __anext__(self) -> InputResult:
        return await anext(self._results)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _follow(self, inputs: AsyncIterable[Input]) -> AsyncGenerator[InputResult, None]:
        call = await asyncio.to_thread(self._make_call)  # It may read the skill from the disk.
        requests, replies = await self._begin(call)
        self._requests, news = requests, asyncio.Event()
        if self._stopping:
            self.stop()
        feeding = asyncio.create_task(self._feed(call, aiter(inputs), requests, news))
        reading = asyncio.create_task(_read(call, replies, news))
        reading.add_done_callback(lambda _: news.set())
        try:
            while True:
                news.clear()
                has_ended = reading.done()
                for result in call.take_results():
                    yield result
                self._room.set()
                if has_ended:
                    break
                if call.has_all_answers:
                    requests.put_nowait(None)
                await news.wait()
            reading.result()
        finally:
            feeding.cancel()
            reading.cancel()
            replies.cancel()
        call.finish()

    async def _begin(self, call: BatchCall) -> tuple[_Requests, Any]:
        while True:
            requests = _Requests()
            requests.put_nowait(call.start(await self._upload(call.template.request)))
            replies = self._method(_until_none(requests))
            try:
                call.receive(await anext(replies))
                return requests, replies
            except BaseException as failure:
                replies.cancel()
                requests.put_nowait(None)
                if not (isinstance(failure, SkillcellError) and call.template.add_environment(failure)):
                    raise

    async def _feed(
        self, call: BatchCall, inputs: AsyncIterator[Input], requests: _Requests, news: asyncio.Event
    ) -> None:
        try:
            while True:
                while self._stopping or not call.wants_input:
                    self._room.clear()
                    await self._room.wait()
                args = await anext(inputs)
                if call.has_ended:
                    return
                if request := call.add(args):
                    requests.put_nowait(request)
                news.set()
        except StopAsyncIteration:
            call.close()
        except Exception as failure:
            call.close(failure)
        news.set()


async def _read(call: BatchCall, replies: Any, news: asyncio.Event) -> None:
    while not call.has_ended:
        try:
            reply = await anext(replies)
        except StopAsyncIteration:
            call.break_off(SkillcellError(Reason.INTERRUPTED, "The server ended the batch early"))
        except SkillcellError as failure:
            call.break_off(failure)
        else:
            call.receive(reply)
        news.set()


async def _each(inputs: Iterable[Input]) -> AsyncIterator[Input]:
    for args in inputs:
        yield args


async def _until_none(requests: _Requests) -> AsyncIterator[RunEachRequest]:
    while (request := await requests.get()) is not None:
        yield request
