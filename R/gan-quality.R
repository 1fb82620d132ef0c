# How good draws are. Two things can be wrong: they can be told from real rows, or they sit closer
# to the training rows than new real rows would. `parts` is from split_table().

# A data frame with a row for each checkpoint, by the tuning rows.
judge_checkpoints <- function(run, model, parts) {
  checks <- data.frame(step = run$steps, tv = NA_real_, tv_se = NA_real_, copy_share = NA_real_)
  if (is.null(parts$tune)) {
    return(checks)
  }
  learnt <- head_rows(parts$train, 2000)
  reference <- copy_reference(model, parts$train, parts$tune)
  # The same noise for each, so that their differences are less noisy than their scores.
  seed <- sample.int(.Machine$integer.max, 1)
  for (k in seq_along(run$steps)) {
    checks[k, -1] <- with_seed(seed, {
      candidate <- calibrate_generator(model, run$checkpoints[[k]]$generator, 3000, passes = 0)
      draws <- pool_labels(model$layer, plain_rows(candidate, nrow(learnt$values) + 1000))
      c(quick_tv(learnt, parts$tune, draws, model$schema), copy_share(draws, model, reference)[1])
    })
  }
  checks
}

# Copies count as distance: a generator that replays a share of its rows is at least that far from
# the population. Later generators are finer than the judge can see, so they win near ties.
best_checkpoint <- function(checks, tune) {
  if (is.null(tune)) {
    return(nrow(checks))
  }
  score <- checks$tv + pmax(2 * checks$copy_share - 1, 0)
  max(which(score <= min(score) + 1 / sqrt(length(unique(tune$units)))))
}

# A few trees learn from some training rows and as many draws. The share of tuning rows that they
# call real, less the share of the other draws, is a lower estimate of the TV that ranks generators.
quick_tv <- function(learnt, tune, draws, schema) {
  n <- nrow(learnt$values)
  x <- core_stack_rows(list(learnt$values, draws, tune$values))
  y <- rep(c(1, 0, 1), c(n, nrow(draws), nrow(tune$values)))
  weights <- if (!is.null(learnt$weights)) {
    c(learnt$weights / mean(learnt$weights), rep(1, nrow(x) - n))
  }
  train <- seq_len(2 * n)
  trees <- fit_boost(
    x, y, label_counts(schema), train, weights = weights, rounds = 40, rate = 0.25, leaves = 16
  )
  called_real <- split(predict_boost(trees, x, seq_along(y)[-train]) > 0, y[-train])
  fake <- unit_mean(called_real[[1]], NULL, NULL)
  real <- unit_mean(called_real[[2]], tune$weights, tune$units)
  # The square of one row's share keeps the standard error positive.
  variance <- real[["se"]]^2 + fake[["se"]]^2 + 1 / (nrow(tune$values) + 4)^2
  c(tv = max(real[["estimate"]] - fake[["estimate"]], 0), tv_se = sqrt(variance))
}

# The report, by the test rows. discern()'s classifier learns from training rows and draws, and is
# stopped by the tuning rows and stacked on all that are held out. The test rows and new draws are
# the one fold that its estimator reads.
judge_model <- function(model, parts) {
  if (is.null(parts$test)) {
    return(list(tv = NA_real_, tv_se = NA_real_, copy_share = NA_real_, copy_share_se = NA_real_))
  }
  real <- list(head_rows(parts$train, report_rows), parts$tune, parts$test)
  sizes <- vapply(real, function(part) length(part$units), 0L)
  # With only as many draws as rows, the classifier missed a TV of 0.2 in a table of 2,000.
  fakes <- pmin(pmax(3 * sizes, c(500, 200, 1000)), c(4500, 2000, 2000))
  part <- rep(c(1:3, 1:3), c(sizes, fakes))
  draws <- draw_corrected(model$correction, gan_generator(model), sum(fakes))
  draws <- pool_labels(model$layer, draws)
  against <- function(real, fake) {
    values <- unlisted_text(model$layer, real$values)
    stack_samples(values, fake, model$schema, list(real$weights, NULL), list(real$units, NULL))
  }
  samples <- against(join_rows(real), draws)
  split <- list(rows = which(part == 1), train = which(part == 1), valid = which(part == 2))
  split$features <- design_features(samples$x, split$rows, model$schema)
  plan <- list(held_out = list(which(part > 1)), splits = list(split), eager = FALSE)
  crossed <- cross_fit(samples, list(plan), "auto")[[1]]
  # What could go unseen depends on the test rows alone.
  tested <- against(parts$test, draws[rep(1:3, fakes) == 3, , drop = FALSE])
  crossed$scores <- crossed$scores[part[crossed$rows] == 3, , drop = FALSE]
  crossed[c("rows", "held_out")] <- list(tested$rows, list(tested$rows))
  tv <- cross_fit_divergences(tested, crossed, "tv")[1, ]
  copying <- copy_share(draws, model, copy_reference(model, parts$train, parts$test))
  list(
    tv = tv[["estimate"]], tv_se = tv[["se"]], copy_share = copying[1], copy_share_se = copying[2]
  )
}

# Real rows never read "(other)" where they hold rare text, and that tells them from draws that do.
unlisted_text <- function(layer, values) {
  for (pool in Filter(function(pool) 0 %in% pool$members && pool$share == 1, layer$pools)) {
    values[values[, pool$column] %in% pool$stand_in, pool$column] <- 0
  }
  values
}

# The most training rows from which the report's classifier learns.
report_rows <- 3000

# Rows as points, in which two levels are as far apart as two typical numbers.
row_points <- function(coded, model) {
  cells <- encode_cells(coded, model$coding, whiten = FALSE)
  cbind(cells$numbers, level_indicators(cells$levels + 1, model$design$levels))
}

# At most 10,000 training rows, and about ten million cells.
copy_reference <- function(model, train, held) {
  most <- min(10000, 1e7 %/% (model$design$numbers + sum(model$design$levels)))
  points <- lapply(list(held$coded, utils::head(train$coded, most)), row_points, model)
  c(merge_points(points[[1]], points[[2]]), list(
    sizes = vapply(points, nrow, 0L), units = length(unique(held$units))
  ))
}

# The share of draws that would be nearer to a training row than to any held-out row, were there as
# many of each: 0.5 is ideal, and 1 is copying. Its standard error follows, for a generator that
# does not copy: the share of the draws nearest to a row varies by about 80% of its mean.
copy_share <- function(draws, model, reference) {
  points <- row_points(remove_rules(model$layer, utils::head(draws, 2000)), model)
  held <- mean(reference$held[nearest_rows(points, reference$points)$row])
  pull <- c(held, 1 - held) / reference$sizes
  c(pull[2] / sum(pull), sqrt(0.64 / reference$units + 1 / (nrow(points) * held + 1)) / 4)
}
