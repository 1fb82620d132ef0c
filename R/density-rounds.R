# The rounds of fit_classifier_density(). Each tells the real rows from draws of the density so far,
# and multiplies that density by the classifier's odds if held-out rows bear it out.
# See tilted-density.R for the density itself.

# `real` is a list of the matrices `train` and `valid`. Adds `rounds` and their `log_normaliser`.
add_rounds <- function(fit, real, classifier, most) {
  while (length(fit$rounds) < most) {
    model <- learn_round(fit, real, classifier)
    round <- if (any(model$stack$weights > 0)) settle_round(fit, model, real$valid)
    if (is.null(round) || !is_clear_gain(fit, round)) {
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
fakes_per_row <- function(rows) {
  min(10, 1 + 16000 / rows)
}

# The held-out rows both stop the learners and weigh them.
learn_round <- function(fit, real, classifier) {
  sizes <- vapply(real, nrow, 0L)
  fake <- lapply(sizes * fakes_per_row(sum(sizes)), function(n) resample(fit, ceiling(n)))
  parts <- list(real$train, fake$train, real$valid, fake$valid)
  part <- rep(1:4, vapply(parts, nrow, 0L))
  samples <- list(x = do.call(rbind, parts), y = part %% 2L, schema = fit$schema)
  split <- list(rows = which(part <= 2), train = which(part <= 2), valid = which(part > 2))
  fit_on_split(samples, split, classifier)
}

# Chooses how much of the classifier's log ratio to take, and measures what that gains.
settle_round <- function(fit, model, valid) {
  score <- function(x) cbind(log_weights(fit, x), predict_log_ratio(model, x))
  pool <- do.call(rbind, map_base_draws(fit, pool_size(fit, 15000), score))
  held_out <- score(valid)
  before <- held_out[, 1] - log_mean_exp(pool[, 1])
  # A classifier can extrapolate to huge odds where there are rows of neither kind.
  peaks <- c(max_log_ratio, stats::quantile(held_out[, 2], c(0.997, 0.98), names = FALSE))
  steps <- c(1, 1, 1, 0.75, 0.75, 0.5, 0.25)
  rounds <- Map(steps, steps * peaks[c(1, 2, 3, 1, 2, 1, 1)], f = function(step, ceiling) {
    round <- bound_round(list(step = step, ceiling = ceiling), pool, 1 / (5 * nrow(valid)))
    weights <- apply_round(round, pool[, 1], pool[, 2])
    round$log_normaliser <- log_mean_exp(weights)
    change <- exp(weights - round$log_normaliser) - exp(pool[, 1] - log_mean_exp(pool[, 1]))
    gains <- apply_round(round, held_out[, 1], held_out[, 2]) - round$log_normaliser - before
    variance <- stats::var(gains) / length(gains) + stats::var(change) / length(change)
    cost <- mean(exp(2 * (weights - round$log_normaliser)))
    c(round, gain = mean(gains), gain_se = sqrt(variance), cost = cost)
  })
  c(list(model = model), rounds[[which.max(vapply(rounds, .subset2, 0, "gain"))]])
}

# The floor leaves the density at least `kept` times what it was, so that its tails survive. The cap
# bounds the weights, which makes rejection sampling exact.
bound_round <- function(round, pool, kept) {
  round <- c(round, floor = -Inf, cap = Inf)
  round$cap <- lowest_cap(apply_round(round, pool[, 1], pool[, 2]))
  growth <- log_mean_exp(apply_round(round, pool[, 1], pool[, 2])) - log_mean_exp(pool[, 1])
  round$floor <- growth + log(kept)
  round
}

# A cap of at most `max_candidates` times the mean weight, lowered while it costs next to no mass.
lowest_cap <- function(log_weights) {
  sorted <- sort.int(log_weights, decreasing = TRUE, method = "radix")
  weights <- exp(pmax(sorted - sorted[1], -700))
  capped_means <- ((seq_along(weights) - 1) * weights + rev(cumsum(rev(weights)))) / length(weights)
  first <- which(weights <= max_candidates * capped_means)[1]
  sorted[1] + log(weights[max(which(capped_means >= 0.9995 * capped_means[first]))])
}

log_mean_exp <- function(x) {
  top <- max(x)
  top + log(mean(exp(x - top)))
}
