# How soon an interrupt stops each long function, and what more threads than cores cost.
source("bench/common.R")
source("tests/testthat/helper-interrupt.R")
set.seed(1)
long <- matrix(rnorm(1e7), ncol = 10)
wide <- matrix(rnorm(1e6), ncol = 500)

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
  }
)
