normal_table <- function(rows, width, shift = 0) {
  x <- matrix(rnorm(rows * width), rows, dimnames = list(NULL, paste0("x", seq_len(width))))
  x[, 1] <- x[, 1] + shift
  x
}

# Normal rows reweighted by `ratio`, which has mean 1 and never exceeds 2.
tilted_table <- function(rows, width, ratio) {
  x <- normal_table(3 * rows, width)
  x[runif(nrow(x)) < ratio(x) / 2, , drop = FALSE][seq_len(rows), ]
}

mixed_table <- function(rows, missing = 0.1) {
  data.frame(
    amount = ifelse(runif(rows) < missing, NA, rexp(rows)),
    kind = sample(c("a", "b", "c"), rows, TRUE),
    grade = ordered(sample(c("low", "high"), rows, TRUE), c("low", "high")),
    flag = runif(rows) < 0.4,
    day = as.Date("2020-01-01") + sample(300, rows, TRUE),
    count = rpois(rows, 3)
  )
}

glm_classifier <- function() {
  classifier(
    function(x, y, weights) glm(y ~ ., quasibinomial, cbind(x, y = y), weights),
    function(model, x) predict(model, x, type = "response")
  )
}

expect_no_difference <- function(result, tv = 0.05) {
  testthat::expect_lte(result$estimate[["tv"]], tv)
  testthat::expect_gt(result$p.value, 0.05)
}

root_mean_square <- function(x) {
  sqrt(mean(x^2))
}

# Two tables with a random choice of awkward columns, sizes and repeated rows.
random_table_pair <- function() {
  makers <- list(
    function(n, k) rnorm(n, k), function(n, k) rcauchy(n) * 1e150, function(n, k) rep(k, n),
    function(n, k) replace(rnorm(n), runif(n) < 0.5 + k / 2, NA), function(n, k) runif(n) < 0.02,
    function(n, k) rexp(n)^8 * (runif(n) < 0.3), function(n, k) paste(sample(40, n, TRUE) + k),
    function(n, k) seq_len(n), function(n, k) 1e9 + round(rnorm(n), 1),
    function(n, k) 3 * seq_len(n),
    function(n, k) c(1e6, rep(0, n - 2), -1), function(n, k) rnorm(n) * 1e-200
  )
  chosen <- sample(makers, sample(7, 1), TRUE)
  lapply(c(0, sample(0:1, 1)), function(k) {
    n <- sample(c(5, 6, 11, 30, 70, 150), 1)
    table <- list2DF(lapply(stats::setNames(chosen, seq_along(chosen)), function(f) f(n, k)))
    if (runif(1) < 0.2) table[sample(n, n, TRUE), , drop = FALSE] else table
  })
}

# The error of the log ratio that a classifier finds for a shift of 1.
learner_error <- function(classifier, rows = 1500, fake_rows = rows) {
  d <- fit_discriminator(normal_table(rows, 3, 1), normal_table(fake_rows, 3), classifier)
  at <- normal_table(1000, 3, 0.5)
  root_mean_square(predict(d, at, type = "log_ratio") - (at[, 1] - 0.5))
}
