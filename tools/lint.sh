#!/usr/bin/env bash
# Style and static checks of all hand-written code. lintr needs the package installed.
set -euo pipefail

find src -name '*.h' -o -name '*.cpp' ! -name RcppExports.cpp | xargs clang-format --dry-run --Werror

# The check for unknown names cannot follow source(), so it reads R/ alone.
Rscript -e '
lints <- lintr::lint_dir(pattern = "[.](R|Rmd)$")
unknown <- lintr::lint_dir("R", linters = lintr::object_usage_linter())
print(lints)
print(unknown)
quit(status = length(lints) + length(unknown) > 0)'

# All of R/ shares one namespace, where a second definition silently replaces the first.
twice=$(grep -ho '^[A-Za-z0-9_.]* <- ' R/*.R | sort | uniq -d)
[ -z "$twice" ] || { echo "Defined twice: $twice"; exit 1; }

headers=$(Rscript -e 'for (p in c("Rcpp", "RcppEigen")) cat("-isystem", system.file("include", package = p), "")')
find src -name '*.cpp' ! -name RcppExports.cpp | xargs -P 2 -I {} clang-tidy --quiet {} -- \
  -std=gnu++17 -Wall -Wextra -fno-caret-diagnostics -Isrc $headers \
  $(R CMD config --cppflags | sed 's/-I/-isystem /g')
