#!/usr/bin/env bash
# Runs the tests under GCC's sanitizers on Linux: "address" (with UBSan) or "thread". A second
# argument filters the test files. The build goes to a temporary library.
set -euo pipefail

case $1 in
  address)
    flags="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
    runtime=libasan.so
    ;;
  thread)
    flags="-fsanitize=thread"
    runtime=libtsan.so
    ;;
esac
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/library" "$work/discern"
cp -r DESCRIPTION NAMESPACE R src "$work/discern"
cat > "$work/Makevars" <<MAKEVARS
CXX17FLAGS = -g1 -O1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS $flags
LDFLAGS += $flags
MAKEVARS
R_MAKEVARS_USER="$work/Makevars" R CMD INSTALL --preclean --no-test-load -l "$work/library" "$work/discern"

# R itself is not instrumented, so the runtime is preloaded into its binary. R never frees its heap
# at exit, and the runtimes need an address space that is not randomised.
cat > "$work/run.R" <<'R'
testthat::test_dir("tests/testthat", commandArgs(TRUE), package = "discern", load_package = "installed")
R
R_LIBS="$work/library" ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS="halt_on_error=1 die_after_fork=0" \
  OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 setarch -R R CMD env \
  LD_PRELOAD="$(g++ -print-file-name=$runtime):$(g++ -print-file-name=libstdc++.so)" \
  "$(R RHOME)/bin/exec/R" --no-echo --no-restore --file="$work/run.R" --args "${2:-.}"
