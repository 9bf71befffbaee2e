"""The project's own linters refuse what they should. tools/dev/lint.sh runs these tests."""

import subprocess
import sys
from pathlib import Path

import pytest

LINTERS = Path(__file__).parents[2] / "tools/dev"


def lint(linter: str, root: Path, name: str, text: str) -> str:
    """Checks one file with this text, and returns the complaint."""
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text + "\n")
    command = [sys.executable, LINTERS / linter, name]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert result.returncode == (1 if result.stderr else 0)
    return result.stderr


@pytest.mark.parametrize(
    ("source", "header", "cause"),
    [
        ("lite/ir/a.cc", '"lite/ops/b.h"', "lite/ir may not use lite/ops"),
        ("lite/ir/a.cc", "<lite/ops/b.h>", "lite/ir may not use lite/ops"),
        ("lite/ir/a.cc", '"../ops/b.h"', "lite/ir may not use lite/ops"),
        ("model_parser/nb/a.h", '"lite/core/b.h"', "may not use lite/core"),
        ("lite/analysis/a.cc", '"lite/convert/b.h"', "may not use lite/convert"),
        ("lite/analysis/a.cc", '"oarlock/session.h"', "may not use lite/api"),
        ("lite/api/a.cc", '"tools/cli/b.h"', "may not use tools"),
        ("tools/cli/a.cc", '"tests/support/b.h"', "may not use tests"),
        ("include/oarlock/session.h", '"lite/core/b.h"', "only public headers"),
        ("include/oarlock/limits.h", '"oarlock/session.h"', "may not use lite/api"),
        ("lite/delegates/simd/x/a.cc", '"lite/delegates/xnnpack/b.h"', "only through"),
        ("lite/delegates/simd/a.cc", '"lite/delegates/providers.h"', "only through"),
        ("lite/delegates/common/a.cc", '"lite/delegates/simd/b.h"', "only through"),
        ("lite/api/compat/x/a.cc", '"lite/api/b.h"', "only the public API"),
        ("lite/api/compat/x/a.cc", '"lite/api/compat/y/b.h"', "only the public API"),
        ("examples/x/a.c", '"lite/api/compat/b.h"', "only the public API"),
        ("examples/x/a.c", '"model_parser/b.h"', "only the public API"),
        ("lite/core/a.cc", "<sys/mman.h>", "may call the operating system"),
        ("lite/new/a.cc", '"lite/core/b.h"', "lite/new/a.cc lies in no layer"),
    ],
)
def test_a_wrong_way_include_is_refused(tmp_path: Path, source: str, header: str, cause: str):
    complaint = lint("check_layers.py", tmp_path, source, f"#pragma once\n#include {header}")
    assert complaint.startswith(f"{source}:2: ")
    assert cause in complaint


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("lite/ops/a.cc", '"lite/ir/b.h"'),
        ("lite/ops/a.cc", "<fmt/core.h>"),
        ("lite/core/a.cc", '"oarlock/limits.h"'),
        ("lite/delegates/a.cc", '"lite/delegates/simd/b.h"'),
        ("lite/delegates/simd/a.cc", '"lite/delegates/common/b.h"'),
        ("lite/api/compat/x/a.cc", '"oarlock/session.h"'),
        ("lite/api/compat/x/a.cc", '"lite/api/compat/b.h"'),
        ("model_parser/platform/a.cc", "<unistd.h>"),
        ("tests/core/a.cc", '"tools/cli/b.h"'),
    ],
)
def test_a_right_way_include_passes(tmp_path: Path, source: str, header: str):
    assert lint("check_layers.py", tmp_path, source, f"#include {header}") == ""


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("docs/a.md", "# One `two`\nSee [it](a.md#one-two) or `docs/a.md`.", ""),
        ("docs/a.md", "[it](https://example.org/docs/b.md), `docs/*.md`, `tests/NAME/`", ""),
        ("docs/a.md", "[it](b.md)", "the link to b.md leads nowhere"),
        ("docs/a.md", "# One\n[it](#two)", "a.md has no heading #two"),
        ("docs/a.md", "Run `tools/b.sh`.", "there is no tools/b.sh"),
        ("tools/a.sh", "tools/dev/b.sh --all", "there is no tools/dev/b.sh"),
        ("lite/a.cc", "int a;  // See docs/b.md.", "there is no docs/b.md"),
        ("lite/a.cc", 'Open("docs/b.md");', ""),
    ],
)
def test_links_and_paths_must_lead_somewhere(tmp_path: Path, name: str, text: str, cause: str):
    complaint = lint("check_links.py", tmp_path, name, text)
    assert cause in complaint if cause else complaint == ""
