#' Total variation, Kullback-Leibler, Jensen-Shannon and Hellinger divergences
#'
#' For densities \eqn{p} and \eqn{q}, with \eqn{m = (p + q) / 2} and natural logarithms,
#' \deqn{TV = \frac{1}{2} \int |p - q|, \qquad KL(p, q) = \int p \log \frac{p}{q}, \qquad
#'   JS = \frac{KL(p, m) + KL(q, m)}{2}, \qquad H^2 = 1 - \int \sqrt{p q}.}
#' TV and the Hellinger distance \eqn{H} lie in \eqn{[0, 1]} and JS in \eqn{[0, \log 2]}.
#' KL is infinite if \eqn{p} has mass where
#' \eqn{q} has none.
#'
#' The method follows from what is given:
#'
#' | `p` and `q` | Method | Result |
#' |---|---|---|
#' | Categorical | A sum | Exact |
#' | Univariate Gaussian mixtures or KDEs (TV) | Normal CDFs between the crossings | Exact |
#' | Two Gaussians (KL and H; also TV and JS if their covariances are equal) | Closed form | Exact |
#' | Other univariate densities | Adaptive quadrature, to about 1e-10 | Exact |
#' | Other densities | Monte Carlo, with up to 100,000 draws a side | Estimate |
#' | A sample, or a distribution without a density | A classifier, as in [discern()] | Estimate |
#'
#' @param p,q Each a distribution, such as the result of [gaussian_mixture()] or [fit_kde()] or
#'   anything that [as_distribution()] takes, or a sample: a vector, matrix or data frame. A numeric
#'   vector is a sample; for probabilities, use [categorical()]. Columns are matched by name.
#' @inheritParams fit_discriminator
#' @inheritSection fit_discriminator How the rows were sampled
#' @inheritSection fit_discriminator Against a distribution
#' @param halved A logical. `FALSE` gives \eqn{KL(p, m) + KL(q, m)}, which is twice the usual
#'   divergence and is the form in the GAN identity \eqn{\max_d C(g, d) = -\log 4 + JS}.
#' @return A number. An exact result is a plain one, and an [estimate][discern_estimate] prints with
#'   its standard error. Should quadrature fall short of a relative error of 1e-6, its result is an
#'   estimate too. A difference that may rest on repeats, groups or order comes with a warning.
#' @section Limits:
#' Between nearly equal densities, rounding leaves KL and JS with a relative error of about 1e-16
#' over their square root. Quadrature ignores a mass below 1e-12 where \eqn{q} is 0, unless the
#' distributions' stated supports show it. Monte Carlo cannot see regions that its draws miss, which
#' matters for KL when \eqn{q} has much lighter tails than \eqn{p}. A classifier finds only the
#' differences that it can learn, so estimates from samples tend to be low.
#' @examples
#' p <- gaussian_mixture(c(-2, 2))
#' q <- gaussian_mixture(c(1, 5))
#' tv_distance(p, q)
#' kl_divergence(p, q)
#' js_divergence(p, q)
#' hellinger_distance(p, q)
#'
#' tv_distance(simulate(p, 500, seed = 1), simulate(q, 500, seed = 2))
#' @export
tv_distance <- function(p, q, weights = NULL, cluster = NULL, serial = NULL,
                        repeats = c("count", "weight")) {
  for_caller(divergence(p, q, "tv", new_sampling(weights, cluster, serial, repeats)))
}

#' @rdname tv_distance
#' @export
kl_divergence <- function(p, q, weights = NULL, cluster = NULL, serial = NULL,
                          repeats = c("count", "weight")) {
  for_caller(divergence(p, q, "kl", new_sampling(weights, cluster, serial, repeats)))
}

#' @rdname tv_distance
#' @export
js_divergence <- function(p, q, halved = TRUE, weights = NULL, cluster = NULL, serial = NULL,
                          repeats = c("count", "weight")) {
  factor <- if (check_flag(halved)) 1 else 2
  value <- divergence(p, q, "js", new_sampling(weights, cluster, serial, repeats))
  for_caller(rescale_estimate(value, factor))
}

#' @rdname tv_distance
#' @export
hellinger_distance <- function(p, q, weights = NULL, cluster = NULL, serial = NULL,
                               repeats = c("count", "weight")) {
  for_caller(divergence(p, q, "hellinger", new_sampling(weights, cluster, serial, repeats)))
}

divergence_limits <- c(tv = 1, kl = Inf, js = log(2), hellinger = 1)

divergence <- function(p, q, measure, sampling = new_sampling()) {
  p <- as_side(p, "p")
  q <- as_side(q, "q")
  check_not_probabilities(p, q)
  is_density <- function(side) is_distribution(side) && has_density(side)
  if (!is_density(p) || !is_density(q) || length(c(sampling$weights, sampling$cluster)) > 0) {
    return(sample_divergence(p, q, measure, sampling))
  }
  value <- density_divergence(p, q, measure)
  if (measure != "hellinger") {
    value
  } else if (is_estimate(value)) {
    root <- root_estimate(drop_estimate(value), attr(value, "se"))
    new_estimate(root[["estimate"]], root[["se"]])
  } else {
    sqrt(value)
  }
}

# Two samples hardly ever both sum to 1.
check_not_probabilities <- function(p, q) {
  sides <- list(p = p, q = q)
  like <- vapply(sides, function(x) {
    is.double(x) && !is.object(x) && NCOL(x) == 1 &&
      isTRUE(min(x, 1) >= 0 && max(x, 0) < 1 && abs(sum(x) - 1) < 1e-6)
  }, NA)
  if (any(like) && all(like | vapply(sides, is_categorical_distribution, NA))) {
    abort(
      "A numeric vector is read as a sample, but the values of ",
      enumerate(code(names(sides)[like])), " sum to 1. ",
      "For probabilities, use categorical(); for a sample, a data frame."
    )
  }
}

# For "hellinger", the square of the distance.
density_divergence <- function(p, q, measure) {
  schema <- common_schema(p, q)
  value <- if (is_categorical_distribution(p)) {
    categorical_divergence(pair_categories(p, q), measure)
  } else if (is_on_line(p)) {
    line_divergence(p, q, measure)
  } else if (identical(p, q)) {
    0
  } else if (measure == "kl" && isTRUE(has_full_support(p) && !has_full_support(q))) {
    # Draws might never reach the region where q is 0.
    Inf
  } else {
    gaussian_divergence(p, q, measure)
  }
  if (is.null(value)) {
    value <- monte_carlo_divergence(p, q, schema, measure)
  }
  bounded <- min(max(value, 0), divergence_limits[[measure]])
  if (is_estimate(value)) new_estimate(bounded, attr(value, "se")) else bounded
}

# Each divergence is the integral of m * f(r), with r = log(p / q) and m = (p + q) / 2. These f are
# never negative, so nothing cancels when p and q are close, and they keep their digits near r = 0.
divergence_weights <- list(
  tv = function(r) abs(tanh(r / 2)),
  kl = function(r) 2 * (pmax(r, -1000) * stats::plogis(r) - tanh(r / 2)),
  hellinger = function(r) tanh(r / 2) * tanh(r / 4),
  js = function(r) {
    r <- pmin(abs(r), 1000)
    ifelse(
      r < 1,
      r / 2 * tanh(r / 2) - log1p(2 * sinh(r / 4)^2),
      log(2) - log1p(exp(-r)) - r * stats::plogis(-r)
    )
  }
)

categorical_divergence <- function(pair, measure) {
  if (measure == "tv") {
    return(sum(abs(pair$p - pair$q)) / 2)
  }
  ratio <- subtract_logs(log(pair$p), log(pair$q))
  close <- abs(ratio) < 0.5 & pair$q > 0
  ratio[close] <- log1p((pair$p - pair$q) / pair$q)[close]
  sum((pair$p + pair$q) * divergence_weights[[measure]](ratio)) / 2
}

line_divergence <- function(p, q, measure) {
  sides <- list(p = p, q = q)
  mixtures <- lapply(sides, as_mixture)
  if (is.null(mixtures$p) || is.null(mixtures$q)) {
    territories <- whole_line(sides)
    if (measure == "kl" && outlasts(p, q)) {
      return(Inf)
    }
  } else if (measure == "tv") {
    return(core_optimal_intervals(mixtures$p, mixtures$q, 0.5, new_job("Solving"))$gap)
  } else if (measure == "kl" && length(mixtures$p$mean) + length(mixtures$q$mean) == 2) {
    return(normal_kl(live_components(mixtures$p), live_components(mixtures$q)))
  } else {
    # A kernel estimate's own sums skip distant points, but cannot be moved to another origin.
    own_sums <- any(vapply(sides, inherits, NA, "discern_kde")) &&
      all(vapply(mixtures, function(side) all(abs(side$mean) < 1e6 * side$sd), NA))
    territories <- if (isTRUE(own_sums)) whole_line(sides) else mixture_territories(mixtures)
  }
  weight <- function(x, logs) divergence_weights[[measure]](subtract_logs(logs[, 1], logs[, 2]))
  # KL and JS are quadratic in the log ratio, so its rounding error matters less as they shrink.
  noise <- function(size) {
    c(if (measure == "tv") 1e-15 else min(1e-15, 1e-14 * sqrt(size[1]) + 1e-29), 1e-14, 1e-9, 1e-9)
  }
  integrate_against(sides, weight, territories, noise)
}

# Whether p has density just past an end of q's support, however little.
outlasts <- function(p, q) {
  ends <- landmarks(q)$support
  beyond <- ends + c(-1, 1) * 1e-9 * max(abs(ends[is.finite(ends)]), 1e-290)
  any(log_density_anywhere(p, matrix(beyond)) > -Inf)
}

normal_kl <- function(p, q) {
  excess <- (p$sd - q$sd) / q$sd
  # (s^2 - 1) / 2 - log(s) for s = 1 + excess, by its series where the two would cancel.
  spread <- if (abs(excess) < 1e-4) {
    excess^2 * (1 - excess / 3 + excess^2 / 4)
  } else {
    excess * (1 + excess / 2) - if (abs(excess) < 0.5) log1p(excess) else log(p$sd) - log(q$sd)
  }
  spread + ((p$mean - q$mean) / q$sd)^2 / 2
}

# The closed forms for two multivariate Gaussians, or NULL where there is none.
gaussian_divergence <- function(p, q, measure) {
  is_gaussian <- function(side) inherits(side, "discern_mixture") && length(side$weights) == 1
  if (!is_gaussian(p) || !is_gaussian(q)) {
    return(NULL)
  }
  # In coordinates where q is standard normal, p has mean `shift` and independent `spreads`.
  places <- column_places(p$schema, q$schema, "p", "q")
  shift <- p$mean[places] - as.vector(q$mean)
  axes <- NULL
  if (is.null(p$factors) && is.null(q$factors)) {
    shift <- shift / as.vector(q$sd)
    spreads <- p$sd[places] / as.vector(q$sd)
  } else {
    root <- function(side) if (is.null(side$factors)) diag(side$sd[1, ]) else side$factors[, , 1]
    shift <- backsolve(root(q), shift, transpose = TRUE)
    parts <- svd(backsolve(root(q), t(root(p)[, places]), transpose = TRUE), nv = 0)
    spreads <- parts$d
    axes <- parts$u
  }
  if (measure == "kl") {
    each <- function(sd) normal_kl(list(mean = 0, sd = sd), list(mean = 0, sd = 1))
    sum(vapply(spreads, each, 0)) + sum(shift^2) / 2
  } else if (measure == "hellinger") {
    # The Bhattacharyya distance, along the axes of p.
    turned <- if (is.null(axes)) shift else drop(crossprod(axes, shift))
    -expm1(-sum(turned^2 / (1 + spreads^2) / 4 + log1p((spreads - 1)^2 / (2 * spreads)) / 2))
  } else if (all(abs(spreads - 1) < 1e-12)) {
    # The two then differ along one direction only.
    line_divergence(gaussian_mixture(sqrt(sum(shift^2))), gaussian_mixture(0), measure)
  }
}

monte_carlo_divergence <- function(p, q, schema, measure) {
  ratios <- function(side) {
    pair_log_ratio(p, q, draw_in(side, monte_carlo_size(side), schema), schema)
  }
  if (has_sampler(p) && has_sampler(q)) {
    weight <- divergence_weights[[measure]]
    halves <- lapply(list(p, q), function(side) estimate_mean(weight(ratios(side)) / 2))
    return(add_estimates(halves[[1]], halves[[2]]))
  }
  if (!has_sampler(p) && (measure == "kl" || !has_sampler(q))) {
    abort("In more than one dimension this needs draws from `p`: give distribution() a `sampler`.")
  }
  # From one side alone. TV and JS are symmetric, and their terms stay bounded.
  r <- if (has_sampler(p)) ratios(p) else -ratios(q)
  bounded <- pmin(pmax(r, -700), 700)
  estimate_mean(switch(measure,
    tv = pmax(-expm1(-bounded), 0),
    kl = r,
    hellinger = -expm1(-bounded / 2),
    js = log(2) - (log1p(exp(-bounded)) + exp(-bounded) * log1p(exp(bounded))) / 2
  ))
}
