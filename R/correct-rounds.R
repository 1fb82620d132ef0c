# The rounds of fit_classifier_density(). Each tells the real rows from draws of the density so far,
# and multiplies that density by the classifier's odds if held-out rows bear it out.
# See correct-density.R for the density itself.

# `real` is a list of the matrices `train` and `valid`. Adds `rounds` and their `log_normaliser`.
add_rounds <- function(fit, real, classifier, most) {
  sizes <- vapply(real, nrow, 0L)
  sizes <- ceiling(sizes * fakes_per_row(sum(sizes), dimension(fit)))
  fake_pools <- list(train = list(), valid = list())
  # No classifier is shown the draws that judge it.
  judges <- list()
  while (length(fit$rounds) < most) {
    if (length(fit$rounds) == 0) {
      fake <- lapply(sizes, draw_from_proposal, fit = fit)
    } else {
      fake_pools <- Map(function(pool, n) fill_pool(pool, fit, 2 * n, least = n), fake_pools, sizes)
      fake <- Map(resample, fake_pools, sizes, list(fit))
    }
    model <- learn_round(real, fake, fit$schema, classifier)
    if (!any(model$stack$weights > 0)) {
      break
    }
    judges <- fill_pool(judges, fit, 15000)
    round <- settle_round(fit, model, judges, real$valid)
    if (!is_clear_gain(fit, round)) {
      break
    }
    fit$rounds <- c(fit$rounds, list(round))
    fit$log_normaliser <- round$log_normaliser
  }
  fit
}

# The package's own proposal gains again from its other folds, so it is the harder to beat.
is_clear_gain <- function(fit, round) {
  level <- if (fit$own_proposal) 0.99 else 0.95
  round$gain > max(0.002, stats::qt(level, fit$held_out - 1) * round$gain_se)
}

# Ten fake rows for each real one, and fewer once that would be many.
fakes_per_row <- function(rows, columns) {
  min(10, 1 + min(16000, 6e6 / columns) / rows)
}

# The held-out rows both stop the learners and weigh them.
learn_round <- function(real, fake, schema, classifier) {
  parts <- list(real$train, fake$train, real$valid, fake$valid)
  part <- rep(1:4, vapply(parts, nrow, 0L))
  samples <- list(x = core_stack_rows(parts), y = part %% 2L, schema = schema)
  split <- list(rows = which(part <= 2), train = which(part <= 2), valid = which(part > 2))
  fit_on_split(samples, split, classifier)
}

# Chooses how much of the classifier's log ratio to take, and measures what that gains; see
# settle_tilt() in the core.
settle_round <- function(fit, model, judges, valid) {
  pool <- do.call(rbind, lapply(judges, function(batch) {
    cbind(batch$log_weights, predict_log_ratio(model, batch$x))
  }))
  held_out <- cbind(log_weights(fit, valid), predict_log_ratio(model, valid))
  peaks <- c(max_log_ratio, stats::quantile(held_out[, 2], c(0.997, 0.98), names = FALSE))
  steps <- c(1, 1, 1, 0.75, 0.75, 0.5, 0.25)
  options <- list(
    steps = steps, ceilings = steps * peaks[c(1, 2, 3, 1, 2, 1, 1)],
    most_candidates = max_candidates, least_kept = 1 / (5 * nrow(valid))
  )
  rounds <- core_settle_tilts(pool, held_out, options, new_job("Weighing the round"))
  c(list(model = model), rounds[[which.max(vapply(rounds, .subset2, 0, "gain"))]])
}
