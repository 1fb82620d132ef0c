# Accuracy of the default bandwidth. Needs ks, nor1mix, palmerpenguins, MASS and modeldata.
source("bench/common.R")
source("bench/kde-truths.R")

default_covariance <- function(x) bandwidth(fit_kde(x), "covariance")

# A default fit with a transform or bounds has no closed form, and takes the midpoint rule.
default_error <- function(truth, x) {
  fit <- fit_kde(x)
  if (is.null(attr(bandwidth(fit), "setting"))) {
    return(integrated_squared_error(truth, x, bandwidth(fit, "covariance")))
  }
  axes <- lapply(asplit(x, 2), function(column) {
    seq(min(column) - 2, max(column) + 2, length.out = c(8000, 250)[ncol(x)])
  })
  grid <- unname(as.matrix(expand.grid(axes)))
  cell <- prod(vapply(axes, function(axis) axis[2] - axis[1], 0))
  sum((predict(fit, grid) - blurred_density(truth, grid, 0))^2) * cell
}

# Mean errors over `samples` samples from each truth: ours over the peer's.
compare_errors <- function(truths, n, samples, peer) {
  errors <- vapply(truths, function(truth) {
    rowMeans(replicate(samples, {
      x <- draw_mixture(truth, n)
      c(default_error(truth, x), integrated_squared_error(truth, x, peer(x)))
    }))
  }, double(2))
  ratios <- errors[1, ] / errors[2, ]
  data.frame(
    rows = n, ratio_of_means = sum(errors[1, ]) / sum(errors[2, ]), mean_ratio = mean(ratios),
    best = min(ratios), worst = max(ratios)
  )
}

line <- function() {
  set.seed(101)
  report("Integrated squared error over bw.SJ's, on the 15 Marron-Wand densities", Map(
    function(n, samples) compare_errors(marron_wand(), n, samples, function(x) bw.SJ(x)^2),
    c(100, 1000, 10000), c(50, 25, 10)
  ))
}

plane <- function() {
  set.seed(102)
  truths <- lapply(rep(1:5, 4), random_mixture)
  report("Integrated squared error over ks::Hpi's, on 20 random normal mixtures", lapply(
    c(100, 1000), function(n) compare_errors(truths, n, 3, ks::Hpi)
  ))
}

# Spreads each value over the smallest step in its column, so that no method gains from ties.
spread_out <- function(table) {
  apply(as.matrix(na.omit(table)), 2, function(x) {
    x + runif(length(x), -0.5, 0.5) * min(diff(sort(unique(signif(x, 10)))))
  })
}

# Three-fold cross-validation. Both bandwidths go through the same exact sum in log space, so that
# ks is not charged for densities that underflow.
held_out <- function(tables) {
  set.seed(103)
  report("Held-out log-likelihood per row", Map(function(table, name) {
    x <- spread_out(table)
    fold <- sample(rep_len(1:3, nrow(x)))
    score <- function(choose) {
      mean(unlist(lapply(1:3, function(k) {
        fit <- fit_kde(x[fold != k, ], choose(x[fold != k, ]))
        predict(fit, x[fold == k, ], type = "log_density")
      })))
    }
    seconds <- system.time(ours <- score(default_covariance))[[1]]
    seconds_ks <- system.time(ks <- score(function(x) unname(ks::Hpi(x))))[[1]]
    data.frame(
      table = name, rows = nrow(x), p = ncol(x), discern = sprintf("%.3f", ours),
      ks = sprintf("%.3f", ks), times_faster = seconds_ks / seconds
    )
  }, tables, names(tables)))
}

run_parts(
  line = line, plane = plane,
  quakes = function() held_out(list(quakes = quakes)),
  tables = function() {
    held_out(list(
      penguins = palmerpenguins::penguins[3:6], iris = iris[1:4], airquality = airquality[1:4],
      Sacramento = modeldata::Sacramento[c("sqft", "price", "latitude", "longitude")],
      LifeCycleSavings = LifeCycleSavings[1:4], faithful = faithful, geyser = MASS::geyser,
      cats = MASS::cats[2:3]
    ))
  }
)
