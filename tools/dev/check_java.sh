#!/usr/bin/env bash
# Turns on the Java API in build/, builds it, and runs its tests with the JVM's checks of JNI, which
# must stay silent. A jar or a folder of classes as the argument takes the place of Oarlock's own.
set -euo pipefail
classes=${1:+$(realpath "$1")}
cd "$(dirname "$0")/../.."

if ! command -v javac >/dev/null; then tools/dev/install_packages.sh default-jdk-headless; fi
if [[ ! -f build/CMakeCache.txt ]]; then tools/dev/build.sh oarlock; fi
cmake -S . -B build --log-level=WARNING -DOARLOCK_BUILD_JAVA=ON
tools/dev/build.sh oarlock_java

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
classes=${classes:-build/lib/PaddlePredictor.jar}
javac -encoding UTF-8 -cp "$classes" -d "$work" tests/java/*.java
# The library must need no other file of Oarlock's.
cp build/lib/libpaddle_lite_jni.so "$work"
LC_ALL=C.UTF-8 java -Xcheck:jni -Djava.library.path="$work" -cp "$classes:$work" \
  PaddleLiteTest "$work" 2>&1 | tee "$work/log"
if grep -qi warning "$work/log"; then
  echo "FAILED: the JVM found a misuse of JNI" >&2
  exit 1
fi
