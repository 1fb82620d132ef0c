# Fitting a correction (see correct.R). Each round tells the real rows from the corrected draws so
# far, and multiplies the weights by a power of the classifier's odds if held-out rows bear it out.
#
# `real` is a list of the encoded `values`, their `schema`, `weights` and `units` (NULL for equal
# weights, and for a unit a row), `held` (which rows stop the learners and judge the rounds), and
# perhaps `min_count`.

# The most candidates that a draw may cost on average.
max_candidates <- 200

# In nats a row. A smaller gain would not repay the time that a round adds to every draw.
least_round_gain <- 0.002

# `classifier` is as in check_classifier(), or a function of the samples and a split that gives a
# model for round_log_ratio(), or NULL if it finds nothing.
#   rounds      the most to run
#   level       the confidence with which a round must gain; at 0 any model is kept
#   candidates  the most that a draw may cost on average
#   lost_mass   the share of the mass that may be cut off the largest weights, to speed the draws
#   effort      multiplies the number of fake rows
#   last_gain   a round that gains fewer nats than this is the last
#   rake_to     NULL, or real rows whose margins are to be restored afterwards
fit_correction <- function(generator, real, classifier, rounds, level = 0.95,
                           candidates = max_candidates, lost_mass = 0.002, effort = 1,
                           last_gain = -Inf, rake_to = NULL) {
  correction <- new_correction()
  limits <- list(most_candidates = candidates, lost_mass = lost_mass)
  sizes <- c(train = sum(!real$held), valid = sum(real$held))
  sizes <- ceiling(sizes * effort * fakes_per_row(sum(sizes), generator$width))
  pools <- list(train = list(), valid = list())
  # No classifier is shown the candidates that judge it.
  judges <- list()
  while (length(correction$rounds) < rounds) {
    even <- length(correction$rounds) == 0 && is.null(generator$log_weight)
    pools <- Map(pools, sizes, f = function(pool, n) {
      fill_pool(pool, correction, generator, if (even) n else 2 * n, least = n)
    })
    model <- learn_round(real, Map(resample, pools, sizes), classifier)
    if (is.null(model)) {
      break
    }
    judges <- fill_pool(judges, correction, generator, 15000, least = if (even) 15000 else 30000)
    round <- settle_round(correction, generator, model, judges, real, limits)
    if (level > 0 && !is_clear_gain(round, real, level)) {
      break
    }
    correction$rounds <- c(correction$rounds, list(round))
    correction$log_normaliser <- round$log_normaliser
    if (round$gain < last_gain) {
      break
    }
  }
  if (!is.null(rake_to)) {
    correction <- add_raking(correction, generator, rake_to, limits, judges)
  }
  correction
}

is_clear_gain <- function(round, real, level) {
  units <- if (is.null(real$units)) sum(real$held) else length(unique(real$units[real$held]))
  units > 1 && round$gain > max(least_round_gain, stats::qt(level, units - 1) * round$gain_se)
}

# Ten fake rows for each real one, and fewer once that would be many.
fakes_per_row <- function(rows, columns) {
  min(10, 1 + min(16000, 6e6 / columns) / rows)
}

# The held-out rows both stop the learners and weigh them.
learn_round <- function(real, fake, classifier) {
  valid <- c(real$held, rep(c(FALSE, TRUE), vapply(fake, nrow, 0L)))
  samples <- stack_samples(
    real$values, core_stack_rows(fake), real$schema,
    list(real$weights, NULL), list(real$units, NULL)
  )
  samples$min_count <- real$min_count
  split <- list(rows = which(!valid), train = which(!valid), valid = which(valid))
  if (is.function(classifier)) {
    return(classifier(samples, split))
  }
  model <- fit_on_split(samples, split, classifier)
  if (any(model$stack$weights > 0)) model
}

round_log_ratio <- function(model, x, rows = seq_len(nrow(x))) {
  predict <- if (is.null(model[["pairs"]])) predict_log_ratio else predict_oblique
  predict(model, x, rows)
}

# Chooses by the held-out rows how much of the classifier's log ratio to take: a `step`, and a
# `ceiling` on the product. See settle_tilt() in the core for the floor and the cap.
settle_round <- function(correction, generator, model, judges, real, limits) {
  pool <- cbind(
    pool_log_weights(judges),
    unlist(lapply(judges, function(batch) round_log_ratio(model, batch$x)))
  )
  held <- real$values[real$held, , drop = FALSE]
  before <- log_weights(correction, held, first_log_weights(generator, held))
  log_ratios <- round_log_ratio(model, held)
  peaks <- c(max(pool[, 2], log_ratios), stats::quantile(log_ratios, c(0.997, 0.98), names = FALSE))
  # Learners that stop early understate the odds, so a step may pass 1.
  steps <- c(1, 1, 1, 1.25, 1.25, 1.6, 0.75, 0.75, 0.5, 0.25)
  options <- c(limits, list(
    steps = steps, ceilings = steps * peaks[c(1, 2, 3, 1, 3, 2, 1, 2, 1, 1)],
    least_kept = 1 / (5 * nrow(held))
  ))
  rounds <- lapply(core_settle_tilts(pool, options, new_job("Weighing the round")), function(tilt) {
    gains <- core_apply_tilt(tilt, before, log_ratios) - before - tilt$log_change
    gain <- unit_mean(gains, real$weights[real$held], real$units[real$held])
    c(
      tilt[c("step", "ceiling", "floor", "cap", "log_normaliser", "cost")],
      gain = gain[["estimate"]], gain_se = sqrt(gain[["se"]]^2 + tilt$change_variance)
    )
  })
  c(list(model = model), rounds[[which.max(vapply(rounds, .subset2, 0, "gain"))]])
}
