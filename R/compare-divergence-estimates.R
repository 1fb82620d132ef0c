# Divergences from `real` and `fake`, the held-out log ratios s = log(p / q) of each sample's rows.
# Each estimator returns its `estimate` and `se`.

held_out_scores <- function(samples, crossed) {
  release_memory(samples)
  s <- stack_scores(crossed$stack, crossed$scores)
  real <- samples$y[crossed$rows] == 1
  list(real = s[real], fake = s[!real])
}

# A matrix with a row for each of the `measures`, from the result of cross_fit().
cross_fit_divergences <- function(samples, crossed, measures) {
  scores <- held_out_scores(samples, crossed)
  estimates <- do.call(rbind, lapply(measures, function(measure) {
    release_memory(samples)
    estimate_divergences(scores, measure)
  }))
  weights <- crossed$stack$weights
  if (sum(weights[names(crossed$members) == "lookup"]) > sum(weights) / 3) {
    raised <- intersect(measures, c("tv", "js"))
    found <- cell_divergences(samples, columns_of(crossed$members$lookup))[raised]
    rises <- pmax(found - estimates[raised, "estimate"], 0)
    estimates[raised, "estimate"] <- estimates[raised, "estimate"] + rises
    # A part that rests on a fitted prior is less sure than one that was counted.
    estimates[raised, "se"] <- sqrt(estimates[raised, "se"]^2 + (rises / 3)^2)
  }
  estimates
}

measure_names <- c("tv", "js", "kl", "kl_reverse", "auc")

estimate_divergences <- function(scores, measures = measure_names) {
  estimators <- list(
    tv = estimate_tv, js = estimate_js, kl = estimate_kl,
    kl_reverse = function(real, fake) estimate_kl(-fake, -real), auc = estimate_auc
  )
  estimates <- t(vapply(estimators[measures], function(estimator) {
    estimator(scores$real, scores$fake)
  }, c(estimate = 0, se = 0)))
  most <- c(tv = 1, js = log(2), kl = Inf, kl_reverse = Inf, auc = 1)[measures]
  estimates[, "estimate"] <- pmin(pmax(estimates[, "estimate"], 0), most)
  estimates
}

samples_separate <- function(real, fake) {
  min(real) > max(fake)
}

is_flat <- function(real, fake) {
  all(real == 0) && all(fake == 0)
}

# The variance of the difference of two means, for each unit of variance in a row.
sampling_variance <- function(real, fake) {
  1 / length(real) + 1 / length(fake)
}

# With no difference, first-order errors vanish, and twice the estimate of KL behaves as the
# sampling variance times a chi-square. JS is then a quarter of KL.
null_kl_variance <- function(real, fake) {
  sampling_variance(real, fake)^2 / 2
}

variance_of_means <- function(real, fake) {
  stats::var(real) / length(real) + stats::var(fake) / length(fake)
}

# The mean over an equal mixture of the samples of a function of the log odds of the right answer.
mixture_mean <- function(f, real, fake, extra_variance) {
  real <- f(real)
  fake <- f(-fake)
  c(
    estimate = (mean(real) + mean(fake)) / 2,
    se = sqrt(variance_of_means(real, fake) / 4 + extra_variance)
  )
}

# TV is the mean of |2d - 1|, and also twice the accuracy less 1. The first is the steadier, but
# trusts the calibration; the second needs no trust, but falls with every flaw in the boundary.
# So a row's |2d - 1| is corrected by its residual, more fully the further it is from the boundary.
estimate_tv <- function(real, fake) {
  spread <- max(1e-8, min(1, (stats::median(abs(real)) + stats::median(abs(fake))) / 2))
  corrected <- function(s) {
    lean <- tanh(s / 2)
    abs(lean) + tanh(2 * s / spread) * (1 - lean)
  }
  mixture_mean(corrected, real, fake, is_flat(real, fake) * sampling_variance(real, fake) / 4)
}

estimate_js <- function(real, fake) {
  gain <- function(s) log(2) + stats::plogis(s, log.p = TRUE)
  mixture_mean(gain, real, fake, null_kl_variance(real, fake) / 16)
}

# KL is the mean of s over real rows. Its error has a second part, from the fitted scale and
# intercept of s, found by the delta method on a logistic regression of the labels on s.
estimate_kl <- function(real, fake) {
  if (samples_separate(real, fake)) {
    # All that the data show is a set that holds the real rows and under one in n of the fake ones.
    return(c(estimate = log(length(fake) + 1), se = 1))
  }
  if (is_flat(real, fake)) {
    return(c(estimate = 0, se = sqrt(null_kl_variance(real, fake))))
  }
  curvatures <- list(real = stats::dlogis(real), fake = stats::dlogis(fake))
  moment <- function(f) mean(curvatures$real * f(real)) + mean(curvatures$fake * f(fake))
  total <- moment(function(s) 1)
  centre <- moment(identity) / total
  slope <- (mean(real) - centre) / max(moment(function(s) (s - centre)^2), 1e-12)
  lever <- function(s) 1 / total + slope * (s - centre)
  variance <- variance_of_means(
    real + stats::plogis(-real) * lever(real), stats::plogis(fake) * lever(fake)
  )
  c(estimate = mean(real), se = sqrt(variance + null_kl_variance(real, fake)))
}

# The chance that a real row outscores a fake one, with ties as half, and DeLong's standard error.
estimate_auc <- function(real, fake) {
  real <- sort.int(real, method = "radix")
  fake <- sort.int(fake, method = "radix")
  share_below <- function(at, sorted) {
    middle <- findInterval(at, sorted) / 2 + findInterval(at, sorted, left.open = TRUE) / 2
    middle / length(sorted)
  }
  wins <- share_below(real, fake)
  variance <- variance_of_means(wins, share_below(fake, real))
  null_variance <- is_flat(real, fake) * sampling_variance(real, fake) / 12
  c(estimate = mean(wins), se = sqrt(variance + null_variance))
}

# The estimate of "tv", "kl" or "js" between two samples or distributions.
sample_divergence <- function(p, q, measure) {
  given <- Filter(Negate(is_distribution), list(p, q))
  rows <- if (length(given) > 0) NROW(given[[1]]) else 5000
  # Draws are cheap, so they are made to add little to the error of the sample's own rows.
  draws <- max(rows, min(max(4 * rows, 2000), 50000))
  as_sample <- function(side) if (is_distribution(side)) simulate(side, draws) else side
  samples <- read_samples(as_sample(p), as_sample(q), c("p", "q"))
  plan <- cross_plan(samples, samples$rows, fold_count(samples))
  crossed <- cross_fit(samples, list(plan), "auto")[[1]]
  scores <- held_out_scores(samples, crossed)
  if (measure == "kl" && samples_separate(scores$real, scores$fake)) {
    warn(separation_note)
  }
  estimates <- cross_fit_divergences(samples, crossed, measure)
  new_estimate(estimates[[measure, "estimate"]], estimates[[measure, "se"]])
}

separation_note <- "The samples separate completely, so KL is only bounded from below."
