#!/usr/bin/env bash
# R CMD check --as-cran on the built tarball; it needs pandoc and qpdf. Arguments go to the check.
# Anything but a note on the installed size fails. The checks that need the network are off.
set -euo pipefail

source=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
R CMD build "$source"
_R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false \
  R CMD check --as-cran --no-manual "$@" discern_*.tar.gz

Rscript -e '
found <- tools::check_packages_in_dir_details(logs = "discern.Rcheck/00check.log")
expected <- found$Status %in% c("OK", "INFO", "SKIPPED", "Note_to_CRAN_maintainers") |
  found$Check == "installed package size"
print(found[!expected, ])
quit(status = any(!expected))'
