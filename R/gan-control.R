#' Settings for training a GAN
#'
#' The defaults need no tuning. The settings are here so that each ingredient can be studied, down
#' to the textbook algorithm of the example.
#'
#' With \eqn{s} the discriminator's output and \eqn{d = 1 / (1 + e^{-s})}, the discriminator raises
#' \deqn{C(g, d) = E_{real} \log d(U) + E_{fake} \log(1 - d(U))}
#' less `penalty` / 2 times the mean of \eqn{|\nabla s|^2} over the real rows and over the fake
#' ones. The generator lowers \eqn{C} under `"minimax"`, and \eqn{-E_{fake} \log d(U)} under
#' `"non_saturating"`.
#'
#' Under `"wasserstein"` the objective is \eqn{E_{real} s(U) - E_{fake} s(U)}, and the penalty is
#' the mean of \eqn{\max(|\nabla s| - 1, 0)^2} at points between real and fake rows. This loss is
#' unrelated to [wgan_objective()].
#'
#' @param batch_size A whole number: the real rows, and the fake rows, in each step.
#' @param noise_dim `NULL`, or a whole number: how many standard normal variables feed the
#'   generator. The default is two more than there are numeric columns. Each factor has noise of its
#'   own besides.
#' @param loss A string: `"non_saturating"`, `"minimax"` or `"wasserstein"`.
#' @param updates A string. Under `"alternating"` the generator answers the discriminator's latest
#'   step; under `"simultaneous"` both gradients are taken at the same point.
#' @param optimizer A string: `"adam"` (with \eqn{\beta = (0, 0.99)}) or `"sgd"`.
#' @param learning_rate `NULL`, a positive number, or two of them: the generator's and the
#'   discriminator's. The default is `c(0.002, 0.006)` for Adam and `c(0.01, 0.1)` for SGD.
#' @param penalty `NULL`, or a number: the weight of the gradient penalty, with 0 for none. The
#'   default is 1 for `"wasserstein"`, and otherwise \eqn{\min(5 / \sqrt{n}, 0.3)} for \eqn{n} rows.
#' @param refine `"auto"`, `TRUE` or `FALSE`: whether to fit the trees and the raking by which
#'   [simulate()] thins the generator's draws. Under `"auto"` trees are kept only if they gain on
#'   the tuning rows by a standard error.
#' @param transform A string. `"auto"` prepares the columns as [fit_gan()] describes. `"none"` gives
#'   the networks the numbers as they are, finds no rules, and neither maps nor rakes the draws.
#'   `min_count` and declared `rules` still hold.
#' @param keep A string: keep the generator that is `"best"` on held-out rows, or the `"last"`.
#' @param holdout `NULL`, or a number from 0 to 0.5: the share of rows, up to 3,000, on which the
#'   networks do not train. Two thirds of them tune the fit, and a third judge it. The default is
#'   0.15, or 0 when `keep = "last"` and `refine = FALSE`.
#' @param ridge `NULL`, or a number: both networks' losses gain this times half the sum of their
#'   squared weights. The default is \eqn{\min(0.5 / n, 0.005)}, or 0 under `transform = "none"`.
#'   It comes in gradually over the first quarter of the steps.
#' @param anneal A logical: lower the learning rates to 0 over the second half of the steps, and
#'   keep a running average of the weights?
#' @return A list of class `discern_gan_control`, for [fit_gan()].
#' @examples
#' textbook <- gan_control(
#'   loss = "minimax", updates = "simultaneous", optimizer = "sgd", penalty = 0,
#'   transform = "none", keep = "last", refine = FALSE
#' )
#' gan <- fit_gan(rnorm(1000, mean = 2), steps = 3000, hidden = 16, control = textbook)
#' mean(simulate(gan, 1000))
#' @export
gan_control <- function(batch_size = 256, noise_dim = NULL,
                        loss = c("non_saturating", "minimax", "wasserstein"),
                        updates = c("alternating", "simultaneous"), optimizer = c("adam", "sgd"),
                        learning_rate = NULL, penalty = NULL, refine = "auto",
                        transform = c("auto", "none"), keep = c("best", "last"), holdout = NULL,
                        ridge = NULL, anneal = optimizer == "adam") {
  loss <- check_choice(loss, c("non_saturating", "minimax", "wasserstein"))
  optimizer <- check_choice(optimizer, c("adam", "sgd"))
  keep <- check_choice(keep, c("best", "last"))
  if (!identical(refine, "auto") && !isTRUE(refine) && !isFALSE(refine)) {
    abort_expected("refine", "\"auto\", TRUE or FALSE", refine)
  }
  control <- list(
    batch_size = check_count(batch_size, 1, limits$gan_batch),
    noise_dim = if (!is.null(noise_dim)) check_count(noise_dim, 1, limits$gan_layer),
    loss = loss,
    updates = check_choice(updates, c("alternating", "simultaneous")),
    optimizer = optimizer,
    learning_rate = check_learning_rate(learning_rate, optimizer),
    # Without a penalty, a critic's objective has no maximum.
    penalty = if (!is.null(penalty)) check_number(penalty, 0, open = loss == "wasserstein"),
    refine = refine,
    transform = check_choice(transform, c("auto", "none")),
    keep = keep,
    holdout = check_holdout(holdout, needed = keep == "best" || !isFALSE(refine)),
    ridge = if (!is.null(ridge)) check_number(ridge, 0),
    anneal = check_flag(anneal)
  )
  structure(control, class = "discern_gan_control")
}

check_learning_rate <- function(rate, optimizer) {
  if (is.null(rate)) {
    return(if (optimizer == "adam") c(0.002, 0.006) else c(0.01, 0.1))
  }
  if (!is.numeric(rate) || !length(rate) %in% 1:2 || !all(is.finite(rate) & rate > 0)) {
    abort_expected("learning_rate", "one or two positive numbers", rate)
  }
  rep_len(as.double(rate), 2)
}

check_holdout <- function(holdout, needed) {
  if (is.null(holdout)) {
    return(0.15 * needed)
  }
  if (check_number(holdout, 0, 0.5) == 0 && needed) {
    abort("`holdout` can be 0 only with `keep = \"last\"` and `refine = FALSE`.")
  }
  as.double(holdout)
}
