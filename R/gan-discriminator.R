# A GAN's discriminator network, as a discriminator like any other. Its log ratio is
# `intercept` + `slope` times the network's output.

new_gan_discriminator <- function(network, model, parts, control) {
  fields <- list(
    network = network, layer = list(rules = model$layer$rules, pools = model$layer$pools),
    coding = model$coding, design = model$design, intercept = 0, slope = 1, loss = control$loss
  )
  d <- new_discriminator(fields, model$schema, "discern_gan_discriminator")
  part <- head_rows(if (length(parts$tune$units) >= 50) parts$tune else parts$train, 2000)
  real <- part$values
  if (!is.null(part$weights)) {
    real <- real[systematic_rows(part$weights / mean(part$weights)), , drop = FALSE]
  }
  x <- rbind(real, plain_rows(model, 2000))
  y <- rep(1:0, c(nrow(real), 2000))
  if (control$loss == "wasserstein") {
    line <- nonnegative_regression(
      cbind(network_scores(d, x)), y, balancing_weights(y), 1, least_z = 0
    )
    d[c("intercept", "slope")] <- line[c("intercept", "weights")]
  }
  log_ratios <- log_ratio(d, x)
  d$log_loss <- balanced_loss(log_ratios, y)
  d$histogram <- cbind(
    real = score_histogram(log_ratios[y == 1]), fake = score_histogram(log_ratios[y == 0])
  )
  d
}

network_scores <- function(object, x) {
  cells <- encode_cells(code_rows(object$layer, x), object$coding)
  core_gan_score(object$network, object$design, cells, new_job("Scoring"))
}

#' @export
log_ratio.discern_gan_discriminator <- function(object, x) {
  check_no_infinity(x, object$schema, "newdata")
  clamp(object$intercept + object$slope * network_scores(object, x), max_log_ratio)
}

format_widths <- function(network) {
  paste(network$widths, collapse = "-")
}

#' @export
print.discern_gan_discriminator <- function(x, ...) {
  x <- check_fit(x)
  print_fields("Discriminator of a GAN", c(
    Network = paste0(
      format_widths(x$network), if (x$loss == "wasserstein") ", a calibrated critic"
    ),
    "Log loss" = sprintf("%.3f against unrefined draws (0.693 is no difference)", x$log_loss)
  ))
  invisible(x)
}

#' @export
tidy.discern_gan_discriminator <- function(x, ...) {
  widths <- check_fit(x)$network$widths
  data.frame(layer = seq_along(widths[-1]), inputs = utils::head(widths, -1), outputs = widths[-1])
}

#' @export
glance.discern_gan_discriminator <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    loss = x$loss, weights = length(x$network$parameters), log_loss = x$log_loss
  )
}

#' @export
plot.discern_gan_discriminator <- function(x, main = "Scores", ...) {
  x <- check_fit(x)
  local_par()
  plot_scores(x$histogram, main = main, ...)
  invisible(x)
}
