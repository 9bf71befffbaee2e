"""Runs real client programs on Oarlock and on PaddlePaddle, and compares. check.sh starts it."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
BENCHMARK = ROOT / "tools" / "benchmark"
# A corner may cross one pixel's edge, since the programs round or threshold to find it.
MOST_PIXELS = 1
MOST_SCORE = 1e-3
LAYOUT_CLASSES = 80  # As many as any detector of the zoo has.


@dataclass(frozen=True)
class Client:
    """`command` runs in an empty folder. `read` gives each finding's text, score and corners."""

    environment: str
    command: list
    read: Callable = lambda folder: json.loads((folder / "result.json").read_text())
    uses_stand_ins: bool = True
    reads_crops: bool = False
    oracle: str = "peers"  # The environment with PaddlePaddle 3.3; "paddle" has 2.6.
    oracle_launcher: tuple = ()


def program(name, *arguments):
    return [HERE / "programs" / f"{name}.py", "result.json", *arguments]


def read_printed_boxes(folder):
    lines = re.findall(r"^class_id:.*", (folder / "log").read_text(), re.MULTILINE)
    rows = [re.findall(r"-?[\d.]+", line) for line in lines]
    return [
        {"text": label, "score": float(score), "corners": [*map(float, corners)]}
        for label, score, *corners in rows
    ]


def detector_settings(name, size):
    return {
        "Global": {"model_name": name},
        "arch": "DETR",
        "draw_threshold": 0.5,
        "min_subgraph_size": 3,
        "use_dynamic_shape": False,
        "label_list": [f"class {index}" for index in range(LAYOUT_CLASSES)],
        "Preprocess": [
            {"type": "Resize", "target_size": [size, size], "keep_ratio": False, "interp": 2},
            {"type": "NormalizeImage", "mean": [0] * 3, "std": [1] * 3, "norm_type": "none"},
            {"type": "Permute"},
        ],
    }


def clients(args):
    ocr, assets, models = args.work / "ocr", args.corpus / "assets", args.corpus / "models"
    pictures = [assets / "ocr_photo_11.jpg", ocr / "page.png"][args.quick :]

    def of_zoo(name, settings, prefix="inference"):
        """The zoo's model, beside the settings that a published one comes with."""
        folder = args.work / name
        if not folder.exists():
            folder.mkdir()
            for end in ("json", "pdiparams"):
                (folder / f"{prefix}.{end}").symlink_to(args.zoo / name / f"model/inference.{end}")
            (folder / "inference.yml").write_text(yaml.safe_dump(settings))
        return folder

    def paddlex(folder, picture, **how):
        return Client("paddleocr3", program("predict_with_paddlex", folder, picture), **how)

    def layout(**how):
        folder = of_zoo("doclayout-v2", detector_settings("PP-DocLayoutV2", 800))
        return paddlex(folder, pictures[0], **how)

    def table():
        settings = yaml.safe_load((models / "graph-slanet-pir" / "inference.yml").read_text())
        return paddlex(of_zoo("slanet", settings), pictures[0])

    def deploy(folder, picture, *flags, **how):
        script = args.paddledetection / "deploy" / "python" / "infer.py"
        command = [script, "--model_dir", folder, "--image_file", picture]
        return Client("paddledetection", [*command, *flags], read_printed_boxes, **how)

    def deploy_detr():
        folder = of_zoo("rt-detr-l", detector_settings("RT-DETR-L", 640), "model")
        return deploy(
            folder, assets / "kite.jpg", "--use_fd_format", oracle_launcher=(HERE / "on_new_ir.py",)
        )

    def deploy_blazeface():
        # On Paddle 3 the script opens JSON programs only.
        return deploy(models / "blazeface-1000e-pb", assets / "face.jpg", oracle="paddle")

    def reader(name, environment, models=ocr):
        flags = ["--upright"] if args.quick else []
        command = program(f"read_with_{name}", models, *flags, *pictures)
        return Client(environment, command, reads_crops=True)

    found = {
        "rapidocr3": lambda: reader("rapidocr3", "rapidocr"),
        "rapidocr1": lambda: reader("rapidocr1", "rapidocr", args.cache / "ocr-weights"),
        "paddleocr3": lambda: reader("paddleocr3", "paddleocr3"),
        "paddleocr2": lambda: reader("paddleocr2", "paddleocr2"),
        "paddlex-layout": layout,
        "paddlex-table": table,
        "paddlex-engine": lambda: layout(uses_stand_ins=False),
    }
    if args.paddledetection:
        found["deploy-blazeface"] = deploy_blazeface
        found["deploy-rt-detr"] = deploy_detr
    return found


def environment(cache, name):
    script = f'source "$0" && make_environment {name}'
    subprocess.run(["bash", "-c", script, BENCHMARK / "environments.sh"], check=True)
    return cache / name


def run(client, cache, launcher, packages, **variables):
    python = environment(cache, client.environment) / "bin" / "python"
    path = os.pathsep.join(map(str, [BENCHMARK / "offline", *packages]))
    with tempfile.TemporaryDirectory() as folder:
        variables |= {"PYTHONPATH": path, "HOME": folder, "PYTHONDONTWRITEBYTECODE": ""}
        variables |= {"PYTHONPYCACHEPREFIX": str(cache / "bytecode")}
        done = subprocess.run(
            [python, *launcher, *client.command],
            cwd=folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"status {done.returncode}:\n{done.stdout[-3000:]}")
        Path(folder, "log").write_text(done.stdout)
        return client.read(Path(folder))


def on_oarlock(client, args):
    if list((args.cache / client.environment).glob("lib/*/site-packages/paddle")):
        raise RuntimeError(f"the environment {client.environment} holds PaddlePaddle")
    launcher = ["-m", "oarlock.compat"] if client.uses_stand_ins else []
    return run(client, args.cache, launcher, [args.work / "oarlock"])


def fingerprint(client):
    """Of all that a result depends on: the flags, and the bytes of the files and folders named."""
    digest = hashlib.sha256()
    lists = [
        BENCHMARK / "requirements" / f"{name}.txt" for name in (client.environment, client.oracle)
    ]
    for word in [*client.oracle_launcher, *client.command, *lists]:
        if isinstance(word, str):
            digest.update(word.encode())
            continue
        for file in [word, *sorted(word.rglob("*"))]:
            if file.is_file() and file.suffix != ".pyc":
                digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def on_paddle(client, args):
    """Paddle takes long, so its result is kept. With oneDNN, 3.3.1 fails on these models."""
    kept = args.cache / "clients" / f"{fingerprint(client)}.json"
    if not kept.exists():
        folders = [environment(args.cache, name) for name in (client.environment, client.oracle)]
        packages = [next(folder.glob("lib/*/site-packages")) for folder in folders]
        result = run(
            client,
            args.cache,
            client.oracle_launcher,
            packages,
            PADDLE_PDX_ENABLE_MKLDNN_BYDEFAULT="False",
        )
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(result))
    return json.loads(kept.read_text())


def agree(ours, theirs, with_scores):
    return (
        ours["text"] == theirs["text"]
        and (not with_scores or abs(ours["score"] - theirs["score"]) <= MOST_SCORE)
        and np.shape(ours["corners"]) == np.shape(theirs["corners"])
        and np.allclose(ours["corners"], theirs["corners"], rtol=0, atol=MOST_PIXELS)
    )


def differences(ours, theirs, is_same):
    """Findings whose scores nearly tie come in either order, so order is not compared."""
    left, missing = list(ours), []
    for wanted in theirs:
        match = next((found for found in left if is_same(found, wanted)), None)
        if match is None:
            missing.append(wanted)
        else:
            left.remove(match)
    return [f"missing: {item}" for item in missing] + [f"unexpected: {item}" for item in left]


def check(client, args):
    ours, remark = on_oarlock(client, args), ""
    if args.quick:
        # The recogniser was trained mostly on Chinese, and drops a space here and there.
        lines = (args.work / "ocr" / "page.txt").read_text().splitlines()
        theirs = [line.replace(" ", "") for line in lines]
        faults = differences([line["text"].replace(" ", "") for line in ours], theirs, str.__eq__)
    else:
        theirs = on_paddle(client, args)
        corners = [[finding["corners"] for finding in found] for found in (ours, theirs)]
        # A corner that moves changes how its batch of lines is cut and padded for the recogniser.
        with_scores = not client.reads_crops or corners[0] == corners[1]
        faults = differences(ours, theirs, functools.partial(agree, with_scores=with_scores))
        remark = "" if with_scores else "; a corner moved by a pixel, so scores were not compared"
    if faults or not theirs:
        raise RuntimeError("\n".join(faults) or "nothing was found, so nothing was compared")
    return f"{len(theirs)} findings agree{remark}"


def main():
    def path(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(prog="check.sh WHEEL", description=__doc__)
    for flag in ("--cache", "--zoo", "--work"):
        parser.add_argument(flag, type=path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="NAME", help="clients; all by default")
    parser.add_argument("--corpus", type=path, default=ROOT.parent / "shared" / "corpus")
    parser.add_argument("--paddledetection", type=path, help="a checkout of PaddleDetection")
    parser.add_argument(
        "--quick", action="store_true", help="only RapidOCR on the page, against the drawn text"
    )
    args = parser.parse_args()
    known = clients(args)
    if unknown := [name for name in args.names if name not in known]:
        parser.error(f"{unknown} are not among {list(known)}")
    if args.quick and args.names:
        parser.error("--quick takes no names")
    if not (args.quick or args.names or args.paddledetection):
        print("PaddleDetection's deploy script is left out: it needs --paddledetection.")
    failures = 0
    for name in ["rapidocr3"] if args.quick else args.names or known:
        try:
            print(f"ok      {name}: {check(known[name](), args)}", flush=True)
        except RuntimeError as error:
            print(f"FAILED  {name}: {error}", flush=True)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
