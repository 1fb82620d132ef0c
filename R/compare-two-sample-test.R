# Cross-fitted scores are dependent: each row's label helped to score the other folds. So the
# p-value and the bound come from a classifier that sees half of the rows and is judged on the rest,
# where, if there is no difference, every order of the labels is equally likely. The halves then
# change places, and each verdict gets half of the error rate.

# For each turn, the rows to be `judged`, and one of the `plans` for a classifier of the others.
test_halves <- function(samples) {
  rows <- samples$rows
  # A very large sample needs less than half of its rows to teach the classifier, and one turn.
  parts <- max(2, min(class_sizes(samples$y[rows])) %/% 125000)
  part <- deal_folds(samples, rows, parts)
  turns <- if (parts == 2) 1:2 else 1
  # The verdicts need a good boundary but no fine calibration, so a large half is fitted once.
  folds <- if (fold_count(samples) > 5) 5 else 4
  plan <- function(turn) cross_plan(samples, rows[part == turn], folds, enough = 500, eager = TRUE)
  list(plans = lapply(turns, plan), judged = lapply(turns, function(turn) rows[part != turn]))
}

# `models` are what the plans of test_halves() ended in. See joint_p_value() for `moments`.
test_two_samples <- function(samples, models, judged, moments, conf.level) {
  verdicts <- Map(judge_classifier, list(samples), models, judged)
  level <- 1 - (1 - conf.level) / length(verdicts)
  bound <- function(v) difference_lower_bound(v$called_real, v$sizes, level)
  list(
    p.value = joint_p_value(samples, verdicts, moments),
    lower = mean(vapply(verdicts, bound, 0)),
    accuracy = mean(vapply(verdicts, function(v) (1 - diff(v$called_real / v$sizes)) / 2, 0))
  )
}

# Returns the `sizes` of the real and the fake rows among those `judged`, how many of each are
# `called_real`, and the `scores` and labels `y` of up to 50,000.
judge_classifier <- function(samples, model, judged) {
  release_memory(samples)
  s <- predict_log_ratio(model, samples$x, judged)
  y <- samples$y[judged]
  kept <- thin_places(y, 50000)
  list(
    sizes = unname(class_sizes(y)), called_real = unname(class_sizes(y[s > 0])),
    scores = tanh(s[kept] / 2), y = y[kept]
  )
}

# Bonferroni's rule with fixed shares. Fisher's test is there for p-values too small to reach by
# shuffling. It has a tenth of the error rate up to that point, and needs no more past it.
joint_p_value <- function(samples, verdicts, moments) {
  least <- function(test) length(verdicts) * min(vapply(verdicts, test, 0))
  fisher <- least(function(v) {
    stats::phyper(v$called_real[1] - 1, v$sizes[1], v$sizes[2], sum(v$called_real), FALSE)
  })
  spent <- 0.1 / (shuffle_count + 1)
  if (fisher <= spent) {
    return(max(fisher / 0.1, .Machine$double.xmin))
  }
  shuffled <- least(function(v) tail_shares(permuted_sums(cbind(v$scores), v$y))[1])
  min(spent + if (moments) c(shuffled / 0.3, moment_p_value(samples) / 0.7) else shuffled, 1)
}
