#!/usr/bin/env bash
# Takes a command for GCC, and gives it to $JOIST_CLANG with libFuzzer, ASan and UBSan added.
# The result uses GCC's standard library, so it links with the ordinary build.
set -euo pipefail
prefix=$(dirname "$(dirname "$1")")
exec ccache "${JOIST_CLANG:?run ./dev fuzz}" --driver-mode=g++ --no-default-config \
  "--gcc-toolchain=$prefix" "--sysroot=$("$1" -print-sysroot)" "--target=$("$1" -dumpmachine)" \
  "${@:2}" -isystem "$prefix/include" "-L$prefix/lib" -w -O1 -gline-tables-only -ffp-contract=off \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer \
  -DNDEBUG_SANITIZER -D_GLIBCXX_ASSERTIONS
