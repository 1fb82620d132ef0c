test_that("discern_info() follows the thread option and the instruction set cap", {
  withr::local_options(discern.threads = NULL)
  expect_identical(discern_info()$threads, 2L)
  withr::local_options(discern.threads = 5)
  withr::local_envvar(DISCERN_SIMD = "baseline")
  expect_identical(discern_info(), list(simd = "baseline", threads = 5L))
})

test_that("the widest instruction set of the CPU is chosen", {
  skip_if_not(file.exists("/proc/cpuinfo") && R.version$arch == "x86_64")
  withr::local_envvar(DISCERN_SIMD = NA)
  flags <- strsplit(grep("^flags", readLines("/proc/cpuinfo"), value = TRUE)[1], " ")[[1]]
  has <- c(TRUE, all(c("avx2", "fma") %in% flags), all(c("avx512dq", "avx512vl") %in% flags))
  expect_identical(discern_info()$simd, c("baseline", "avx2", "avx512")[sum(has)])
})

test_that("bad settings are refused by name", {
  withr::with_envvar(c(DISCERN_SIMD = "sse9"), expect_refusal(discern_info(), "DISCERN_SIMD.*sse9"))
  withr::with_options(list(discern.threads = 0), expect_refusal(discern_info(), "discern.threads"))
})

test_that("vectorised exp() and log() agree with R's on every instruction set", {
  x <- seq(-1, 1, length.out = 2001)
  for_each_simd(function() {
    expect_near(core_elementary(700 * x, FALSE, FALSE) / exp(700 * x), 1, 1e-15)
    expect_near(core_elementary(exp(700 * x), TRUE, FALSE), 700 * x, 3e-13)
    expect_near(core_elementary(exp(x), TRUE, FALSE), x, 1e-15)
    expect_near(core_elementary(80 * x, FALSE, TRUE) / exp(80 * x), 1, 5e-6)
    expect_near(core_elementary(exp(x), TRUE, TRUE), x, 3e-7)
  })
})

test_that("normal draws are normal, in the tails too, and their streams are unrelated", {
  normal_matrix <- function(columns) matrix(core_normal_draws(2^16 * columns, 1, new_job("")), 2^16)
  z <- normal_matrix(32)
  breaks <- c(-Inf, -4, -3.7, seq(-3.4, 3.4, by = 0.1), 3.7, 4, Inf)
  counts <- tabulate(findInterval(z, breaks), length(breaks) - 1)
  expect_gt(chisq.test(counts, p = diff(pnorm(breaks)))$p.value, 0.001)
  expect_near(cor(z), diag(32), 4.5 / sqrt(nrow(z)))
  expect_same_on_any_threads(function() normal_matrix(4))
})

test_that("with_seed() repeats draws and leaves the user's stream alone", {
  withr::local_seed(1)
  before <- .Random.seed
  expect_identical(with_seed(2, runif(1)), withr::with_seed(2, runif(1)))
  expect_identical(.Random.seed, before)
})

test_that("a stored seed means the same under any RNGkind(), and leaves the kind alone", {
  expected <- with_seed(1, c(sample(100, 3), rnorm(1)))
  withr::local_seed(1, .rng_kind = "L'Ecuyer-CMRG", .rng_normal_kind = "Box-Muller")
  expect_identical(with_seed(1, c(sample(100, 3), rnorm(1))), expected)
  expect_identical(RNGkind()[1:2], c("L'Ecuyer-CMRG", "Box-Muller"))
  rm(".Random.seed", envir = globalenv())
  with_seed(1, runif(1))
  expect_identical(RNGkind()[1:2], c("L'Ecuyer-CMRG", "Box-Muller"))
  set.seed(3)
  own <- as.vector(simulate(gaussian_mixture(0), 2))
  expect_identical(as.vector(simulate(gaussian_mixture(0), 2, seed = 3)), own)
})

test_that("a time limit gives an error that can be caught", {
  withr::local_seed(1)
  x <- matrix(rnorm(1e6), ncol = 10)
  fit <- fit_kde(x, bandwidth = 1, tolerance = 0)
  withr::defer(setTimeLimit())
  for (threads in 1:2) {
    withr::local_options(discern.threads = threads)
    limited <- function() {
      setTimeLimit(elapsed = 0.2, transient = TRUE)
      predict(fit, x)
    }
    expect_error(limited(), "time limit")
  }
})
