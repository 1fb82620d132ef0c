# How good draws are, by the held-out rows. Two things can be wrong: they can be told from real
# rows, or they sit closer to the training rows than new real rows would.

judged_draws <- function(data) {
  min(nrow(data$train), 3000) + 1000
}

# A data frame with a row for each checkpoint.
judge_checkpoints <- function(run, model, data) {
  checks <- data.frame(step = run$steps, tv = NA_real_, tv_se = NA_real_, copy_share = NA_real_)
  if (nrow(data$held) == 0) {
    return(checks)
  }
  reference <- copy_reference(model, data)
  # The same noise for each, so that their differences are less noisy than their scores.
  seed <- sample.int(.Machine$integer.max, 1)
  for (k in seq_along(run$steps)) {
    checks[k, -1] <- with_seed(seed, {
      candidate <- calibrate_generator(model, run$checkpoints[[k]]$generator, 3000)
      judge_draws(draw_rows(candidate, judged_draws(data)), model, data, reference)
    })
  }
  checks
}

# Copies count as distance: a generator that replays a share of its rows is at least that far from
# the population. Later generators are finer than the judge can see, so they win near ties.
best_checkpoint <- function(checks, held_out) {
  if (held_out == 0) {
    return(nrow(checks))
  }
  score <- checks$tv + pmax(2 * checks$copy_share - 1, 0)
  max(which(score <= min(score) + 1 / sqrt(held_out)))
}

judge_draws <- function(draws, model, data, reference = copy_reference(model, data)) {
  if (nrow(data$held) == 0) {
    return(list(tv = NA_real_, tv_se = NA_real_, copy_share = NA_real_))
  }
  c(held_out_tv(draws, model$schema, data), copy_share = copy_share(draws, model, reference))
}

# Trees learn from training rows and as many draws. The share of held-out rows that they call real,
# less the share of 1,000 other draws, estimates a lower bound on the TV.
held_out_tv <- function(draws, schema, data) {
  learnt <- nrow(draws) - 1000
  x <- core_stack_rows(list(data$train[seq_len(learnt), , drop = FALSE], draws, data$held))
  y <- rep(c(1, 0, 1), c(learnt, nrow(draws), nrow(data$held)))
  train <- seq_len(2 * learnt)
  trees <- fit_boost(
    x, y, levels = label_counts(schema), train = train, rounds = 40, rate = 0.25, leaves = 16
  )
  called_real <- split(predict_boost(trees, x, seq_along(y)[-train]) > 0, y[-train])
  shares <- vapply(called_real, mean, 0)
  # Two more verdicts of each kind keep the standard error positive.
  eased <- (shares * lengths(called_real) + 2) / (lengths(called_real) + 4)
  list(
    tv = max(shares[[2]] - shares[[1]], 0),
    tv_se = sqrt(sum(eased * (1 - eased) / lengths(called_real)))
  )
}

copy_reference <- function(model, data) {
  real <- rbind(data$held, utils::head(data$train, 10000))
  list(cells = encode_cells(real, model$coding, whiten = FALSE), held_out = nrow(data$held))
}

# The share of draws that would be nearer to a training row than to any held-out row, were there as
# many of each: 0.5 is ideal, and 1 is copying.
copy_share <- function(draws, model, reference) {
  cells <- encode_cells(utils::head(draws, 2000), model$coding, whiten = FALSE)
  held <- mean(
    core_gan_nearest(cells, reference$cells, reference$held_out, model$design, new_job("Comparing"))
  )
  pull <- c(1 - held, held) / c(
    nrow(reference$cells$levels) - reference$held_out, reference$held_out
  )
  pull[1] / sum(pull)
}
