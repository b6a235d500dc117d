"""epiral/bb-sites: one function that runs in the page, under a `/* @meta {...} */` comment."""

import re
from collections.abc import Iterable, Sequence

from skillcell.importing.draft import ImportDraft, ImportRefusal, RunInCell
from skillcell.importing.project import SourceFile

_META = re.compile(r"/\*\s*@meta\b(.*?)\*/", re.DOTALL)


class BbSites:
    title = "a bb-sites adapter"

    def recognises(self, source: SourceFile) -> bool:
        return source.path.endswith(".js") and _META.search(source.text) is not None

    def convert(
        self, sources: Sequence[SourceFile], hosts: Sequence[str], run_in_cell: RunInCell
    ) -> Iterable[ImportDraft | ImportRefusal]:
        return [ImportRefusal(source, "this kind is not supported yet") for source in sources]
