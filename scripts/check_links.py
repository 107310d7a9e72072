"""Checks that the links among Markdown pages lead to files, and to headings, that exist."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\(([^()\s]+)\)", prose_of(page)):
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = page.parent / unquote(parts.path) if parts.path else page
        if not target.exists():
            yield f"{page}: {link} leads to no file"
        elif parts.fragment and parts.fragment not in anchors_of(target):
            yield f"{page}: {link} leads to no heading"


def main() -> None:
    pages = [page for path in map(Path, sys.argv[1:]) for page in (path.rglob("*.md") if path.is_dir() else [path])]
    if not pages:
        sys.exit("check_links: name a page, or a folder that has some")
    sys.exit("\n".join(complaint for page in pages for complaint in dead_links(page)) or None)


if __name__ == "__main__":
    main()
