# A proposal q tilted by classifiers. It is written as base(x) * exp(log weight) / normaliser.
#
# The base is what candidates are drawn from. It is q itself, or an even mixture of q and a `guide`
# that was fitted to the data, which reaches the places where q has too little mass to be sampled.
# The log weight starts at log(q / base), and each round adds its classifier's log ratio.

# The most candidates that a draw may cost on average.
max_candidates <- 200

# A label that the data lack has no code, and so no mass.
proposal_log_density <- function(fit, x) {
  if (fit$own_proposal || identical(fit$proposal$schema, fit$schema)) {
    return(log_density(fit$proposal, x))
  }
  recoded <- recode_table(x, fit$schema, fit$proposal$schema, "x")
  values <- log_density_anywhere(fit$proposal, recoded)
  replace(values, is.na(values), -Inf)
}

# log(base) and the log weight before any round, as two columns.
split_proposal <- function(fit, x) {
  proposal <- proposal_log_density(fit, x)
  base <- proposal
  if (!is.null(fit$guide)) {
    guide <- log_density(fit$guide, x)
    base <- pmax.int(proposal, guide) + log1p(exp(-abs(proposal - guide))) - log(2)
  }
  parts <- cbind(base, proposal - base, deparse.level = 0)
  parts[proposal == -Inf, ] <- -Inf
  parts
}

first_log_weights <- function(fit, x) {
  if (fit$own_proposal) double(nrow(x)) else split_proposal(fit, x)[, 2]
}

log_weights <- function(fit, x, start = first_log_weights(fit, x), rounds = fit$rounds) {
  for (round in rounds) {
    start <- core_apply_tilt(round, start, predict_log_ratio(round$model, x))
  }
  start
}

draw_from_proposal <- function(fit, n) {
  recode_table(draw(fit$proposal, n), fit$proposal$schema, fit$schema, "proposal")
}

draw_from_base <- function(fit, n) {
  if (is.null(fit$guide)) {
    return(draw_from_proposal(fit, n))
  }
  guided <- stats::runif(n) < 0.5
  x <- matrix(0, n, dimension(fit))
  if (any(guided)) x[guided, ] <- draw(fit$guide, sum(guided))
  if (!all(guided)) x[!guided, ] <- draw_from_proposal(fit, sum(!guided))
  x
}

# Candidates are drawn a batch at a time, so that they need not all be held.
batch_rows <- function(fit) {
  min(50000, ceiling(1e6 / dimension(fit)))
}

map_base_draws <- function(fit, n, f) {
  batches <- ceiling(n / batch_rows(fit))
  lapply(seq_len(batches), function(i) f(draw_from_base(fit, ceiling(n / batches))))
}

# The mean weight of fresh draws, to a relative standard error of 0.3% if the budget allows.
normalise <- function(fit) {
  wanted <- max(20000, (last_round(fit)$cost - 1) / 0.003^2)
  size <- min(wanted, 4e5, 1e7 / dimension(fit) + 20000)
  batches <- map_base_draws(fit, size, function(x) log_weights(fit, x))
  weights <- exp(unlist(batches) - fit$log_normaliser)
  fit$log_normaliser <- fit$log_normaliser + log(mean(weights))
  fit$normaliser_se <- stats::sd(weights) / mean(weights) / sqrt(length(weights))
  fit
}

# The share of base draws that rejection sampling keeps.
acceptance_rate <- function(fit) {
  if (length(fit$rounds) == 0) 1 else exp(fit$log_normaliser - last_round(fit)$cap)
}

last_round <- function(fit) {
  fit$rounds[[length(fit$rounds)]]
}

#' @export
log_density.discern_classifier_density <- function(object, x) {
  if (length(object$rounds) == 0) {
    return(proposal_log_density(object, x))
  }
  parts <- split_proposal(object, x)
  parts[, 1] + log_weights(object, x, parts[, 2]) - object$log_normaliser
}

#' @export
draw.discern_classifier_density <- function(object, n, ...) {
  if (length(object$rounds) == 0) {
    return(draw_from_proposal(object, n))
  }
  rate <- acceptance_rate(object)
  cap <- last_round(object)$cap
  draws <- matrix(0, n, dimension(object))
  done <- 0
  tried <- 0
  while (done < n) {
    check_intact(rate > 0.01 / max_candidates && tried * rate < 100 * (done + 10), "rounds")
    x <- draw_from_base(object, min(batch_rows(object), ceiling(1.1 * (n - done + 3) / rate)))
    kept <- utils::head(which(log(stats::runif(nrow(x))) < log_weights(object, x) - cap), n - done)
    draws[done + seq_along(kept), ] <- x[kept, ]
    done <- done + length(kept)
    tried <- tried + nrow(x)
  }
  draws
}
