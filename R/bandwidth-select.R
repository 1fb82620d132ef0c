# The bandwidth that is best for normal data.
select_bandwidth <- function(values, names, rule, shape, kernel, weights, bounds) {
  check_row_count(nrow(values), 2, "x")
  spread <- apply(values, 2, stats::sd)
  if (any(spread == 0)) {
    abort("No bandwidth can be chosen for constant ", name_columns(names[spread == 0]), ".")
  }
  p <- ncol(values)
  factor <- (4 / ((p + 2) * nrow(values)))^(1 / (p + 4)) * kernel_bandwidth_factor(kernel, p)
  new_bandwidth(factor * spread, rule = "silverman", shape = "scalar")
}
