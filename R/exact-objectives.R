#' How well a discriminator does
#'
#' For a real distribution \eqn{p}, a fake one \eqn{q}, a discriminator \eqn{d} and its 0/1 rule
#' \eqn{D}, which is 1 where \eqn{d \ge} `threshold`:
#'
#' * `gan_objective()` is \eqn{C = E_p[\log d] + E_q[\log(1 - d)]}, at most
#'   \eqn{-\log 4 + 2 \, JS};
#' * `wgan_objective()` is \eqn{L = E_p[D] + E_q[1 - D]}, at most \eqn{1 + TV};
#' * `classification_rate()` is \eqn{L / 2}, the chance that \eqn{D} is right about a row that is
#'   equally likely to be real or fake. It is at most \eqn{(1 + TV) / 2}.
#'
#' The [optimal_discriminator()] attains all three bounds. Since \eqn{D} is bounded and not
#' Lipschitz, \eqn{L} measures total variation and not a Wasserstein distance.
#'
#' Each expectation is exact where it can be: a sum for a categorical distribution, and in one
#' dimension CDFs for intervals and otherwise adaptive quadrature. In more dimensions it is a mean
#' over up to 100,000 draws, and for a sample it is the mean over its rows.
#'
#' @param d A [discriminator][discriminator_verbs], or a function that returns a value in
#'   \eqn{[0, 1]} for each point. The function gets a vector in one dimension, and otherwise rows in
#'   the shape of `p`.
#' @param p,q Each a distribution or a sample (a vector, matrix or data frame). Judge a fitted
#'   discriminator on rows that it was not fitted to.
#' @param threshold A number from 0 to 1, or `NULL` to use \eqn{d} itself as \eqn{D}.
#' @return A number: plain if it is exact, and otherwise an [estimate][discern_estimate] with a
#'   standard error. `gan_objective()` is `-Inf` if `d` is certain and wrong with positive
#'   probability, as an interval discriminator usually is.
#' @section Limits:
#' Quadrature samples a plain function about 50 times for each standard deviation of the density,
#' and can miss a feature that is narrower than that.
#' @examples
#' p <- gaussian_mixture(c(-2, 2))
#' q <- gaussian_mixture(c(1, 5))
#' best <- optimal_discriminator(p, q)
#' c(gan_objective(best, p, q), -log(4) + js_divergence(p, q, halved = FALSE))
#' c(wgan_objective(best, p, q), 1 + tv_distance(p, q))
#' classification_rate(function(x) plogis(1 - x), p, q)
#' @export
gan_objective <- function(d, p, q) {
  d <- check_discriminator(d)
  sides <- objective_sides(d, p, q)
  add_estimates(
    expect_score(d, sides, "p", function(r) stats::plogis(r, log.p = TRUE)),
    expect_score(d, sides, "q", function(r) stats::plogis(-r, log.p = TRUE))
  )
}

#' @rdname gan_objective
#' @export
wgan_objective <- function(d, p, q, threshold = 0.5) {
  d <- check_discriminator(d)
  sides <- objective_sides(d, p, q)
  rule <- stats::plogis
  if (!is.null(threshold)) {
    cut <- stats::qlogis(check_number(threshold, 0, 1))
    rule <- function(r) as.double(r >= cut)
  }
  ends <- rule_ends(d, threshold)
  accepted <- lapply(c("p", "q"), function(arg) {
    mass <- if (!is.null(ends)) interval_mass(sides[[arg]], ends)
    if (is.null(mass)) expect_score(d, sides, arg, rule, ends) else mass
  })
  add_estimates(accepted[[1]], rescale_estimate(accepted[[2]], -1, 1))
}

#' @rdname gan_objective
#' @export
classification_rate <- function(d, p, q, threshold = 0.5) {
  rescale_estimate(wgan_objective(d, p, q, threshold), 1 / 2)
}

check_discriminator <- function(d) {
  if (is.function(d)) {
    return(d)
  }
  if (!inherits(d, "discern_discriminator")) {
    abort_expected("d", "a discriminator or a function", d)
  }
  check_fit(d)
}

# `p` and `q`, each a distribution or a result of read_table(), and the `schema` in which `d` reads.
objective_sides <- function(d, p, q) {
  if (describes_distribution(p)) p <- read_distribution(p, "p")
  if (describes_distribution(q)) q <- read_distribution(q, "q")
  read <- function(side, arg) if (is_distribution(side)) side else read_table(side, arg)
  sides <- list(p = read(as_values_of(p, q), "p"), q = read(as_values_of(q, p), "q"))
  if (is.function(d)) {
    column_places(sides$q$schema, sides$p$schema, "q", "p")
  }
  if (is_categorical_distribution(p) && is_categorical_distribution(q) &&
        (is_discrete(p$schema) || is_discrete(q$schema))) {
    pair <- pair_categories(p, q)
    values <- if (is.character(pair$values)) pair$values
    sides <- lapply(pair[c("p", "q")], function(prob) categorical(stats::setNames(prob, values)))
  }
  if (!is.function(d)) {
    for (arg in c("p", "q")) {
      schema <- sides[[arg]]$schema
      recode_table(matrix(0, 0, length(schema$names)), schema, d$schema, arg)
    }
  }
  sides
}

# The ends of the intervals on which the 0/1 rule of `d` is 1, where they are known exactly.
rule_ends <- function(d, threshold) {
  if (is.function(d) || is.null(d$intervals)) {
    NULL
  } else if (isTRUE(threshold == 0)) {
    c(-Inf, Inf)
  } else if (inherits(d, "discern_interval_discriminator") || isTRUE(threshold == 0.5)) {
    interval_ends(d$intervals)
  } else if (!is.null(threshold)) {
    interval_ends(solve_mixtures(d$p, d$q, threshold))
  }
}

# The probability of the intervals, or NULL for a side without a CDF in closed form.
interval_mass <- function(side, ends) {
  mixture <- as_mixture(side)
  if (!is.null(mixture)) {
    core_interval_mass(mixture, ends)
  } else if (inherits(side, "discern_kde") || is.function(side[["cdf"]])) {
    sum(diff(matrix(cdf_anywhere(side, ends), 2)))
  }
}

# The expectation of score(log odds of d) under the side named `arg`.
expect_score <- function(d, sides, arg, score, breaks = NULL) {
  side <- sides[[arg]]
  scores <- function(x) score(log_odds(d, x, side$schema, arg, sides$p$schema))
  if (!is_distribution(side)) {
    if (nrow(side$values) < 2) {
      abort(code(arg), " must be a distribution or a sample of at least 2 rows, not 1 row.")
    }
    estimate_mean(scores(side$values))
  } else if (is_categorical_distribution(side)) {
    live <- side$prob > 0
    sum(side$prob[live] * scores(matrix(as.double(category_codes(side)[live]))))
  } else if (is_on_line(side)) {
    known <- discriminator_breaks(d)
    line <- whole_line(sides[arg], c(breaks, known))
    if (is.null(known)) {
      line[[1]]$breaks <- subdivide(line[[1]]$breaks)
    }
    integrate_against(sides[arg], function(x, logs) scores(matrix(x)), line, function(size) 1e-13)
  } else {
    estimate_mean(scores(draw(side, monte_carlo_size(side))))
  }
}

# Where a univariate discriminator is known to change quickly.
discriminator_breaks <- function(d) {
  if (inherits(d, "discern_optimal_discriminator") && is_on_line(d$p)) {
    unlist(lapply(d[c("p", "q")], landmarks))
  } else if (inherits(d, "discern_interval_discriminator")) {
    interval_ends(d$intervals)
  }
}

# Cuts each panel in 8, unless there are very many already.
subdivide <- function(breaks) {
  breaks <- sort(unique(breaks[is.finite(breaks)]))
  if (length(breaks) > 2000) {
    return(breaks)
  }
  c(breaks, outer(diff(breaks), 1:7 / 8) + breaks[-length(breaks)])
}

# log(d / (1 - d)) at rows encoded under `schema`. A function gets its columns in the order of
# `layout`.
log_odds <- function(d, x, schema, arg, layout = schema) {
  if (!is.function(d)) {
    values <- log_ratio(d, recode_table(x, schema, d$schema, arg))
    if (anyNA(values)) {
      abort(code(arg), " has NA, for which `d` gives no verdict. Drop the incomplete rows.")
    }
    return(values)
  }
  places <- column_places(schema, layout, arg, "p")
  layout$columns <- schema$columns[places]
  if (ncol(x) == 1) {
    layout$container <- "vector"
  }
  values <- d(decode_table(x[, places, drop = FALSE], layout, round = FALSE))
  if (!(is.numeric(values) || is.logical(values)) || length(values) != nrow(x)) {
    abort(
      "`d` must return a number for each of the ", count_of(nrow(x), "point"),
      " that it was given, not ", describe(values), "."
    )
  }
  faulty <- which(is.na(values) | values < 0 | values > 1)
  if (length(faulty) > 0) {
    abort("`d` must return values from 0 to 1, not ", values[faulty[1]], ".")
  }
  stats::qlogis(as.double(values))
}
