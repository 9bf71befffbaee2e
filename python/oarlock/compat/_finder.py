"""Answers `import paddle` and `import paddlelite`."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util  # PaddleOCR 2 counts on Paddle to have imported it.
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

# On the search path of a child process, this folder installs the stand-ins there.
PATH_FOR_CHILDREN = os.path.join(os.path.dirname(__file__), "_path")


def _is_replaced(name: str) -> bool:
    return name.partition(".")[0] in ("paddle", "paddlelite")


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Finding a module loads nothing: PaddleX looks for Paddle, and asserts that it is unloaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if not _is_replaced(name):
            return None
        if name not in ("paddle", "paddlelite") and not _modules().exists(name):
            return None
        origin = os.path.join(PATH_FOR_CHILDREN, name.partition(".")[0] + ".py")
        return importlib.machinery.ModuleSpec(name, self, origin=origin, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = _modules().create(module.__spec__)


def _modules() -> ModuleType:
    return importlib.import_module("._modules", __package__)


_FINDER = _Finder()
# A package that was imported too early lives on, since its extension modules cannot be unloaded.
_displaced: list[ModuleType] = []


def install() -> None:
    """From now on, `import paddle` and `import paddlelite` give Oarlock's stand-ins.

    That also holds in the processes that `multiprocessing` starts. A second call does nothing.
    """
    if _FINDER in sys.meta_path:
        return
    if loaded := sorted(filter(_is_replaced, list(sys.modules))):
        warnings.warn(
            f"{loaded[0]} was imported before oarlock.compat.install(), so the modules that "
            "imported it still use it; call install() first",
            RuntimeWarning,
            stacklevel=2,
        )
        _displaced.extend(sys.modules.pop(name) for name in loaded)
    sys.meta_path.insert(0, _FINDER)
    if PATH_FOR_CHILDREN not in sys.path:
        sys.path.insert(1, PATH_FOR_CHILDREN)  # Programs take the first entry for their own folder.


def take_over(name: str) -> None:
    """Puts the stand-in in the place of the module of PATH_FOR_CHILDREN that is being imported."""
    del sys.modules[name]
    install()
    sys.modules[name] = _modules().create(_FINDER.find_spec(name, None))
