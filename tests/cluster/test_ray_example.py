"""The Ray Data example on a local Ray. It is slow; tools/dev/check_ray.sh runs it."""

import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import oarlock

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "models" / "digits"
sys.path.insert(0, str(ROOT / "examples" / "ray_data"))
import classify_folder  # noqa: E402


def mortal_classifier(diary):
    """Workers sign `diary` at each batch. The first to get a second batch is killed in it."""

    class Mortal(classify_folder.Classifier):
        batches = 0

        def __call__(self, batch):
            self.batches += 1
            (diary / f"{os.getpid()}.worker").touch()
            # Neither may do all the work before the other has started.
            deadline = time.monotonic() + 120
            while len(list(diary.glob("*.worker"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.05)
            result = super().__call__(batch)
            if self.batches == 2:
                try:
                    (diary / "killed").symlink_to(f"{os.getpid()}.worker")
                except FileExistsError:
                    return result
                os.kill(os.getpid(), signal.SIGKILL)
            return result

    return Mortal


def test_every_picture_is_read_once_although_a_worker_is_killed(tmp_path, monkeypatch, capsys):
    folder, diary, model = tmp_path / "pictures", tmp_path / "diary", tmp_path / "digits.nb"
    folder.mkdir()
    diary.mkdir()
    model.write_bytes((DIGITS / "digits.nb").read_bytes())
    sample = np.asarray(Image.open(DIGITS / "sample.png"))
    alone, expected = oarlock.Session(model), {}
    for number in range(32):
        pixels = np.roll(np.rot90(sample, number % 4), number // 4, axis=1)
        path = folder / f"{number}.png"
        Image.fromarray(pixels).save(path)
        batch = pixels.transpose(2, 0, 1)[np.newaxis].astype(np.float32) / 127.5 - 1
        expected[str(path)] = alone.run(batch)[0][0]
    expected[str(folder / "0.png")] = np.load(DIGITS / "expected.npy")[0]  # From PaddlePaddle.
    assert len({scores.argmax() for scores in expected.values()}) > 2

    def classify_without_the_file(session, args, classify=classify_folder.classify):
        import ray

        assert ray.util.get_node_ip_address() == "127.0.0.1"
        model.unlink()
        ray.cloudpickle.register_pickle_by_value(classify_folder)
        return classify(session, args)

    monkeypatch.setattr(classify_folder, "classify", classify_without_the_file)
    monkeypatch.setattr(classify_folder, "Classifier", mortal_classifier(diary))
    monkeypatch.setattr(sys, "argv", ["", str(model), str(folder), "--batch_size", "2"])
    assert classify_folder.main() == 0

    rows = [line.split("\t") for line in capsys.readouterr().out.splitlines() if "\t" in line]
    assert sorted(path for path, _, _ in rows) == sorted(expected)
    for path, label, score in rows:
        assert int(label) == expected[path].argmax()
        assert float(score) == pytest.approx(expected[path].max(), abs=2e-4)
    assert (diary / "killed").exists()
    assert len(list(diary.glob("*.worker"))) == 3  # The two, and the dead one's successor.
