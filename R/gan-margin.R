# The distribution of one numeric column, as a piecewise linear quantile function through
# (`prob`, `value`): point masses on top of a histogram. The histogram's breaks lie between observed
# values, so it neither holds nor replays them. Draws are rounded to the `grid`. `heaped` is the
# share of rows on values that stand out from their neighbours.

fit_margin <- function(x) {
  x <- sort(x)
  grid <- if (x[1] < x[length(x)]) find_grid(rle(x)$values)
  # On a grid, 0.1 + 0.2 and 0.3 are one value.
  runs <- rle(if (is.null(grid$digits)) x else snap_to_grid(x, grid))
  value <- runs$values
  count <- runs$lengths
  heaps <- find_heaps(value, count, grid)
  kept <- as.double(heaps)
  breaks <- range(value)
  smooth <- c(0, 0)
  if (!all(heaps)) {
    edges <- sort(c(cell_edges(value, grid), gap_edges(value, grid)))
    passed <- c(0, findInterval(edges[-c(1, length(edges))], value), length(value)) + 1
    cuts <- core_choose_breaks(edges, c(0, cumsum(count * !heaps))[passed]) + 1
    breaks <- edges[cuts]
    if (!is.null(grid)) {
      kept[!heaps] <- trust_in_counts(
        count[!heaps], findInterval(value[!heaps], breaks), diff(breaks) / grid$step
      )
    }
    smooth <- c(0, cumsum(count * (1 - kept)))[passed[cuts]]
  }
  # A point mass has a knot at its foot and one at its top.
  knots <- c(breaks, rep(value[kept > 0], 2))
  jumps <- c(double(length(breaks) + sum(kept > 0)), (count * kept)[kept > 0])
  order <- order(knots)
  below <- core_interpolate(knots[order], breaks, smooth) + cumsum(jumps[order])
  list(
    prob = cummax(below / max(below)), value = knots[order], grid = grid, rows = length(x),
    heaped = sum(count[heaps]) / length(x)
  )
}

# Values that recur far more often than rounding explains. In a column of codes, which has few
# values or holes between them and hardly ever shows a new one, that is all of them.
find_heaps <- function(value, count, grid) {
  m <- length(value)
  if (is.null(grid)) {
    return(count >= 3 | m == 1)
  }
  has_holes <- stats::weighted.mean(diff(value) > 1.5 * grid$step, count[-1]) > 0.1
  if ((m <= 12 || has_holes) && sum(count[count <= 2]) < 0.03 * sum(count)) {
    return(rep(TRUE, m))
  }
  first <- pmax(seq_len(m) - 4, 1)
  last <- pmin(seq_len(m) + 4, m)
  below <- c(0, cumsum(count))
  rate <- (below[last + 1] - below[first] - count) * grid$step / (value[last] - value[first])
  stats::ppois(count - 2, rate, lower.tail = FALSE) < 1e-3
}

# Edge i is the lower end of value i's cell. Off a grid the edges fall at random in their gaps, or
# the values could be worked out from them.
cell_edges <- function(value, grid) {
  m <- length(value)
  gaps <- diff(value)
  if (!is.null(grid)) {
    inner <- value[-m] + grid$step * (floor(round(gaps / grid$step) / 2 - 0.25) + 0.5)
    return(c(value[1] - 0.499 * grid$step, inner, value[m] + 0.499 * grid$step))
  }
  ends <- value[c(1, m)] + c(gaps[1], -gaps[m - 1]) * stats::runif(2, 0.05, 0.3)
  c(ends[1], value[-m] + gaps * stats::runif(m - 1, 0.35, 0.65), ends[2])
}

# More edges, just past the ends of clusters. Without them, the last value before a wide gap, as
# between a code of -999 and the ages, would be spread half way across it.
gap_edges <- function(value, grid) {
  beyond <- function(value) {
    last <- seq_len(max(length(value) - 5, 0)) + 4
    spacing <- (value[last] - value[last - 4]) / 4
    wide <- value[last + 1] - value[last] > 80 * spacing
    reach <- spacing[wide] * stats::runif(sum(wide), 0.5, 1)
    value[last[wide]] + if (is.null(grid)) reach else grid$step * (floor(reach / grid$step) + 0.5)
  }
  c(beyond(value), -beyond(-rev(value)))
}

# How much of each count to keep as a point mass. The counts on a bin's `points` grid points are
# taken as Poisson, with gamma-distributed rates around the bin's mean. The gamma's shape is fitted,
# and the posterior mean of a rate then weighs its count by mean / (mean + shape).
trust_in_counts <- function(count, bin, points) {
  mean <- as.vector(tapply(count, factor(bin, seq_along(points)), sum, default = 0)) / points
  empty <- pmax(points - tabulate(bin, length(points)), 0)
  log_likelihood <- function(log_shape) {
    shape <- exp(log_shape)
    sum(stats::dnbinom(count, size = shape, mu = mean[bin], log = TRUE)) -
      sum(empty * shape * log1p(mean / shape))
  }
  shape <- exp(stats::optimize(log_likelihood, c(-20, 8), maximum = TRUE, tol = 0.05)$maximum)
  trust <- mean[bin] / (mean[bin] + shape)
  trust * (count > 1 & trust > 0.05)
}

margin_range <- function(margin) {
  snap_to_grid(range(margin$value), margin$grid)
}

# The margins of all the numeric columns, as the core reads them. Each gains knots at even normal
# scores, so that a map from a generator's scores needs no others.
join_margins <- function(margins) {
  even <- stats::pnorm(seq(-3.5, 3.5, by = 0.05))
  knots <- lapply(margins, function(margin) {
    prob <- c(margin$prob, even[!even %in% margin$prob])
    sorted <- order(prob, method = "radix")
    value <- c(
      margin$value, core_interpolate(prob[-seq_along(margin$prob)], margin$prob, margin$value)
    )
    list(prob = prob[sorted], value = cummax(value[sorted]))
  })
  part <- function(name) as.double(unlist(lapply(knots, `[[`, name)))
  list(
    prob = part("prob"), value = part("value"), sizes = lengths(lapply(knots, `[[`, "prob")),
    rows = vapply(margins, `[[`, 0, "rows"),
    grids = vapply(margins, function(margin) grid_numbers(margin$grid), double(3))
  )
}
