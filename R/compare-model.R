# A sample against a distribution: what its density adds to its draws.

# A step above this many of the model's standard deviations is no longer mere rounding: it would
# hide the model's shape.
coarsest_step <- 0.5

# Any sample of recorded values differs from a continuous model in its last digit. So the `drawn`
# side of a `pair` from read_table_pair() is rounded as the sample is. Adds the `steps` and a note.
round_draws <- function(pair, drawn) {
  if (sum(drawn) != 1) {
    return(pair)
  }
  draws <- pair$values[[which(drawn)]]
  steps <- double(ncol(draws))
  for (j in which(!is_discrete(pair$schema))) {
    grid <- profile_column(pair$values[[which(!drawn)]][, j], margin = FALSE)$grid
    rounded <- snap_values(draws[, j], grid)
    spread <- stats::sd(rounded[is.finite(rounded)])
    # Draws that are on a grid of their own are the model's claim about precision.
    if (isTRUE(grid[["step"]] > 0 && grid[["step"]] <= coarsest_step * spread) &&
          profile_column(draws[, j], margin = FALSE)$grid[["step"]] == 0) {
      draws[, j] <- rounded
      steps[j] <- grid[["step"]]
    }
  }
  if (any(steps > 0)) {
    pair$values[[which(drawn)]] <- draws
    pair$steps <- steps
    pair$notes <- c(pair$notes, paste0(
      "The model's draws were rounded as the sample is, in ",
      name_columns(pair$schema$names[steps > 0]), "."
    ))
  }
  pair
}

# The log density of the samples' `model` at some rows, or NULL if there is none.
model_log_density <- function(samples, rows) {
  model <- samples$model
  if (is.null(model) || !has_density(model)) {
    return(NULL)
  }
  logs_at <- function(x) {
    log_density_anywhere(model, recode_table(x, samples$schema, model$schema, "the sample"))
  }
  x <- samples$x[rows, , drop = FALSE]
  logs <- logs_at(x)
  ends <- which(is.infinite(logs))
  if (length(ends) > 0 && !is.null(samples$steps)) {
    # Rounding can carry a value to the end of the support, or past it by half a step.
    draws <- samples$x[samples$y == samples$model_y, , drop = FALSE]
    for (j in which(samples$steps > 0)) {
      inward <- sign(stats::median(draws[, j], na.rm = TRUE) - x[ends, j])
      x[ends, j] <- x[ends, j] + inward * samples$steps[j] / 2
    }
    logs[ends] <- logs_at(x[ends, , drop = FALSE])
  }
  logs
}

# Adds the model's `log_densities` at the rows of the other sample. One such row where the model has
# no mass settles the question.
with_model_density <- function(samples) {
  if (!is.null(samples$model)) {
    samples$log_densities <- model_log_density(samples, which(samples$y != samples$model_y))
    samples$impossible <- sum(samples$log_densities == -Inf, na.rm = TRUE)
  }
  samples
}

impossible_note <- function(samples) {
  if (isTRUE(samples$impossible > 0)) {
    paste0("The model has no mass at ", count_of(samples$impossible, "row"), " of the sample.")
  }
}

# A family of terms (see compare-permutation-tests.R) in the model's log density: its square, which
# far outliers rule, and the first cosines of its rank, which are Neyman's smooth test of the tail
# probability.
model_family <- function(samples, rows) {
  logs <- model_log_density(samples, rows)
  if (!any(is.finite(logs))) {
    return(NULL)
  }
  logs <- pmin(replace(logs, !logs > -Inf | is.na(logs), min(logs[is.finite(logs)])), 1e100)
  smooth <- cos(outer(pi * (rank(logs) - 0.5) / length(logs), 1:4))
  polynomials <- qr.Q(qr(cbind(1, logs, clamp(logs - mean(logs), 1e100)^2)))[, -1]
  list(values = cbind(polynomials, smooth) * sqrt(length(logs)), evidence = function(z) {
    joint_evidence(list(z[, 1]^2, z[, 2]^2, rowSums(z[, -(1:2)]^2)), c(1, 2, 1))
  })
}

# KL of the sample from the model is E log(p / q). No classifier can learn that ratio where the
# model draws nothing, but a Gaussian mixture r, fitted to the other folds, gives E log(r / q),
# which is short of it only by KL(p, r). Returns the `estimate` and `se`, or NULL where the sample
# is not continuous.
known_density_kl <- function(samples) {
  if (isTRUE(samples$impossible > 0)) {
    return(c(estimate = Inf, se = 0))
  }
  rows <- which(samples$y != samples$model_y)
  x <- samples$x[rows, , drop = FALSE]
  if (is.null(samples$log_densities) || nrow(x) < 50 || ncol(x) > 50 ||
        !core_all_finite(samples$log_densities) || any(is_discrete(samples$schema)) ||
        !all(apply(x, 2, is_continuous))) {
    return(NULL)
  }
  fold <- deal_folds(samples, rows, 4)
  weights <- samples$weights[rows]
  terms <- -samples$log_densities
  for (k in unique(fold)) {
    mixture <- fit_mixture(x[fold != k, , drop = FALSE], k = 1:8, weights = weights[fold != k])
    terms[fold == k] <- terms[fold == k] + log_density(mixture, x[fold == k, , drop = FALSE])
  }
  unit_mean(terms, weights, samples$units[rows])
}

# Whether the values have a density: many are distinct, and none is a point mass.
is_continuous <- function(values) {
  core_all_finite(values) && length(unique(values)) > min(0.5 * length(values), 200) &&
    max(tabulate(number_groups(values))) <= max(3, 0.03 * length(values))
}
