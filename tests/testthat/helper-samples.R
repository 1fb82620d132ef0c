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
