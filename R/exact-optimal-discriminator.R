#' The optimal discriminator between two densities
#'
#' The best possible discriminator between \eqn{p} and \eqn{q} is
#' \deqn{d^*(u) = \frac{p(u)}{p(u) + q(u)}.}
#' It maximises [gan_objective()], and its 0/1 rule, which calls \eqn{u} real where
#' \eqn{p(u) \ge q(u)}, maximises [wgan_objective()] and [classification_rate()]. For univariate
#' Gaussian mixtures, which include Gaussian kernel estimates without bounds, that rule is found
#' exactly, as a set of intervals.
#'
#' @section Why no crossing is missed:
#' Components that the mixtures share cancel first. Of those that remain, the widest rules each
#' tail, and a point is found beyond which the others provably stay below it. The stretch between
#' the two points is cut into cells. On each, \eqn{p - q} is divided by its largest term, so nothing
#' underflows, and is expanded as a Taylor polynomial with a bounded remainder. A cell is halved
#' until that bound shows it to have no root, or to be monotone and so to have at most one. Newton's
#' method then finds each root within its bracket. `vignette("optimal-discriminator")` has the
#' details.
#'
#' @section Limits:
#' A point where the densities touch is not a crossing, and neither is a dip of \eqn{p - q} within
#' its rounding error: about 1e-14 of the densities, and more far out in the tails. Shared
#' components cancel if their weights agree to rounding error. Means and standard deviations must be
#' within a factor of 1e100 of the least standard deviation, and a crossing more than 1e140 of those
#' away is reported at about that distance.
#'
#' @param p,q Distributions with densities and the same columns: the real one and the fake one.
#' @return A [discriminator][discriminator_verbs] of class `discern_optimal_discriminator`, which
#'   holds `p` and `q`. Where both densities are 0 it predicts 1/2. For univariate Gaussian mixtures
#'   it also holds
#'
#'   * `crossings`: the points where \eqn{p - q} changes sign, in order;
#'   * `intervals`: a data frame of the `lower` and `upper` ends of the intervals where
#'     \eqn{p \ge q};
#'   * `tv`: the total variation distance, which is the integral of \eqn{p - q} over them.
#'
#'   `tidy()` gives the intervals with their probabilities under `p` and `q`; for categorical
#'   distributions, each value with those and \eqn{d^*}; and otherwise the variables. `glance()`
#'   gives `tv`, the best classification `rate` and the number of `crossings`. For `plot()`, see
#'   [plot_discriminator()].
#' @examples
#' d <- optimal_discriminator(gaussian_mixture(c(-2, 2)), gaussian_mixture(c(1, 5)))
#' d$intervals
#' predict(d, c(-2, 1.5, 5))
#' plot(d)
#'
#' # The second crossing lies where both densities underflow.
#' optimal_discriminator(gaussian_mixture(0), gaussian_mixture(1, sd = 1.001))$crossings
#' @export
optimal_discriminator <- function(p, q) {
  p <- check_has_density(p, "p")
  q <- check_has_density(q, "q")
  fields <- list(p = p, q = q, schema = common_schema(p, q))
  solution <- solve_mixtures(p, q, 0.5)
  if (!is.null(solution)) {
    fields$crossings <- solution$crossings
    fields$intervals <- new_intervals(solution$lower, solution$upper)
    fields$tv <- solution$gap
  }
  new_fit(fields, c("discern_optimal_discriminator", "discern_discriminator"))
}

check_has_density <- function(x, arg) {
  x <- read_distribution(x, arg)
  if (!has_density(x)) {
    abort(code(arg), " has no density. fit_discriminator() learns a discriminator from its draws.")
  }
  x
}

# Where p / (p + q) >= threshold, or NULL unless both are univariate Gaussian mixtures.
solve_mixtures <- function(p, q, threshold) {
  p <- as_mixture(p)
  q <- as_mixture(q)
  if (!is.null(p) && !is.null(q)) core_optimal_intervals(p, q, threshold, new_job("Solving"))
}

#' @export
log_ratio.discern_optimal_discriminator <- function(object, x) {
  ratio <- pair_log_ratio(object$p, object$q, x, object$schema)
  if (!is.null(object$intervals)) {
    # Where the log densities agree to rounding error, the intervals still know which is larger.
    inside <- in_intervals(x, interval_ends(object$intervals))
    ratio[which(inside & ratio < 0)] <- 0
    ratio[which(!inside & ratio >= 0)] <- -.Machine$double.xmin
  }
  ratio
}

#' @export
print.discern_optimal_discriminator <- function(x, ...) {
  x <- check_fit(x)
  fields <- if (is.null(x$intervals)) {
    c(Rule = "p / (p + q)", Columns = enumerate(x$schema$names))
  } else {
    scale <- max(as_mixture(x$p)$sd)
    c(
      Crossings = if (length(x$crossings)) enumerate(format_ends(x$crossings, scale)) else "none",
      "Real on" = format_intervals(x$intervals, scale), TV = format_number(x$tv, 4),
      "Best rate" = format_number((1 + x$tv) / 2, 4)
    )
  }
  print_fields("Optimal discriminator", fields)
  invisible(x)
}

#' @export
tidy.discern_optimal_discriminator <- function(x, ...) {
  x <- check_fit(x)
  if (is_categorical_distribution(x$p)) {
    pair <- pair_categories(x$p, x$q)
    prob <- stats::plogis(log_ratio(x, matrix(pair$codes)))
    return(data.frame(value = pair$values, p = pair$p, q = pair$q, prob = prob))
  }
  if (is.null(x$intervals)) {
    return(data.frame(variable = x$schema$names))
  }
  ends <- interval_ends(x$intervals)
  masses <- function(side) diff(matrix(cdf_anywhere(side, ends), 2))[1, ]
  cbind(x$intervals, p = masses(x$p), q = masses(x$q))
}

#' @export
glance.discern_optimal_discriminator <- function(x, ...) {
  x <- check_fit(x)
  solved <- !is.null(x$intervals)
  tv <- if (solved) x$tv else with_seed(1, tv_distance(x$p, x$q))
  data.frame(
    dimensions = dimension(x), crossings = if (solved) length(x$crossings) else NA_integer_,
    tv = drop_estimate(tv), tv_se = max(attr(tv, "se"), 0), rate = (1 + tv) / 2
  )
}
