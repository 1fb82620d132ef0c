#' Plot a discriminator against two distributions
#'
#' In one dimension this draws the densities \eqn{p} and \eqn{q}, their difference with its positive
#' part shaded, and bands over the intervals that the discriminator calls real. The shaded area is
#' the total variation distance, and the optimal discriminator's bands cover exactly that part.
#'
#' In two dimensions it draws rows from each side and the boundary \eqn{d =} `threshold`. In more,
#' it draws the histogram of \eqn{d} on each side. Categorical distributions get bars.
#'
#' @param d,x A [discriminator][discriminator_verbs]. `d` may also be a function, as in
#'   [gan_objective()].
#' @param p,q The real and the fake distribution. An optimal discriminator has its own, and an
#'   interval discriminator can be plotted without them.
#' @param threshold A number from 0 to 1. Points are called real where \eqn{d \ge} `threshold`.
#' @param xlim `NULL`, or in one dimension the range to show.
#' @param ... Graphical parameters, such as `main`.
#' @return The discriminator, invisibly.
#' @examples
#' p <- gaussian_mixture(c(-2, 2))
#' q <- gaussian_mixture(c(1, 5))
#' plot(optimal_discriminator(p, q))
#' plot(interval_discriminator(c(-3, 1), c(-1, 3)), p, q)
#' plot_discriminator(function(x) plogis(1 - x), p, q)
#' @export
plot_discriminator <- function(d, p, q, threshold = 0.5, xlim = NULL, ...) {
  d <- check_discriminator(d)
  check_number(threshold, 0, 1)
  p <- read_distribution(p, "p")
  q <- read_distribution(q, "q")
  schema <- common_schema(p, q)
  cut <- stats::qlogis(min(max(threshold, 1e-300), 1 - 1e-16))
  odds <- function(x) log_odds(d, x, schema, "p") - cut
  local_par()
  if (is_categorical_distribution(p)) {
    pair <- pair_categories(p, q)
    plot_probability_bars(pair$values, list(real = pair$p, fake = pair$q), ...)
    real <- which(odds(matrix(as.double(pair$codes))) >= 0)
    draw_bands(real - 0.45, real + 0.45)
    pair_legend(c("p", "q", "Called real"), c("real", "fake", "neutral"))
  } else if (is_on_line(p) && is_on_line(q)) {
    plot_on_line(odds, rule_ends(d, threshold), p, q, schema, xlim, ...)
  } else {
    draws <- with_seed(1, lapply(list(p, q), draw_in, 2000, schema))
    if (dimension(p) == 2 && all(schema$kinds == "number")) {
      plot_boundary(odds, draws, schema, ...)
    } else {
      plot_verdicts(lapply(draws, function(x) log_odds(d, x, schema, "p")), threshold, ...)
    }
  }
  invisible(d)
}

#' @rdname plot_discriminator
#' @export
plot.discern_optimal_discriminator <- function(x, p = x$p, q = x$q, ...) {
  plot_discriminator(check_fit(x), p, q, ...)
}

#' @rdname plot_discriminator
#' @export
plot.discern_interval_discriminator <- function(x, p = NULL, q = NULL, ...) {
  if (!is.null(p) || !is.null(q)) {
    return(plot_discriminator(x, p, q, ...))
  }
  x <- check_fit(x)
  ends <- interval_ends(x$intervals)
  finite <- ends[is.finite(ends)]
  span <- if (length(unique(finite)) > 1) range(finite) else c(finite, 0)[1] + c(-1, 1)
  local_par()
  open_panel(grDevices::extendrange(span, f = 0.2), 0:1, list(xlab = "x", ylab = "D(x)"), ...)
  draw_bands(x$intervals$lower, x$intervals$upper)
  steps <- within_panel(c(-Inf, rep(ends, each = 2), Inf))
  graphics::lines(steps, rep_len(c(0, 0, 1, 1), length(steps)), lwd = 2, col = colour("neutral"))
  invisible(x)
}

within_panel <- function(x) {
  edges <- range(graphics::par("usr")[1:2])
  pmin(pmax(x, edges[1]), edges[2])
}

draw_bands <- function(lower, upper) {
  if (length(lower) > 0) {
    heights <- graphics::grconvertY(c(0, 0.015, 0.9), "npc")
    for (i in 2:3) {
      graphics::rect(
        within_panel(lower), heights[1], within_panel(upper), heights[i],
        col = colour("neutral", if (i == 2) 1 else 0.12), border = NA
      )
    }
  }
}

# One row across the top of the panel. legend() would give every entry the width of the longest,
# which does not fit a narrow panel.
pair_legend <- function(labels, roles) {
  letter <- graphics::strwidth("m", "inches", cex = 0.85)
  widths <- graphics::strwidth(labels, "inches", cex = 0.85) + 2 * letter
  room <- graphics::par("pin")[1]
  shrink <- min(1, room / sum(widths))
  starts <- 0.5 + shrink * (cumsum(widths) - widths - sum(widths) / 2 + letter / 2) / room
  x <- graphics::grconvertX(starts, "npc")
  y <- rep(graphics::grconvertY(0.96, "npc"), length(x))
  graphics::points(x, y, pch = 15, col = colour(roles))
  graphics::text(x, y, labels, pos = 4, offset = 0.4 * shrink, cex = 0.85 * shrink)
}

plot_on_line <- function(odds, ends, p, q, schema, xlim, ...) {
  quantiles <- unlist(lapply(list(p, q), inverse_cdf, c(0.001, 0.999, 1:39 / 40)))
  if (is.null(xlim)) {
    # Heavy tails would squeeze the rest into a corner.
    bulk <- grDevices::extendrange(quantiles[-c(1, 2, 42, 43)], f = 0.6)
    xlim <- pmin(pmax(grDevices::extendrange(quantiles), bulk[1]), bulk[2])
  }
  xlim <- as.double(xlim)
  x <- c(seq(xlim[1], xlim[2], length.out = 1001), quantiles, ends)
  x <- sort(x[x >= min(xlim) & x <= max(xlim)])
  real <- exp(log_density(p, matrix(x)))
  fake <- exp(log_density(q, matrix(x)))
  shown <- is.finite(real + fake)
  x <- x[shown]
  curves <- cbind(real, fake, real - fake)[shown, ]
  if (is.null(ends)) {
    live <- x[curves[, 1] + curves[, 2] > 0]
    ends <- c(live, max(live))[which(diff(c(FALSE, odds(matrix(live)) >= 0, FALSE)) != 0)]
  }
  span <- range(curves, 0)
  defaults <- list(xlab = schema$names, ylab = "Density", xaxs = "i")
  axis <- decode_column(xlim, schema$columns[[1]], round = FALSE)
  open_panel(axis, span + c(0, 0.13) * diff(span), defaults, ...)
  ends <- matrix(ends, 2)
  draw_bands(ends[1, ], ends[2, ])
  gain <- c(0, pmax(curves[, 3], 0), 0)
  # Curves that pass the top of a given `ylim` stop short of the legend.
  edges <- graphics::par("usr")
  graphics::clip(edges[1], edges[2], edges[3], graphics::grconvertY(0.91, "npc"))
  graphics::polygon(c(x[1], x, max(x)), gain, col = colour("accent", 0.35), border = NA)
  graphics::abline(h = 0, col = colour("neutral", 0.5))
  roles <- c("real", "fake", "accent")
  graphics::matlines(x, curves[, 3:1], lty = 1, lwd = c(1, 2, 2), col = colour(rev(roles)))
  do.call(graphics::clip, as.list(edges))
  pair_legend(c("p", "q", "p - q", "Called real"), c(roles, "neutral"))
}

plot_boundary <- function(odds, draws, schema, ...) {
  rows <- rbind(draws[[1]], draws[[2]])
  axes <- lapply(1:2, function(j) {
    ends <- grDevices::extendrange(stats::quantile(rows[, j], c(0.002, 0.998)), f = 0.1)
    seq(ends[1], ends[2], length.out = 150)
  })
  open_panel(axes[[1]], axes[[2]], list(xlab = schema$names[1], ylab = schema$names[2]), ...)
  mixed <- as.vector(rbind(1:1000, 2001:3000))
  graphics::points(rows[mixed, ], pch = 16, cex = 0.5, col = colour(c("real", "fake"), 0.5))
  heights <- matrix(tanh(odds(unname(as.matrix(expand.grid(axes)))) / 20), 150)
  if (diff(range(heights)) > 0) {
    graphics::contour(
      axes[[1]], axes[[2]], heights, levels = 0, add = TRUE, drawlabels = FALSE, lwd = 2,
      col = colour("neutral")
    )
  }
  pair_legend(c("p", "q", "Boundary"), c("real", "fake", "neutral"))
}

plot_verdicts <- function(odds, threshold, ...) {
  shares <- cbind(real = score_histogram(odds[[1]]), fake = score_histogram(odds[[2]]))
  defaults <- list(xlab = "d, the probability of being real", ylab = "Share of draws")
  open_panel(0:1, c(0, 1.15 * shares), defaults, ...)
  draw_bands(threshold, 1)
  draw_histograms(shares)
  pair_legend(c("p", "q", "Called real"), c("real", "fake", "neutral"))
}
