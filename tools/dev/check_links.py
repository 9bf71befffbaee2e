#!/usr/bin/env python3
"""Refuses a Markdown link, or a path in a doc, script or comment, that leads nowhere.

Run it from the source root, with the text files to check as arguments.
"""

import re
import sys
from collections.abc import Iterator
from glob import glob
from pathlib import Path

LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)")
# A path from the source root. One that goes on with a wildcard or a variable is not checked.
PATH = re.compile(
    r"(?<![\w./$}<>-])(?:cmake|docs|examples|include|lite|model_parser|schema|tests|tools)"
    r"(?:/[\w.-]*)+(?![\w./*{$<-])"
)
PLACEHOLDER = re.compile(r"/[A-Z]{2,}(?!\.md)\b")
C_COMMENT = re.compile(r"(?:^\s*\*|/\*|//) .*")


def anchors(page: Path) -> set[str]:
    """The headings of a page, spelled as links spell them."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page: Path, line: str) -> Iterator[str]:
    for path, anchor in LINK.findall(line):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"the link to {path} leads nowhere"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield f"{target.name} has no heading #{anchor}"


def broken_paths(file: Path, line: str) -> Iterator[str]:
    for mention in PATH.findall(line):
        path = mention.rstrip(".")
        # A name that ends in _test is a program in the build's folder.
        if PLACEHOLDER.search(path) or path.endswith("_test"):
            continue
        # A prefix may stand for several files, such as a header and its source.
        if not (Path(path).exists() or (file.parent / path).exists() or glob(path + ".*")):
            yield f"there is no {path}"


def findings(file: Path) -> Iterator[str]:
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        if file.suffix in (".c", ".cc", ".h", ".inc"):
            line = " ".join(C_COMMENT.findall(line))
        links = broken_links(file, line) if file.suffix == ".md" else ()
        for fault in (*links, *broken_paths(file, line)):
            yield f"{file}:{number}: {fault}"


def main(files: list[str]) -> int:
    found = [line for file in files for line in findings(Path(file))]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
