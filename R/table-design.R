# How the rows were sampled: the `weights` and `cluster` arguments of every fit and comparison.

# Returns
#   x        the user's table, less the columns that the two arguments name and rows of weight 0
#   rows     which of its rows are left
#   weights  NULL if all are equal, and otherwise positive numbers with a mean of 1
#   cluster  NULL, or a whole number for each row, from 1 in order of first appearance
read_design <- function(x, weights = NULL, cluster = NULL, arg = "x") {
  table_container(x, arg)
  design <- list(x = x, rows = seq_len(table_height(x)))
  named <- unlist(Filter(is_column_name, list(weights, cluster)))
  weights <- check_row_weights(design_column(x, weights, "weights", arg))
  cluster <- design_column(x, cluster, "cluster", arg)
  if (length(named) > 0) {
    design$x <- take_columns(x, !given_names(x) %in% named)
  }
  if (!is.null(weights) && min(weights) == 0) {
    design$rows <- which(weights > 0)
    design$x <- take_rows(design$x, design$rows)
    weights <- weights[design$rows]
    cluster <- cluster[design$rows]
  }
  if (!is.null(weights) && min(weights) < max(weights)) {
    weights <- weights / max(weights)
    design$weights <- weights / mean(weights)
  }
  design$cluster <- if (!is.null(cluster)) number_clusters(cluster)
  design
}

is_column_name <- function(value) {
  is.character(value) && length(value) == 1
}

design_column <- function(x, value, name, arg) {
  if (is_column_name(value)) {
    place <- match(value, given_names(x))
    if (is.na(place)) {
      abort(code(name), " names ", name_columns(value), ", which ", code(arg), " lacks.")
    }
    value <- if (is.data.frame(x)) .subset2(x, place) else x[, place]
  }
  if (!is.null(value) && (!is.atomic(value) || length(value) != table_height(x))) {
    expected <- paste("a column's name, or a value for each of", count_of(table_height(x), "row"))
    abort_expected(name, expected, value)
  }
  value
}

check_row_weights <- function(weights) {
  if (is.null(weights)) {
    return(NULL)
  }
  if (!is.numeric(weights) && !is.logical(weights)) {
    abort_expected("weights", "numbers", weights)
  }
  weights <- as.double(weights)
  if (!core_all_finite(weights) || min(weights, 0) < 0) {
    abort_expected("weights", "finite and not negative", weights[!weights >= 0 | weights == Inf][1])
  }
  if (max(weights, 0) == 0) {
    abort("`weights` must not all be 0.")
  }
  weights
}

number_clusters <- function(cluster) {
  if (anyNA(cluster)) {
    abort(
      "`cluster` has NA in ", count_of(sum(is.na(cluster)), "row"),
      ". Give each such row a cluster of its own, or drop it."
    )
  }
  number_groups(if (inherits(cluster, "integer64")) as.character(cluster) else unclass(cluster))
}

# 1, 2, ... for the distinct values, in order of first appearance.
number_groups <- function(values) {
  match(values, unique(values))
}

take_columns <- function(x, kept) {
  if (!is.data.frame(x)) {
    return(x[, kept, drop = FALSE])
  }
  `class<-`(list2DF(.subset(x, kept), table_height(x)), class(x))
}

take_rows <- function(x, rows) {
  if (length(dim(x)) < 2) x[rows] else x[rows, , drop = FALSE]
}
