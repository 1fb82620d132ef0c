# Cross-fitted scores are dependent: each row's label helped to score the other folds. So the
# p-value and the bound come from a classifier that sees half of the rows and is judged on the rest,
# where, if there is no difference, every order of the labels is equally likely.

shuffle_count <- 999L

test_two_samples <- function(samples, classifier, conf.level) {
  release_memory(samples)
  rows <- samples$rows
  # A very large sample needs less than half of its rows to teach the classifier.
  parts <- max(2, min(class_sizes(samples$y[rows])) %/% 125000)
  seen <- deal_folds(samples, rows, parts) == 1
  folds <- if (fold_count(samples) > 5) 5 else 3
  crossed <- cross_fit(samples, rows[seen], classifier, folds, complete = FALSE, eager = TRUE)
  judged <- rows[!seen]
  release_memory(samples)
  s <- predict_log_ratio(final_model(samples, crossed, rows[seen]), samples$x, judged)
  y <- samples$y[judged]
  sizes <- class_sizes(y)
  called_real <- c(sum(s[y == 1] > 0), sum(s[y == 0] > 0))

  # Bonferroni's rule with fixed shares. Fisher's test is there for p-values too small to reach by
  # shuffling; once it has given one, the shuffles cannot change the result.
  shares <- if (is.character(classifier)) c(0.1, 0.25, 0.65) else c(0.1, 0.9)
  p_values <- stats::phyper(called_real[1] - 1, sizes[1], sizes[2], sum(called_real), FALSE)
  if (p_values / shares[1] > 1 / (shuffle_count + 1) / max(shares)) {
    kept <- match(thin_rows(samples, judged, 50000), judged)
    p_values[2] <- tail_shares(permuted_sums(cbind(tanh(s[kept] / 2)), y[kept]))[1]
    p_values <- c(p_values, if (is.character(classifier)) moment_p_value(samples))
  }
  list(
    p.value = max(min(1, p_values / shares[seq_along(p_values)]), .Machine$double.xmin),
    lower = difference_lower_bound(called_real, unname(sizes), conf.level),
    accuracy = (called_real[1] / sizes[[1]] + 1 - called_real[2] / sizes[[2]]) / 2
  )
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
    real_tail <- stats::pbinom(needed - 1, sizes[1], min(1, q + difference), lower.tail = FALSE)
    sum(stats::dbinom(fake, sizes[2], q) * real_tail)
  }
  excess <- function(difference) {
    if (ends[1] > 1 - difference) {
      return(1)
    }
    grid <- seq(ends[1], min(ends[2], 1 - difference), length.out = 16)
    max(vapply(grid, chance_at, 0, difference)) + spent - alpha
  }
  if (observed <= 0 || excess(0) >= 0) {
    return(0)
  }
  tolerance <- 1e-5
  max(0, stats::uniroot(excess, c(0, 1), tol = tolerance)$root - tolerance)
}
