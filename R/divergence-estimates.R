# Divergences from the held-out log ratios s = log(p / q) of real (y = 1) and fake (y = 0) rows.

# A matrix with a row for each measure, and the columns `estimate` and `se`.
estimate_divergences <- function(s, y) {
  # When there is no difference, first-order errors vanish, and twice the estimate of KL behaves
  # as (1 / n_real + 1 / n_fake) times a chi-square.
  null_se <- sum(1 / class_sizes(y)) / sqrt(2)
  separated <- samples_separate(s, y)
  estimates <- rbind(
    tv = estimate_tv(s, y),
    js = widen(mean_of_classes(log(2) - row_losses(s, y), y), null_se / 4),
    kl = widen(estimate_kl(s, y, separated), null_se),
    kl_reverse = widen(estimate_kl(-s, 1 - y, separated), null_se),
    auc = area_under_curve(s, y)
  )
  estimates[, "estimate"] <- pmin(pmax(estimates[, "estimate"], 0), c(1, log(2), Inf, Inf, 1))
  estimates
}

widen <- function(estimate, se) {
  c(estimate = estimate[["estimate"]], se = sqrt(estimate[["se"]]^2 + se^2))
}

# The standard error of the sum of the two classes' means of `values`.
se_of_class_means <- function(values, y) {
  sqrt(stats::var(values[y == 1]) / sum(y == 1) + stats::var(values[y == 0]) / sum(y == 0))
}

mean_of_classes <- function(values, y) {
  c(
    estimate = (mean(values[y == 1]) + mean(values[y == 0])) / 2,
    se = se_of_class_means(values, y) / 2
  )
}

samples_separate <- function(s, y) {
  min(s[y == 1]) > max(s[y == 0])
}

# TV is the mean of |2d - 1|, and also twice the accuracy less 1. The first is the steadier, but
# trusts the calibration; the second needs no trust, but falls with every flaw in the boundary.
# So each row's |2d - 1| is corrected by its residual, more fully the further it is from the boundary.
estimate_tv <- function(s, y) {
  lean <- tanh(s / 2)
  trust <- tanh(2 * s / max(1e-8, min(1, sqrt(mean(s^2)))))
  estimate <- mean_of_classes(abs(lean) + trust * (2 * y - 1 - lean), y)
  if (all(s == 0)) widen(estimate, sqrt(sum(1 / class_sizes(y))) / 2) else estimate
}

# KL is the mean of s over real rows. Its error has a second part, from the fitted scale and
# intercept of s, found by the delta method on a logistic regression of y on s.
estimate_kl <- function(s, y, separated) {
  sizes <- class_sizes(y)
  estimate <- mean(s[y == 1])
  if (separated) {
    # All that the data show is a set that holds every real row and no fake one.
    return(c(estimate = log(sizes[["fake"]] + 1), se = 1))
  }
  d <- stats::plogis(s)
  curvature <- d * (1 - d) / unname(sizes)[2 - y]
  centre <- sum(curvature * s) / sum(curvature)
  slope <- (estimate - centre) / max(sum(curvature * (s - centre)^2), 1e-12)
  influence <- y * s + (y - d) * (1 / sum(curvature) + slope * (s - centre))
  c(estimate = estimate, se = if (all(s == 0)) 0 else se_of_class_means(influence, y))
}

# The chance that a real row outscores a fake one, with ties as half, and DeLong's standard error.
area_under_curve <- function(s, y) {
  real <- sort.int(s[y == 1], method = "radix")
  fake <- sort.int(s[y == 0], method = "radix")
  share_below <- function(at, sorted) {
    (findInterval(at, sorted) + findInterval(at, sorted, left.open = TRUE)) / (2 * length(sorted))
  }
  wins <- share_below(real, fake)
  variance <- stats::var(wins) / length(real) + stats::var(share_below(fake, real)) / length(fake)
  c(estimate = mean(wins), se = sqrt(if (all(s == 0)) sum(1 / class_sizes(y)) / 12 else variance))
}

# The estimate of "tv", "kl" or "js" between two samples or distributions.
sample_divergence <- function(p, q, measure) {
  given <- Filter(Negate(is_distribution), list(p, q))
  rows <- if (length(given) > 0) NROW(given[[1]]) else 5000
  # Draws are cheap, so they are made to add little to the error of the sample's own rows.
  draws <- max(rows, min(max(4 * rows, 2000), 50000))
  as_sample <- function(side) if (is_distribution(side)) simulate(side, draws) else side
  samples <- read_samples(as_sample(p), as_sample(q), c("p", "q"))
  crossed <- cross_fit(samples, samples$rows, "auto", fold_count(samples))
  s <- stack_scores(crossed$stack, crossed$scores)
  y <- samples$y[crossed$rows]
  if (measure == "kl" && samples_separate(s, y)) {
    warning(warningCondition(separation_note, class = "discern_warning"))
  }
  estimates <- estimate_divergences(s, y)
  new_estimate(estimates[[measure, "estimate"]], estimates[[measure, "se"]])
}

separation_note <- "The samples separate completely, so KL is only bounded from below."
