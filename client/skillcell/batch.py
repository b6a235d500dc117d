"""`Client.run_each`: one skill over many inputs. `skillcell.aio_batch` has the same for asyncio."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from queue import SimpleQueue
from typing import Any, Self

from skillcell.errors import Reason, SkillcellError
from skillcell.rpc.batches import BatchCall, Input, InputResult, stop_request
from skillcell.v1.run_pb2 import RunEachRequest, RunRequest


class BatchResults(Iterator[InputResult]):
    """Each input's result, in order. If the batch ends early, the cause is raised after the last result.

    Nothing was run for an input that has no result by then. Leaving the `with` block ends the runs under way.
    """

    def __init__(
        self,
        call: BatchCall,
        inputs: Iterable[Input],
        method: Callable[[Iterator[RunEachRequest]], Any],
        upload: Callable[[RunRequest], RunRequest],
    ) -> None:
        self._call, self._method, self._upload = call, method, upload
        self._requests: SimpleQueue[RunEachRequest | None] | None = None
        self._stopping = False
        self._results = self._follow(iter(inputs))

    def stop(self, *, cancel: bool = False) -> None:
        """Start no more inputs, and with `cancel` end those under way. Go on reading for their results.

        It may be called from another thread, or from a signal's handler.
        """
        self._stopping = True
        if self._requests:
            self._requests.put(stop_request(cancel=cancel))

    def close(self) -> None:
        self._results.close()

    def __next__(self) -> InputResult:
        return next(self._results)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _follow(self, inputs: Iterator[Input]) -> Generator[InputResult, None, None]:
        call = self._call
        requests, replies = self._begin()
        try:
            self._requests = requests
            if self._stopping:
                self.stop()
            while not call.has_ended:
                while call.wants_input and not self._stopping:
                    self._feed(inputs, requests)
                    yield from call.take_results()
                if call.has_all_answers:
                    requests.put(None)
                try:
                    reply = next(replies)
                except StopIteration:
                    call.break_off(SkillcellError(Reason.INTERRUPTED, "The server ended the batch early"))
                except SkillcellError as failure:
                    call.break_off(failure)
                else:
                    call.receive(reply)
                yield from call.take_results()
        finally:
            replies.cancel()
            requests.put(None)
        call.finish()

    def _begin(self) -> tuple[SimpleQueue[RunEachRequest | None], Any]:
        call = self._call
        while True:
            requests: SimpleQueue[RunEachRequest | None] = SimpleQueue()
            requests.put(call.start(self._upload(call.template.request)))
            replies = self._method(iter(requests.get, None))
            try:
                call.receive(next(replies))
                return requests, replies
            except BaseException as failure:
                replies.cancel()
                requests.put(None)
                if not (isinstance(failure, SkillcellError) and call.template.add_environment(failure)):
                    raise

    def _feed(self, inputs: Iterator[Input], requests: SimpleQueue[RunEachRequest | None]) -> None:
        try:
            args = next(inputs)
        except StopIteration:
            self._call.close()
        except Exception as failure:
            self._call.close(failure)
        else:
            if request := self._call.add(args):
                requests.put(request)
