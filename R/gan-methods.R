#' Draw from a GAN, and see whether it worked
#'
#' `print()` and `glance()` report two figures for the draws that `simulate()` gives by default.
#' They come from the test rows: 5% of the table, up to 1,000, which trained and chose nothing and
#' count only in the margins and the rules.
#' * The **TV** is the total variation distance, by the classifier and estimator of [discern()]. 0
#'   is indistinguishable. Few test rows can show little, and the print says how large a distance
#'   they could hide. Like any classifier's, the estimate errs low, so use [discern()] on as many
#'   fresh rows as you have for a verdict.
#' * The **copy share** is the share of draws that are nearer to a training row than to any test
#'   row, corrected to equal numbers of both. 0.5 is ideal and 1 is copying.
#'
#' A GAN has no density, so `predict()` and `logLik()` are errors, except that in one dimension
#' `predict(type = "cdf")` and `quantile()` are estimated from 100,000 draws.
#'
#' @param object,x A GAN from [fit_gan()].
#' @param nsim A whole number: how many rows to draw.
#' @param seed `NULL`, or a whole number that fixes these draws and leaves R's random stream as it
#'   was.
#' @param refine A logical: thin the draws by the fit's trees and raking? That takes up to about 33
#'   candidates a row, or 83 for one or two columns. `FALSE` gives the generator's plain draws,
#'   which still keep the rules.
#' @param given `NULL`; a named list of values or allowed sets; a one-sided formula such as
#'   `~ sex == "F" & age > 65`; or a data frame, which gets a draw for each row. Labels, sets and
#'   formulas are met exactly, by rejection, and one that under 1 in 10,000 draws meet is an error.
#'   A fixed number, a set of numbers too fine to be drawn exactly, or a row of a data frame, is met
#'   approximately: its other columns come from the nearest of many draws, as in hot-deck
#'   imputation. So nothing is extrapolated past the range of the data. A sum or product that
#'   the fit found is solved for a free term. A column that any other rule defines by free columns
#'   can be fixed only at a value that draws take exactly.
#' @param data,newdata A vector, matrix or data frame of real rows, since a GAN keeps none. `plot()`
#'   works without.
#' @param columns `NULL`, or the names of 1 to 6 columns to compare with `data`. The default is the
#'   first three.
#' @param ... For `plot()`, graphical parameters of the first panel; otherwise unused.
#' @return
#' * `simulate()`: `nsim` independent rows, in the form of the training data.
#' * `tidy()`: a row for each saved generator, with its `step`, the `objective` then, the `tv`, its
#'   standard error and the `copy_share` of its plain draws, and whether it was `kept`. These
#'   are quick scores on the tuning rows, which only rank the generators.
#' * `glance()`: one row of sizes, the two figures with their standard errors, and the share of
#'   draws that refinement passes, `acceptance`.
#' * `augment()`: `data` with the discriminator's `.prob` and `.log_ratio`. High values mark rows of
#'   a kind that the generator draws too seldom.
#' * `plot()` draws the objective against \eqn{-\log 4}, the scores of `tidy()` by step and, given
#'   `data`, real rows against the draws of `simulate()`.
#' @examples
#' gan <- fit_gan(faithful, steps = 1000)
#' glance(gan)
#' plot(gan, data = faithful)
#' @name gan_methods
NULL

#' @rdname gan_methods
#' @export
simulate.discern_gan <- function(object, nsim = 1, seed = NULL, refine = TRUE, given = NULL, ...) {
  check_dots_empty(...)
  simulate_table(object, if (!missing(nsim)) nsim, seed, given, refine = check_flag(refine))
}

#' @export
has_density.discern_gan <- function(object) FALSE

#' @export
log_density.discern_gan <- function(object, x) {
  abort(
    "A GAN has no density; it can only simulate(). For a density, use fit_kde(), fit_mixture() or ",
    "fit_classifier_density()."
  )
}

# A fixed seed makes the CDF and the quantiles one function, the same at every call.
reference_draws <- function(object) {
  sort(with_seed(1, draw(object, 1e5)))
}

#' @export
cdf.discern_gan <- function(object, x) {
  draws <- reference_draws(object)
  findInterval(x, draws) / length(draws)
}

#' @export
inverse_cdf.discern_gan <- function(object, probs) {
  stats::quantile(reference_draws(object), probs, names = FALSE, type = 1)
}

#' @export
print.discern_gan <- function(x, ...) {
  x <- check_fit(x)
  print_fields("Generative adversarial network", c(
    Data = paste0(
      count_of(x$nobs, "row"), " of ", count_of(dimension(x), "column"), ", ",
      format_count(x$held_out), " held out"
    ),
    Networks = paste0(
      "generator ", format_widths(x$generator), ", discriminator ",
      format_widths(x$discriminator$network)
    ),
    Training = paste0(
      count_of(x$steps, "step"), ", ", sub("_", "-", x$control$loss), " loss; kept step ",
      format_count(x$kept_step)
    ),
    Refinement = format_correction(x$correction),
    format_quality(x$quality, x$test_rows, !isFALSE(x$test_unseen))
  ))
  invisible(x)
}

format_correction <- function(correction) {
  if (!is_corrected(correction)) {
    return("none")
  }
  means <- c(if (length(correction$rounds) > 0) "trees", if (!is.null(correction$raking)) "raking")
  paste(format_percent(acceptance_rate(correction)), "of the draws pass", enumerate(means))
}

format_quality <- function(quality, rows, unseen) {
  if (rows == 0) {
    return(c(Judged = "on no rows; compare the draws with fresh rows by discern()"))
  }
  ends <- pmin(pmax(quality$tv + c(-2, 2) * quality$tv_se, 0), 1)
  verdict <- if (ends[1] > 0) {
    "the draws can be told from real rows"
  } else {
    sprintf("no difference found, but %s could hide a TV of %.2f", count_of(rows, "row"), ends[2])
  }
  c(
    Judged = paste(
      "on", count_of(rows, "held-out row"),
      if (unseen) "that chose nothing" else "that `init` may have trained on"
    ),
    TV = sprintf("%.2f (SE %.2f); %s", quality$tv, quality$tv_se, verdict),
    "Copy share" = sprintf(
      "%.2f (SE %.2f); 0.5 is no copying, 1 is all copies",
      quality$copy_share, quality$copy_share_se
    )
  )
}

#' @rdname gan_methods
#' @export
tidy.discern_gan <- function(x, ...) {
  x <- check_fit(x)
  checks <- x$checks
  objective <- x$trace$objective[findInterval(checks$step, x$trace$step, left.open = TRUE) + 1]
  data.frame(checks[1], objective = objective, checks[-1], kept = checks$step == x$kept_step)
}

#' @rdname gan_methods
#' @export
glance.discern_gan <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    nobs = x$nobs, held_out = x$held_out, steps = x$steps, kept_step = x$kept_step,
    x$quality[c("tv", "tv_se", "copy_share")], acceptance = acceptance_rate(x$correction),
    test_rows = x$test_rows, copy_share_se = x$quality$copy_share_se
  )
}

#' @rdname gan_methods
#' @export
augment.discern_gan <- function(x, data, newdata = data, ...) {
  if (missing(data) && missing(newdata)) {
    abort("`data` is missing: a GAN keeps no rows, so give those to which scores are to be added.")
  }
  augment(check_fit(x)$discriminator, newdata, ...)
}
