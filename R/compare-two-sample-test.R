# Cross-fitted scores are dependent: each row's label helped to score the other folds. So the
# p-value and the bound come from a classifier that sees half of the rows and is judged on the rest,
# where, if there is no difference, every order of the labels is equally likely. The halves then
# change places, and each verdict gets half of the error rate.

# For each turn, the rows to be `judged`, and one of the `plans` for a classifier of the others.
test_halves <- function(samples) {
  rows <- samples$rows
  if (is.null(samples$weights)) {
    # Twins are found from the labels, on which the halves of exchangeable rows must not depend.
    samples$units <- NULL
  }
  # A very large sample needs less than half of its rows to teach the classifier, and one turn.
  parts <- max(2, min(class_sizes(samples$y[rows])) %/% 125000)
  part <- deal_folds(samples, rows, parts)
  turns <- if (parts == 2) 1:2 else 1
  # The verdicts need a good boundary but no fine calibration, so a large half is fitted once.
  folds <- if (fold_count(samples) > 5) 5 else 4
  plan <- function(turn) cross_plan(samples, rows[part == turn], folds, enough = 500, eager = TRUE)
  list(plans = lapply(turns, plan), judged = lapply(turns, function(turn) rows[part != turn]))
}

# `models` are what the plans of test_halves() ended in. `terms` are from moment_terms(), or NULL to
# leave them out. The `verdict` is that of the first half's classifier.
test_two_samples <- function(samples, models, judged, terms, conf.level) {
  verdicts <- Map(judge_classifier, list(samples), models, judged)
  p_value <- joint_p_value(samples, verdicts, terms)
  level <- 1 - (1 - conf.level) / length(verdicts)
  bound <- function(v) difference_lower_bound(v$counts, v$sizes, level)
  list(
    p.value = p_value, verdict = verdicts[[1]],
    # Dropping the bound where the test does not reject can only raise its coverage.
    lower = if (p_value <= 1 - conf.level) mean(vapply(verdicts, bound, 0)) else 0,
    accuracy = mean(vapply(verdicts, function(v) (1 - diff(v$shares)) / 2, 0))
  )
}

# count_rows() of the `judged` rows that are called real, and the `scores` of up to 50,000 `rows`.
judge_classifier <- function(samples, model, judged) {
  release_memory(samples)
  s <- predict_log_ratio(model, samples$x, judged)
  kept <- thin_places(samples$y[judged], 50000)
  c(count_rows(samples, judged, s > 0), list(scores = s[kept], rows = judged[kept]))
}

# For the real and then the fake `rows`: the `shares` that are `marked`, as binomial `counts` out of
# `sizes`. For rows that are not independent, these are Korn and Graubard's effective counts.
count_rows <- function(samples, rows, marked) {
  y <- samples$y[rows]
  if (is.null(samples$weights)) {
    counts <- unname(class_sizes(y[marked]))
    sizes <- unname(class_sizes(y))
    return(list(shares = counts / sizes, counts = counts, sizes = sizes))
  }
  sides <- vapply(1:0, function(class) {
    own <- rows[y == class]
    shares <- proportions(samples$weights[own])
    share <- min(1, sum(shares[marked[y == class]]))
    units <- if (is.null(samples$units)) own else samples$units[own]
    count <- 1 / sum(rowsum(shares, units, FALSE)^2)
    variance <- unit_variance(shares * (marked[y == class] - share), units)
    size <- min(1 / sum(shares^2), if (variance > 1e-20) share * (1 - share) / variance else count)
    # A variance from few units is itself unsure.
    doubt <- (stats::qnorm(0.995) / stats::qt(0.995, max(1, count - 1)))^2
    c(share, max(1, round(min(samples$captured, 1) * max(doubt * size, min(size, count)))))
  }, c(0, 0))
  list(shares = sides[1, ], counts = round(sides[1, ] * sides[2, ]), sizes = sides[2, ])
}

# Fisher's exact test that more of the real rows are counted.
fisher_p_value <- function(counts, sizes) {
  stats::phyper(counts[1] - 1, sizes[1], sizes[2], sum(counts), lower.tail = FALSE)
}

# The share of the error rate that goes to the classifiers' scores, where the terms have the rest.
# On a line or a plane, the kernel test sees nearly all that a classifier would.
classifier_share <- function(terms) {
  if (terms$means <= 2 && length(terms$rows) <= local_rows) 0.1 else 0.2
}

# Each half's classifier was fitted to labels that the other tests shuffle, so it is joined to them
# by Bonferroni's rule. Fisher's test is there for p-values too small to reach by shuffling. It has
# a tenth of the error rate up to that point, and needs no more past it.
joint_p_value <- function(samples, verdicts, terms) {
  least <- function(test) length(verdicts) * min(vapply(verdicts, test, 0))
  fisher <- least(function(v) fisher_p_value(v$counts, v$sizes))
  spent <- 0.1 / (shuffle_count + 1)
  if (isTRUE(samples$impossible > 0) || fisher <= spent) {
    return(max(fisher / 0.1 * !isTRUE(samples$impossible > 0), .Machine$double.xmin))
  }
  shuffled <- least(function(v) {
    tail_shares(relabelled_z(samples, v$rows, cbind(tanh(v$scores / 2)))[, 1])[1]
  })
  if (!is.null(terms)) {
    shares <- c(classifier_share(terms), 1 - classifier_share(terms))
    shuffled <- c(shuffled, terms_p_value(samples, terms)) / shares
  }
  min(spent + shuffled, 1)
}
