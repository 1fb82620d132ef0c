test_that("input past each limit is refused, with little memory to spare", {
  p <- gaussian_mixture(0)
  noise <- function(rows, columns) withr::with_seed(1, matrix(rnorm(rows * columns), rows))
  tall <- noise(2000, 1)
  labels <- as.data.frame(matrix(sprintf("v%d", rep(1:32, 10)), 320, 126))
  labels[] <- withr::with_seed(1, lapply(labels, sample))
  past <- alist(
    audit_columns = audit(noise(20, 1001), noise(20, 1001)),
    cells = simulate(fit_kde(quakes, 1), 2e9),
    columns = discern(noise(5, 10001), noise(5, 10001)),
    levels = fit_mixture(paste(0:10000)),
    components = gaussian_mixture(double(1e6 + 1)),
    fitted_components = fit_mixture(tall, k = 1001),
    mixture_columns = fit_mixture(noise(5, 1001)),
    full_bandwidth_columns = fit_kde(noise(200, 101), shape = "full"),
    plugin_columns = fit_kde(noise(50, 11), "plugin"),
    periodic_columns = fit_kde(noise(50, 5), 1, period = 7),
    bounded_columns = fit_kde(abs(noise(50, 9)), 1, "biweight", bounds = c(0, Inf)),
    density_columns = fit_classifier_density(noise(5, 1001)),
    gan_columns = fit_gan(noise(2, 1001)),
    gan_width = fit_gan(labels),
    gan_depth = fit_gan(iris, hidden = rep(2, 17)),
    gan_layer = fit_gan(iris, hidden = 4097),
    gan_weights = fit_gan(iris, hidden = rep(4096, 16)),
    gan_batch = gan_control(batch_size = 65537),
    path_cells = mixture_gan(p, p, steps = 1e9),
    unroll = mixture_gan(p, p, unroll = 10001)
  )
  expect_setequal(names(past), names(limits))
  # The cap counts from the heap that R already holds.
  mem.maxVSize(gc()["Vcells", 4] + 100)
  withr::defer(mem.maxVSize(Inf))
  for (name in names(past)) {
    expect_error(
      eval(past[[name]]), format_count(limits[[name]]), class = "discern_error", label = name
    )
  }
})
