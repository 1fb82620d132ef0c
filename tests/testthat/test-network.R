test_that("the network agrees with plain R at awkward sizes, on every instruction set", {
  withr::local_seed(1)
  for (widths in list(c(1, 1), c(3, 17, 2), c(5, 128, 113, 33))) {
    network <- random_network(widths)
    for (rows in c(1, 7, 401)) {
      x <- matrix(rnorm(rows * widths[1]), rows)
      for_each_simd(function() {
        output <- core_network_output(network, x, new_job(""))
        expect_near(output, reference_output(network, x), 1e-5)
      })
    }
  }
})

test_that("a row's output does not depend on the other rows", {
  withr::local_seed(2)
  network <- random_network(c(4, 70, 1))
  x <- matrix(rnorm(900), ncol = 4)
  alone <- apply(x, 1, function(row) core_network_output(network, t(row), new_job("")))
  expect_identical(core_network_output(network, x, new_job(""))[, 1], alone)
})

test_that("a damaged network is refused", {
  network <- withr::with_seed(3, random_network(c(2, 4, 1)))
  run <- function(...) core_network_output(modifyList(network, list(...)), diag(2), new_job(""))
  expect_refusal(run(widths = c(2, 5, 1)), "damaged.*parameters")
  expect_refusal(run(widths = c(2, -4, 1)), "damaged.*widths")
  expect_refusal(run(widths = NULL), "damaged.*widths")
  expect_refusal(run(parameters = network$parameters * NaN), "damaged.*parameters")
})
