# Refinement. If d tells real rows from draws, keeping each draw with a chance proportional to
# d / (1 - d) turns the generator's density into the data's. A refiner has `stages` that a draw must
# pass in turn, each fitted to the draws that pass those before. A stage keeps a draw for certain
# once its log odds reach the `ceiling`. `acceptance` is the share of draws that pass them all.

# Bounds the cost of a refined row.
least_acceptance <- 0.03

fit_refiner <- function(model, data, refine) {
  if (isFALSE(refine) || nrow(data$held) == 0) {
    return(NULL)
  }
  data$train <- utils::head(data$train, 20000)
  size <- min(max(5 * nrow(data$train), 5000), 30000)
  pairs <- choose_refiner_pairs(data$train, model$coding)
  learn <- function(size, before) {
    fit_stage(data, draw_rows(model, size + spare_draws, before), model$schema, pairs)
  }
  first <- learn(size, NULL)
  if (!first$helps && !isTRUE(refine)) {
    return(NULL)
  }
  none <- list(pairs = pairs, stages = list(), acceptance = 1)
  # Where the first trees found much, most of their work went into draws that no longer pass.
  if (first$helps && first$gain > 0.03) {
    before <- add_stage(none, first, 0.1)
    second <- learn(size %/% 2, before)
    if (second$helps) {
      return(add_stage(before, second, least_acceptance))
    }
  }
  add_stage(none, first, least_acceptance)
}

# The draws' margins are already right, so a tree's first cut along a column gains nothing, and it
# misses clusters in the wrong places. Cuts along the sum and the difference of two columns find
# them. These are more columns for the six most correlated pairs, as linear relations.
choose_refiner_pairs <- function(values, coding) {
  columns <- coding$numbers
  x <- values[spaced_rows(nrow(values), 2000), columns, drop = FALSE]
  spreads <- vapply(seq_along(columns), function(j) {
    diff(stats::quantile(x[, j], c(0.05, 0.95), na.rm = TRUE, names = FALSE))
  }, 0)
  usable <- which(spreads > 0)
  ranks <- vapply(usable, function(j) rank(x[, j]), double(nrow(x)))
  strength <- if (length(usable) > 1) abs(correlation_of(ranks)) else diag(1)
  pairs <- which(upper.tri(strength), arr.ind = TRUE)
  pairs <- pairs[utils::head(order(-strength[pairs]), 6), , drop = FALSE]
  first <- rep(usable[pairs[, 1]], 2)
  second <- rep(usable[pairs[, 2]], 2)
  slopes <- rep(c(1, -1), each = nrow(pairs)) * spreads[first] / spreads[second]
  lapply(seq_along(first), function(k) {
    new_linear_relation(ncol(values) + k, columns[c(first[k], second[k])], c(1, slopes[k]))
  })
}

# The trees do not learn from this many of the draws, whose odds set the ceiling.
spare_draws <- 4000

# A stage `helps` if its `trees` beat a constant on the held-out rows by a standard error. `gain` is
# the share of the log loss that they save.
fit_stage <- function(data, fake, schema, pairs) {
  sizes <- c(held = nrow(data$held), train = nrow(data$train), fake = nrow(fake) - spare_draws)
  x <- apply_relations(core_stack_rows(list(data$held, data$train, fake)), pairs)
  y <- rep(c(1, 1, 0), sizes)
  spare <- length(y) + seq_len(spare_draws)
  held_fakes <- ceiling(sizes[["fake"]] * sizes[["held"]] / sum(y))
  valid <- c(seq_len(sizes[["held"]]), length(y) + 1 - seq_len(held_fakes))
  trees <- fit_boost(
    x, c(y, double(spare_draws)),
    levels = c(label_counts(schema), integer(length(pairs))),
    train = seq_along(y)[-valid], valid = valid,
    leaves = min(max(sizes[["train"]] %/% 20, 16), 64), rate = 0.2, rounds = 150, bins = 255,
    # A leaf spans several real rows, so that the trees cannot single one out.
    min_leaf = 6 * length(y) / sum(y)
  )
  y <- y[valid]
  log_odds <- predict_boost(trees, x, valid)
  gains <- row_losses(stats::qlogis(mean(y)), y) - row_losses(log_odds, y)
  c(
    list(
      trees = trees, spare = predict_boost(trees, x, spare), gain = mean(gains) / trees$losses[1],
      helps = trees$rounds > 0 && mean(gains) > stats::sd(gains) / sqrt(length(y))
    ),
    fit_steepening(log_odds, y)
  )
}

# Trees that stop early have not had time to rule out the places where no real row falls. Below the
# `knee`, log odds therefore fall faster by `steepen`. That is over twice what the held-out rows
# bear out, since an impossible row is a worse fault than a thin tail.
fit_steepening <- function(log_odds, y) {
  below <- function(share) stats::quantile(log_odds[y == 1], share, names = FALSE)
  knee <- below(0.03)
  cost <- function(by) sum(row_losses(steepened(log_odds, knee, by), y)) + 0.3 * by
  list(knee = below(0.08), steepen = 1 + 2 * stats::optimize(cost, c(0, 10), tol = 0.01)$minimum)
}

steepened <- function(log_odds, knee, steepen) {
  log_odds + steepen * pmin(log_odds - knee, 0)
}

# The ceiling is above nearly all the odds, unless under `least` of the generator's draws would then
# pass every stage.
add_stage <- function(refiner, stage, least) {
  log_odds <- steepened(stage$spare, stage$knee, stage$steepen)
  acceptance <- function(ceiling) refiner$acceptance * mean(exp(pmin(log_odds - ceiling, 0)))
  ceiling <- stats::quantile(log_odds, 0.998, names = FALSE)
  if (acceptance(ceiling) < least) {
    ceiling <- stats::uniroot(function(x) acceptance(x) - least, c(min(log_odds), ceiling))$root
  }
  stage <- c(stage[c("trees", "knee", "steepen")], ceiling = ceiling)
  list(
    pairs = refiner$pairs, stages = c(refiner$stages, list(stage)), acceptance = acceptance(ceiling)
  )
}

row_losses <- function(log_ratios, y) {
  -stats::plogis((2 * y - 1) * log_ratios, log.p = TRUE)
}
