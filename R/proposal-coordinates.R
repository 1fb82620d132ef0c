# The coordinates in which the default proposal is fitted:
#   centre, scale  each column is (x - centre) / scale, which numbers labels and logicals from 1
#   rotation       NULL, or the `columns` that are then multiplied by the matrix `forward`, with its
#                  inverse `backward` and its `log_determinant`

standard_coordinates <- function(x, schema) {
  centre <- -as.double(schema$kinds == "logical")
  scale <- rep(1, ncol(x))
  for (j in which(!is_discrete(schema))) {
    centre[j] <- stats::median(x[, j])
    distances <- abs(x[, j] - centre[j])
    scale[j] <- max(stats::median(distances), 1e-50 * max(distances))
  }
  list(centre = centre, scale = scale)
}

to_coordinates <- function(x, coordinates) {
  z <- (x - by_column(coordinates$centre, x)) / by_column(coordinates$scale, x)
  columns <- coordinates$rotation$columns
  if (!is.null(columns)) {
    z[, columns] <- clamp(z[, columns, drop = FALSE], 1e200) %*% coordinates$rotation$forward
  }
  z
}

from_coordinates <- function(z, coordinates) {
  columns <- coordinates$rotation$columns
  if (!is.null(columns)) {
    z[, columns] <- z[, columns, drop = FALSE] %*% coordinates$rotation$backward
  }
  z * by_column(coordinates$scale, z) + by_column(coordinates$centre, z)
}

by_column <- function(values, x) {
  rep.int(values, rep.int(nrow(x), ncol(x)))
}

log_jacobian <- function(coordinates) {
  sum(coordinates$rotation$log_determinant) - sum(log(coordinates$scale))
}

check_coordinates <- function(object) {
  finite <- function(x, size) is.double(x) && length(x) == size && all(is.finite(x))
  width <- dimension(object)
  check_intact(finite(object$centre, width), "centre")
  check_intact(finite(object$scale, width) && all(object$scale > 0), "scale")
  rotation <- object$rotation
  if (!is.null(rotation)) {
    check_intact(is.list(rotation) && all(rotation$columns %in% seq_len(width)), "rotation")
    size <- length(rotation$columns)
    square <- function(x) finite(x, size^2) && NCOL(x) == size
    check_intact(
      square(rotation$forward) && square(rotation$backward) && is_number(rotation$log_determinant),
      "rotation"
    )
  }
  object
}
