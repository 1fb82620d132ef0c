test_that("the bound on a difference of binomials has its coverage exactly", {
  sizes <- c(9, 14)
  counts <- expand.grid(real = 0:9, fake = 0:14)
  bounds <- apply(counts, 1, difference_lower_bound, sizes, 0.9)
  truths <- subset(expand.grid(p = 0:40 / 40, q = 0:40 / 40), p >= q)
  misses <- mapply(function(p, q) {
    sum((dbinom(counts$real, 9, p) * dbinom(counts$fake, 14, q))[bounds > p - q])
  }, truths$p, truths$q)
  expect_lte(max(misses), 0.1)
  expect_gt(max(misses), 0.09)
})

test_that("for large samples the bound is the normal one", {
  normal <- 0.4 - qnorm(0.95) * sqrt(0.21 / 3000 + 0.21 / 1000)
  expect_near(difference_lower_bound(c(2100, 300), c(3000, 1000), 0.95), normal, 0.002)
})

test_that("binomial chances are those of dbinom(), and leave out next to nothing", {
  for (size in c(1, 30, 50000)) {
    for (p in c(0, 1e-4, 0.3, 1)) {
      found <- binomial_chances(size)(p)
      expect_near(found$chances, dbinom(found$counts, size, p), 1e-9)
      expect_near(sum(found$chances), 1, 1e-9)
    }
  }
})
