"""The SDKs that a skill carries in its `_lib/` folder."""

from importlib.resources import files

from skillcell.skills.folder import Language


def sdk_file(language: Language) -> tuple[str, bytes]:
    """The SDK's path within a skill folder, and its current content."""
    name = "browse_client.py" if language == "python" else "browse-client.ts"
    return f"_lib/{name}", files(__name__).joinpath(name).read_bytes()
