# Differences too faint for a classifier to prove on held-out rows. They are measured as the shift
# between two unit normals that has the same divergences.

shift_divergences <- function(shift) {
  tv <- 2 * stats::pnorm(shift / 2) - 1
  # The log ratio of a row is N(shift^2 / 2, shift^2).
  ratios <- outer(shift, normal_nodes) + shift^2 / 2
  cbind(
    tv = tv, js = pmax(0, log(2) + rowMeans(stats::plogis(ratios, log.p = TRUE))),
    kl = shift^2 / 2, kl_reverse = shift^2 / 2, auc = stats::pnorm(shift / sqrt(2)),
    hellinger = sqrt(-expm1(-shift^2 / 8))
  )
}

# Equally likely points with the mean and variance of a standard normal.
normal_nodes <- local({
  nodes <- stats::qnorm(stats::ppoints(12))
  nodes / sqrt(mean(nodes^2))
})

# The shift in one of `columns` that the test finds four times in five. The largest z of the
# columns' means has about a third of the error rate. `freedom` is that of the standard error.
hidden_shift <- function(sizes, columns, conf.level, freedom = sum(sizes) - 2) {
  level <- (1 - conf.level) / 3 / columns
  needed <- stats::qt(level / 2, freedom, lower.tail = FALSE) + stats::qt(0.8, freedom)
  needed * sqrt(sum(1 / pmin(sizes, term_rows(columns) / 2)))
}

hidden_tv <- function(...) {
  shift_divergences(hidden_shift(...))[[1, "tv"]]
}

# At this shift two normals all but separate.
plain_shift <- 7

samples_hidden_shift <- function(samples, conf.level = 0.95) {
  sizes <- class_sizes(samples$y, samples$weights) * min(samples$captured, 1)
  freedom <- max(1, telling_units(samples) - 2)
  min(hidden_shift(sizes, ncol(samples$x), conf.level, freedom), plain_shift)
}

# The number of independent units that a shift between the samples rests on, in effect: the squared
# z of the label itself. A few clusters beside many rows count as a few.
telling_units <- function(samples) {
  if (is.null(samples$weights)) {
    return(length(samples$y))
  }
  sum(term_contrast(samples, samples$rows, cbind(samples$y))$parts)^2
}

# The `hidden` of discern(). The signs of k units can be flipped to a p-value of 2^(1 - k) at least,
# so with very few, a shift of any size may go unseen.
samples_hidden_tv <- function(samples, conf.level) {
  if (2^(1 - telling_units(samples)) > (1 - conf.level) / 2) {
    return(1)
  }
  shift_divergences(samples_hidden_shift(samples, conf.level))[[1, "tv"]]
}

# An effect that is neither invisible nor plain is about three standard errors.
faint_variance <- 9

# Bayesian model averaging over "no difference", with prior probability 1/2, and a normal effect in
# each single term, most likely a mean. Returns the posterior `estimate` and `se` of each measure.
faint_divergences <- function(samples, terms) {
  contrast <- term_contrast(samples, terms$rows, terms$values)
  counts <- c(terms$means, ncol(terms$values) - terms$means)
  priors <- rep(c(0.7, 0.3) / counts, counts)
  kept <- faint_variance / (1 + faint_variance)
  logs <- c(0, log(priors) + (kept * contrast$z^2 - log1p(faint_variance)) / 2)
  chances <- proportions(exp(logs - max(logs)))
  effects <- abs(outer(kept * contrast$z, sqrt(kept) * normal_nodes, "+")) * contrast$unit
  # The standard deviation of all rows includes the effect. A term with rare values moves less mass
  # than a normal one does.
  moved <- colMeans(abs(standardise_columns(terms$values))) / sqrt(2 / pi)
  shifts <- c(0, moved * effects / sqrt(pmax(1 - effects^2 / 4, 0.1)))
  chances <- c(chances[1], rep(chances[-1] / length(normal_nodes), length(normal_nodes)))
  measures <- shift_divergences(shifts)
  estimates <- drop(chances %*% measures)
  cbind(estimate = estimates, se = sqrt(drop(chances %*% centre_columns(measures, estimates)^2)))
}
