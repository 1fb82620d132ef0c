# What a plot of a density shows, apart from how it is drawn (see plot-density.R).

draws_to_plot <- function(object) {
  with_seed(1, draw(object, min(20000, max(4000, ceiling(2e6 / dimension(object))))))
}

# The plotted columns, with their draws and data. `places` says where they are in `object`, which
# is cut down to them where that can be done.
density_scene <- function(object, columns, data) {
  scene <- list(
    names = object$schema$names[columns], descriptions = object$schema$columns[columns],
    data = data[, columns, drop = FALSE], object = object, places = columns
  )
  margin <- if (length(columns) < dimension(object)) exact_margin(object, columns)
  if (!is.null(margin)) {
    scene[c("object", "places")] <- list(margin, seq_along(columns))
  }
  scene$draws <- draws_to_plot(scene$object)[, scene$places, drop = FALSE]
  scene
}

# What one panel shows: the log density of one or two of a scene's columns, with their draws and
# data.
density_view <- function(scene, columns) {
  view <- list(
    names = scene$names[columns], descriptions = scene$descriptions[columns],
    draws = scene$draws[, columns, drop = FALSE], data = scene$data[, columns, drop = FALSE]
  )
  view$draws <- view$draws[stats::complete.cases(view$draws), , drop = FALSE]
  object <- scene$object
  places <- scene$places[columns]
  view$limits <- lapply(places, view_limits, object = object)
  if (length(places) == dimension(object) && has_density(object)) {
    view$log_density <- function(x) height_of(object, x[, order(places), drop = FALSE])
    view$masses <- if (length(places) == 1) point_masses(object)
    return(view)
  }
  margin <- exact_margin(object, places)
  if (is.null(margin)) {
    bounds <- if (inherits(object, "discern_kde")) support_ends(object)[places, , drop = FALSE]
    if (!any(is.finite(bounds))) bounds <- NULL
    margin <- smooth_draws(view$draws, marginal_schema(object$schema, places), bounds)
  }
  view$log_density <- function(x) height_of(margin, x)
  view$masses <- if (length(places) == 1) point_masses(margin)
  view
}

smooth_draws <- function(draws, schema, bounds = NULL) {
  plain_kde(
    draws[stats::complete.cases(draws), , drop = FALSE], schema, "plugin",
    shape = if (is.null(bounds)) "auto" else "scalar", bounds = bounds, tolerance = 1e-3
  )
}

# A transformed kernel reaches far past the last row, where there is nothing to see.
view_limits <- function(object, j) {
  is_stretched <- inherits(object, "discern_kde") && !is.null(object$scales[[j]]$transform)
  ends <- if (is_stretched) grDevices::extendrange(object$values[, j], f = 0.2)
  if (is_stretched && ends[1] < ends[2]) ends else c(-Inf, Inf)
}

# Nearly all of the draws, cut short where a far tail would squeeze the rest into a corner.
view_range <- function(view, j) {
  draws <- view$draws[, j]
  if (sum(view$masses$share) < 0.99) draws <- draws[!draws %in% view$masses$value]
  cuts <- stats::quantile(draws, c(0.0005, 0.9995, 0.05, 0.95), names = FALSE)
  fences <- cuts[3:4] + c(-1.5, 1.5) * diff(cuts[3:4])
  limits <- view$limits[[j]]
  ends <- range(pmin(pmax(cuts[1:2], limits[1]), limits[2]), view$data[, j], finite = TRUE)
  grDevices::extendrange(pmin(pmax(ends, fences[1]), fences[2]), f = 0.03)
}

# The top of a curve's axis. A pole would flatten all the rest, so the axis stops at three times the
# greatest mean density over a hundredth of the view.
view_top <- function(view, xlim, heights) {
  draws <- view$draws[!view$draws %in% view$masses$value]
  counts <- tabulate(findInterval(draws, seq(min(xlim), max(xlim), length.out = 101)), 100)
  top <- 3 * max(counts) / nrow(view$draws) / (abs(diff(xlim)) / 100)
  min(max(heights), if (isTRUE(top > 0)) top)
}

# The log densities above which lie the given shares of at most `most` draws.
contour_levels <- function(view, probs, most) {
  draws <- view$draws[spaced_rows(nrow(view$draws), most), , drop = FALSE]
  stats::quantile(view$log_density(draws), 1 - probs, names = FALSE)
}
