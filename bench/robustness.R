# How soon an interrupt stops each long function, what more threads than cores cost, and what input
# at the limits takes.
source("bench/common.R")
source("tests/testthat/helper-interrupt.R")
set.seed(1)
noise <- function(rows, columns) matrix(rnorm(rows * columns), rows)
long <- noise(1e6, 10)
wide <- noise(2000, 500)

run_parts(
  interrupts = function() {
    options(discern.threads = 2)
    exact <- fit_kde(long, bandwidth = 1, tolerance = 0)
    gan <- fit_gan(quakes, steps = 200)
    p <- gaussian_mixture(1:20)
    jobs <- list(
      "fit_kde" = function() fit_kde(long),
      "predict, KDE" = function() predict(exact, long),
      "fit_mixture" = function() fit_mixture(wide),
      "fit_classifier_density, long" = function() fit_classifier_density(long),
      "fit_classifier_density, wide" = function() fit_classifier_density(wide),
      "fit_gan, long" = function() fit_gan(long),
      "fit_gan, wide" = function() fit_gan(wide),
      "simulate, GAN" = function() simulate(gan, 1e7),
      "discern, long" = function() discern(long, long^3),
      "discern, wide" = function() discern(wide, wide^3),
      "mixture_gan" = function() mixture_gan(p, p, "unrolled", steps = 1e5, unroll = 1000)
    )
    waits <- vapply(jobs, function(job) {
      max(vapply(c(0.2, 0.7, 2), interrupt_after, 0, work = job), na.rm = TRUE)
    }, 0)
    report("Longest wait for an interrupt, in seconds", data.frame(job = names(jobs), waits))
  },
  threads = function() {
    kde <- fit_kde(long[1:20000, ], bandwidth = 1, tolerance = 0)
    jobs <- list(
      "predict, KDE" = function() predict(kde, long[1:20000, ]),
      fit_gan = function() fit_gan(quakes),
      discern = function() discern(long[1:5000, ], long[5001:10000, ]^3)
    )
    seconds <- lapply(c(one = 1, two = 2, sixty_four = 64), function(threads) {
      on_threads(threads, do.call(time_in_turns, c(jobs, times = 3)))
    })
    report("Seconds by number of threads", data.frame(job = names(jobs), seconds))
  },
  limits = function() {
    options(discern.threads = 2)
    labelled <- function() data.frame(a = rnorm(50000), b = paste(sample(10000, 50000, TRUE)))
    factors <- as.data.frame(replicate(40, paste(sample(100, 2000, TRUE))))
    jobs <- alist(
      "fit_kde, 200 x 10,000" = fit_kde(noise(200, 10000)),
      "fit_kde, full matrix, 1,000 x 100" = fit_kde(noise(1000, 100), shape = "full"),
      "fit_mixture, 2,000 x 1,000" = fit_mixture(noise(2000, 1000)),
      "fit_mixture, 1,000 components" = fit_mixture(noise(50000, 2), k = 1000),
      "gaussian_mixture, a million components" = predict(gaussian_mixture(rnorm(1e6)), 1:100),
      "fit_classifier_density, 1,000 x 1,000" = fit_classifier_density(noise(1000, 1000)),
      "fit_classifier_density, 10,000 labels" = fit_classifier_density(labelled()),
      "discern, 200 x 10,000" = discern(noise(200, 10000), noise(200, 10000)),
      "discern, 10,000 labels" = discern(labelled(), labelled()),
      "fit_gan, 2,000 x 1,000" = fit_gan(noise(2000, 1000), steps = 100),
      "fit_gan, 4,000 levels" = fit_gan(factors, steps = 100),
      "fit_gan, 10,000 labels" = fit_gan(labelled(), steps = 100),
      "fit_gan, 19 million weights" = fit_gan(quakes, steps = 8, hidden = c(3000, 3000))
    )
    report("Input at the limits, on two threads", Map(function(name, job) {
      mb <- peak_memory(seconds <- system.time(eval(job))[["elapsed"]])
      data.frame(job = name, seconds, peak_mb = round(mb))
    }, names(jobs), jobs))
  }
)
