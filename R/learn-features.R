# The bounded, standardised numbers that the logistic and network learners read in place of a
# table's columns (see src/learn/feature_design.h). They never depend on which sample a row is
# from. A set of features is six matrices with a column for each feature:
#   columns, weights  the weighted sum of the table's columns that it reads, padded with 0
#   knots, values     its curve, with knots padded with NA. One knot makes it an indicator.
#   shape             0, or the order of a curve that only the logistic learner reads
#   logged            whether the sum is of the columns' logarithms; absent if none is

design_features <- function(x, rows, schema) {
  # The core reads only the first few thousand for some purposes, and real rows would come first.
  if (length(rows) > 5000) {
    rows <- rows[sample.int(length(rows), min(length(rows), 20000))]
  }
  labelled <- schema$kinds == "label"
  ordered <- replace(!labelled, labelled, vapply(schema$columns[labelled], .subset2, NA, "ordered"))
  kinds <- list(labelled = labelled, ordered = ordered)
  core_design_features(x, rows, kinds, new_job("Reading columns"))
}

feature_count <- function(features) {
  ncol(features$columns)
}

select_features <- function(features, which) {
  lapply(features, function(part) part[, which, drop = FALSE])
}

# As a model stores them, without the rows that hold only padding.
stored_features <- function(features) {
  parts <- seq_len(max(colSums(features$columns > 0)))
  points <- seq_len(max(2, colSums(!is.na(features$knots))))
  features[c("columns", "weights", "knots", "values")] <- list(
    features$columns[parts, , drop = FALSE], features$weights[parts, , drop = FALSE],
    features$knots[points, , drop = FALSE], features$values[points, , drop = FALSE]
  )
  features
}

# The features that are not shapes and, if `columns` are given, read no others.
plain_features <- function(features, columns = NULL) {
  outside <- if (is.null(columns)) FALSE else !features$columns %in% c(0L, columns)
  select_features(features, features$shape == 0 & colSums(outside & features$columns > 0) == 0)
}

# Which features are a line in one column.
is_line <- function(features) {
  features$columns[2, ] == 0 & !is.na(features$knots[2, ]) & is.na(features$knots[3, ])
}

columns_read <- function(features) {
  setdiff(features$columns, 0L)
}
