"""How many broken steps repair mends. See scripts/measure-repair, and docs/repair.md for the figures."""

import asyncio
import os
import random

import pytest

from tests.apps.django_sites import OldDjangoAdmin, OldWagtail
from tests.apps.repair.bench import Bench, report
from tests.apps.repair.targets import DJANGO, WAGTAIL

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("TEST_REPAIR_SEED") or 1)
FOR_CONTROLS = ["renamed classes", "new wrappers", "reworded labels", "decoys"]
FOR_LISTS = [*FOR_CONTROLS, "reordered columns"]
REMOVALS = ["removed controls", "replaced controls"]


@pytest.mark.parametrize(
    ("name", "old_kind", "pages"),
    [("django", OldDjangoAdmin, DJANGO), ("wagtail", OldWagtail, WAGTAIL)],
    ids=["django", "wagtail"],
)
@pytest.mark.timeout(3600)
async def test_upgrades(lease, request, name, old_kind, pages):
    """Each target counts once, in the first of its spellings that the upgrade breaks."""
    results, sound, new = [], 0, request.getfixturevalue(name)
    with old_kind() as old:
        before, after = Bench(await lease(old.host), old), Bench(await lease(new.host), new)
        for path, targets in pages.items():
            await asyncio.gather(before.open(path), after.open(path))
            await before.look()
            for target in targets:
                if not await before.mark(target):
                    print(f"Not in the old version: {path} {target}")
                    continue
                if not (exists := await after.mark(target)):
                    print(f"Not in the new version: {path} {target}")
                broken = [one for one in await before.commands(target) if not await after.is_right(one)]
                sound += not broken
                for command in broken[:1]:
                    results.append(
                        await after.judge(name, command, await before.record(command), exists=exists)
                    )
    require_reach(f"The upgrade of {name}; {sound} more targets did not break", results)


@pytest.mark.parametrize(
    ("name", "pages"), [("django", DJANGO), ("wagtail", WAGTAIL)], ids=["django", "wagtail"]
)
@pytest.mark.timeout(3600)
async def test_mutations(lease, request, name, pages):
    """Each target gets one mutation, and half get a second. Half of the lists get new data too."""
    results, chance, application = [], random.Random(SEED), request.getfixturevalue(name)
    bench = Bench(await lease(application.host), application)
    for path, targets in pages.items():
        await bench.open(path)
        await bench.call("thaw")
        await bench.look()
        written = {
            target: [(command, await bench.record(command)) for command in await bench.commands(target)]
            for target in targets
            if await bench.mark(target)
        }
        for target, spellings in written.items():
            changes = (
                FOR_LISTS if target.rows else FOR_CONTROLS[:2] if target.command == "text" else FOR_CONTROLS
            )
            kind = chance.choice([*changes, *changes, *REMOVALS])
            more = [chance.choice([one for one in changes if one != kind])] * (chance.random() < 0.5)
            more += ["new data"] * bool(target.rows and chance.random() < 0.5)
            await bench.call("thaw")
            await bench.mark(target)
            await bench.call("mutate", [chance.randrange(1, 2**31 - 1), [*more, kind]])
            broken = [one for one in spellings if not await bench.is_right(one[0])]
            for command, page in broken[:1]:
                results.append(await bench.judge(kind, command, page, exists=kind not in REMOVALS))
    require_reach(f"Mutations of {name}, with the seed {SEED}", results)


def require_reach(title, results):
    share = report(title, results)
    assert not [one for one in results if one.verdict == "wrong"]
    assert share >= 0.9
