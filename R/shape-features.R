shape_orders <- 1:4

# Features (see features.R) for differences in skew, tails and modes, which a column and its square
# cannot express. For each column with many values they are u^k exp(-u^2 / 2), for its normal
# scores u and each order k, made orthogonal to each other and to that quadratic.
shape_features <- function(x, rows, features) {
  lines <- which(is_line(features))
  if (length(rows) < 60 || length(lines) > 300) {
    lines <- integer()
  }
  rows <- rows[seq(1, length(rows), length.out = min(length(rows), 5000))]
  by_column <- lapply(lines, function(k) {
    j <- features$columns[1, k]
    line <- list(knots = features$knots[1:2, k], values = features$values[1:2, k])
    curves <- shape_curves(sort.int(x[rows, j], method = "radix"), line)
    lapply(curves, c, list(columns = j, weights = 1))
  })
  new_features(unlist(by_column, recursive = FALSE))
}

shape_curves <- function(sorted, line) {
  scores <- if (length(sorted) >= 40) normal_score_curve(sorted)
  if (length(scores$knots) < 11) {
    return(list())
  }
  u <- scores$values
  z <- follow_curve(line, scores$knots)
  basis <- cbind(1, z, z^2, outer(u, shape_orders, "^") * exp(-u^2 / 2))
  points <- typical_values(sorted)
  decomposition <- qr(apply(basis, 2, function(values) {
    follow_curve(list(knots = scores$knots, values = values), points)
  }))
  if (decomposition$rank < ncol(basis)) {
    return(list())
  }
  orthonormal <- sqrt(length(points)) * basis %*% backsolve(qr.R(decomposition), diag(ncol(basis)))
  lapply(shape_orders + 3, function(k) {
    list(knots = scores$knots, values = clamp(orthonormal[, k], 6))
  })
}
