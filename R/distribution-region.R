#' Highest-density regions
#'
#' The smallest region that holds the probability \eqn{\alpha}: the set
#' \eqn{\{x : p(x) \ge c\}}, where \eqn{c} solves \eqn{P(p(X) \ge c) = \alpha} (Hyndman, 1996).
#'
#' In one dimension \eqn{c} comes from quadrature where the distribution has a plain density, which
#' puts the probability within 0.001. Otherwise it is a quantile of the density at 20,000 draws with
#' a fixed seed, which puts it within about 0.005. Where values tie at the level \eqn{c}, as on
#' a flat or discrete distribution, the region has them all and holds more. A distribution without a
#' density, such as a GAN, is smoothed from its draws.
#'
#' In one dimension, point masses enter a region first, the largest first. In more, those of a
#' kernel estimate rank as if spread over the width of its kernel.
#'
#' A kernel estimate is wider than its data, so its own regions hold too many new rows. Where its
#' bandwidth was chosen from the data, \eqn{P} is therefore moved just far enough to lie within one
#' standard error of the share of fitted rows whose leave-one-out density is at least \eqn{c}.
#'
#' @param fit A distribution of one or two columns of numbers or dates, or what [as_distribution()]
#'   takes. For more columns, take a [marginal()] first.
#' @param probs A numeric vector of probabilities between 0 and 1.
#' @return A data frame. In one dimension it has a row for each interval: `prob`, `lower` and
#'   `upper`. In two it has a row for each vertex of a closed outline: `prob`, `piece` (a number for
#'   each outline) and the two columns. An outline inside another of the same `prob` is a hole.
#' @references Hyndman, R. J. (1996). Computing and graphing highest density regions.
#'   *The American Statistician*, 50, 120-126.
#' @examples
#' density_region(fit_kde(faithful$eruptions), c(0.5, 0.9))
#'
#' outlines <- density_region(fit_mixture(faithful), 0.9)
#' plot(faithful)
#' for (piece in split(outlines, outlines$piece)) lines(piece$eruptions, piece$waiting)
#' @export
density_region <- function(fit, probs = c(0.5, 0.95)) {
  fit <- read_distribution(fit, "fit")
  check_open_probs(probs)
  if (dimension(fit) > 2 || any(is_discrete(fit$schema))) {
    abort(
      "`fit` must have one or two columns of numbers or dates, but has ",
      name_columns(fit$schema$names), if (any(is_discrete(fit$schema))) ", with labels or logicals",
      ". Choose some with marginal()."
    )
  }
  fit <- with_quick_density(fit)
  table <- height_table(fit)
  levels <- table$heights[pmax(1, findInterval(1 - probs + 1e-12, c(0, table$below)))]
  find <- if (dimension(fit) == 1) region_intervals else region_outlines
  find(fit, table, probs, levels)
}

# One or two columns of numbers are smoothed from their draws if they have no density of their own.
with_quick_density <- function(object) {
  if (has_density(object) || dimension(object) > 2 || any(is_discrete(object$schema))) {
    return(object)
  }
  smooth_draws(draws_to_plot(object), object$schema)
}

check_open_probs <- function(probs) {
  if (!is.numeric(probs) || length(probs) == 0 || !isTRUE(all(probs > 0 & probs < 1))) {
    abort_expected("probs", "probabilities between 0 and 1", probs)
  }
}

# Draws, or cells of the line, for the law of the density at a draw. With draws, the standard error
# of a probability is at most 0.0035.
height_count <- 20000
# Likewise, where the density at each draw is itself a simulation.
rough_count <- 1000
# Added to the log of a point mass, to rank it above any log density.
mass_height <- 1e6

# The order in which rows enter a region: their log density, with point masses above all on a line.
height_of <- function(object, x, heights = log_density_anywhere(object, x)) {
  if (ncol(x) > 1) {
    return(heights - log_mass_widths(object, x))
  }
  masses <- point_masses(object)
  if (length(masses$value) > 0) {
    place <- match(x, masses$value)
    heights[!is.na(place)] <- mass_height + log(masses$share[place[!is.na(place)]])
  }
  heights
}

# Beside other columns, a kernel estimate's point mass ranks as if one kernel spread it. Its bare
# probability would rank against densities by the column's units. `x` holds these `columns`.
log_mass_widths <- function(object, x, columns = seq_len(ncol(x))) {
  if (inherits(object, "discern_derived")) {
    return(log_mass_widths(object$parent, x, object$columns[columns]))
  }
  scales <- if (inherits(object, "discern_kde")) object$scales[columns]
  widths <- 0
  for (j in columns_with(scales, "masses")) {
    rest <- setdiff(object$values[, columns[j]], scales[[j]]$masses)
    slope <- if (length(rest) > 0) log_jacobian(cbind(stats::median(rest)), scales[j]) else 0
    width <- log(sqrt(2 * pi) * object$bandwidth[columns[j]]) - slope
    widths <- widths + width * x[, j] %in% scales[[j]]$masses
  }
  widths
}

# The law of the height of a draw: the rising `heights` of some `points`, and the probability
# `below` or at each. `exact` is FALSE where the points are draws.
height_table <- function(object) {
  exact <- TRUE
  if (is_categorical_distribution(object)) {
    points <- matrix(as.double(category_codes(object)))
    heights <- height_of(object, points)
    shares <- unname(object$prob)
  } else if (has_plain_density(object)) {
    breaks <- tabulate_cdf(object)$breaks
    places <- seq(1, length(breaks), by = 1 / ceiling(height_count / length(breaks)))
    breaks <- stats::approx(seq_along(breaks), breaks, places)$y
    points <- matrix(breaks[-1] / 2 + breaks[-length(breaks)] / 2)
    heights <- height_of(object, points)
    shares <- ifelse(is.finite(heights), exp(heights) * diff(breaks), 0)
  } else {
    exact <- FALSE
    points <- with_seed(1, draw(object, if (has_density(object)) height_count else rough_count))
    heights <- height_of(object, points)
    shares <- rep(1, nrow(points))
  }
  sorted <- order(heights, na.last = NA)
  below <- cumsum(shares[sorted]) / sum(shares[sorted])
  if (inherits(object, "discern_kde") && object$rule != "given") {
    below <- match_left_out_rows(object, heights[sorted], below)
  }
  list(
    points = points[sorted, , drop = FALSE], heights = heights[sorted], below = below, exact = exact
  )
}

# The most kernels summed for the left-out rows of a fit with clusters, which is done in R.
left_out_pairs <- 5e6

# A kernel estimate is wider than its data, so new rows lie higher in it than its draws do. Moves
# the probabilities `below` its `heights` to within a standard error of those of left-out rows.
match_left_out_rows <- function(object, heights, below) {
  n <- nrow(object$values)
  units <- if (is.null(object$cluster)) n else max(object$cluster)
  if (units < 2) {
    return(below)
  }
  rows <- spaced_rows(n, min(height_count, max(1000, left_out_pairs %/% (n / units))))
  x <- object$values[rows, , drop = FALSE]
  left_out <- height_of(object, x, leave_out_logs(object, x, log_density(object, x)))
  weights <- row_weights(object)[rows]
  sorted <- order(left_out)
  shares <- c(0, cumsum(weights[sorted]))[findInterval(heights, left_out[sorted]) + 1]
  shares <- pmin(shares / sum(weights), 1)
  variance <- pmax(shares * (1 - shares), below * (1 - below))
  error <- sqrt(variance / min(units, effective_count(weights)))
  cummax(pmin(pmax(below, shares - error), shares + error))
}

# The lowest draws, from which the tail of the heights is extrapolated.
tail_count <- 20

# P(height of a draw <= `heights`). Below the lowest draws the heights have about an exponential
# tail, so far rows keep their order and do not tie at 0.
tail_probs <- function(object, heights) {
  table <- height_table(object)
  probs <- c(0, table$below)[findInterval(heights + 1e-12, table$heights) + 1]
  if (!is_categorical_distribution(object)) {
    first <- match(TRUE, table$below > 0)
    edge <- if (table$exact) first else tail_count
    scale <- if (table$exact) 1 else mean(table$heights[edge] - table$heights[seq_len(edge - 1)])
    far <- which(heights + 1e-12 < table$heights[edge])
    if (!isTRUE(scale > 0 && scale < Inf)) scale <- 1
    probs[far] <- table$below[edge] * exp((heights[far] - table$heights[edge]) / scale)
  }
  probs
}

region_intervals <- function(object, table, probs, levels) {
  x <- sort(unique(as.vector(table$points)))
  # Where nearly every draw repeats a value, there is nothing between the values.
  is_lattice <- is_categorical_distribution(object) ||
    (!table$exact && mean(table$points %in% table$points[duplicated(table$points)]) > 0.9)
  if (!is_lattice) {
    x <- sort(unique(c(x, region_axis(x, 2048))))
  }
  heights <- height_of(object, matrix(x))
  intervals <- lapply(levels - 1e-12, function(level) {
    steps <- diff(c(FALSE, heights >= level, FALSE))
    runs <- list(lower = which(steps > 0), upper = which(steps < 0) - 1)
    edge <- function(inner, outer) {
      outer <- x[pmin(pmax(outer, 1), length(x))]
      if (is_lattice) x[inner] else find_edges(object, x[inner], outer, level)
    }
    cbind(edge(runs$lower, runs$lower - 1), edge(runs$upper, runs$upper + 1))
  })
  ends <- do.call(rbind, intervals)
  shown <- function(j) decode_column(ends, object$schema$columns[[1]], round = FALSE, j)
  list2DF(list(prob = rep(probs, vapply(intervals, nrow, 0)), lower = shown(1), upper = shown(2)))
}

# Bisection between points inside and outside a region, to a trillionth of their distance.
find_edges <- function(object, inner, outer, level) {
  for (step in 1:40) {
    middle <- inner / 2 + outer / 2
    inside <- height_of(object, matrix(middle)) >= level
    inner[inside] <- middle[inside]
    outer[!inside] <- middle[!inside]
  }
  ifelse(abs(inner) <= 2 * abs(outer - inner) & inner * outer <= 0, 0, inner)
}

# Points that are evenly spaced, and as many again that crowd where the `values` do.
region_axis <- function(values, count) {
  ends <- grDevices::extendrange(values, f = 0.1)
  crowded <- stats::quantile(values, seq(0, 1, length.out = count), names = FALSE)
  sort(unique(c(seq(ends[1], ends[2], length.out = count), crowded)))
}

region_outlines <- function(object, table, probs, levels) {
  held <- table$points[table$heights >= min(levels), , drop = FALSE]
  axes <- lapply(1:2, function(j) region_axis(held[, j], 128))
  heights <- matrix(height_of(object, as.matrix(expand.grid(axes))), length(axes[[1]]))
  # A low rim closes every outline.
  floor <- min(levels) - 50
  heights <- pmin(pmax(heights, floor), max(levels) + 50)
  heights[c(1, nrow(heights)), ] <- floor
  heights[, c(1, ncol(heights))] <- floor
  outlines <- lapply(levels - 1e-9, function(level) {
    grDevices::contourLines(axes[[1]], axes[[2]], heights, levels = level)
  })
  pieces <- unlist(outlines, recursive = FALSE)
  sizes <- vapply(pieces, function(piece) length(piece$x), 0)
  vertices <- do.call(rbind, lapply(pieces, function(piece) cbind(piece$x, piece$y)))
  frame <- c(
    list(prob = rep(rep(probs, lengths(outlines)), sizes), piece = rep(seq_along(sizes), sizes)),
    decode_frame(vertices, object$schema)
  )
  list2DF(stats::setNames(frame, make.unique(names(frame))))
}
