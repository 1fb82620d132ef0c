# The exact solver, the mixture dynamics and the divergences between distributions.
# Rscript bench/exact.R [accuracy] [speed] [dynamics]
source("bench/common.R")
source("tests/testthat/helper-exact.R")

accuracy <- function() {
  errors <- vapply(read_mixture_pairs("tests/testthat/fixtures/mixture_pairs.csv"), function(pair) {
    found <- optimal_discriminator(pair$p, pair$q)$crossings
    stopifnot(length(found) == length(pair$crossings))
    c(
      "crossings (relative)" = max(abs(found / pair$crossings - 1)),
      "TV" = abs(tv_distance(pair$p, pair$q) - pair$tv),
      "KL (relative)" = abs(kl_divergence(pair$p, pair$q) / pair$kl - 1),
      "JS" = abs(js_divergence(pair$p, pair$q) - pair$js)
    )
  }, double(4))
  report(
    paste("Worst error on", ncol(errors), "pairs solved at 50 digits"),
    data.frame(quantity = rownames(errors), error = apply(errors, 1, max))
  )
}

speed <- function() {
  set.seed(1)
  pairs <- function(count, make) replicate(count, list(make(), make()), simplify = FALSE)
  each <- function(pairs, solve) {
    time_in_turns(function() for (pair in pairs) solve(pair[[1]], pair[[2]])) / length(pairs)
  }
  unit_pairs <- pairs(1000, function() gaussian_mixture(stats::runif(2, -5, 5)))
  unequal_pairs <- pairs(1000, function() random_mixture(2))
  file <- tempfile()
  means <- vapply(unit_pairs, function(pair) c(pair[[1]]$mean, pair[[2]]$mean), double(4))
  write(means, file, ncolumns = 4)
  kdes <- function(...) pairs(1, function() fit_kde(stats::rnorm(10000), ...))
  target <- gaussian_mixture(c(-0.5, 0.5))
  starts <- pairs(10, function() gaussian_mixture(stats::runif(2, -1, 1)))
  seconds <- c(
    "k = 2, SciPy grid and root finder" = run_python("grid_roots.py", file),
    "k = 2" = each(unit_pairs, optimal_discriminator),
    "k = 2, unequal variances" = each(unequal_pairs, optimal_discriminator),
    "k = 2, a step of the dynamics" = each(starts, function(p, q) mixture_gan(target, p)) / 3001,
    "k = 100" = each(pairs(20, function() random_mixture(100, 20)), optimal_discriminator),
    "KDEs of 10,000 points" = each(kdes(), optimal_discriminator),
    "the same, bandwidth 0.001" = each(kdes(bandwidth = 0.001), optimal_discriminator),
    "KL, k = 2" = each(unit_pairs[1:50], kl_divergence),
    "KL, KDEs of 10,000 points" = each(kdes(), kl_divergence)
  )
  report("Time for one pair", data.frame(job = names(seconds), microseconds = 1e6 * seconds))
}

dynamics <- function() {
  target <- gaussian_mixture(c(-0.5, 0.5))
  kinds <- c("optimal", "first_order", "unrolled")
  report("Runs that end at TV < 0.05", lapply(kinds, function(kind) {
    set.seed(1)
    starts <- replicate(200, gaussian_mixture(stats::runif(2, -1, 1)), simplify = FALSE)
    ends <- vapply(starts, function(start) glance(mixture_gan(target, start, kind))$tv, 0)
    data.frame(dynamics = kind, converged = sum(ends < 0.05), of = length(ends))
  }))
}

run_parts(accuracy = accuracy, speed = speed, dynamics = dynamics)
