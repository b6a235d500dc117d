import asyncio

import pytest

from skillcell_runner import pool as pool_module
from skillcell_runner.errors import RunnerError
from skillcell_runner.pool import WarmPool
from tests.support.cells import until


class Factory:
    def __init__(self, size):
        self.made, self.attempts = 0, 0
        self.destroyed, self.dead = [], set()
        self.broken = False
        self.gate = asyncio.Event()
        self.gate.set()
        self.pool = WarmPool(self.make, self.destroy, lambda item: item not in self.dead, size)
        self.pool.start()

    async def make(self):
        self.attempts += 1
        await self.gate.wait()
        if self.broken:
            raise OSError("no engine")
        self.made += 1
        return self.made

    async def destroy(self, item):
        self.destroyed.append(item)

    async def close(self):
        await self.pool.aclose()
        assert sorted(self.destroyed) == list(range(1, self.made + 1))


@pytest.mark.parametrize("size", [0, 2])
async def test_no_item_is_handed_out_twice_and_each_is_destroyed_once(size):
    factory = Factory(size)
    await until(lambda: factory.pool.warm == size)
    taken = await asyncio.gather(*(factory.pool.take() for _ in range(20)))
    assert len(set(taken)) == 20
    for item in taken:
        factory.pool.discard(item)
    await factory.close()
    with pytest.raises(RunnerError):
        await factory.pool.take()


async def test_dead_items_are_skipped():
    factory = Factory(2)
    await until(lambda: factory.pool.warm == 2)
    factory.dead.add(2)
    assert await factory.pool.take() == 1
    factory.pool.discard(1)
    await factory.close()


async def test_a_taker_gets_the_true_cause_and_the_pool_heals():
    factory = Factory(1)
    factory.broken = True
    with pytest.raises(OSError, match="no engine"):
        await factory.pool.take()
    factory.broken = False
    await until(lambda: factory.pool.warm)
    await factory.close()


async def test_a_taker_claims_the_refill_under_way_and_leaving_loses_nothing():
    factory = Factory(1)
    factory.gate.clear()
    await until(lambda: factory.attempts == 1)
    taking = asyncio.create_task(factory.pool.take())
    await asyncio.sleep(0.01)
    assert factory.attempts == 1
    taking.cancel()
    factory.gate.set()
    await until(lambda: factory.pool.warm)
    await factory.close()


@pytest.mark.parametrize("size", [1, 2])
async def test_a_refill_gives_way_to_a_first_use_and_then_keeps_a_spare(monkeypatch, size):
    monkeypatch.setattr(pool_module, "REFILL_DELAY_SECONDS", 600)
    factory = Factory(size)
    await until(lambda: factory.pool.warm == size)
    item = await factory.pool.take()
    await asyncio.sleep(0.02)
    assert factory.made == size
    factory.pool.discard(item)
    await until(lambda: factory.pool.warm == 2)
    await factory.close()


async def test_the_pool_grows_with_demand_and_shrinks_after(monkeypatch):
    monkeypatch.setattr(pool_module, "CHECK_SECONDS", 0.01)
    factory = Factory(1)
    for item in await asyncio.gather(*(factory.pool.take() for _ in range(10))):
        factory.pool.discard(item)
    await until(lambda: factory.pool.warm == 8)
    monkeypatch.setattr(pool_module, "DEMAND_MEMORY_SECONDS", 0)
    await until(lambda: factory.pool.warm == 1)
    await factory.close()
