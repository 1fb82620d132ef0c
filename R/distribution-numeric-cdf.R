# The CDF and quantiles of a univariate distribution that is known only by its log density.

# Breaks for quadrature from the log density `f` alone. It is scanned on a geometric grid, ever
# further out until mass turns up, and each peak of the scan is then climbed.
breaks_from_peaks <- function(f, support) {
  # Formulas that are right wherever there is mass can give NaN far from it.
  height <- function(x) {
    values <- suppressWarnings(f(x))
    replace(values, !is.finite(values), -Inf)
  }
  origins <- c(0, support[is.finite(support)])
  for (reach in c(40, 400)) {
    offsets <- 2^seq(-reach, reach, length.out = 5121)
    x <- c(origins, outer(c(-offsets, offsets), origins, "+"))
    if (all(is.finite(support))) {
      x <- c(x, seq(support[1], support[2], length.out = 4097))
    }
    x <- sort(unique(x[x >= support[1] & x <= support[2]]))
    y <- height(x)
    if (!which.max(y) %in% c(1, length(x)) || (max(y) > -Inf && any(is.finite(support)))) {
      break
    }
  }
  if (max(y) == -Inf) {
    abort("`log_density` is -Inf at every point that was tried. Give `support` or a `sampler`.")
  }
  peaks <- which(y > c(-Inf, y[-length(y)]) & y >= c(y[-1], -Inf))
  peaks <- utils::head(peaks[order(-y[peaks])], 50)
  around <- lapply(peaks, function(i) {
    breaks_around_peak(height, x[max(i - 1, 1)], x[i], x[min(i + 1, length(x))])
  })
  # The scan itself, thinned, wherever it saw mass.
  massive <- which(y[-1] + log(diff(x)) > -20) + 1
  sort(unique(c(unlist(around), x[massive[massive %% 8 == 0 | !(massive - 1) %in% massive]])))
}

# Narrows [lower, upper] until the density is nearly level on it, and steps out geometrically.
breaks_around_peak <- function(height, lower, peak, upper) {
  reach <- upper - lower
  for (zoom in 1:250) {
    x <- sort(unique(c(peak, seq(lower, upper, length.out = 33))))
    y <- height(x)
    best <- which.max(y)
    sides <- c(max(best - 1, 1), min(best + 1, length(x)))
    lower <- x[sides[1]]
    peak <- x[best]
    upper <- x[sides[2]]
    if (y[best] - min(y[sides]) < 1) {
      break
    }
  }
  offsets <- (upper - lower) * 2^(0:1000)
  offsets <- offsets[offsets <= 2 * reach]
  x <- peak + c(-offsets, 0, offsets)
  x[height(x) >= y[best] - 100]
}

check_mass <- function(mass, subject) {
  if (!isTRUE(abs(mass - 1) < 0.02)) {
    abort(
      "The density of ", subject, " must integrate to 1, but quadrature finds ",
      format_number(mass), ". Normalise it, or give distribution() a `support`, `sampler` or ",
      "`cdf` that shows where its mass is."
    )
  }
}

# Panels on which the density is smooth, with the mass below each.
tabulate_cdf <- function(object) {
  if (!has_density(object)) {
    abort("This distribution has no CDF: give distribution() a `cdf` or a `log_density`.")
  }
  density <- function(x) exp(log_density(object, matrix(x)))
  marks <- landmarks(object)
  panels <- integrate_line(density, marks$breaks, marks$support)
  check_mass(panels$value, "this distribution")
  sorted <- order(panels$lower)
  list(
    density = density, breaks = c(panels$lower[sorted], max(panels$upper)),
    below = c(0, cumsum(panels$pieces[sorted])), mass = panels$value
  )
}

cdf_from_table <- function(table, x) {
  x <- pmin(pmax(x, table$breaks[1]), max(table$breaks))
  panel <- findInterval(x, table$breaks)
  below <- table$below[panel]
  # In batches, since each point takes 17 values of the density.
  for (first in seq(1, length(x), by = 20000)) {
    i <- first:min(first + 19999, length(x))
    below[i] <- below[i] + integrate_panels(table$density, table$breaks[panel[i]], x[i])$value
  }
  pmin(below / table$mass, 1)
}

# Newton's method within each quantile's panel, with bisection wherever it would leave the bracket.
quantiles_from_table <- function(table, probs) {
  panel <- findInterval(probs * table$mass, table$below, left.open = TRUE, all.inside = TRUE)
  lower <- table$breaks[panel]
  upper <- table$breaks[panel + 1]
  x <- lower / 2 + upper / 2
  open <- seq_along(probs)
  for (iteration in 1:100) {
    gap <- cdf_from_table(table, x[open]) - probs[open]
    lower[open[gap < 0]] <- x[open[gap < 0]]
    upper[open[gap >= 0]] <- x[open[gap >= 0]]
    unsettled <- abs(gap) > 1e-13 * probs[open]
    open <- open[unsettled]
    if (length(open) == 0) {
      break
    }
    step <- x[open] - gap[unsettled] * table$mass / table$density(x[open])
    inside <- step >= lower[open] & step <= upper[open]
    x[open] <- ifelse(inside, step, lower[open] / 2 + upper[open] / 2)
  }
  x
}
