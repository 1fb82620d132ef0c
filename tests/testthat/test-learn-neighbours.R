test_that("scores are the log ratio of capped distances, on every instruction set", {
  withr::local_seed(1)
  samples <- read_samples(mixed_table(70), mixed_table(90))
  model <- learn_neighbours(samples, list(list(rows = samples$rows)))[[1]]
  values <- core_feature_matrix(model$features, samples$x, samples$rows)
  distances <- apply(values, 1, function(row) colSums(pmin(abs(t(values) - row), 1)))
  diag(distances) <- Inf
  nearest <- function(y) apply(distances[samples$y == y, ], 2, min) + 0.002 * 6
  for_each_simd(function() {
    found <- log_ratios_at(list(model), samples$x, list(samples$rows))[[1]]
    expect_near(found, log(nearest(0) / nearest(1)), 1e-4)
  })
})

test_that("clumps that no few columns show are found, but never stored in a released fit", {
  withr::local_seed(1)
  real <- normal_table(60, 8)[sample(60, 400, TRUE), ] + normal_table(400, 8) / 5
  fake <- normal_table(400, 8)
  expect_gt(tv_distance(real, fake), 0.9)
  samples <- stack_samples(real, fake, numeric_schema(8))
  expect_false("neighbours" %in% names(cross_fit_all(samples)$members))
})
