# Cross-fitted scores are dependent: each row's label helped to score the other folds. So the
# p-value and the bound come from a classifier that sees half of the rows and is judged on the rest,
# where, if there is no difference, every order of the labels is equally likely. The halves then
# change places, and each verdict gets half of the error rate.

shuffle_count <- 999L

test_two_samples <- function(samples, classifier, conf.level) {
  rows <- samples$rows
  # A very large sample needs less than half of its rows to teach the classifier, and one turn.
  parts <- max(2, min(class_sizes(samples$y[rows])) %/% 125000)
  part <- deal_folds(samples, rows, parts)
  verdicts <- lapply(if (parts == 2) 1:2 else 1, function(turn) {
    judge_classifier(samples, rows[part == turn], rows[part != turn], classifier)
  })
  level <- 1 - (1 - conf.level) / length(verdicts)
  bound <- function(v) difference_lower_bound(v$called_real, v$sizes, level)
  list(
    p.value = joint_p_value(samples, verdicts, moments = is.character(classifier)),
    lower = mean(vapply(verdicts, bound, 0)),
    accuracy = mean(vapply(verdicts, function(v) (1 - diff(v$called_real / v$sizes)) / 2, 0))
  )
}

# Fits to the rows `seen`. Returns the `sizes` of the real and the fake rows among those `judged`,
# how many of each are `called_real`, and the `scores` and labels `y` of up to 50,000.
judge_classifier <- function(samples, seen, judged, classifier) {
  # The verdicts need a good boundary but no fine calibration, so a large half is fitted once.
  folds <- if (fold_count(samples) > 5) 5 else 4
  crossed <- cross_fit(samples, seen, classifier, folds, enough = 500, eager = TRUE)
  release_memory(samples)
  s <- predict_log_ratio(final_model(samples, crossed, seen), samples$x, judged)
  y <- samples$y[judged]
  kept <- match(thin_rows(samples, judged, 50000), judged)
  list(
    sizes = unname(class_sizes(y)), called_real = unname(class_sizes(y[s > 0])),
    scores = tanh(s[kept] / 2), y = y[kept]
  )
}

# Bonferroni's rule with fixed shares. Fisher's test is there for p-values too small to reach by
# shuffling; once it has given one, the shuffles cannot change the result.
joint_p_value <- function(samples, verdicts, moments) {
  least <- function(test) length(verdicts) * min(vapply(verdicts, test, 0))
  fisher <- least(function(v) {
    stats::phyper(v$called_real[1] - 1, v$sizes[1], v$sizes[2], sum(v$called_real), FALSE)
  })
  p_value <- fisher / 0.1
  if (p_value > 1 / (shuffle_count + 1)) {
    shuffled <- least(function(v) tail_shares(permuted_sums(cbind(v$scores), v$y))[1])
    others <- if (moments) c(shuffled / 0.3, moment_p_value(samples) / 0.6) else shuffled / 0.9
    p_value <- min(p_value, others, 1)
  }
  max(p_value, .Machine$double.xmin)
}

# A row for each column of `values`: its sum over the real rows, then over each shuffle of them.
permuted_sums <- function(values, y) {
  core_permuted_sums(values, y, shuffle_count, new_seed(), new_job("Shuffling labels"))
}

# For each labelling, the share of all whose statistic is as large, up to rounding.
tail_shares <- function(statistics) {
  slack <- 1e-9 * max(abs(statistics))
  1 - findInterval(statistics - slack, sort(statistics), left.open = TRUE) / length(statistics)
}

# A permutation test on all rows, with nothing to learn, of the features' means, squares and
# products. It finds faint, simple differences that half of the rows could not teach a classifier.
# The largest z finds a difference in one place, and the sum of squares one that is spread out.
moment_p_value <- function(samples) {
  rows <- thin_rows(samples, samples$rows, max(1000, min(50000, 1e6 %/% ncol(samples$x))))
  first <- core_feature_matrix(design_features(samples$x, rows, samples$schema), samples$x, rows)
  count <- ncol(first)
  if (count == 0) {
    return(1)
  }
  paired <- seq_len(if (count^2 / 2 * length(rows) <= 2e6) count - 1 else 0)
  pairs <- first[, sequence(paired), drop = FALSE] * first[, rep(paired + 1, paired), drop = FALSE]
  second <- cbind(first^2, pairs)
  degrees <- rep(1:2, c(count, ncol(second)))
  values <- cbind(first, second)
  values <- values - rep(colMeans(values), each = length(rows))
  squares <- permuted_sums(values, samples$y[rows])^2 / pmax(colSums(values^2), 1e-8)
  evidence <- 0
  for (degree in 1:2) {
    group <- t(squares[degrees == degree, , drop = FALSE])
    largest <- group[cbind(seq_len(nrow(group)), max.col(group, "first"))]
    evidence <- evidence + 1 / tail_shares(largest) + 1 / tail_shares(rowSums(group))
  }
  tail_shares(evidence)[1]
}

# TV is at least P(A) - Q(A) for the set A that is called real. This is an exact lower confidence
# bound on that difference, from two binomial `counts`: the least difference under which the
# observed one is not too large, whatever Q(A) is within an interval that takes a hundredth of the
# error rate (the method of Berger and Boos).
difference_lower_bound <- function(counts, sizes, conf.level) {
  alpha <- 1 - conf.level
  spent <- alpha / 100
  observed <- counts[1] / sizes[1] - counts[2] / sizes[2]
  ends <- stats::qbeta(c(spent / 2, 1 - spent / 2), counts[2] + 0:1, sizes[2] - counts[2] + 1:0)
  chance_at <- function(q, difference) {
    range <- stats::qbinom(c(1e-12, 1 - 1e-12), sizes[2], q)
    fake <- range[1]:range[2]
    needed <- ceiling((observed + fake / sizes[2]) * sizes[1] - 1e-7)
    p <- min(1, max(0, q + difference))
    real_tail <- stats::pbinom(needed - 1, sizes[1], p, lower.tail = FALSE)
    sum(stats::dbinom(fake, sizes[2], q) * real_tail)
  }
  excess <- function(difference) {
    if (ends[1] > 1 - difference) {
      return(40)
    }
    grid <- seq(ends[1], min(ends[2], 1 - difference), length.out = 16)
    chance <- min(1, max(vapply(grid, chance_at, 0, difference)))
    clamp(stats::qnorm(chance), 30) - stats::qnorm(alpha - spent)
  }
  at_zero <- if (observed > 0) excess(0) else 0
  if (at_zero >= 0) {
    return(0)
  }
  tolerance <- 1e-5
  # On the normal scale the chance is nearly linear in the difference, so few steps find the root.
  found <- stats::uniroot(
    excess, c(0, observed),
    f.lower = at_zero, extendInt = "upX", tol = tolerance
  )
  max(0, found$root - tolerance)
}
