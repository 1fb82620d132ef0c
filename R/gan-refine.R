# Refinement. If d tells real rows from draws, keeping each draw with a chance proportional to
# d / (1 - d) turns the generator's density into the data's. A refiner has `stages`, each fitted to
# the draws that pass those before. Their log odds add up, and a draw is kept for certain once they
# reach the `ceiling`. `acceptance` is the share of draws that pass.

# Bounds the cost of a refined row.
least_acceptance <- 0.03

fit_refiner <- function(model, data, refine) {
  if (isFALSE(refine) || nrow(data$held) == 0) {
    return(NULL)
  }
  data$train <- utils::head(data$train, 20000)
  size <- min(max(5 * nrow(data$train), 5000), 30000)
  plain <- draw_rows(model, size + 10000)
  spare <- plain[-seq_len(size), , drop = FALSE]
  pairs <- choose_pairs(data$train, model$coding)
  first <- fit_stage(data, plain[seq_len(size), , drop = FALSE], model$schema, pairs)
  if (!first$helps && !isTRUE(refine)) {
    return(NULL)
  }
  refiner <- list(pairs = pairs, stages = list(first), ceiling = 0, acceptance = 1)
  # Where the first trees found much, most of their work went into draws that no longer pass.
  if (first$helps && first$gain > 0.03) {
    passed <- draw_rows(model, size %/% 2, set_ceiling(refiner, spare, 0.15))
    second <- fit_stage(data, passed, model$schema, pairs)
    refiner$stages <- c(refiner$stages, if (second$helps) list(second))
  }
  set_ceiling(refiner, spare, least_acceptance)
}

# The draws' margins are already right, so a tree's first cut along a column gains nothing, and it
# misses clusters in the wrong places. Cuts along the sum and the difference of two columns find
# them. These are more columns for the six most correlated pairs, as linear relations.
choose_pairs <- function(values, coding) {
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

# A stage `helps` if its `trees` beat a constant on the held-out rows by a standard error. `gain` is
# the share of the log loss that they save.
fit_stage <- function(data, fake, schema, pairs) {
  sizes <- c(held = nrow(data$held), train = nrow(data$train), fake = nrow(fake))
  x <- apply_relations(rbind(data$held, data$train, fake), pairs)
  y <- rep(c(1, 1, 0), sizes)
  held_fakes <- ceiling(sizes[["fake"]] * sizes[["held"]] / sum(y))
  valid <- c(seq_len(sizes[["held"]]), nrow(x) + 1 - seq_len(held_fakes))
  trees <- fit_boost(
    x, y,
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
      trees = trees, gain = mean(gains) / trees$losses[1],
      helps = trees$rounds > 0 && mean(gains) > stats::sd(gains) / sqrt(length(y))
    ),
    fit_steepening(log_odds, y)
  )
}

# Trees that stop early have not had time to rule out the places where no real row falls. Below the
# `knee`, log odds therefore fall faster by `steepen`, as far as the held-out rows bear out.
fit_steepening <- function(log_odds, y) {
  knee <- stats::quantile(log_odds[y == 1], 0.03, names = FALSE)
  below <- pmin(log_odds - knee, 0)
  cost <- function(steepen) sum(row_losses(log_odds + steepen * below, y)) + 0.3 * steepen
  list(knee = knee, steepen = stats::optimize(cost, c(0, 10), tol = 0.01)$minimum)
}

# The ceiling is above nearly all the odds, unless that would let under `least` of the draws pass.
set_ceiling <- function(refiner, draws, least) {
  log_odds <- core_refiner_log_odds(refiner, draws, new_job("Refining"))
  acceptance <- function(ceiling) mean(exp(pmin(log_odds - ceiling, 0)))
  ceiling <- stats::quantile(log_odds, 0.998, names = FALSE)
  if (acceptance(ceiling) < least) {
    ceiling <- stats::uniroot(function(x) acceptance(x) - least, c(min(log_odds), ceiling))$root
  }
  replace(refiner, c("ceiling", "acceptance"), list(ceiling, acceptance(ceiling)))
}
