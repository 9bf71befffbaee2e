#!/usr/bin/env bash
# Runs the Ray Data example on a Ray that keeps to this machine, and kills one of its two workers.
# The argument is a wheel of Oarlock; without one, the package is built from the checkout.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work"
# examples/ray_data/local_ray.py turns off all that this version of Ray sends out.
"$work/bin/pip" install --quiet --disable-pip-version-check "${1:-$root}" \
  'ray[data]==2.61.0' pillow pytest
"$work/bin/python" -B -m pytest --quiet -p no:cacheprovider "$root/tests/cluster"
