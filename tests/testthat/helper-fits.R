# A small fit of every class, each with rows to ask it about.
example_fits <- function() {
  withr::local_seed(1)
  numbers <- faithful[1:120, ]
  mixed <- transform(iris[seq(1, 150, 2), 3:5], day = as.Date("2020-01-01") + sample(99, 75))
  shuffled <- as.data.frame(lapply(mixed, sample))
  p <- gaussian_mixture(c(-2, 2))
  q <- gaussian_mixture(c(1, 5), sd = c(1, 2))
  gan <- fit_gan(mixed, steps = 100, hidden = 8, control = gan_control(refine = TRUE))
  log_density <- eval(quote(function(x) stats::dlogis(x, log = TRUE)), baseenv())
  logistic <- distribution(log_density, stats::rlogis, stats::plogis)
  on <- function(fit, rows) list(fit = fit, rows = head(rows, 5))
  list(
    mixture = on(p, -2:2),
    fitted_mixture = on(fit_mixture(numbers), numbers),
    categorical = on(categorical(c(a = 0.2, b = 0.8)), c("a", "b")),
    custom = on(logistic, -2:2),
    kde = on(fit_kde(numbers), numbers),
    bounded_kde = on(fit_kde(numbers[[1]], kernel = "biweight", bounds = c(1, 6)), numbers[[1]]),
    classifier_density = on(fit_classifier_density(mixed), mixed),
    gan = on(gan, mixed),
    gan_discriminator = on(gan$discriminator, mixed),
    logistic = on(fit_discriminator(mixed, shuffled, "logistic"), mixed),
    boost = on(fit_discriminator(mixed, shuffled, "boost"), mixed),
    mlp = on(fit_discriminator(mixed, shuffled, "mlp"), mixed),
    optimal = on(optimal_discriminator(p, q), -2:2),
    interval = on(interval_discriminator(c(-3, 1), c(-1, 3)), -2:2),
    comparison = on(discern(mixed, shuffled), mixed),
    dynamics = on(mixture_gan(p, gaussian_mixture(c(-1, 1)), steps = 20), -2:2)
  )
}

# What a user would ask of a fit.
answers <- function(example) {
  fit <- example$fit
  list(
    glance = glance(fit),
    values = if (inherits(fit, "discern")) {
      predict(fit$discriminator, example$rows)
    } else if (!inherits(fit, c("discern_gan", "discern_mixture_gan"))) {
      predict(fit, example$rows)
    },
    draws = if (inherits(fit, "discern_distribution")) simulate(fit, 3, seed = 1)
  )
}
