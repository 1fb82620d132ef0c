#' @rdname gan_methods
#' @export
plot.discern_gan <- function(x, data = NULL, columns = NULL, ...) {
  x <- check_fit(x)
  names <- x$schema$names
  if (is.null(columns)) {
    columns <- utils::head(names, 3)
  }
  if (!is.character(columns) || !length(columns) %in% 1:6 || !all(columns %in% names)) {
    abort_expected("columns", "the names of 1 to 6 of the table's columns", columns)
  }
  places <- if (!is.null(data)) match(columns, names)
  if (!is.null(data)) {
    data <- check_sample(encode_table(data, x$schema, "data"), x$schema, "data", min_rows = 1)
  }
  panels <- 1 + (x$held_out > 0) + length(places) + (length(places) > 1)
  layout <- c(ceiling(panels / 3), if (panels == 4) 2 else min(panels, 3))
  key <- c(if (is.null(data)) 0 else 1.5, 0, 0, 0)
  if (panels == 1) local_par() else local_par(mfrow = layout, cex = 0.75, oma = key)
  plot_objective(x, ...)
  if (x$held_out > 0) {
    plot_checks(x)
  }
  if (!is.null(data)) {
    real <- data[spaced_rows(nrow(data), 5000), , drop = FALSE]
    values <- rbind(real, with_seed(1, draw(x, 5000)))
    y <- rep(1:0, c(nrow(real), 5000))
    shown <- c("real rows", if (is_corrected(x$correction)) "refined draws" else "plain draws")
    if (length(places) > 1) {
      plot_column_pair(values[, places[1:2]], y, x$schema$columns[places[1:2]], columns[1:2])
    }
    for (j in places) {
      plot_column(values[, j], y, x$schema$columns[[j]], names[j])
    }
    graphics::mtext(
      shown, 1, 0.2, TRUE, at = c(0.48, 0.52), adj = 1:0, col = colour(c("real", "fake")), cex = 0.8
    )
  }
  invisible(x)
}

plot_objective <- function(gan, ...) {
  critic <- gan$control$loss == "wasserstein"
  ideal <- if (critic) 0 else -log(4)
  labels <- list(main = "Objective", xlab = "Step", ylab = if (critic) "Critic's gap" else "")
  open_panel(c(0, gan$steps), c(ideal, gan$trace$objective), labels, ...)
  if (!critic) {
    label_vertical_axis("C(g, d)")
  }
  graphics::abline(h = ideal, lty = 2, col = colour("neutral"))
  graphics::lines(gan$trace$step, gan$trace$objective, col = colour("accent"), lwd = 1.5)
  graphics::text(
    gan$steps, ideal, if (critic) "0" else "-log 4", adj = c(1, -0.5), col = colour("neutral")
  )
}

plot_checks <- function(gan) {
  checks <- gan$checks
  labels <- list(main = "Plain draws, tuning rows", xlab = "Step", ylab = "TV, copy share")
  # The legend goes above 1, where no score can be.
  open_panel(c(0, gan$steps), c(0, 1.15), labels)
  graphics::abline(h = 0.5, lty = 3, col = colour("neutral"))
  graphics::segments(gan$kept_step, 0, y1 = 1, lty = 2, col = colour("accent"))
  graphics::segments(
    checks$step, checks$tv - checks$tv_se, y1 = checks$tv + checks$tv_se, col = colour("fake", 0.5)
  )
  graphics::matlines(
    checks$step, checks[c("tv", "copy_share")], type = "o", lty = 1, pch = c(16, 1),
    col = colour(c("fake", "neutral"))
  )
  keys <- c("TV", "copy share", "kept")
  graphics::legend(
    "top", keys, pch = c(16, 1, NA), lty = c(0, 0, 2), col = colour(c("fake", "neutral", "accent")),
    bty = "n", horiz = TRUE, cex = 0.85, seg.len = 1.2, x.intersp = 0.4,
    text.width = graphics::strwidth(keys, cex = 0.85)
  )
}
