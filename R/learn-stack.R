# A stack turns the members' log ratios into one that is calibrated:
#   weights    one for each member, none negative; all 0 means "no difference"
#   intercept  added to the weighted sum
#   curve      NULL, or the knots and values of an increasing function that is applied last

clamp <- function(x, limit) {
  if (isTRUE(max(x, 0) <= limit && min(x, 0) >= -limit)) x else pmin.int(pmax.int(x, -limit), limit)
}

# The mean log loss with equal class shares, of each column. "No difference" scores log(2).
balanced_loss <- function(log_ratios, y, weights = NULL) {
  weights <- balancing_weights(y, weights)
  core_log_losses(log_ratios, y, weights / sum(weights))
}

# Linear between the knots, and constant past them.
follow_curve <- function(curve, x) {
  knots <- curve$knots
  piece <- findInterval(x, knots, all.inside = TRUE)
  along <- pmin.int(pmax.int((x - knots[piece]) / (knots[piece + 1] - knots[piece]), 0), 1)
  (1 - along) * curve$values[piece] + along * curve$values[piece + 1]
}

# `total` is the weighted sum of the members' log ratios.
apply_stack <- function(stack, total) {
  total <- total + stack$intercept
  clamp(if (is.null(stack$curve)) total else follow_curve(stack$curve, total), max_log_ratio)
}

stack_scores <- function(stack, scores) {
  apply_stack(stack, drop(scores %*% stack$weights))
}

# Chooses, by the log loss of the held-out `scores` plus a charge for each fitted number, among no
# difference, the first member as it is, that member rescaled, and a blend, the last two with or
# without a curve. With `eager`, "no difference" is not on offer. The attribute "evidence" is
# the gain over it, in nats, net of the charges.
fit_stack <- function(scores, y, eager = FALSE, weights = NULL) {
  weights <- balancing_weights(y, weights)
  charge <- max(2.5, log(sum(weights)) / 2)
  candidate <- function(stack, charges) {
    list(stack = stack, cost = core_log_losses(stack_scores(stack, scores), y, weights) + charges)
  }
  as_given <- function(weights, charges) candidate(list(weights = weights, intercept = 0), charges)
  fitted <- function(members) {
    stack <- nonnegative_regression(scores, y, weights, members, least_z = 1)
    if (all(stack$weights == 0)) {
      return(NULL)
    }
    # Each member after the first is one of several that might have been lucky.
    charges <- charge + 2 * sum(stack$weights[-1] > 0)
    curve <- fit_calibration(stack_scores(stack, scores), y, weights)
    bent <- if (!is.null(curve)) {
      list(candidate(c(stack, list(curve = curve)), charges + charge + length(curve$knots)))
    }
    c(list(candidate(stack, charges)), bent)
  }
  count <- ncol(scores)
  useful <- which(colSums(scores != 0) > 0)
  candidates <- c(
    list(if (eager) as_given(rep(1 / count, count), Inf) else as_given(double(count), 0)),
    if (1 %in% useful) c(list(as_given(c(1, double(count - 1)), 0.5)), fitted(1)),
    if (any(useful > 1)) fitted(useful)
  )
  costs <- vapply(candidates, .subset2, 0, "cost")
  structure(candidates[[which.min(costs)]]$stack, evidence = log(2) * sum(weights) - min(costs))
}

# Logistic regression on `columns` of the design, which drops those whose coefficient is negative or
# under `least_z` standard errors. Labels move a quarter of a row towards each other, so that
# samples which separate still get odds that their size can support.
nonnegative_regression <- function(design, y, weights, columns, least_z) {
  soft <- y + (1 - 2 * y) * 0.25 / (sum(weights) / 2 + 1)
  options <- list(ridge = 1e-3, least_z = least_z)
  fit <- core_nonnegative_regression(design[, columns], soft, weights, options)
  list(weights = replace(double(ncol(design)), columns, fit[-1]), intercept = fit[1])
}

# The increasing, piecewise linear function of the log ratios that fits best, if they allow one.
fit_calibration <- function(log_ratios, y, weights) {
  places <- order(log_ratios)
  probs <- c(0, 0.03, 0.1, 0.25, 0.4, 0.47, 0.53, 0.6, 0.75, 0.9, 0.97, 1)
  knots <- log_ratios[places[round(1 + probs * (length(places) - 1))]]
  knots <- knots[c(TRUE, diff(knots) > 1e-6)]
  if (length(knots) < 3 || sum(weights) < 100) {
    return(NULL)
  }
  # Rows of nearly the same score are pooled, which saves time and changes next to nothing.
  ends <- round(seq(0, length(places), length.out = min(length(places), 1000) + 1))
  pool <- function(values) diff(c(0, cumsum(values[places])[ends]))
  masses <- pool(weights)
  centres <- pool(weights * log_ratios) / masses
  ramps <- vapply(seq_along(knots[-1]), function(k) {
    pmin.int(pmax.int((centres - knots[k]) / (knots[k + 1] - knots[k]), 0), 1)
  }, centres)
  shares <- pool(weights * y) / masses
  fit <- nonnegative_regression(ramps, shares, masses, seq_len(ncol(ramps)), least_z = 0)
  # A trace of slope keeps the order of rows on the flat pieces.
  list(knots = knots, values = fit$intercept + cumsum(c(0, fit$weights)) + 1e-4 * knots)
}
