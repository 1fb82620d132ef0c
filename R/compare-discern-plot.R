#' @rdname discern_methods
#' @export
plot.discern <- function(x, columns = NULL, ...) {
  x <- check_fit(x)
  sizes <- x$discriminator$sizes
  schema <- x$discriminator$schema
  differ <- x$p.value <= 1 - attr(x$conf.int, "conf.level")
  rules <- if (differ && !is.null(x$design)) find_subgroups(x)
  if (is.null(columns)) {
    matters <- x$importance$importance > 0
    columns <- utils::head(x$importance$variable[matters | !any(matters)], 3 - (NROW(rules) > 0))
  }
  if (!is.character(columns) || !length(columns) %in% 1:7 || !all(columns %in% schema$names)) {
    abort_expected("columns", "the names of 1 to 7 of the samples' columns", columns)
  }
  places <- match(columns, schema$names)
  y <- rep(1:0, sizes)
  # Two columns can differ together though neither does alone.
  paired <- length(places) > 1
  ranked <- length(schema$names) > 1
  samples <- x$discriminator$names
  panels <- 1 + ranked + (NROW(rules) > 0) + paired + length(places)
  across <- if (panels <= 4) 2 else 3
  local_par(mfrow = c(ceiling(panels / across), across), cex = 0.75)
  plot_scores(x$discriminator$histogram, ..., samples = samples)
  if (ranked) {
    plot_importance(utils::head(x$importance, 10))
  }
  if (NROW(rules) > 0) {
    plot_subgroups(rules)
  }
  if (paired) {
    rows <- rows_by_weight(y, x$design$weights)
    pair <- most_telling_pair(x$values[rows, ], y[rows], places)
    plot_column_pair(x$values[rows, pair], y[rows], schema$columns[pair], schema$names[pair])
  }
  for (j in places) {
    plot_column(x$values[, j], y, schema$columns[[j]], schema$names[j], x$design$weights, samples)
  }
  invisible(x)
}

# As many rows as each sample has, each about as often as its weight says, without random numbers.
rows_by_weight <- function(y, weights) {
  if (is.null(weights)) {
    return(seq_along(y))
  }
  rep(seq_along(y), diff(round(cumsum(c(0, weights / stats::ave(weights, y))))))
}

# The share of each sample in each of the bins 1 to `count`.
bin_shares <- function(bins, y, count, weights = NULL) {
  side <- function(own) share_by_bin(bins[own], count, weights[own])
  cbind(real = side(y == 1), fake = side(y == 0))
}

# Each rule above its two bars.
plot_subgroups <- function(rules) {
  local_par(mar = c(3.6, 1, 2.2, 1))
  shares <- rbind(rev(rules$fake), rev(rules$real))
  places <- graphics::barplot(
    shares,
    beside = TRUE, horiz = TRUE, col = colour(c("fake", "real"), 0.8), border = NA,
    space = c(0, 3), ylim = c(2, 5 * max(2, nrow(rules)) + 3), xlim = range(pretty(c(0, shares))),
    main = "Subgroups", xlab = "Share of rows"
  )
  texts <- rev(paste0(rules$rule, ifelse(rules$kind == "within", " (other columns differ)", "")))
  lines <- vapply(texts, function(text) paste(strwrap(text, 36), collapse = "\n"), "")
  graphics::text(0, places[2, ] + 0.7, lines, adj = c(0, 0), cex = 0.85, xpd = NA)
}

shorten <- function(labels, most = 14) {
  ifelse(nchar(labels) > most, paste0(substr(labels, 1, most - 2), ".."), labels)
}

# Horizontal bars, the first on top, with room on the left for their labels.
plot_horizontal_bars <- function(lengths, labels, fill, ...) {
  labels <- shorten(labels)
  room <- max(graphics::strwidth(labels, "inches", cex = 0.85)) / graphics::par("csi")
  local_par(mar = c(3.6, max(3.9, room + 1.5), 2.2, 1))
  upward <- rev(seq_along(labels))
  graphics::barplot(
    t(lengths[upward, rev(seq_along(fill)), drop = FALSE]),
    names.arg = labels[upward], beside = TRUE, horiz = TRUE, col = rev(fill), border = NA,
    space = c(0, 0.4), xlim = range(pretty(c(0, lengths, 1e-3))), ...
  )
}

plot_importance <- function(importance) {
  plot_horizontal_bars(
    cbind(pmax(importance$importance, 0)), importance$variable, colour("neutral"),
    main = "Importance", xlab = "Rise in log loss"
  )
}

plot_column <- function(values, y, description, name, weights = NULL,
                        samples = c("real", "fake")) {
  if (holds_categories(description) || !any(is.finite(values))) {
    return(plot_categories(values, y, description, name, weights))
  }
  limits <- plot_range(values)
  breaks <- seq(limits[1], limits[2], length.out = min(30, max(8, sqrt(length(y)) %/% 1.5)) + 1)
  if (all(values == round(values), na.rm = TRUE) && diff(limits) < 1e6) {
    step <- ceiling(breaks[2] - breaks[1])
    breaks <- seq(floor(limits[1]) - 0.5, limits[2] + step, step)
  }
  shares <- bin_shares(findInterval(values, breaks, TRUE), y, length(breaks) - 1, weights)
  unplaced <- format_percent(bin_shares(as.integer(!is.finite(values)), y, 1, weights))
  kinds <- paste(c("NA", "Inf")[c(anyNA(values), any(is.infinite(values)))], collapse = " or ")
  label <- if (nzchar(kinds)) paste0(kinds, ": ", toString(paste(unplaced, samples))) else "Value"
  open_panel(
    breaks, c(0, shares),
    list(main = shorten(name, 28), xlab = label, ylab = "Share of rows", xaxt = "n")
  )
  draw_column_axis(1, breaks, description)
  draw_histograms(shares, breaks)
}

# The range of the values without far outliers, and never empty.
plot_range <- function(values) {
  values <- values[is.finite(values)]
  if (length(values) == 0) {
    return(c(0, 1))
  }
  q <- stats::quantile(values, c(0, 0.01, 0.99, 1), na.rm = TRUE, names = FALSE)
  reach <- if (q[3] > q[2]) (q[3] - q[2]) / 2 else Inf
  limits <- c(max(q[1], q[2] - reach), min(q[4], q[3] + reach))
  if (diff(limits) > 1e-12 * abs(q[1])) limits else limits + c(-1, 1) * max(1, 1e-6 * abs(q[1]))
}

draw_column_axis <- function(side, limits, description) {
  if (holds_categories(description)) {
    at <- if (description$kind == "logical") 0:1 else seq_along(description$labels)
    graphics::axis(side, at, shorten(category_names(at, description), 10), las = 0)
  } else if (description$kind %in% c("date", "datetime")) {
    ticks <- pretty(decode_column(range(limits), description, round = FALSE), 4)
    graphics::axis(side, as.double(ticks), attr(ticks, "labels"), las = 0)
  } else {
    graphics::axis(side, las = 0)
  }
}

category_names <- function(values, description) {
  paste(decode_column(values, description))
}

# The eight values whose shares differ most.
plot_categories <- function(values, y, description, name, weights) {
  present <- sort(unique(values), na.last = TRUE)
  shares <- bin_shares(match(values, present), y, length(present), weights)
  shown <- sort(utils::head(order(-abs(shares[, 1] - shares[, 2])), 8))
  plot_horizontal_bars(
    shares[shown, , drop = FALSE], category_names(present[shown], description),
    colour(colnames(shares), 0.8),
    main = shorten(name, 28), xlab = "Share of rows"
  )
}

# The two of `columns` on whose joint grid of quartiles the samples differ most.
most_telling_pair <- function(values, y, columns) {
  bins <- vapply(columns, function(j) {
    cuts <- stats::quantile(values[, j], 1:3 / 4, na.rm = TRUE, names = FALSE, type = 1)
    if (anyNA(cuts)) integer(length(y)) else findInterval(values[, j], cuts)
  }, integer(length(y)))
  pairs <- utils::combn(length(columns), 2)
  gaps <- apply(pairs, 2, function(pair) {
    shares <- bin_shares(1 + 4 * bins[, pair[1]] + bins[, pair[2]], y, 16)
    sum(abs(shares[, "real"] - shares[, "fake"]))
  })
  columns[pairs[, which.max(gaps)]]
}

# Evenly spaced rows of each sample, interleaved so that neither hides the other.
plot_column_pair <- function(values, y, descriptions, names) {
  count <- min(class_sizes(y), 600)
  spaced <- function(rows) rows[spaced_rows(length(rows), count)]
  rows <- c(rbind(spaced(which(y == 1)), spaced(which(y == 0))))
  points <- values[rows, ]
  for (k in which(vapply(descriptions, holds_categories, TRUE))) {
    # Multiples of an irrational number spread points evenly, and leave R's random stream alone.
    points[, k] <- points[, k] + 0.6 * ((seq_along(rows) * sqrt(k + 1)) %% 1 - 0.5)
  }
  limits <- lapply(1:2, function(k) plot_range(points[, k]))
  names <- shorten(names, 28)
  open_panel(
    limits[[1]], limits[[2]],
    list(main = "Together", xlab = names[1], ylab = names[2], xaxt = "n", yaxt = "n")
  )
  for (k in 1:2) {
    draw_column_axis(k, limits[[k]], descriptions[[k]])
  }
  graphics::points(points, pch = 16, cex = 0.6, col = colour(c("real", "fake"), 0.5))
}
