# A kernel estimate's methods for the internal generics of distributions.

# At a point mass, this is a probability along that column and a density along the others.
#' @export
log_density.discern_kde <- function(object, x) {
  parts <- kde_parts(object)
  if (is.null(object$scales)) {
    return(core_kde_log_mean(parts[[1]], x, new_job("Summing kernels")) + parts[[1]]$log_peak)
  }
  patterns <- mass_patterns(x, object$scales)
  logs <- rep(-Inf, nrow(x))
  for (part in parts) {
    rows <- which(patterns == part$pattern)
    logs[rows] <- log(part$share) + on_kernel_scale(
      object, part, x[rows, , drop = FALSE],
      function(y) part_log_density(part, y, object$scales[part$columns])
    )
  }
  logs
}

part_log_density <- function(part, y, scales) {
  add_images(y, part, scales, mirrors = FALSE, function(image) {
    core_kde_log_mean(part, image, new_job("Summing kernels")) + part$log_peak
  })
}

# Log densities of the data, from `evaluate`, which gives those of a part's transformed columns.
on_kernel_scale <- function(object, part, x, evaluate) {
  if (length(part$columns) == 0) {
    return(double(nrow(x)))
  }
  scales <- object$scales[part$columns]
  x <- x[, part$columns, drop = FALSE]
  y <- transform_columns(x, scales)
  ends <- with_turns(object$bounds[part$columns, , drop = FALSE], scales, ncol(x))
  inside <- colSums(t(x) < ends[, 1] | t(x) > ends[, 2]) == 0 & is.finite(rowSums(y))
  logs <- rep(-Inf, nrow(x))
  if (any(inside)) {
    logs[inside] <- evaluate(y[inside, , drop = FALSE]) +
      log_jacobian(x[inside, , drop = FALSE], scales)
  }
  logs
}

# The log of the sum of exp(evaluate(image)) over the images of `y`, from column `j` on: its turns
# around each circle and, with `mirrors`, its reflections in the bounds.
add_images <- function(y, part, scales, evaluate, mirrors = TRUE, j = 1) {
  moving <- c(columns_with(scales, "turn"), if (mirrors) bounded_columns(part$bounds))
  if (!any(moving >= j)) {
    return(evaluate(y))
  }
  j <- min(moving[moving >= j])
  maps <- image_maps(part, scales, j)
  Reduce(add_logs, Map(maps$sign, maps$shift, f = function(sign, shift) {
    y[, j] <- sign * y[, j] + shift
    add_images(y, part, scales, evaluate, mirrors, j + 1)
  }))
}

# The images of a value along one column are `sign` times it plus `shift`. Those left out are 9
# bandwidths farther than the nearest.
image_maps <- function(part, scales, j) {
  turn <- scales[[j]]$turn
  ends <- if (is.null(turn)) part$bounds[j, ] else turn
  if (!all(is.finite(ends))) {
    return(list(sign = c(1, -1), shift = c(0, 2 * ends[is.finite(ends)])))
  }
  period <- diff(ends) * if (is.null(turn)) 2 else 1
  count <- ceiling(sqrt(1 / 4 + (9 * part$bandwidth[j] / period)^2))
  shifts <- period * (-count:count)
  if (!is.null(turn)) {
    return(list(sign = rep(1, length(shifts)), shift = shifts))
  }
  maps <- list(sign = rep(c(1, -1), each = length(shifts)), shift = c(shifts, 2 * ends[1] + shifts))
  gaps <- abs(maps$sign * mean(ends) + maps$shift - mean(ends)) - diff(ends)
  lapply(maps, `[`, gaps < 9 * part$bandwidth[j])
}

add_logs <- function(a, b) {
  most <- pmax(a, b)
  most + log1p(exp(pmin(a, b) - replace(most, most == -Inf, 0)))
}

#' @export
draw.discern_kde <- function(object, n, ...) {
  parts <- kde_parts(object)
  draw_part <- function(part, n) {
    y <- core_kde_draws(part, n, length(part$columns), new_seed(), new_job("Drawing"))
    if (is.null(object$scales)) y else from_kernel_scale(object, y, part$columns)
  }
  if (is.null(parts[[1]]$held)) {
    return(draw_part(parts[[1]], n))
  }
  picks <- sample.int(length(parts), n, replace = TRUE, prob = vapply(parts, `[[`, 0, "share"))
  x <- do.call(rbind, lapply(parts, `[[`, "held"))[picks, , drop = FALSE]
  for (k in unique(picks)) {
    part <- parts[[k]]
    if (length(part$columns) > 0) x[picks == k, part$columns] <- draw_part(part, sum(picks == k))
  }
  step_off_masses(object, x, seq_len(ncol(x)))
}

# Draws of whole numbers are rounded for the user, which must not add to a point mass. Those that
# would go to the nearest other whole number.
step_off_masses <- function(object, x, columns) {
  for (j in columns_with(object$scales[columns], "masses")) {
    if (!is_rounded(object$schema$columns[[columns[j]]])) next
    masses <- object$scales[[columns[j]]]$masses
    ends <- support_ends(object, masses = FALSE)[columns[j], ]
    beside <- sort(setdiff(c(masses - 1, masses + 1), masses))
    beside <- beside[beside >= ends[1] & beside <= ends[2]]
    near <- round(x[, j]) %in% masses & !x[, j] %in% masses
    x[near, j] <- beside[findInterval(x[near, j], beside[-1] - diff(beside) / 2) + 1]
  }
  x
}

# Values of some columns, from the kernel's scale. Rounding must not carry them past a bound.
from_kernel_scale <- function(object, y, columns) {
  scales <- object$scales[columns]
  x <- wrap_angles(transform_columns(y, scales, "inverse"), scales)
  for (j in if (!is.null(object$bounds)) columns_with(scales, "transform")) {
    x[, j] <- pmin(pmax(x[, j], object$bounds[columns[j], 1]), object$bounds[columns[j], 2])
  }
  x
}

# The `value` and `share` of a column's point masses.
column_masses <- function(object, j) {
  values <- sort(object$scales[[j]]$masses)
  weights <- if (length(values) > 0) row_weights(object)
  list(value = values, share = vapply(values, function(x) sum(weights[object$values[, j] == x]), 0))
}

#' @export
point_masses.discern_kde <- function(object) {
  if (dimension(object) == 1 && length(object$scales[[1]]$masses) > 0) column_masses(object, 1)
}

# In one dimension, the part that has a density, or NULL.
smooth_part <- function(object) {
  part <- kde_parts(object)[[1]]
  if (part$pattern == 0) part
}

#' @export
cdf.discern_kde <- function(object, x) {
  masses <- point_masses(object)
  probs <- c(0, cumsum(masses$share))[findInterval(x, masses$value) + 1]
  part <- smooth_part(object)
  if (!is.null(part)) {
    y <- as.vector(transform_columns(cbind(x), object$scales))
    smooth <- as.double(y > 0)
    smooth[is.finite(y)] <- part_cdf(part, y[is.finite(y)], object$scales[[1]]$turn)
    probs <- probs + part$share * smooth
  }
  pmin(probs, 1)
}

part_cdf <- function(part, y, turn) {
  unbounded <- function(y) core_kde_cdf(part, y, new_job("Summing kernels"))
  if (!is.null(turn)) {
    y <- pmin(pmax(y, turn[1]), turn[2])
    shifts <- image_maps(part, list(list(turn = turn)), 1)$shift
    laps <- lapply(shifts, function(shift) unbounded(y + shift) - unbounded(turn[1] + shift))
    return(replace(pmax(Reduce(`+`, laps), 0), y == turn[2], 1))
  }
  if (is.null(part$bounds)) {
    return(unbounded(y))
  }
  reflected_cdf(unbounded, y, part$bounds, min(part$radius, 9) * part$bandwidth)
}

#' @export
inverse_cdf.discern_kde <- function(object, probs) {
  masses <- point_masses(object)
  if (is.null(masses)) {
    return(smooth_quantiles(object, probs))
  }
  tops <- cdf(object, masses$value)
  place <- findInterval(probs, tops, left.open = TRUE) + 1
  quantiles <- masses$value[pmin(place, length(tops))]
  between <- probs < c(tops - masses$share, Inf)[place] - 1e-15
  part <- smooth_part(object)
  if (!is.null(part)) {
    within <- (probs - c(0, cumsum(masses$share))[place]) / part$share
    within <- replace(pmin(pmax(within, 0), 1), probs == 1, 1)
    quantiles[between] <- smooth_quantiles(object, within[between])
    quantiles[probs == 0] <- min(masses$value, smooth_quantiles(object, 0))
    quantiles[probs == 1] <- max(masses$value, smooth_quantiles(object, 1))
  }
  quantiles
}

smooth_quantiles <- function(object, probs) {
  part <- smooth_part(object)
  turn <- object$scales[[1]]$turn
  span <- function(reach) if (is.null(turn)) part_span(part, reach) else turn
  y <- span(part$radius)[1 + (probs == 1)]
  inner <- probs > 0 & probs < 1
  # No positive double is as small as the normal tail past 39.
  y[inner] <- invert_part_cdf(part, probs[inner], span(min(part$radius, 39)), turn)
  x <- as.vector(from_kernel_scale(object, cbind(y), 1))
  ifelse(is.finite(y), x, support_ends(object, masses = FALSE)[1 + (y > 0)])
}

# Newton's method within a bracket, which is halved wherever a step would leave it or fails to
# shrink fast. Where the CDF is flat, this finds the least point that reaches the probability.
invert_part_cdf <- function(part, probs, ends, turn) {
  lower <- rep(ends[1], length(probs))
  upper <- rep(ends[2], length(probs))
  x <- (lower + upper) / 2
  last_step <- upper - lower
  open <- seq_along(probs)
  while (length(open) > 0) {
    at <- x[open]
    excess <- part_cdf(part, at, turn) - probs[open]
    lower[open[excess < 0]] <- at[excess < 0]
    upper[open[excess >= 0]] <- at[excess >= 0]
    target <- at - excess / exp(part_log_density(part, matrix(at), list(list(turn = turn))))
    trusted <- !is.na(target) & target >= lower[open] & target <= upper[open] &
      abs(target - at) <= last_step[open] / 2
    x[open] <- ifelse(trusted, target, (lower[open] + upper[open]) / 2)
    last_step[open] <- abs(x[open] - at)
    open <- open[last_step[open] > 1e-12 * part$bandwidth]
  }
  x
}

# In one dimension, the range of a part with `reach` bandwidths either side, cut to the bounds.
part_span <- function(part, reach) {
  ends <- core_column_ranges(part$values)[, 1] + c(-1, 1) * reach * part$bandwidth
  if (is.null(part$bounds)) ends else pmin(pmax(ends, part$bounds[1]), part$bounds[2])
}

# For each column, the ends beyond which the estimate is 0 under any kernel.
support_ends <- function(object, masses = TRUE) {
  ends <- with_turns(object$bounds, object$scales, dimension(object))
  for (j in seq_along(object$scales)) {
    scale <- object$scales[[j]]
    map <- scale$transform
    if (isTRUE(map$kind != "asinh")) ends[j, 1] <- max(ends[j, 1], map$a)
    if (identical(map$kind, "logit")) ends[j, 2] <- min(ends[j, 2], map$b)
    if (masses) ends[j, ] <- range(ends[j, ], scale$masses)
  }
  ends
}

# A compact kernel has a corner or a jump at each edge, and perhaps one at its centre.
#' @export
landmarks.discern_kde <- function(object) {
  part <- smooth_part(object)
  masses <- point_masses(object)$value
  if (is.null(part)) {
    return(list(breaks = masses, support = range(masses)))
  }
  points <- unique(as.vector(part$values))
  reach <- part$radius * part$bandwidth
  breaks <- if (is.finite(reach) && length(points) <= 20000) {
    c(points - reach, points, points + reach)
  } else {
    bump_breaks(points, part$bandwidth)
  }
  breaks <- from_kernel_scale(object, reflect_into(matrix(breaks), part$bounds), 1)
  list(breaks = sort(c(breaks, masses)), support = range(smooth_quantiles(object, 0:1), masses))
}

#' @export
as_mixture.discern_kde <- function(object) {
  plain <- is.null(object$bounds) && is.null(object$scales)
  if (dimension(object) == 1 && object$kernel == "gaussian" && plain) {
    weights <- row_weights(object)
    list(
      mean = as.vector(object$values), sd = rep(object$bandwidth, length(weights)),
      weights = weights
    )
  }
}

# Angles have their mean direction. A kernel that is reflected or transformed is integrated.
#' @export
exact_mean.discern_kde <- function(object) {
  means <- drop(crossprod(row_weights(object), object$values))
  for (j in union(bounded_columns(object$bounds), columns_with(object$scales, "transform"))) {
    margin <- if (dimension(object) == 1) object else exact_margin(object, j)
    if (is.null(margin)) {
      return(NULL)
    }
    marks <- landmarks(margin)
    scale <- diff(core_column_ranges(margin$values)[, 1]) + margin$bandwidth
    moment <- function(x) cbind((x - means[j]) / scale * exp(log_density(margin, matrix(x))))
    masses <- point_masses(margin)
    means[j] <- means[j] + sum((masses$value - means[j]) * masses$share) +
      scale * integrate_line(moment, marks$breaks, marks$support)$value
  }
  for (j in columns_with(object$scales, "turn")) {
    means[j] <- mean_direction(object$values[, j], object$weights, object$scales[[j]]$turn)
  }
  means
}
