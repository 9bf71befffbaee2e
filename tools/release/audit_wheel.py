#!/usr/bin/env python3
"""Refuses a wheel that is too large, lacks a part, or needs or exports more than it should.

Its arguments are wheels. auditwheel judges the versions of the symbols that they need.
"""

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerSymSection
from elftools.elf.sections import SymbolTableSection

MOST_BYTES = 6_000_000
WINDOWS_BINARY = b"MZ"
NO_VERSION = ("VER_NDX_LOCAL", "VER_NDX_GLOBAL")
SYSTEM_LIBRARY = re.compile(r"(libc|libm|libdl|libpthread|librt|libgcc_s|ld-linux-[\w-]+)\.so\.\d")
# The build leaves matrix units out, without failing, if its glslang or headers are too old.
ASKS_FOR_MATRIX_UNITS = b"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"


def linked_libraries() -> list[str]:
    lines = Path(__file__).with_name("sources.txt").read_text().splitlines()
    pinned = [line.split()[0] for line in lines if not line.startswith("#")]
    return [*pinned, "libstdc++", "nanobind", "robin-map", "vulkan-headers"]


def module_faults(data: bytes) -> Iterator[str]:
    if ASKS_FOR_MATRIX_UNITS not in data:
        yield "it lacks the Vulkan delegate, or its cooperative matrices"
    if data.startswith(WINDOWS_BINARY):
        return  # It cannot link with a symbol missing, and its exports cannot clash.
    elf = ELFFile(io.BytesIO(data))
    dynamic, symbols, versions = map(
        elf.get_section_by_name, (".dynamic", ".dynsym", ".gnu.version")
    )
    assert isinstance(dynamic, DynamicSection) and isinstance(symbols, SymbolTableSection)
    assert isinstance(versions, GNUVerSymSection)
    for tag in dynamic.iter_tags("DT_NEEDED"):
        library = symbols.stringtable.get_string(tag["d_val"])
        if not SYSTEM_LIBRARY.fullmatch(library):
            yield f"it needs {library}"
    if any(tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH") for tag in dynamic.iter_tags()):
        yield "it has a search path for libraries"
    for symbol, version in zip(symbols.iter_symbols(), versions.iter_symbols(), strict=True):
        if symbol["st_info"]["bind"] == "STB_LOCAL":
            continue
        if symbol["st_shndx"] != "SHN_UNDEF":
            if not symbol.name.startswith("PyInit_"):
                yield f"it exports {symbol.name}"
        # A module links even with symbols missing. Those of the system's libraries have a version.
        elif symbol["st_info"]["bind"] != "STB_WEAK" and version["ndx"] in NO_VERSION:
            if symbol.name.startswith(("Py", "_Py")):
                continue
            yield f"nothing defines {symbol.name}"


def faults(path: Path) -> Iterator[str]:
    if path.stat().st_size >= MOST_BYTES:
        yield f"it has {MOST_BYTES} bytes or more"
    with zipfile.ZipFile(path) as wheel:
        files = {item.filename: wheel.read(item) for item in wheel.infolist() if not item.is_dir()}
    for library in linked_libraries():
        if not any(f".dist-info/licenses/{library}/" in name for name in files):
            yield f"it lacks the licence of {library}"
    marks = (b"\x7fELF", WINDOWS_BINARY)
    binaries = [name for name, data in files.items() if data.startswith(marks)]
    if len(binaries) == 1:
        yield from module_faults(files[binaries[0]])
    else:
        yield f"it should have one binary, and has {binaries}"


def main(wheels: list[Path]) -> int:
    found = [f"{wheel.name}: {fault}" for wheel in wheels for fault in faults(wheel)]
    for wheel in wheels:
        print(f"{wheel.name} has {wheel.stat().st_size / 1e6:.2f} MB")
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
