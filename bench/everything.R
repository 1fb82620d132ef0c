# Every export and method, on tiny, usual and ten-times-usual inputs, on one thread. `growth` is the
# time on the large input over that on the usual one: 10 is linear. `in_R` is the share of the time
# on the large input that is spent outside the core.
source("bench/common.R")
grDevices::pdf(NULL)

# Columns that depend on one another, with skew and a curve.
numeric_table <- function(rows, columns, shift = 0) {
  x <- matrix(rnorm(rows * columns), rows) + 0.5 * rnorm(rows)
  x[, 1] <- exp(x[, 1] / 2) + shift
  x[, columns] <- x[, columns] + sin(2 * x[, 1])
  as.data.frame(x)
}

mixed_table <- function(rows, shift = 0) {
  x <- numeric_table(rows, 5, shift)
  x$count <- rpois(rows, 3 * x$V1)
  x$group <- cut(x$V2 + rnorm(rows), c(-Inf, -1, 0, 2, Inf))
  x$place <- sample(state.name, rows, TRUE, 50:1)
  x$flag <- x$V3 > rnorm(rows)
  x$day <- as.Date("2020-01-01") + rpois(rows, 400)
  x
}

# Each takes a size of 1, 2 or 3.
shapes <- list(
  line = function(size, ...) numeric_table(c(50, 1e4, 1e5)[size], 1, ...),
  long = function(size, ...) numeric_table(c(50, 5000, 50000)[size], 4, ...),
  wide = function(size, ...) numeric_table(c(50, 1000, 1000)[size], c(5, 30, 300)[size], ...),
  mixed = function(size, ...) mixed_table(c(50, 5000, 50000)[size], ...)
)

# Quick jobs are repeated for a tenth of a second.
measure <- function(job) {
  run <- function(times) {
    start <- Sys.time()
    for (i in seq_len(times)) job()
    as.double(Sys.time() - start, units = "secs") / times
  }
  profile <- tempfile()
  megabytes <- peak_memory({
    utils::Rprof(profile, interval = 0.01)
    seconds <- run(1)
    utils::Rprof(NULL)
  })
  in_core <- grepl("\"core_", readLines(profile)[-1])
  if (seconds < 0.05) {
    seconds <- run(ceiling(0.1 / max(run(1), 1e-4)))
  }
  c(ms = 1000 * seconds, mb = megabytes, in_R = if (seconds > 0.3) mean(!in_core) else NA)
}

# `jobs` gives a named list of functions for each size.
time_sizes <- function(title, jobs) {
  runs <- lapply(1:3, function(size) t(vapply(jobs(size), measure, double(3))))
  ms <- vapply(runs, function(run) run[, "ms"], double(nrow(runs[[1]])))
  report(title, data.frame(
    job = rownames(ms), tiny_ms = signif(ms[, 1], 2), usual_ms = signif(ms[, 2], 2),
    large_ms = signif(ms[, 3], 2), growth = round(ms[, 3] / ms[, 2], 1),
    usual_mb = round(runs[[2]][, "mb"]), large_mb = round(runs[[3]][, "mb"]),
    in_R = round(runs[[3]][, "in_R"], 2)
  ))
}

# The first job makes the fit that the others use. `scorer` gives the part of it that predicts.
method_jobs <- function(make, x, verbs, scorer) {
  fit <- NULL
  row <- x[1, , drop = FALSE]
  jobs <- list(
    fit = function() fit <<- make(),
    predict = function() predict(scorer(fit), x),
    "predict one row" = function() predict(scorer(fit), row),
    logLik = function() logLik(fit, x),
    simulate = function() simulate(fit, nrow(x)),
    "quantile, CDF" = function() c(quantile(fit, 1:99 / 100), predict(fit, x, type = "cdf")),
    "bandwidth, its curve" = function() list(bandwidth(fit), bandwidth_curve(fit)),
    augment = function() if (inherits(fit, "discern")) augment(fit) else augment(fit, x),
    "print, summary, tidy, glance" = function() utils::capture.output(print(summary(fit))),
    plot = function() plot(fit)
  )
  optional <- c("logLik", "simulate", "quantile, CDF", "bandwidth, its curve")
  verbs <- c(verbs, if (ncol(x) == 1) "quantile, CDF")
  jobs[setdiff(names(jobs), setdiff(optional, verbs))]
}

time_fits <- function(name, on, make, verbs = NULL, scorer = identity) {
  function() {
    for (shape in on) {
      time_sizes(paste0(name, ", ", shape), function(size) {
        set.seed(size)
        x <- shapes[[shape]](size)
        y <- shapes[[shape]](size, shift = 0.3)
        method_jobs(function() make(x, y), x, verbs, scorer)
      })
    }
  }
}

exact_jobs <- function(size) {
  set.seed(size)
  k <- c(2, 20, 200)[size]
  mixture <- function() gaussian_mixture(rnorm(k, sd = k), sd = rlnorm(k, sdlog = 0.3))
  p <- mixture()
  q <- mixture()
  d <- optimal_discriminator(p, q)
  x <- simulate(p, 500 * k)
  counts <- table(sample(50 * k, 500 * k, TRUE))
  logistic <- distribution(function(x) dlogis(x, log = TRUE), rlogis, plogis)
  cloud <- function() gaussian_mixture(matrix(rnorm(5 * k), k))
  list(
    gaussian_mixture = mixture,
    "predict (density, CDF)" = function() c(predict(p, x), predict(p, x, type = "cdf")),
    "predict one row" = function() predict(p, 0),
    "quantile, simulate" = function() c(quantile(p, 1:99 / 100), simulate(p, 500 * k)),
    categorical = function() simulate(categorical(counts), 500 * k),
    distribution = function() c(predict(logistic, x), quantile(logistic, 0.3)),
    optimal_discriminator = function() optimal_discriminator(p, q),
    interval_discriminator = function() predict(interval_discriminator(x - 0.01, x), x),
    tv_distance = function() tv_distance(p, q),
    kl_divergence = function() kl_divergence(p, q),
    js_divergence = function() js_divergence(p, q),
    "tv_distance, 5 dimensions" = function() tv_distance(cloud(), cloud()),
    "tv_distance, samples" = function() tv_distance(x, x + rnorm(length(x))),
    "kl_divergence, js_divergence, samples" = function() {
      c(kl_divergence(x, x + rnorm(length(x))), js_divergence(x, x + rnorm(length(x))))
    },
    gan_objective = function() gan_objective(d, p, q),
    "wgan_objective, classification_rate" = function() {
      c(wgan_objective(d, p, q), classification_rate(d, p, q))
    },
    "mixture_gan, 300 steps" = function() mixture_gan(p, q, steps = 300),
    plot_discriminator = function() plot_discriminator(d, p, q),
    "classifier, gan_control, discern_info" = function() {
      list(
        classifier(function(x, y, weights) 0, function(model, x) 0.5), gan_control(), discern_info()
      )
    }
  )
}

density_verbs <- c("logLik", "simulate")
on_x <- function(fit) function(x, y) fit(x)
its_discriminator <- function(fit) fit$discriminator
numeric <- c("line", "long", "wide")
tables <- c("long", "wide", "mixed")

run_parts(
  exact = function() time_sizes("Given distributions", exact_jobs),
  kde = time_fits("fit_kde", numeric, on_x(fit_kde), c(density_verbs, "bandwidth, its curve")),
  mixture = time_fits("fit_mixture", numeric, on_x(fit_mixture), density_verbs),
  classifier_density = time_fits(
    "fit_classifier_density", c("line", tables), on_x(fit_classifier_density), density_verbs
  ),
  gan = time_fits("fit_gan", c("line", tables), on_x(fit_gan), "simulate", its_discriminator),
  discriminator = time_fits("fit_discriminator", tables, fit_discriminator),
  discern = time_fits("discern", tables, discern, scorer = its_discriminator)
)
