# Relations between columns that hold too tightly for a network to learn. Each names a `column`
# that follows from its `parents`:
#   lookup   a step function of one parent, or a constant. The generator never sees the column.
#   linear   a linear function of the parents, or of their logarithms if `log`. The generator sees
#            the residual in the column's place, or nothing if the relation is `exact`.
#   mend     an exact linear relation that cannot stand in for its column. The generator sees the
#            column as it is, and draws are mended to keep the relation: see gan-mends.R.
# A parent may itself follow from a later relation, so they are restored last to first.

# `margins` has an element for each column, NULL for those that are not numbers.
find_relations <- function(values, labelled, margins) {
  lookups <- find_lookups(values, labelled)
  pool <- setdiff(seq_along(labelled), determined_columns(lookups))
  relations <- c(lookups, find_linear_relations(values, pool, margins))
  pool <- setdiff(which(lengths(margins) > 0), unlist(lapply(relations, rebuilt_columns)))
  c(relations, find_equalities(values, pool, margins))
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
      relations <- c(relations, list(c(
        list(column = pool[j], exact = FALSE, parents = pool[which.max(excess[, j])], levels = NA),
        list(log = FALSE, slopes = 1, intercept = 0), extent_of(margins[[pool[j]]])
      )))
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
  c(relation$column, if (identical(relation$mend, "shares")) relation$parents)
}

determined_columns <- function(relations) {
  unlist(lapply(relations, function(relation) if (relation$exact) relation$column))
}

has_residual <- function(relation) {
  !relation$exact && is.null(relation$mend)
}

remove_relations <- function(values, relations) {
  for (relation in relations) {
    if (has_residual(relation)) {
      values[, relation$column] <- linear_residual(values, relation)
    }
  }
  values
}

restore_relations <- function(values, relations) {
  for (relation in rev(relations)) {
    if (!is.null(relation$mend)) {
      values <- mend_rows(values, relation)
      next
    }
    values[, relation$column] <- if (is.null(relation$breaks)) {
      linear_value(values, relation)
    } else {
      key <- if (length(relation$parents) > 0) values[, relation$parents] else 0
      relation$values[findInterval(replace(key, is.na(key), Inf), relation$breaks) + 1]
    }
  }
  values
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

# Which rows keep every ordering, and every column that follows from others within its range.
keeps_rules <- function(values, coding) {
  broken <- logical(nrow(values))
  for (relation in coding$relations) {
    if (!is.null(relation$range)) {
      x <- values[, relation$column]
      broken <- broken | x < relation$range[1] | x > relation$range[2]
    }
  }
  for (k in seq_len(ncol(coding$orderings))) {
    broken <- broken | values[, coding$orderings[1, k]] > values[, coding$orderings[2, k]]
  }
  is.na(broken) | !broken
}

# For a generator that hardly ever keeps the rules: values are pulled into range instead.
waive_rules <- function(coding) {
  coding$orderings <- matrix(0L, 2, 0)
  coding$relations <- lapply(coding$relations, function(relation) c(relation, clamp = TRUE))
  coding
}
