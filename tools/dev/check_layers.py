#!/usr/bin/env python3
"""Refuses an #include that goes against the order of the layers.

Every target sees the source root, so the compiler would accept any of them. Run it from the source
root, with the C and C++ files to check as arguments.
"""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may use itself and the layers in earlier rows.
ROWS = [
    ["schema"],
    ["model_parser"],
    ["lite/core"],
    ["lite/ir"],
    ["lite/ops"],
    ["lite/import"],
    ["lite/passes"],
    ["lite/runtime"],
    ["lite/delegates"],
    ["lite/convert", "lite/analysis", "lite/pictures"],
    ["lite/quantize"],
    ["lite/api"],
    ["tools", "examples"],
    ["python", "bindings"],
    ["tests"],
]
ROW_OF = {layer: index for index, row in enumerate(ROWS) for layer in row}
TOP_FOLDERS = {layer.split("/")[0] for layer in ROW_OF} | {"include"}

# A public header belongs to the layer that implements it, which is lite/api unless it is here.
PUBLIC = "include/oarlock/"
LAYER_OF_PUBLIC = {
    **dict.fromkeys(
        ["data_type", "desc_range", "descriptors", "error", "export", "limits", "model_file"],
        "model_parser",
    ),
    **dict.fromkeys(
        ["c_api", "delegate", "delegate_params", "delegate_provider"], "lite/delegates"
    ),
    "pictures": "lite/pictures",
}

PLATFORM = "model_parser/platform/"
PORTABLE = ("include/", "model_parser/", "lite/", "python/", "tools/cli/")
SYSTEM_HEADER = re.compile(r"(sys/.*|linux/.*|dirent|dlfcn|fcntl|pthread|sched|unistd|windows)\.h")

PLATFORM = "model_parser/platform/"
PORTABLE = ("include/", "model_parser/", "lite/", "python/", "tools/cli/")
SYSTEM_HEADER = re.compile(r"(sys/.*|linux/.*|dirent|dlfcn|fcntl|pthread|sched|unistd|windows)\.h")

COMPAT = "lite/api/compat"

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def layer_of(path: str) -> str | None:
    if path.startswith(PUBLIC):
        return LAYER_OF_PUBLIC.get(path.removeprefix(PUBLIC).removesuffix(".h"), "lite/api")
    return next((layer for layer in ROW_OF if path.startswith(layer + "/")), None)


def subfolder(path: str, parent: str) -> str | None:
    """The folder directly below `parent` that holds `path`."""
    found = re.match(rf"{parent}/[^/]+(?=/)", path)
    return found.group() if found else None


def resolve(source: str, name: str, quoted: bool) -> str | None:
    """The path from the source root of an included file, or None if it is not the project's."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), name))
    if quoted and (name.startswith(".") or Path(beside).is_file()):
        return beside
    name = posixpath.normpath(name)
    if name.startswith("oarlock/"):
        return "include/" + name
    return name if "/" in name and name.split("/")[0] in TOP_FOLDERS else None


def objection(source: str, header: str) -> str | None:
    """Why `source` may not include `header`."""
    if source.startswith(PUBLIC) and not header.startswith(PUBLIC):
        return "a public header may include only public headers"

    client = subfolder(source, COMPAT) or subfolder(source, "examples")
    # The files that lie directly in lite/api/compat are there for all its folders.
    is_shared = source.startswith(COMPAT + "/") and posixpath.dirname(header) == COMPAT
    if client and not is_shared and not header.startswith((PUBLIC, client + "/")):
        return f"{client} may use only the public API"

    delegate = subfolder(source, "lite/delegates")
    allowed = (f"{delegate}/", "lite/delegates/common/")
    if delegate and header.startswith("lite/delegates/") and not header.startswith(allowed):
        return "delegates share code only through lite/delegates/common"

    user, used = layer_of(source), layer_of(header)
    if user is None or used is None:
        return f"{header if user else source} lies in no layer"
    if user != used and ROW_OF[used] >= ROW_OF[user]:
        return f"{user} may not use {used}"
    return None


def must_be_portable(source: str) -> bool:
    return source.startswith(PORTABLE) and not source.startswith(PLATFORM)


def findings(source: str, text: str) -> Iterator[str]:
    for number, line in enumerate(text.splitlines(), start=1):
        include = INCLUDE.match(line)
        if not include:
            continue
        name, why = include[2], None
        if header := resolve(source, name, quoted=include[1] == '"'):
            why = objection(source, header)
        elif SYSTEM_HEADER.fullmatch(name) and must_be_portable(source):
            why = f"only {PLATFORM} may call the operating system"
        if why:
            yield f"{source}:{number}: includes {name}, but {why}"


def main(sources: list[str]) -> int:
    found = [line for source in sources for line in findings(source, Path(source).read_text())]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
