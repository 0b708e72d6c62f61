#!/usr/bin/env bash
# fuzz.sh FOLDER SECONDS NAMES: runs each libFuzzer program of FOLDER for so long. The inputs
# that a run finds interesting stay in FOLDER/corpus, and the next run starts from them.
set -euo pipefail
folder=$1 seconds=$2 status=0
export ASAN_OPTIONS=allow_addr2line=1:quarantine_size_mb=32:malloc_context_size=4
export UBSAN_OPTIONS=allow_addr2line=1:print_stacktrace=1
for name in $3; do
  log=$folder/$name.log
  mkdir -p "$folder/corpus/$name"
  if JOIST_CORPUS=$folder/corpus/$name "$folder/$name" "$folder/corpus/$name" \
    -max_total_time="$seconds" -max_len=8192 -timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=600 \
    -artifact_prefix="$folder/$name-" -print_funcs=0 &>"$log"; then
    echo "$name: $(sed -n 's/^Done //p' "$log")"
  else
    status=1
    grep -vE '^(#[0-9]|0x|INFO|warning)|^ +#[0-9].*(compiler-rt|libstdc|/csu/)' "$log" | cut -c-300 >&2
    echo "$name: FAILED. Once it is mended, keep the input in tests/fuzz/findings/$name/"
  fi
done
exit $status
