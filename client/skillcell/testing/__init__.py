"""skillcell as a throw-away service for your own tests. Needs `pip install 'skillcell[testing]'`.

`SkillcellContainer` starts a server and its browser in Docker, and hands out tokens and clients.
`plugin` offers it as pytest fixtures. `tunnel` forwards TCP connections between a container's
loopback and yours, so that the browser can reach a site that your test serves.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillcell.testing.container import SkillcellContainer

__all__ = ["SkillcellContainer"]


def __getattr__(name: str) -> object:
    # pytest loads this package's plugin in every project, with or without testcontainers.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from skillcell.testing.container import SkillcellContainer
    except ModuleNotFoundError as error:
        raise ImportError(f"{name} needs {error.name}: pip install 'skillcell[testing]'") from error
    return SkillcellContainer
