"""Which of the host's files a bubblewrap cell sees: Python, selectolax, Bun, sh, and their libraries."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from skillcell_runner.errors import SandboxUnavailable

# A virtual environment made for the cell, so that nothing installed beside the server's Python shows.
PREFIX = "/runtime"
PYTHON = f"{PREFIX}/bin/python3"
SYSTEM_FILES = ("/etc/ld.so.cache", "/usr/share/zoneinfo")
# These need a screen, a terminal or a network, and each library that they bring is a mount in every cell.
USELESS_EXTENSIONS = ("_tkinter", "_curses", "readline", "nis")
# A manylinux wheel counts on the system for these. The loader skips one that the host lacks.
WHEEL_LIBRARIES = (
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libstdc++.so.6",
    "libutil.so.1",
    "libz.so.1",
)
LISTED_LIBRARY = re.compile(r"^\s*(?:\S+ => )?(/.*) \(0x[0-9a-f]+\)$", re.MULTILINE)


@dataclass(frozen=True)
class Runtime:
    shown: dict[str, str]  # The host's files and folders, by their path in the cell.
    hidden: tuple[str, ...]  # Folders inside those that must look empty.
    layout: tuple[str, ...]  # Arguments for bwrap that make folders and links, and show nothing.
    files: dict[str, str]  # Small files to make, by path.
    environment: dict[str, str]


def find_runtime(bun: str | None) -> Runtime:
    version = f"python{sysconfig.get_python_version()}{sysconfig.get_config_var('abi_thread') or ''}"
    prefix, exec_prefix = _real_prefixes()
    base = {"base": prefix, "platbase": exec_prefix, "installed_base": prefix}
    python = Path(exec_prefix, "bin", version)
    python = (python if python.exists() else Path(getattr(sys, "_base_executable", sys.executable))).resolve()
    standard = {Path(sysconfig.get_path(name, vars=base)).resolve() for name in ("stdlib", "platstdlib")}
    extensions = [file for folder in standard for file in (folder / "lib-dynload").glob("*.so")]
    extensions = [file for file in extensions if not file.name.startswith(USELESS_EXTENSIONS)]

    shown = {str(path): path for path in (python, *standard, *map(Path, SYSTEM_FILES)) if path.exists()}
    links = {PYTHON: python, f"{PREFIX}/bin/python": python}
    if (spec := find_spec("selectolax")) and spec.origin:
        package = Path(spec.origin).resolve().parent
        shown[f"{PREFIX}/lib/{version}/site-packages/selectolax"] = package
        extensions += package.glob("*.so")
    libraries = _libraries(python, [*extensions, *map(Path, WHEEL_LIBRARIES)]) - set(map(str, extensions))
    if shell := shutil.which("sh", path=f"/bin:{os.environ.get('PATH', '')}"):
        shown["/bin/sh"] = Path(shell)
        libraries |= _libraries(Path(shell).resolve())
    if bun:
        program = links[f"{PREFIX}/bin/bun"] = Path(bun).resolve()
        shown[str(program)] = program
        libraries |= _libraries(program)
    # A library goes where the loader looked for it, which may be a link or hold "..".
    shown |= {os.path.normpath(library): Path(library) for library in sorted(libraries)}
    files = {
        f"{PREFIX}/pyvenv.cfg": f"home = {python.parent}\ninclude-system-site-packages = false\n",
        "/etc/hosts": "127.0.0.1 localhost\n",
        "/etc/nsswitch.conf": "hosts: files\n",
    }

    # Left to itself, bwrap makes these folders for their owner alone, who may not be the cell's user.
    folders = sorted({folder for place in (*shown, *links, *files) for folder in Path(place).parents[:-1]})
    layout = [word for folder in folders for word in ("--dir", str(folder))]
    layout += [word for place, target in links.items() for word in ("--symlink", str(target), place)]
    installed = (folder / "site-packages" for folder in standard)
    return Runtime(
        shown={place: str(source.resolve()) for place, source in shown.items()},
        hidden=tuple(str(folder) for folder in installed if folder.is_dir()),
        layout=tuple(layout),
        files=files,
        environment={"PATH": f"{PREFIX}/bin:/bin", **_loader_settings()},
    )


def _real_prefixes() -> tuple[str, str]:
    """Nix's `withPackages` makes a prefix of links and wrappers, whose targets a cell would not see."""
    landmark = Path(os.__file__)  # PREFIX/lib/python3.N/os.py
    if landmark.is_symlink():
        real = str(landmark.resolve().parents[2])
        return real, real
    return sys.base_prefix, sys.base_exec_prefix


def _libraries(program: Path, extensions: Iterable[Path] = ()) -> set[str]:
    """Ask the program's own loader what it would load. One call does for all of Python's extensions."""
    # LD_PRELOAD cannot name a path with a space or colon, so such a file goes by its descriptor.
    awkward = [os.open(path, os.O_RDONLY) for path in extensions if re.search(r"[\s:]", str(path))]
    names = [str(path) for path in extensions if not re.search(r"[\s:]", str(path))]
    names += [f"/proc/self/fd/{descriptor}" for descriptor in awkward]
    try:
        listing = subprocess.run(
            [program, "--version"],
            env={"LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": ":".join(names), **_loader_settings()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=awkward,
            timeout=60,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxUnavailable(f"{program} cannot be run: {error}.", "Run `skillcell doctor`.") from error
    finally:
        for descriptor in awkward:
            os.close(descriptor)
    return set(LISTED_LIBRARY.findall(os.fsdecode(listing.stdout))) - set(names)


def _loader_settings() -> dict[str, str]:
    """Some Pythons find their own library only by this variable."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    needed = [folder for folder in folders if folder and any(Path(folder).glob("libpython3*"))]
    return {"LD_LIBRARY_PATH": ":".join(needed)} if needed else {}
