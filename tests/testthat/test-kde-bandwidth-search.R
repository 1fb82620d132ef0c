test_that("cross-validation finds the optimum of the plain criterion, for each shape", {
  withr::local_seed(2)
  x <- matrix(rnorm(240), ncol = 2) %*% chol(diag(0.4, 2) + 0.6) + 3 * rbinom(120, 1, 0.4)
  spread <- apply(x, 2, sd)
  builders <- list(
    scalar = function(theta) diag(spread^2) * exp(2 * theta[1]),
    diagonal = function(theta) diag(exp(2 * theta[1:2])),
    full = function(theta) crossprod(rbind(c(exp(theta[1]), theta[3]), c(0, exp(theta[2]))))
  )
  for (rule in c("cv", "lscv")) {
    for (shape in names(builders)) {
      plain <- function(theta) reference_criterion(x, builders[[shape]](theta), rule)
      best <- optim(c(-1, -1, 0), plain, method = "BFGS", control = list(reltol = 1e-12))$value
      found <- bandwidth(fit_kde(x, rule, shape = shape), "covariance")
      expect_lte(reference_criterion(x, found, rule), best + 1e-6 * abs(best))
    }
  }
})
