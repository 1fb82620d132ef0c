# Bounds are a matrix with a row of (lower, upper) for each column, or NULL where none is finite.

check_bounds <- function(bounds, values, schema) {
  if (is.null(bounds)) {
    return(NULL)
  }
  pairs <- bounds_by_column(bounds, schema)
  spans <- core_column_ranges(values)
  result <- cbind(rep(-Inf, ncol(values)), Inf)
  for (j in which(lengths(pairs) > 0)) {
    result[j, ] <- check_bound_pair(pairs[[j]], schema$columns[[j]], schema$names[j])
    span <- spans[, j]
    if (span[1] < result[j, 1] || span[2] > result[j, 2]) {
      shown <- format(decode_column(span, schema$columns[[j]], round = FALSE), trim = TRUE)
      abort(
        "`bounds` must hold all of `x`, but ", name_columns(schema$names[j]), " runs from ",
        shown[1], " to ", shown[2], "."
      )
    }
  }
  if (any(is.finite(result))) result
}

bounds_by_column <- function(bounds, schema) {
  p <- length(schema$names)
  if (!is.list(bounds) || inherits(bounds, "POSIXlt")) {
    if (length(bounds) != 2) {
      abort_expected("bounds", "`c(lower, upper)` or a list of such pairs", bounds)
    }
    return(rep(list(bounds), p))
  }
  if (is.null(names(bounds))) {
    if (length(bounds) != p) {
      abort("`bounds` must have names or ", count_of(p, "element"), ", not ", length(bounds), ".")
    }
    return(bounds)
  }
  check_distinct_names(names(bounds), schema$names, "bounds")
  unknown <- setdiff(names(bounds), schema$names)
  if (length(unknown) > 0) {
    abort("`bounds` names ", name_columns(unknown), ", which `x` lacks.")
  }
  as.list(bounds)[schema$names]
}

check_bound_pair <- function(pair, description, name) {
  ends <- encode_column(plain_column(pair, name, "bounds"), description, name, "bounds")
  if (length(ends) != 2 || anyNA(ends) || ends[1] >= ends[2]) {
    abort_expected("bounds", "`c(lower, upper)` with lower below upper", pair)
  }
  ends
}

count_bounded <- function(bounds) {
  if (is.null(bounds)) 0 else sum(is.finite(bounds[, 1]) | is.finite(bounds[, 2]))
}

# Unless the kernel is a product over columns, each combination of their mirror images takes a sum.
check_bounded_columns <- function(bounds, product_kernel) {
  if (!product_kernel) {
    check_limit(
      count_bounded(bounds), limits$bounded_columns, "`bounds` covers", "columns",
      "A Gaussian kernel with `shape = \"diagonal\"` takes any number."
    )
  }
}

check_reflections <- function(fit, names) {
  if (is.null(fit$bounds)) {
    return()
  }
  check_bounded_columns(fit$bounds, fit$kernel == "gaussian" && is.null(fit$mix))
  wide <- fit$bandwidth > 10 * (fit$bounds[, 2] - fit$bounds[, 1])
  if (any(wide)) {
    abort(
      "`bandwidth` must be at most 10 times the distance between the `bounds`, but is more for ",
      name_columns(names[wide]), "."
    )
  }
}

reflect_into <- function(x, bounds) {
  if (is.null(bounds)) x else core_reflect(x, bounds)
}

# The CDF after reflection, from the one before, whose mass lies within `reach` of the bounds. What
# lands below x started within x - lower of the lower bound, or of one of that bound's images.
reflected_cdf <- function(unbounded, x, bounds, reach) {
  lower <- bounds[1]
  upper <- bounds[2]
  result <- as.double(x >= upper)
  inside <- x > lower & x < upper
  x <- x[inside]
  if (lower == -Inf) {
    mass <- unbounded(x) + (1 - unbounded(upper + (upper - x)))
  } else {
    period <- 2 * (upper - lower)
    count <- if (is.finite(period)) ceiling(reach / period) else 0
    mass <- 0
    for (shift in if (count == 0) 0 else period * (-count:count)) {
      mass <- mass + (unbounded(x + shift) - unbounded(lower - (x - lower) + shift))
    }
  }
  result[inside] <- pmin(pmax(mass, 0), 1)
  result
}
