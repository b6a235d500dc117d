"""The kinds of script that can be imported. The first that recognises a file takes it."""

from skillcell.importing.bb_sites import BbSites
from skillcell.importing.codegen.kind import PlaywrightScripts
from skillcell.importing.draft import ScriptKind
from skillcell.importing.opencli import OpenCli

KINDS: tuple[ScriptKind, ...] = (
    BbSites(),
    OpenCli(),
    PlaywrightScripts(),
    # Keep one on each line.
)
