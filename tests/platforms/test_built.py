"""Tries, on the programs of one target, what differs between systems.

tools/release/check.sh runs it. OARLOCK_BIN is a folder of scripts that start the programs.
"""

import io
import os
import shutil
import subprocess
import tarfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "models/digits"
CORPUS = ROOT.parent / "shared/corpus"
TARGET = os.environ["OARLOCK_TARGET"]
needs_libraries = pytest.mark.skipif(TARGET == "wasm", reason="it has no shared libraries")


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("模型").mkdir()
    for ending in (".nb", ".pdmodel", ".pdiparams"):
        shutil.copy(DIGITS / f"digits{ending}", f"模型/数字{ending}")
    shutil.copy(DIGITS / "sample.npy", "样本 𠮷.npy")  # The last character needs two UTF-16 units.


def call(program: str, *arguments: str | Path, status: int = 0) -> str:
    command = [Path(os.environ["OARLOCK_BIN"], program), *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def check_digit(model: str | Path, *flags: str) -> str:
    said = call(
        "oarlock", "run", model, "--input", "样本 𠮷.npy", "--output_dir", "结果/一", *flags
    )
    got = np.load("结果/一/output_0.npy")
    np.testing.assert_allclose(got, np.load(DIGITS / "expected.npy"), atol=1e-5)
    return said


@pytest.mark.parametrize(
    "model", ["模型/数字.nb", "模型/数字.pdmodel", "模型/数字.pdiparams", "模型/数字"]
)
def test_chinese_paths(model: str):
    check_digit(model)


def test_a_folder_is_listed_and_its_names_are_printed():
    said = call("model-inspect", "模型", status=2)
    assert "数字.nb, 数字.pdmodel" in said


@pytest.mark.skipif(TARGET != "windows", reason="only Windows has drives")
def test_a_drive_and_backslashes():
    Path("模型/数字.nb").unlink()
    check_digit("Z:" + str(Path("模型").resolve()).replace("/", "\\") + "\\")


@pytest.mark.parametrize("kind", ["zip", "tar", "gnu.tar.gz"])
def test_chinese_names_in_an_archive(kind: str):
    files = ["模型/数字.nb", "模型/数字.pdmodel", "模型/数字.pdiparams"]
    if kind == "zip":
        with zipfile.ZipFile("包.zip", "w", zipfile.ZIP_DEFLATED) as packed:
            for file in files:
                packed.write(file)
    else:
        mode, form = ("w", tarfile.PAX_FORMAT) if kind == "tar" else ("w:gz", tarfile.GNU_FORMAT)
        with tarfile.open(f"包.{kind}", mode, format=form) as packed:
            for file in files:
                packed.add(file)
    check_digit(f"包.{kind}/模型/数字.pdmodel")


@pytest.mark.skipif(TARGET != "windows", reason="only Windows has drives")
def test_a_name_in_an_archive_cannot_name_a_drive():
    with tarfile.open("drive.tar", "w") as packed:
        packed.addfile(tarfile.TarInfo("folder/Z:model.nb"), io.BytesIO())
    assert "leads out of the archive" in call("model-inspect", "drive.tar", status=2)


@pytest.mark.skipif(TARGET != "windows", reason="only there a backslash separates")
def test_a_weight_cannot_leave_its_folder_by_a_backslash():
    shutil.copytree(CORPUS / "models/fit-a-line-2018-pb", "model")
    program = Path("model/__model__")
    program.write_bytes(program.read_bytes().replace(b"fc_0.w_0", b"..\\0.w_0"))
    Path("model/fc_0.w_0").rename("0.w_0")
    assert "leads out of the model's folder" in call("model-inspect", "model", status=2)


def test_converting_replaces_only_on_request_and_leaves_nothing_else():
    Path("输出").mkdir()
    convert = ("oarlock", "convert", "--to", "nb", "模型/数字.pdmodel", "--output", "输出/新.nb")
    call(*convert)
    assert "already exists" in call(*convert, status=2)
    Path("输出/新.nb").write_text("old")
    call(*convert, "--force")
    assert os.listdir("输出") == ["新.nb"]
    check_digit("输出/新.nb")


def test_converting_spares_its_source():
    said = call(
        "oarlock",
        "convert",
        "--to",
        "nb",
        "模型/数字.nb",
        "--output",
        "模型/./数字.nb",
        "--force",
        status=2,
    )
    assert "would damage the model" in said


@pytest.mark.skipif(TARGET == "wasm", reason="a module has no build ID to name its entries by")
def test_the_cache_is_written_and_then_used():
    def entries() -> dict[str, int]:
        return {file.name: file.stat().st_ino for file in Path("缓存/深").iterdir()}

    time.sleep(0.1)  # A file that has only just changed gets no entry.
    check_digit("模型/数字.nb", "--cache_dir", "缓存/深")
    written = entries()
    assert len(written) >= 2 and all(name.endswith(".oarlock-cache") for name in written)
    assert "cache" not in check_digit("模型/数字.nb", "--cache_dir", "缓存/深")
    assert entries() == written


@needs_libraries
def test_a_delegate_is_loaded():
    library = Path(os.environ["OARLOCK_DELEGATE"])
    copy = shutil.copy(library, f"模型/委托{library.suffix}")
    given = f"x={CORPUS}/inputs/random_32x3x7x7.npy"
    run = ("oarlock", "run", CORPUS / "models/custom-op-gap-pb", "--input", given)
    assert "gap" in call(*run, "--external_delegate_path", copy, "--print_plan")
    assert "样本" in call(*run, "--external_delegate_path", "样本 𠮷.npy", status=2)


@needs_libraries
@pytest.mark.parametrize(
    "api", ["c", "cpp", "paddle_lite", "paddle_inference", "paddle_inference_c"]
)
def test_the_examples_classify(api: str):
    assert "class 3," in call(f"classify_{api}", DIGITS / "digits.nb", DIGITS / "sample.png")


@needs_libraries
def test_the_parser_stands_alone():
    assert "conv2d, strides 2 2" in call("list_ops", DIGITS / "digits.pdmodel")


@needs_libraries
def test_paths_exceptions_and_threads_in_the_library():
    assert call("use_library").splitlines() == [
        "inputs: 1",
        "caught: 模型/没有.nb: no such file or folder",
        "own messages: 100",
    ]
