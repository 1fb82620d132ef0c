test_that("long work stops at an interrupt, and leaves R usable", {
  skip_on_os("windows")
  skip_on_cran()
  withr::local_seed(1)
  x <- matrix(rnorm(2e6), ncol = 10)
  kde <- fit_kde(x, bandwidth = 1, tolerance = 0)
  before <- predict(kde, x[1:3, ])
  p <- gaussian_mixture(1:20)
  jobs <- list(
    function() predict(kde, x),
    function() fit_gan(x[1:100, ], steps = 1e7),
    function() fit_mixture(x, k = 200),
    function() discern(x, x^3),
    function() fit_classifier_density(x),
    function() mixture_gan(p, gaussian_mixture(1:20 / 2), "unrolled", 1e5, unroll = 1000)
  )
  for (job in jobs) {
    expect_false(is.na(interrupt_after(0.3, job)))
  }
  expect_identical(predict(kde, x[1:3, ]), before)
})

test_that("an error in the progress callback reaches R as it is, from any thread count", {
  for (threads in 1:2) {
    job <- list(threads = threads, progress = function(fraction) stop("from the callback"))
    gan <- quick_gan(1:20, steps = 1)
    options <- c(
      fill_control(gan$control, 20), steps = 1e8, reports = 1e8, checkpoints = 1, seed = 1
    )
    networks <- list(generator = gan$generator, discriminator = gan$discriminator$network)
    cells <- encode_cells(cbind(c(1, 2)), gan$coding)
    expect_error(core_gan_train(networks, gan$design, cells, options, job), "from the callback")
  }
})
