"""The SDKs that a skill carries in its `_lib/` folder."""

from importlib.resources import files

from skillcell.skills.folder import Language


def sdk_file(language: Language) -> tuple[str, bytes]:
    """The SDK's path within a skill folder, and its current content."""
    name = "browse_client.py" if language == "python" else "browse-client.ts"
    return f"_lib/{name}", files(__name__).joinpath(name).read_bytes()


def cell_library() -> dict[str, str]:
    """`skillcell.fetched`, by path. No skill carries it: it must match this server's `extract`."""
    sources = (file for file in files("skillcell.fetched").iterdir() if file.name.endswith(".py"))
    return {"skillcell/__init__.py": ""} | {
        f"skillcell/fetched/{file.name}": file.read_text(encoding="utf-8") for file in sources
    }
