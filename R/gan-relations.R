# Relations between columns that hold too tightly for a network to learn. Each names a `column`
# that follows from its `parents`:
#   lookup   a step function of one parent, or a constant. The generator never sees the column.
#   linear   a linear function of the parents, or of their logarithms if `log`. The generator sees
#            the residual in the column's place, or nothing if the relation is `exact`.
# A parent may itself follow from a later relation, so they are restored last to first.

# `margins` has an element for each column, NULL for those that are not numbers.
find_relations <- function(values, labelled, margins) {
  lookups <- find_lookups(values, labelled)
  pool <- setdiff(seq_along(labelled), determined_columns(lookups))
  relations <- c(lookups, find_linear_relations(values, pool, margins))
  pool <- setdiff(which(lengths(margins) > 0), vapply(relations, `[[`, 0, "column"))
  c(relations, find_equalities(values, pool, margins))
}

# Columns that equal another in many rows, far beyond chance, as a price paid does a list price.
# Their difference has a point mass at 0, which the generator can keep.
find_equalities <- function(values, pool, margins) {
  values <- values[spaced_rows(nrow(values), 500), , drop = FALSE]
  turned <- c(seq_len(nrow(values))[-1], 1)
  matches <- function(j, rows) {
    colSums(values[rows, pool, drop = FALSE] == values[, j], na.rm = TRUE)
  }
  relations <- list()
  for (j in pool[order(vapply(margins[pool], `[[`, 0, "heaped"))]) {
    excess <- matches(j, TRUE) - 5 * matches(j, turned)
    covers <- colSums(is.na(values[!is.na(values[, j]), pool, drop = FALSE])) == 0
    excess[pool == j | !covers] <- 0
    if (max(excess) >= max(10, 0.1 * nrow(values)) && margins[[j]]$heaped < most_heaped) {
      relations <- c(relations, list(c(
        list(column = j, exact = FALSE, parents = pool[which.max(excess)], levels = NA),
        list(log = FALSE, slopes = 1, intercept = 0), extent_of(margins[[j]])
      )))
      pool <- setdiff(pool, j)
    }
  }
  relations
}

determined_columns <- function(relations) {
  unlist(lapply(relations, function(relation) if (relation$exact) relation$column))
}

remove_relations <- function(values, relations) {
  for (relation in relations) {
    if (!relation$exact) {
      values[, relation$column] <- linear_residual(values, relation)
    }
  }
  values
}

restore_relations <- function(values, relations) {
  for (relation in rev(relations)) {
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
  numeric <- which(!kinds %in% c("label", "logical"))
  head <- values[seq_len(min(nrow(values), 100)), , drop = FALSE]
  pairs <- lapply(numeric, function(low) {
    others <- setdiff(numeric[kinds[numeric] == kinds[low]], low)
    others <- others[colSums(head[, others, drop = FALSE] < head[, low], na.rm = TRUE) == 0]
    ordered <- vapply(others, function(high) {
      gap <- values[, high] - values[, low]
      shuffled <- rev(values[, high]) - values[, low]
      all(gap >= 0, na.rm = TRUE) && sum(shuffled < 0, na.rm = TRUE) >= 10 &&
        (kinds[low] != "number" || sum(gap == 0, na.rm = TRUE) >= 3)
    }, TRUE)
    rbind(rep(low, sum(ordered)), others[ordered])
  })
  matrix(as.integer(unlist(pairs)), nrow = 2)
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
