"""The few findings that the first screen has."""

from histnet_dask.study.page.blocks import PageSection

#: Of each kind of result one is quoted, and these come first.
_KINDS = ("spcn", "compare", "perturb", "timing", "bayes", "units", "profiles")
_MOST = 5


def headlines(sheets: list[PageSection]) -> list[tuple[int, str, str]]:
    """Each one's section by its number, its title and its headline. The tracks' quality is told of first."""
    failing = []
    by_kind: dict[str, tuple[int, str, str]] = {}
    for number, sheet in enumerate(sheets):
        section = sheet.section
        if section.entry.stale or not section.findings:
            continue
        line = number, section.title, section.headline or section.findings[0]
        if section.entry.kind == "qc" and (section.entry.table("tracks")["verdict"] == "fail").any():
            failing.append(line)
        by_kind.setdefault(section.entry.kind, line)
    quality = failing[:2] or [by_kind[kind] for kind in ("qc",) if kind in by_kind]
    return quality + [by_kind[kind] for kind in _KINDS if kind in by_kind][:_MOST]
