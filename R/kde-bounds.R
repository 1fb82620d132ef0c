# Bounds are a matrix with a row of (lower, upper) for each column. A fit without any has NULL.

# What the arguments say of the columns: their `bounds`, their `scales` (see kde-scales.R), and
# which bounds are `natural`, and not given.
new_setting <- function(table, bounds, period) {
  schema <- table$schema
  p <- length(schema$names)
  setting <- list(
    bounds = cbind(rep(-Inf, p), Inf), scales = rep(list(list()), p), natural = logical(p)
  )
  if (!is.null(bounds) && (!is.list(bounds) || inherits(bounds, "POSIXlt"))) {
    if (length(bounds) != 2) {
      abort_expected("bounds", "`c(lower, upper)` or a list of such pairs", bounds)
    }
    bounds <- rep(list(bounds), p)
  }
  pairs <- if (!is.null(bounds)) by_column(bounds, schema, "bounds")
  for (j in which(lengths(pairs) > 0)) {
    setting$bounds[j, ] <- check_bound_pair(pairs[[j]], schema$columns[[j]], schema$names[j])
  }
  turns <- check_turns(period, table$values, schema)
  for (j in which(lengths(turns) > 0)) {
    if (any(is.finite(setting$bounds[j, ]))) {
      abort("`bounds` cannot go with a period, but ", name_columns(schema$names[j]), " has both.")
    }
    setting$scales[[j]]$turn <- turns[[j]]
  }
  setting
}

# The range of each column's values that are not point masses.
smoothed_ranges <- function(values, scales) {
  spans <- core_column_ranges(values)
  for (j in columns_with(scales, "masses")) {
    rest <- values[!values[, j] %in% scales[[j]]$masses, j]
    spans[, j] <- if (length(rest) > 0) range(rest) else NA
  }
  spans
}

check_bounds_hold <- function(setting, table) {
  if (!any(is.finite(setting$bounds))) {
    return()
  }
  spans <- smoothed_ranges(table$values, setting$scales)
  for (j in which(spans[1, ] < setting$bounds[, 1] | spans[2, ] > setting$bounds[, 2])) {
    shown <- decode_column(spans[, j], table$schema$columns[[j]], round = FALSE)
    abort(
      "`bounds` must hold all of `x`, but ", name_columns(table$schema$names[j]), " runs from ",
      paste(format(shown, trim = TRUE), collapse = " to "), "."
    )
  }
}

# A natural bound stays where the data clearly meet it: their column is transformed or has a point
# mass there, or more than one row's worth of the estimate would cross it. If the kernel is no
# product over columns, only the most crossed stay.
drop_idle_bounds <- function(setting, sample, bandwidth, kernel) {
  natural <- intersect(which(setting$natural), bounded_columns(setting$bounds))
  if (length(natural) == 0) {
    return(setting)
  }
  crossing <- matrix(0, nrow(setting$bounds), 2)
  for (j in natural) {
    scale <- setting$scales[[j]]
    ends <- setting$bounds[j, ]
    for (side in which(is.finite(ends))) {
      met <- !is.null(scale$transform) && (side == 1 || scale$transform$kind == "logit")
      crossing[j, side] <- if (met || ends[side] %in% scale$masses) {
        Inf
      } else {
        x <- line_column(sample, j, NULL, scale$masses)$x
        gaps <- abs(x - ends[side]) / bandwidth$bandwidth[j]
        sum(stats::pnorm(-gaps[gaps < 4])) * sample$surplus
      }
    }
  }
  if (kernel != "gaussian" || !is.null(bandwidth$mix)) {
    reflected <- is.finite(transform_ends(setting$bounds, setting$scales))
    crossed <- rowSums(crossing * reflected, na.rm = TRUE)[natural]
    room <- limits$bounded_columns - sum(rowSums(reflected)[-natural] > 0)
    crossing[natural[crossed > 0 & rank(-crossed, ties.method = "first") > room], ] <- 0
  }
  setting$bounds[setting$natural & crossing[, 1] <= 1, 1] <- -Inf
  setting$bounds[setting$natural & crossing[, 2] <= 1, 2] <- Inf
  setting
}

check_bound_pair <- function(pair, description, name) {
  ends <- encode_column(plain_column(pair, name, "bounds"), description, name, "bounds")
  if (length(ends) != 2 || anyNA(ends) || ends[1] >= ends[2]) {
    abort_expected("bounds", "`c(lower, upper)` with lower below upper", pair)
  }
  ends
}

bounded_columns <- function(bounds) {
  if (!is.null(bounds)) which(is.finite(bounds[, 1]) | is.finite(bounds[, 2]))
}

# Unless the kernel is a product over columns, each combination of their mirror images takes a sum.
check_bounded_columns <- function(bounds, product_kernel) {
  if (!product_kernel) {
    check_limit(
      length(bounded_columns(bounds)), limits$bounded_columns, "`bounds` covers", "columns",
      "A Gaussian kernel with `shape = \"diagonal\"` takes any number."
    )
  }
}

check_reflections <- function(fit, names) {
  if (is.null(fit$bounds) && is.null(fit$scales)) {
    return()
  }
  bounds <- transform_bounds(fit$bounds, fit$scales)
  check_bounded_columns(bounds, fit$kernel == "gaussian" && is.null(fit$mix))
  turning <- columns_with(fit$scales, "turn")
  check_limit(length(turning), limits$periodic_columns, "`period` covers", "columns")
  ends <- with_turns(bounds, fit$scales, length(names))
  wide <- fit$bandwidth > ifelse(seq_along(names) %in% turning, 1, 10) * (ends[, 2] - ends[, 1])
  if (any(wide)) {
    abort(
      "`bandwidth` must be at most 10 times the distance between the `bounds`, and at most one ",
      "`period`, but is more for ", name_columns(names[wide]), "."
    )
  }
}

# Bounds for `p` columns, with the ends of each circle among them.
with_turns <- function(bounds, scales, p) {
  if (is.null(bounds)) bounds <- cbind(rep(-Inf, p), Inf)
  for (j in columns_with(scales, "turn")) bounds[j, ] <- scales[[j]]$turn
  bounds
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
