# Generated tables of every awkward kind go to every function that takes a table. Each call must
# give a valid result or a discern_error, and no warning but the package's own.

plain_columns <- list(
  function(n) rnorm(n),
  function(n) rpois(n, 3),
  function(n) round(rexp(n), 1) * rbinom(n, 1, 0.5),
  function(n) 1e9 + rnorm(n),
  function(n) rnorm(n) * 10^sample(c(-150, -30, 30, 150), 1),
  function(n) rcauchy(n)^3,
  function(n) seq_len(n),
  function(n) as.Date("2020-01-01") + sample(50, n, TRUE),
  function(n) as.POSIXct("2020-01-01", tz = "UTC") + runif(n, 0, 1e7),
  function(n) as.difftime(rexp(n), units = "hours")
)

awkward_columns <- list(
  function(n) rep(2.5, n),
  function(n) rep_len(c(0.1 + 0.2, 0.3), n),
  function(n) replace(rnorm(n), runif(n) < 0.3, NA),
  function(n) replace(rnorm(n), seq_len(n) > 1, NaN),
  function(n) rep(NA, n),
  function(n) runif(n) < 0.3,
  function(n) sample(c("a", "", "\u00e9{x}", NA), n, TRUE),
  function(n) factor(sample(c("u", "v"), n, TRUE), c("w", "v", "u")),
  function(n) ordered(sample(3, n, TRUE)),
  function(n) as.character(seq_len(n))
)

refused_columns <- list(
  function(n) replace(rnorm(n), seq_len(n) == 2, -Inf),
  function(n) I(matrix(rnorm(2 * n), n, 2)),
  function(n) I(as.list(seq_len(n)))
)

# A function of the number of rows, so that two samples can share their columns.
table_maker <- function() {
  width <- sample(c(1, 2, 3, 5, 12), 1, prob = c(3, 3, 3, 2, 1))
  pool <- c(plain_columns, if (runif(1) < 0.6) awkward_columns, if (runif(1) < 0.2) refused_columns)
  makers <- sample(pool, width, TRUE)
  names <- c("a b", "{x}", "y ~ .", "\u00e5\u00df", "`", "", "%s", "if", "1", "..1", "V1", ".prob")
  names <- sample(names, width, replace = runif(1) < 0.1)
  function(n) {
    columns <- lapply(makers, function(make) make(n))
    structure(columns, names = names, row.names = seq_len(n), class = "data.frame")
  }
}

check_draws <- function(fit, x) {
  draws <- simulate(fit, 7)
  stopifnot(
    identical(lapply(draws, class), lapply(x, class)), nrow(draws) == 7,
    !vapply(draws, function(column) any(is.infinite(column)), TRUE),
    vapply(x, anyNA, TRUE) | !vapply(draws, anyNA, TRUE)
  )
}

check_density <- function(fit, x) {
  values <- predict(fit, x, type = "log_density")
  complete <- complete.cases(x)
  stopifnot(is.finite(values[complete]), is.na(values[!complete]), !is.nan(values))
  check_draws(fit, x)
  fit
}

check_discriminator <- function(d, x) {
  stopifnot(is.finite(predict(d, x, type = "log_ratio")))
  d
}

calls <- list(
  fit_kde = function(x, y) check_density(fit_kde(x, na.rm = TRUE), x),
  fit_mixture = function(x, y) check_density(fit_mixture(x, na.rm = TRUE), x),
  fit_classifier_density = function(x, y) check_density(fit_classifier_density(x, na.rm = TRUE), x),
  fit_gan = function(x, y) {
    gan <- fit_gan(x, steps = 2, hidden = 4, control = gan_control(refine = TRUE))
    check_draws(gan, x)
    check_discriminator(gan$discriminator, y)
    gan
  },
  fit_discriminator = function(x, y) {
    check_discriminator(fit_discriminator(x, y, sample(c("logistic", "boost", "mlp"), 1)), y)
  },
  discern = function(x, y) {
    result <- discern(x, y)
    shares <- c(result$p.value, result$conf.int, result$estimate[c("tv", "js", "auc")])
    stopifnot(shares >= 0, shares <= 1, is.finite(result$estimate))
    stopifnot(is.finite(result$importance$importance))
    result
  }
)

outcome <- function(name, seed) {
  withr::local_seed(seed)
  withr::local_pdf(NULL)
  make <- table_maker()
  rows <- sample(c(0, 1, 2, 3, 6, 11, 40, 150), 1, prob = c(1, 1, 2, 2, 3, 4, 5, 3))
  x <- make(rows)
  y <- make(rows + 3)
  tryCatch(
    {
      fit <- suppressWarnings(calls[[name]](x, y), classes = "discern_warning")
      capture.output(print(summary(fit)))
      if (seed %% 4 == 0) plot(fit)
      "valid"
    },
    discern_error = function(e) if (grepl("`", conditionMessage(e))) "refused" else "vague",
    error = function(e) paste("seed", seed, conditionMessage(e)),
    warning = function(w) paste("seed", seed, conditionMessage(w))
  )
}

seeds <- seq_len(as.integer(Sys.getenv("DISCERN_TEST_TABLES", "40")))
for (name in names(calls)) {
  test_that(paste0(name, "() gives a valid result or names the cause"), {
    outcomes <- vapply(seeds, outcome, "", name = name)
    expect_identical(setdiff(outcomes, "refused"), "valid")
    expect_gt(mean(outcomes == "valid"), 0.2)
  })
}
