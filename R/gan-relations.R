# Relations between columns that hold too tightly for a network to learn. Each names a `column`
# that follows from its `parents`, and is of a `kind`:
#   lookup       a step function of one parent, or a constant
#   linear       a linear function of the parents, or of their logarithms if `log`. The generator
#                sees the residual in the column's place.
#   where_known  an exact linear relation, for a column that is present in rows where a parent is
#                NA. The column is drawn, and replaced where the parents are known.
#   shares       parts of a fixed whole that are often 0. As the remainder of the others, a part
#                would lose its zeros, so all are drawn and then scaled to the whole.
# The generator never sees the column of a relation that is `exact`. A parent may itself follow
# from a later relation, so src/gan/relations.cpp restores them last to first.

# The `relations`, and the rules that draws must keep: `orderings` and `gaps`. `margins` has an
# element for each column, NULL for those that are not numbers.
find_rules <- function(values, schema, margins) {
  calendar <- find_calendar_rules(values, schema)
  taken <- determined_columns(calendar$lookups)
  lookups <- c(calendar$lookups, find_lookups(values, is_discrete(schema), taken))
  pool <- setdiff(seq_along(margins), determined_columns(lookups))
  relations <- c(lookups, find_linear_relations(values, pool, margins))
  rebuilt <- function() unlist(lapply(relations, rebuilt_columns))
  pool <- setdiff(which(lengths(margins) > 0), rebuilt())
  relations <- c(relations, find_equalities(values, pool, margins))
  gaps <- choose_moves(calendar$gaps, margins, rebuilt())
  new_rules(relations, find_orderings(values, schema$kinds), gaps)
}

new_rules <- function(relations = list(), orderings = integer(), gaps = list(), clamp = FALSE) {
  list(
    relations = relations, orderings = orderings, gaps = gaps, exclusions = integer(), clamp = clamp
  )
}

# Each term is a parent as it is or, where its level is not NA, the indicator of that level. The
# column keeps to the grid and range of its `margin`.
new_linear_relation <- function(column, parents, slopes, intercept = 0, margin = NULL,
                                levels = NA, log = FALSE, exact = TRUE) {
  list(
    kind = "linear", column = column, parents = parents, slopes = slopes, intercept = intercept,
    levels = rep_len(as.double(levels), length(parents)), log = log, exact = exact,
    na_follows = FALSE, grid = grid_numbers(margin$grid),
    range = if (is.null(margin)) c(-Inf, Inf) else margin_range(margin)
  )
}

# Columns that equal another in many rows, far beyond chance, as a price paid does a list price.
# Their difference has a point mass at 0, which the generator can keep.
find_equalities <- function(values, pool, margins) {
  values <- values[spaced_rows(nrow(values), 500), pool, drop = FALSE]
  counts <- compare_columns(values, values)
  by_chance <- compare_columns(values[c(seq_len(nrow(values))[-1], 1), , drop = FALSE], values)
  both_present <- counts$below + t(counts$below) + counts$equal
  # excess[k, j] counts for j following k, which must be present wherever j is.
  excess <- (counts$equal - 5 * by_chance$equal) * t(both_present == diag(both_present))
  diag(excess) <- 0
  heaped <- vapply(margins[pool], `[[`, 0, "heaped")
  relations <- list()
  for (j in order(heaped)) {
    if (max(excess[, j]) >= max(10, 0.1 * nrow(values)) && heaped[j] < most_heaped) {
      parent <- pool[which.max(excess[, j])]
      relation <- new_linear_relation(pool[j], parent, 1, 0, margins[[pool[j]]], exact = FALSE)
      relations <- c(relations, list(relation))
      excess[j, ] <- 0
    }
  }
  relations
}

# The rows in which each column of `a` is `below` each of `b`, and `equal` to it.
compare_columns <- function(a, b) {
  core_compare_columns(a, b, new_job("Comparing columns"))
}

rebuilt_columns <- function(relation) {
  c(relation$column, if (relation$kind == "shares") relation$parents)
}

determined_columns <- function(relations) {
  unlist(lapply(relations, function(relation) if (relation$exact) relation$column))
}

has_residual <- function(relation) {
  relation$kind == "linear" && !relation$exact
}

remove_relations <- function(values, relations) {
  relations <- Filter(has_residual, relations)
  if (length(relations) == 0) values else core_apply_relations(values, 0, relations, FALSE)
}

# Fills in the columns of exact linear relations, which may lie past those of `values`.
apply_relations <- function(values, relations) {
  core_apply_relations(values, max(0, determined_columns(relations)), relations, TRUE)
}

# Pairs of columns in the same units, of which the first is never above the second. Columns are
# taken to share units if both are times of one kind, or if they are equal in several rows.
find_orderings <- function(values, kinds) {
  # Every pair is looked at, so a wide table shows fewer rows, and all are read only to confirm.
  some <- values[spaced_rows(nrow(values), max(3e7 %/% ncol(values)^2, 300)), , drop = FALSE]
  counts <- compare_columns(some, some)
  by_chance <- compare_columns(some, some[rev(seq_len(nrow(some))), , drop = FALSE])
  alike <- outer(kinds, kinds, "==") & !kinds %in% category_kinds
  below <- alike & (kinds != "number" | counts$equal >= 3) &
    t(counts$below == 0 & by_chance$below >= 10)
  # Equal columns cannot be had by drawing again.
  below <- below & !t(below)
  # a <= c goes without saying where a <= b <= c, and b is never NA.
  between <- which(colSums(below) > 0 & !is.na(colSums(values)))
  implied <- below[, between, drop = FALSE] %*% below[between, , drop = FALSE] > 0
  pairs <- unname(t(which(below & !implied, arr.ind = TRUE)))
  holds <- function(k) all(values[, pairs[1, k]] <= values[, pairs[2, k]], na.rm = TRUE)
  pairs[, vapply(seq_len(ncol(pairs)), holds, TRUE), drop = FALSE]
}

has_rules <- function(coding) {
  any(lengths(coding[c("relations", "orderings", "gaps", "exclusions")]) > 0)
}

# For a generator that hardly ever keeps the rules: values are pulled into range instead.
waive_rules <- function(coding) {
  moved <- Filter(function(gap) gap$moved, coding$gaps)
  waived <- new_rules(coding$relations, gaps = moved, clamp = TRUE)
  replace(coding, names(waived), waived)
}
