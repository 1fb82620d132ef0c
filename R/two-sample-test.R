# Cross-fitted scores are dependent: each row's label helped to score the other folds. So the
# p-value and the bound come from a classifier that sees half of the rows and is judged on the rest,
# where, if there is no difference, every order of the labels is equally likely. The halves then
# change places, and each verdict gets half of the error rate.

shuffle_count <- 999L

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
moment_p_value <- function(samples) {
  rows <- thin_rows(samples, samples$rows, max(1000, min(50000, 1e6 %/% ncol(samples$x))))
  features <- plain_features(design_features(samples$x, rows, samples$schema))
  first <- core_feature_matrix(features, samples$x, rows)
  count <- ncol(first)
  if (count == 0) {
    return(1)
  }
  paired <- seq_len(if (count^2 / 2 * length(rows) <= 2e6) count - 1 else 0)
  pairs <- first[, sequence(paired), drop = FALSE] * first[, rep(paired + 1, paired), drop = FALSE]
  values <- cbind(first, first^2, pairs)
  values <- values - rep(colMeans(values), each = length(rows))
  z <- t(permuted_sums(values, samples$y[rows]) / sqrt(pmax(colSums(values^2), 1e-8)))
  means <- seq_len(count)
  lines <- which(is_line(features))
  evidence <- moment_evidence(z[, means, drop = FALSE], lines, c(0.8, 2, 0.3)) +
    moment_evidence(z[, -means, drop = FALSE], lines, c(1.2, 0.7, 0.3))
  tail_shares(evidence)[1]
}

# For each labelling, a row of `z`, the weighted sum of 1 / p over three statistics. The largest z
# finds a difference in one place, and the sum of squares one that is spread out. The plain sum over
# the `lines` finds columns that are all higher, or all wider, in one sample.
moment_evidence <- function(z, lines, weights) {
  squares <- z^2
  statistics <- list(
    squares[cbind(seq_len(nrow(z)), max.col(squares, "first"))], rowSums(squares),
    abs(rowSums(z[, lines, drop = FALSE]))
  )
  drop((1 / vapply(statistics, tail_shares, double(nrow(z)))) %*% weights)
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
  real <- binomial_chances(sizes[1])
  fake <- binomial_chances(sizes[2])
  chance_at <- function(q, difference) {
    a <- real(min(1, max(0, q + difference)))
    b <- fake(q)
    needed <- ceiling((observed + b$counts / sizes[2]) * sizes[1] - 1e-7)
    tails <- c(rev(cumsum(rev(a$chances))), 0)
    sum(b$chances * tails[pmin.int(pmax.int(needed - a$counts[1] + 1, 1), length(tails))])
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

# A function of p that gives the likely `counts` out of `size`, and their binomial `chances`.
# It is several times as fast as dbinom().
binomial_chances <- function(size) {
  ways <- cumsum(c(0, log((size:1) / (1:size))))
  function(p) {
    p <- min(max(p, 1e-300), 1 - 1e-16)
    reach <- 8 * sqrt(size * p * (1 - p)) + 20
    counts <- max(0, floor(size * p - reach)):min(size, ceiling(size * p + reach))
    chances <- exp(ways[counts + 1] + counts * log(p) + (size - counts) * log1p(-p))
    list(counts = counts, chances = chances)
  }
}
