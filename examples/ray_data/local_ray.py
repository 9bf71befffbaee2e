"""A Ray that keeps to this machine."""

import os
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = os.environ.copy()
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def local_ray(cpus: int) -> Iterator[None]:
    """Runs Ray on the loopback address, with no dashboard, statistics or questions to a cloud.

    Enter it before anything imports Ray, which reads some settings only then.
    """
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before local_ray() could give it its settings")
    with (
        tempfile.TemporaryDirectory() as home,
        _environment(
            RAY_USAGE_STATS_ENABLED="0",
            # Despite its name, this chooses the loopback address on Linux too.
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            HOME=home,
            PYTHONUSERBASE=site.getuserbase(),
        ),
    ):
        # Even with its statistics off, Ray asks the clouds' metadata addresses where it is running,
        # unless this file tells it.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        import ray

        ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=0,
            resources={"TPU": 0},  # Describing one would also ask a metadata address.
        )
        try:
            yield
        finally:
            ray.shutdown()
