test_that("spaced rows are distinct and reach both ends", {
  expect_equal(spaced_rows(3, 10), 1:3)
  expect_equal(spaced_rows(101, 5), c(1, 26, 51, 76, 101))
})

test_that("a priority sample takes heavy items surely, and keeps weighted means", {
  weights <- prop.table(c(2000, rep(1:2, 5000)))
  taken <- priority_sample(weights, 2000)
  expect_length(taken$items, 2000)
  expect_identical(taken$items[1], 1L)
  expect_near(taken$weights[1], weights[1], 0.01)
  expect_near(sum(taken$weights[taken$items %% 2 == 0]), 5 / 17, 0.03)
})
