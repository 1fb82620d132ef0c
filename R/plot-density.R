#' Plot a density
#'
#' Draws a curve in one dimension, contours in two, and above that a grid with each column's curve
#' on the diagonal and each pair's contours below it. `lines()` adds the curve, or the outlines of
#' [density_region()], to the current plot, such as a histogram or a scatter plot. A spike that
#' would flatten the rest of a curve runs off the top, unless `ylim` makes room for it.
#'
#' The contour labelled 50% bounds the smallest region that holds half of the probability. Its level
#' \eqn{c} solves \eqn{P(f(X) \ge c) = 0.5}, estimated from 20,000 draws, which puts the probability
#' within about 0.005 of its label. The draws have their own seed, so plotting leaves R's random
#' stream alone.
#'
#' A plot of some of the columns shows marginal densities. They are exact for a Gaussian mixture and
#' for a kernel estimate with a Gaussian kernel. For other distributions they are smoothed from the
#' draws, of which there are fewer above 100 columns.
#'
#' @param x A distribution that can be drawn from, such as the result of [fit_kde()]. One without
#'   a density is smoothed from its draws.
#' @param data `NULL`, or a vector, matrix or data frame with the distribution's columns. At most
#'   2,000 of its rows are drawn with the density.
#' @param probs A numeric vector of the probabilities that contours are to hold.
#' @param columns `NULL`, or the names or numbers of the columns to show, at most 10. The default is
#'   the first six that hold numbers or dates.
#' @param ... Graphical parameters for a single panel, such as `main`, `xlab` or `xlim`. A grid
#'   takes `main`. For `lines()`, those of the lines, such as `col`.
#' @return `x`, invisibly.
#' @examples
#' plot(fit_kde(faithful$eruptions))
#' plot(fit_kde(faithful), probs = c(0.5, 0.9))
#' plot(fit_kde(trees))
#'
#' hist(faithful$waiting, freq = FALSE)
#' lines(fit_mixture(faithful$waiting), lwd = 2)
#' @export
plot.discern_distribution <- function(x, data = NULL, probs = c(0.25, 0.5, 0.75, 0.95),
                                      columns = NULL, ...) {
  x <- check_fit(x)
  check_open_probs(probs)
  columns <- plotted_columns(columns, x$schema)
  if (!is.null(data)) {
    data <- encode_table(data, x$schema, "data")
    data <- data[spaced_rows(nrow(data), 2000), , drop = FALSE]
  }
  if (length(columns) == 0) {
    plot_label_shares(draws_to_plot(x), data, x$schema, ...)
  } else if (length(columns) > 2) {
    plot_density_grid(density_scene(x, columns, data), probs, ...)
  } else {
    local_par()
    view <- density_view(density_scene(x, columns, data), seq_along(columns))
    plot_density_panel(view, probs, list(), ...)
  }
  invisible(x)
}

#' @rdname plot.discern_distribution
#' @importFrom graphics lines
#' @export
lines.discern_distribution <- function(x, ..., probs = c(0.25, 0.5, 0.75, 0.95), columns = NULL) {
  x <- check_fit(x)
  columns <- plotted_columns(columns, x$schema)
  if (!length(columns) %in% 1:2) {
    abort("lines() draws one or two columns of numbers or dates. Choose them with `columns`.")
  }
  if (is_categorical_distribution(x)) {
    graphics::lines(category_codes(x), x$prob, type = "h", ...)
  } else if (length(columns) == 1) {
    view <- density_view(density_scene(x, columns, NULL), 1)
    ends <- graphics::grconvertX(0:1, "npc")
    graphics::lines(curve_points(view, ends), ...)
  } else {
    outlines <- density_region(marginal_to_plot(x, columns), probs)
    for (piece in split(outlines[3:4], outlines$piece)) graphics::lines(piece[[1]], piece[[2]], ...)
  }
  invisible(x)
}

marginal_to_plot <- function(object, columns) {
  is_whole <- identical(columns, seq_len(dimension(object)))
  margin <- if (is_whole) object else exact_margin(object, columns)
  if (!is.null(margin)) {
    return(margin)
  }
  smooth_draws(draws_to_plot(object)[, columns], marginal_schema(object$schema, columns))
}

plotted_columns <- function(columns, schema) {
  numeric <- which(!is_discrete(schema))
  if (is.null(columns)) {
    return(utils::head(numeric, 6))
  }
  places <- if (is.character(columns)) match(columns, schema$names) else columns
  if (!is.numeric(places) || !length(places) %in% 1:10 || !all(places %in% numeric) ||
        anyDuplicated(places)) {
    abort_expected("columns", "up to 10 distinct columns that hold numbers or dates", columns)
  }
  places
}

# `look` holds defaults for the panel, and `...` the user's parameters.
plot_density_panel <- function(view, probs, look, ..., xlim = NULL, ylim = NULL, small = FALSE) {
  xlim <- if (is.null(xlim)) view_range(view, 1) else as.double(xlim)
  if (length(view$names) == 1) {
    plot_density_curve(view, xlim, ylim, look, ...)
  } else {
    ylim <- if (is.null(ylim)) view_range(view, 2) else as.double(ylim)
    plot_density_contours(view, xlim, ylim, probs, small, look, ...)
  }
}

axis_values <- function(view, j, values) {
  decode_column(values, view$descriptions[[j]], round = FALSE)
}

# Draws gather in narrow peaks that an even grid would step over.
curve_points <- function(view, xlim) {
  inside <- view$draws[view$draws > min(xlim) & view$draws < max(xlim)]
  x <- sort(c(seq(xlim[1], xlim[2], length.out = 512), utils::head(inside, 512)))
  x <- x[!x %in% view$masses$value]
  y <- exp(view$log_density(matrix(x)))
  list(x = x, y = pmin(y, max(0, y[is.finite(y)])))
}

plot_density_curve <- function(view, xlim, ylim, look, ...) {
  points <- curve_points(view, xlim)
  x <- points$x
  top <- if (is.null(ylim)) view_top(view, xlim, points$y) else max(ylim)
  # Devices draw badly what lies very far off the page.
  y <- pmin(points$y, 10 * top)
  defaults <- utils::modifyList(list(xlab = view$names, ylab = "", xlim = xlim, ylim = ylim), look)
  # The tick labels of a small density fit only along the axis.
  defaults$las <- if (top < 0.02) 0
  open_panel(axis_values(view, 1, xlim), c(0, top), defaults, ...)
  if (is.null(look$yaxt) && !"ylab" %in% ...names()) {
    label_vertical_axis("Density")
  }
  graphics::polygon(c(x[1], x, x[length(x)]), c(0, y, 0), col = colour("fake", 0.12), border = NA)
  graphics::lines(x, y, col = colour("fake"), lwd = 2)
  if (length(view$masses$value) > 0) {
    # A probability has no height on the scale of a density. Masses out of view stand at the edge.
    at <- pmin(pmax(view$masses$value, min(xlim)), max(xlim))
    shown <- format(axis_values(view, 1, view$masses$value), trim = TRUE)
    top <- graphics::grconvertY(0.9, "npc")
    graphics::arrows(at, 0, at, top, length = 0.06, col = colour("fake"), lwd = 2)
    labels <- paste(format_percent(view$masses$share), "at", shown)
    graphics::text(at, top, labels, pos = ifelse(at > mean(xlim), 2, 4), cex = 0.8)
  }
  if (length(view$data) > 0) {
    graphics::rug(view$data, ticksize = 0.025, lwd = 1, col = colour("real", 0.5), quiet = TRUE)
  }
}

# Densities can have long tick labels, so the title goes as far out as the margin allows.
label_vertical_axis <- function(label) {
  graphics::title(ylab = label, line = graphics::par("mar")[2] - 1)
}

plot_density_contours <- function(view, xlim, ylim, probs, small, look, ...) {
  side <- if (small) 71 else 181
  x <- seq(min(xlim), max(xlim), length.out = side)
  y <- seq(min(ylim), max(ylim), length.out = side)
  heights <- view$log_density(cbind(rep(x, side), rep(y, each = side)))
  probs <- sort(probs, decreasing = TRUE)
  levels <- contour_levels(view, probs, if (small) 4000 else Inf)
  heights <- matrix(pmin(pmax(heights, levels[1] - 5), max(levels) + 5), side)

  defaults <- list(xlab = view$names[1], ylab = view$names[2], xlim = xlim, ylim = ylim)
  # Long tick labels would run into the title of the axis.
  ticks <- format(pretty(axis_values(view, 2, ylim)))
  defaults$las <- if (max(nchar(ticks)) > if (small) 6 else 4) 0
  open_panel(axis_values(view, 1, xlim), axis_values(view, 2, ylim),
             utils::modifyList(defaults, look), ...)
  if (length(view$data) > 0) {
    fade <- min(0.6, max(0.15, 10 / sqrt(nrow(view$data)) / (1 + small)))
    graphics::points(view$data, pch = 16, cex = if (small) 0.5 else 0.6, col = colour("real", fade))
  }
  if (all(is.finite(heights)) && diff(range(heights)) > 0) {
    graphics::contour(
      x, y, heights, levels = levels, labels = paste0(format_number(100 * probs), "%"), add = TRUE,
      drawlabels = !small, labcex = 0.7, vfont = NULL,
      col = colour("fake"), lwd = contour_widths(probs)
    )
  }
}

contour_widths <- function(probs) {
  2.4 - 1.6 * probs
}

plot_density_grid <- function(scene, probs, main = NULL, ...) {
  k <- length(scene$names)
  local_par(mfrow = c(k, k), mar = rep(0.3, 4), oma = c(3.8, 4.6, 2 * !is.null(main), 0.6))
  for (i in seq_len(k)) {
    for (j in seq_len(k)) {
      if (j > i) {
        graphics::plot.new()
        if (i == 1 && j == k) contour_legend(probs)
        next
      }
      view <- density_view(scene, unique(c(j, i)))
      look <- list(xlab = "", ylab = "", xaxt = if (i < k) "n", yaxt = if (j > 1 || i == 1) "n")
      plot_density_panel(view, probs, look, ..., small = TRUE)
      if (i == k) graphics::mtext(view$names[1], 1, line = 2.2, cex = 0.75)
      if (j == 1) graphics::mtext(rev(view$names)[1], 2, line = 3.2, cex = 0.75, las = 0)
    }
  }
  graphics::title(main, outer = TRUE, cex.main = 1.5)
}

contour_legend <- function(probs) {
  graphics::legend(
    "topright", paste0(format_number(100 * probs), "%"), title = "Contours hold",
    col = colour("fake"), lwd = contour_widths(probs), bty = "n", xpd = NA
  )
}

# A distribution of labels alone has no curve, so its columns are shown by their shares.
plot_label_shares <- function(draws, data, schema, ...) {
  shown <- seq_len(min(ncol(draws), 6))
  if (length(shown) > 1) local_par(mfrow = rev(grDevices::n2mfrow(length(shown)))) else local_par()
  for (j in shown) {
    values <- sort(unique(draws[, j]))
    shares <- function(x) tabulate(match(x, values), length(values)) / length(x)
    defaults <- list(
      height = rbind(if (length(data) > 0) shares(data[, j]), shares(draws[, j])), beside = TRUE,
      names.arg = as.character(decode_column(values, schema$columns[[j]])), border = NA,
      col = colour(c(if (length(data) > 0) "real", "fake")), xlab = schema$names[j],
      ylab = "Probability"
    )
    do.call(graphics::barplot, utils::modifyList(defaults, list(...)), quote = TRUE)
  }
}
