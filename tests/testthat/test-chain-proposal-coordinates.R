# Each column is a curve in the one before it, plus noise whose spread follows that column too.
draw_chain <- function(rows, columns) {
  x <- matrix(rnorm(rows * columns), rows)
  log_density <- rowSums(dnorm(x, log = TRUE))
  for (j in 2:columns) {
    sd <- 0.4 * exp(tanh(x[, j - 1]) / 2)
    x[, j] <- 2 * cos(1.5 * x[, j - 1]) + sd * x[, j]
    log_density <- log_density - log(sd)
  }
  list(x = x[, columns:1], log_density = log_density)
}

trend_links <- function(trends) {
  sort(unique(paste(trends$parents, trends$columns)))
}

test_that("blocks follow dependence of any kind, and nothing else", {
  withr::local_seed(4)
  angle <- runif(1500, 0, 2 * pi)
  label <- sample(3, 1500, TRUE)
  coin <- sample(2, 1500, TRUE)
  x <- cbind(cos(angle), rexp(1500), sin(angle), label, rnorm(1500, sd = label), coin, 1)
  expect_equal(find_blocks(x, c(0, 0, 0, 3, 0, 2, 1)), list(c(1, 3), 2, 4:5, 6, 7))
})

test_that("a chain of curves is found, and its draws follow it", {
  withr::local_seed(1)
  proposal <- default_proposal(draw_chain(3000, 7)$x)
  expect_equal(trend_links(proposal$trends), paste(2:7, 1:6))
  expect_output(print(proposal), "after removing [0-9]+ trends")
  fresh <- draw_chain(5000, 7)
  for_each_simd(function() {
    expect_near(mean(fresh$log_density - log_density_of(proposal, fresh$x)), 0.05, 0.05)
  })
  draws <- simulate(proposal, 5000)
  noise <- (draws[, 1] - 2 * cos(1.5 * draws[, 2])) / (0.4 * exp(tanh(draws[, 2]) / 2))
  expect_near(quantile(noise, c(0.1, 0.5, 0.9)), qnorm(c(0.1, 0.5, 0.9)), 0.12)
  expect_identical(predict(proposal, fresh$x[4000, ]), predict(proposal, fresh$x)[4000])
  far <- rbind(diag(1e308, 7), -1e308, 1e10)
  expect_true(all(is.finite(log_density_of(proposal, far))))
})

test_that("a proposal with trends has mass 1, and its draws agree", {
  withr::local_seed(2)
  proposal <- default_proposal(draw_chain(2000, 3)$x)
  expect_setequal(proposal$trends$scales, 0:1)
  axis <- seq(-5.95, 5.95, by = 0.1)
  grid <- unname(as.matrix(expand.grid(axis, axis, axis)))
  mass <- predict(proposal, grid) * 0.1^3
  expect_near(sum(mass), 1, 0.005)
  octant <- function(x) drop((x > 0) %*% c(1, 2, 4))
  expect_near(table(octant(simulate(proposal, 2e5))) / 2e5, tapply(mass, octant(grid), sum), 0.005)
})

test_that("trends are found in a long table that is sorted", {
  withr::local_seed(3)
  x <- draw_chain(12000, 20)$x
  expect_setequal(trend_links(find_trends(x[order(x[, 10]), ], 1:20)), paste(2:20, 1:19))
})

test_that("trends take several parents, withstand outliers, and are not found in noise", {
  withr::local_seed(5)
  x <- matrix(rnorm(2000 * 6), 2000)
  expect_null(find_trends(x, 1:6))
  x[, 1] <- x[, 4]^2 + sin(2 * x[, 5]) + rt(2000, 2) / 4
  expect_equal(trend_links(find_trends(x, 1:6)), c("4 1", "5 1"))
  expect_same_on_any_threads(function() find_trends(x, 1:6))
})
