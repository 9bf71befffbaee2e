#!/usr/bin/env bash
# Checks the JavaScript package and the demo page that `build.sh wasm` left in dist/wasm/: their
# format and types, their size, and their tests in Node and in headless Chromium. It needs the
# corpus in ../shared, and leaves screenshots of the page in build-wasm/.
set -euo pipefail
source "$(dirname "$0")/environments.sh"
cd "$root"
most_bytes=1500000

use_target wasm
use_launcher wasm
use_checker
tools=(typescript=5.9 prettier=3.8)
cached javascript "${tools[*]}" conda_create "$cache/javascript" "$host" "${tools[@]}"
tools/dev/install_packages.sh chromium fonts-noto-core

stage "Format and types"
(
  export CONDA_PREFIX=$cache/javascript PATH=$cache/javascript/bin:$PATH
  git ls-files -z bindings/js tests/js | xargs -0 prettier --log-level warn --ignore-unknown --print-width 100 --check
  tsc --noEmit --strict --target es2022 --module es2022 --moduleResolution bundler tests/js/types.ts
)

stage "Size"
for module in engine engine-threads; do
  bytes=$(cat dist/wasm/package/$module.{js,wasm} | gzip -9 | wc -c)
  echo "$module has $bytes bytes after gzip"
  ((bytes < most_bytes)) || fail "it must have fewer than $most_bytes"
done

stage "The package, in Node $("${launcher[@]}" --version)"
"${launcher[@]}" --test --test-reporter spec tests/js/*.test.mjs

stage "The package and the page, in Chromium"
"$checker/bin/python" -B -m pytest --quiet -p no:cacheprovider tests/js
