"""What a new version of a skill may do that the version before could not."""

from pathlib import Path

from skillcell.errors import SkillcellError
from skillcell.skills.folder import MANIFEST, read_folder
from skillcell.skills.manifest import FROM_ARGS, Manifest, read_manifest
from skillcell.skills.shelf import Shelf
from skillcell.skills.write_words import rule_words
from skillcell_server.library.library import Library
from skillcell_server.policy.trust import privileges

_ACCESS = ("read", "write", "script", "admin")


def last_version(library: Library, name: str) -> Manifest | None:
    """The server's skill of that name, or else the one that it removed last."""
    paths: list[Path] = [path for path, _ in library.paths() if path.name == name]
    paths += [tombstone.path for tombstone in Shelf(library.global_dir).tombstones(name)]
    try:
        # A removed skill's folder has a date in its name.
        return read_manifest(name, read_folder(paths[0], library.limits).files[MANIFEST]) if paths else None
    except SkillcellError:
        return None


def additions(old: Manifest, new: Manifest) -> list[str]:
    added = [
        f"the site {host}" for host in new.hosts or [FROM_ARGS] if host not in (old.hosts or [FROM_ARGS])
    ]
    added += [f"resources from {host}" for host in new.resources if host not in old.resources]
    if _ACCESS.index(new.access) > _ACCESS.index(old.access):
        added.append(f"access: {new.access}")
    added += [asked for asked in privileges(new) if asked not in privileges(old)]
    if new.trusted and not old.trusted:
        added.append("your environment variables")
    if old.writes is None:
        return added
    if new.writes is None:
        return [*added, "may send anything, since it is no longer guarded"]
    rules = [rule for rule in new.writes if not rule.block and rule not in old.writes]
    added += [f"{rule_words(rule, new.hosts)} ({rule})" for rule in rules]
    return added + [f"drops `{rule}`" for rule in old.writes if rule.block and rule not in new.writes]
