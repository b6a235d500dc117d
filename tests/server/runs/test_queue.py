import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillcell.errors import Reason, SkillcellError
from skillcell_server.runs.queue import FairQueue


def join(queue, key, weight=0):
    ticket = queue.join(key)
    queue.ready(ticket, weight)
    return ticket


async def test_tokens_take_turns():
    queue = FairQueue(places=1, spots=9)
    waiting = [(key, join(queue, key)) for key in "aaaabb"]
    served = ""
    while waiting:
        [entry] = [entry for entry in waiting if entry[1].done()]
        served += entry[0]
        waiting.remove(entry)
        queue.leave(*entry)
    assert served == "aababa"


async def test_a_burst_gives_up_its_newest_spot_to_another_token():
    queue = FairQueue(places=1, spots=3)
    burst = [join(queue, "burst") for _ in range(4)]
    with pytest.raises(SkillcellError) as caught:
        queue.join("burst")
    other = join(queue, "other")
    assert caught.value.reason is Reason.OVERLOADED
    assert (burst[-1].result(), burst[-2].done(), other.done()) == (False, False, False)


async def test_large_runs_wait_for_memory_in_turn_and_only_small_ones_pass_them():
    mib = 2**20
    queue = FairQueue(places=9, spots=9, memory=100 * mib)
    first, huge, medium, small = (
        join(queue, key, size * mib) for key, size in zip("abcc", (60, 500, 10, 1), strict=True)
    )
    assert [ticket.done() for ticket in (first, huge, medium, small)] == [True, False, False, True]
    queue.leave("a", first)
    assert (huge.done(), medium.done()) == (True, False)
    queue.leave("b", huge)
    assert medium.done()


@given(
    st.lists(st.sampled_from("abc") | st.integers(0, 9), max_size=60), st.integers(1, 3), st.integers(0, 4)
)
def test_it_stays_within_its_bounds_and_wastes_no_place(steps, places, spots):
    async def play():
        queue, entries = FairQueue(places, spots), []
        for step in steps:
            if isinstance(step, int):
                if entries:
                    queue.leave(*entries.pop(step % len(entries)))
            else:
                try:
                    entries.append((step, join(queue, step)))
                except SkillcellError:
                    assert queue.waiting == spots
            assert queue.running == sum(ticket.done() and ticket.result() for _, ticket in entries) <= places
            assert queue.waiting == sum(not ticket.done() for _, ticket in entries) <= spots
            assert queue.running == places or not queue.waiting

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(play())
