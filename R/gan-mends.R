# Exact linear relations that are imposed on finished draws. See gan-relations.R. A `mend` is
#   "where_known"  for a column that is present in rows where a parent is NA, so must be drawn
#   "shares"       for parts of a fixed whole that are often 0. As the remainder of the others, a
#                  part would lose its zeros, so all are drawn and then scaled to the `whole`.

# Turns an exact relation into a mend if it says that such parts have a fixed sum.
as_shares <- function(relation, margins) {
  parts <- margins[c(relation$column, relation$parents)]
  if (relation$log || length(parts) < 3 || any(relation$slopes != -1 | !is.na(relation$levels))) {
    return(relation)
  }
  ranges <- vapply(parts, function(margin) extent_of(margin)$range, double(2))
  # Indicators of a factor's levels have no sizes to scale.
  indicators <- length(unique(parts[[1]]$value)) <= 2
  if (indicators || parts[[1]]$heaped < 0.1 || ranges[1, 1] != 0 || any(ranges < 0)) {
    return(relation)
  }
  relation$exact <- FALSE
  c(relation, list(mend = "shares", whole = signif(relation$intercept, 12), ranges = ranges))
}

mend_rows <- function(values, relation) {
  if (relation$mend == "where_known") {
    known <- linear_value(values, replace(relation, "exact", TRUE))
    rows <- which(!is.na(known) & !is.na(values[, relation$column]))
    values[rows, relation$column] <- known[rows]
    return(values)
  }
  columns <- c(relation$column, relation$parents)
  sums <- rowSums(values[, columns, drop = FALSE])
  rows <- which(sums > 0)
  parts <- snap_to_grid(
    values[rows, columns, drop = FALSE] / sums[rows] * relation$whole, relation$grid
  )
  if (!is.null(relation$grid)) {
    # The largest part takes up the rounding.
    largest <- cbind(seq_along(rows), max.col(parts, "first"))
    parts[largest] <- snap_to_grid(parts[largest] + relation$whole - rowSums(parts), relation$grid)
  }
  fits <- colSums(t(parts) < relation$ranges[1, ] | t(parts) > relation$ranges[2, ]) == 0
  values[rows[fits], columns] <- parts[fits, ]
  # The other rows are put out of range, and so drawn again.
  if (is.null(relation$clamp)) {
    values[c(which(sums == 0), rows[!fits]), relation$column] <- Inf
  }
  values
}
