# Divergences from the held-out log ratios s = log(p / q). Each estimator takes `scores` and returns
# its `estimate` and `se`.

# The scores of the `real` and the `fake` rows, and for each of the two:
#   folds   the number of its rows in each fold, in order
#   shares  NULL, or its rows' weights, which sum to 1
#   units   NULL, or its rows' units
held_out_scores <- function(samples, crossed) {
  release_memory(samples)
  real <- samples$y[crossed$rows] == 1
  by_side <- function(values) if (!is.null(values)) list(real = values[real], fake = values[!real])
  folds <- vapply(crossed$held_out, function(rows) class_sizes(samples$y[rows]), c(0, 0))
  c(by_side(stack_scores(crossed$stack, crossed$scores)), list(
    folds = list(real = folds[1, ], fake = folds[2, ]), captured = samples$captured,
    shares = lapply(by_side(samples$weights[crossed$rows]), proportions),
    units = by_side(samples$units[crossed$rows])
  ))
}

measure_names <- c("tv", "js", "kl", "kl_reverse", "auc")

# A matrix with a row for each of the `measures`, from the result of cross_fit(). `terms` are needed
# only if the classifier's evidence is weak.
#
# The classifier's estimates are averaged with those of a faint difference, by the odds that its
# evidence gives, and the standard error covers both. It also reaches up to the difference that
# could have gone unseen.
cross_fit_divergences <- function(samples, crossed, measures, terms = moment_terms(samples)) {
  estimates <- estimate_divergences(held_out_scores(samples, crossed), measures)
  estimates <- raise_by_cells(estimates, samples, crossed)
  trust <- if (crossed$evidence > 0) stats::plogis(crossed$evidence - even_evidence) else 0
  if (trust < 0.999) {
    faint <- faint_divergences(samples, terms)[measures, , drop = FALSE]
    gaps <- estimates[, "estimate"] - faint[, "estimate"]
    variances <- trust * estimates[, "se"]^2 + (1 - trust) * (faint[, "se"]^2 + trust * gaps^2)
    estimates[] <- c(faint[, "estimate"] + trust * gaps, sqrt(variances))
  }
  hidden <- shift_divergences(samples_hidden_shift(samples))[1, measures]
  estimates[, "se"] <- pmax(estimates[, "se"], (hidden - estimates[, "estimate"]) / 1.96)
  from_model <- intersect(c("kl", "kl_reverse")[samples$model_y + 1], measures)
  known <- if (length(from_model) > 0) known_density_kl(samples)
  # Both fall short of the truth, so the larger is the better.
  if (!is.null(known) && known[["estimate"]] > estimates[from_model, "estimate"]) {
    estimates[from_model, ] <- known
  }
  estimates
}

# The held-out gain, in nats, at which the classifier's estimate gets half of the weight. With no
# difference, the stack passes it about once in a hundred times.
even_evidence <- 1

raise_by_cells <- function(estimates, samples, crossed) {
  weights <- crossed$stack$weights
  raised <- intersect(rownames(estimates), c("tv", "js"))
  leads <- sum(weights[names(crossed$members) == "lookup"]) > sum(weights) / 3
  if (leads && is.null(samples$weights)) {
    found <- cell_divergences(samples, columns_of(crossed$members$lookup))[raised]
    rises <- pmax(found - estimates[raised, "estimate"], 0)
    estimates[raised, "estimate"] <- estimates[raised, "estimate"] + rises
    # A part that rests on a fitted prior is less sure than one that was counted.
    estimates[raised, "se"] <- sqrt(estimates[raised, "se"]^2 + (rises / 3)^2)
  }
  estimates
}

estimate_divergences <- function(scores, measures = measure_names) {
  estimators <- list(
    tv = estimate_tv, js = estimate_js, kl = estimate_kl, auc = estimate_auc,
    kl_reverse = function(scores) estimate_kl(swap_sides(scores)), hellinger = estimate_hellinger
  )
  estimates <- t(vapply(estimators[measures], do.call, c(estimate = 0, se = 0), list(scores)))
  most <- c(divergence_limits, kl_reverse = Inf, auc = 1)[measures]
  estimates[, "estimate"] <- pmin(pmax(estimates[, "estimate"], 0), most)
  estimates
}

swap_sides <- function(scores) {
  swap <- function(pair) if (length(pair) > 0) list(real = pair$fake, fake = pair$real)
  scores[c("real", "fake")] <- list(-scores$fake, -scores$real)
  scores[c("folds", "shares", "units")] <- lapply(scores[c("folds", "shares", "units")], swap)
  scores
}

samples_separate <- function(scores) {
  min(scores$real) > max(scores$fake)
}

side_mean <- function(scores, side, values) {
  shares <- scores$shares[[side]]
  if (is.null(shares)) mean(values) else sum(shares * values)
}

# The sandwich estimate of the variance of a sum of `errors`, which are independent between units.
unit_variance <- function(errors, units) {
  sums <- if (is.null(units)) errors else rowsum(errors, units, FALSE)
  sum(sums^2) * length(sums) / max(1, length(sums) - 1)
}

# The `estimate` and `se` of a weighted mean. The weights and units may be NULL.
unit_mean <- function(values, weights, units) {
  shares <- proportions(if (is.null(weights)) rep(1, length(values)) else weights)
  estimate <- sum(shares * values)
  c(estimate = estimate, se = sqrt(unit_variance(shares * (values - estimate), units)))
}

# The `estimate` and `se` of the real rows' mean of `real` plus the fake rows' mean of `fake`. Each
# fold has a model of its own, so where the folds disagree more than their rows explain, their
# spread sets the error. `slip` is how far one more row, unlike all the others, is taken to lie.
sum_of_means <- function(scores, real, fake, slip = 1) {
  values <- list(real = real, fake = fake)
  means <- vapply(names(values), function(side) side_mean(scores, side, values[[side]]), 0)
  errors <- lapply(names(values), function(side) {
    shares <- scores$shares[[side]]
    (values[[side]] - means[[side]]) * if (is.null(shares)) 1 / length(values[[side]]) else shares
  })
  variance <- unit_variance(unlist(errors), unlist(scores$units, use.names = FALSE))
  if (!is.null(scores$folds)) {
    sums <- Map(function(own, sizes) diff(c(0, cumsum(own)[cumsum(sizes)])), errors, scores$folds)
    variance <- max(variance, unit_variance(sums[[1]] + sums[[2]], NULL))
  }
  # Rows that all agree still leave room for one that does not.
  variance <- variance + sum(slip / lengths(values))^2
  c(estimate = sum(means), se = sqrt(variance / min(scores$captured, 1)))
}

# The mean over an equal mixture of the samples of a function of the log odds of the right answer.
mixture_mean <- function(f, scores) {
  sum_of_means(scores, f(scores$real), f(-scores$fake)) / 2
}

# TV is the mean of |2d - 1|, and also twice the accuracy less 1. The first is the steadier, but
# trusts the calibration; the second needs no trust, but falls with every flaw in the boundary.
# So a row's |2d - 1| is corrected by its residual, more fully the further it is from the boundary.
estimate_tv <- function(scores) {
  middle <- (stats::median(abs(scores$real)) + stats::median(abs(scores$fake))) / 2
  spread <- max(1e-8, min(1, middle))
  mixture_mean(scores = scores, function(s) {
    lean <- tanh(s / 2)
    abs(lean) + tanh(2 * s / spread) * (1 - lean)
  })
}

estimate_js <- function(scores) {
  mixture_mean(function(s) log(2) + stats::plogis(s, log.p = TRUE), scores)
}

# The squared distance is 1 - E_p sqrt(q / p), and 1 - E_q sqrt(p / q). Errors in s cancel between
# the two. A confident mistake counts as 20 rows at most.
estimate_hellinger <- function(scores) {
  squared <- mixture_mean(function(s) 1 - pmin(exp(-s / 2), 20), scores)
  root_estimate(squared[["estimate"]], squared[["se"]])
}

# The square root of an estimate, with an error that stays finite at 0.
root_estimate <- function(value, se) {
  value <- max(value, 0)
  c(estimate = sqrt(value), se = sqrt(value + se) - sqrt(value))
}

# KL is the mean of s over real rows. Its error has a second part, from the fitted scale and
# intercept of s, found by the delta method on a logistic regression of the labels on s.
estimate_kl <- function(scores) {
  real <- scores$real
  fake <- scores$fake
  if (samples_separate(scores)) {
    # All that the data show is a set that holds the real rows and under one in n of the fake ones.
    return(c(estimate = log(length(fake) + 1), se = 1))
  }
  curvatures <- list(real = stats::dlogis(real), fake = stats::dlogis(fake))
  moment <- function(f) {
    side_mean(scores, "real", curvatures$real * f(real)) +
      side_mean(scores, "fake", curvatures$fake * f(fake))
  }
  estimate <- side_mean(scores, "real", real)
  total <- moment(function(s) 1)
  centre <- moment(identity) / total
  slope <- (estimate - centre) / max(moment(function(s) (s - centre)^2), 1e-12)
  lever <- function(s) 1 / total + slope * (s - centre)
  errors <- sum_of_means(
    scores, real + stats::plogis(-real) * lever(real), -stats::plogis(fake) * lever(fake)
  )
  c(estimate = estimate, errors["se"])
}

# The chance that a real row outscores a fake one, with ties as half, and DeLong's standard error.
estimate_auc <- function(scores) {
  orders <- lapply(scores[c("real", "fake")], order, method = "radix")
  sorted <- Map(`[`, scores[c("real", "fake")], orders)
  share_below <- function(own, other) {
    shares <- scores$shares[[other]][orders[[other]]]
    count <- length(sorted[[other]])
    below <- if (is.null(shares)) 0:count / count else c(0, cumsum(shares))
    place <- function(open) findInterval(sorted[[own]], sorted[[other]], left.open = open) + 1L
    replace(sorted[[own]], orders[[own]], (below[place(FALSE)] + below[place(TRUE)]) / 2)
  }
  # Where the samples separate, AUC is (1 + TV) / 2, and so has half of its error.
  sum_of_means(scores, share_below("real", "fake"), 1 - share_below("fake", "real"), 1 / 4) / 2:1
}

cross_fit_all <- function(samples) {
  cross_fit(samples, list(cross_plan(samples, samples$rows, fold_count(samples))), "auto")[[1]]
}

# The estimate of a divergence between two samples or distributions.
sample_divergence <- function(p, q, measure, sampling) {
  samples <- read_samples(p, q, c("p", "q"), sampling)
  if (measure == "kl") {
    samples <- with_model_density(samples)
  }
  crossed <- cross_fit_all(samples)
  result <- cross_fit_divergences(samples, crossed, measure)[1, ]
  if (measure == "kl" && result[[1]] < Inf && samples_separate(held_out_scores(samples, crossed))) {
    warn(separation_note)
  }
  differ <- crossed$evidence > 0 || result[["estimate"]] > 2 * result[["se"]]
  doubt <- if (differ) find_doubt(samples)
  if (!is.null(doubt)) {
    warn("The samples differ, but ", doubt, ".")
  }
  new_estimate(result[["estimate"]], result[["se"]])
}

separation_note <- "The samples separate completely, so KL is only bounded from below."
