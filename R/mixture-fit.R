#' Fit a Gaussian mixture
#'
#' Estimates the density
#' \deqn{p(x) = \sum_{j=1}^k w_j \, N(x; \mu_j, \Sigma_j)}
#' by EM, choosing the number of components and the structure of their covariances so as to predict
#' new rows well. The fit does not depend on R's random stream, on the columns' units or, up to
#' 10,000 rows, on the rows' order.
#'
#' @section Method:
#' The search starts from one Gaussian. It repeatedly splits the components whose rows look least
#' Gaussian, and then walks back by deleting the components that matter least.
#'
#' Components borrow strength from each other. A `"full"` covariance is pulled towards a multiple of
#' the pooled covariance or towards a diagonal one, and a `"shared"` one towards its diagonal, as
#' far as an approximate leave-one-out likelihood favours. With `"diagonal"` covariances each
#' column's means and variances are pulled towards their common values, so that columns of noise
#' cost almost nothing. Lastly each covariance is widened to suit new rows, by about
#' \eqn{(p + 2) / n_j} for \eqn{n_j} rows in \eqn{p} columns. The estimates therefore differ a
#' little from maximum likelihood, and remain usable with fewer rows than columns.
#'
#' The fit with the highest score wins:
#' \deqn{\log L - 1.3 \, m - (k - 1) (0.8 \log n + 2 \log p),}
#' where \eqn{m} is the effective number of parameters, raised for components with few rows. Except
#' in a small table, a covariance counts only as far as its own rows determine it. This asks less of
#' a new component than BIC does, since the aim is the density and not a count of clusters.
#'
#' A column that is recorded in steps of \eqn{\delta} gets \eqn{\delta^2 / 12} added to its variance
#' in every component, so that none collapses onto a tie. Point masses and heaps are blurred
#' likewise, over the typical gap between values. Collinear columns get a tiny variance across their
#' line or plane.
#'
#' Missing values are integrated out in the E step, which is right if they are missing at random.
#'
#' Under `weights` or `cluster`, or where whole rows are repeated as after resampling, \eqn{n} is
#' the effective sample size
#' \deqn{\frac{(\sum_i w_i)^2}{\rho \sum_c W_c^2 + (1 - \rho) \sum_i w_i^2},}
#' where \eqn{W_c} is the weight of a cluster, or of a row with its repeats, and \eqn{\rho} is the
#' greatest intraclass correlation of a column's ranks.
#'
#' With over 10,000 rows, or 50 for each of `k` components if that is more, the search runs on that
#' many, and its winner is refined on all.
#'
#' @param x A numeric vector, matrix or data frame. Dates and times count as numbers.
#' @param k `NULL` to choose up to 50 components, a whole number to fix how many, or several whole
#'   numbers to choose from the least to the greatest of them. A choice stops at one component for
#'   every three rows.
#' @param na.rm A logical: drop the rows that have `NA`? Otherwise what they hold is used.
#' @param covariance A string: `"auto"` to choose among `"diagonal"` (independent columns within a
#'   component), `"shared"` (one matrix for all components) and `"full"` (a matrix each).
#' @param weights `NULL`, or sampling weights: a non-negative number for each row, or the name of a
#'   column, which is then not modelled. Only their ratios matter.
#' @param cluster `NULL`, or which rows belong to one person or site: a value for each row, or the
#'   name of a column, which is then not modelled.
#' @return A [gaussian_mixture()] of class `discern_fitted_mixture`, with its components in order of
#'   their first mean. It also holds `covariance`, `df` (the effective number of parameters) and
#'   `search`, a data frame with the `score` of each fit that was tried, relative to the best.
#'
#'   `logLik()` without `newdata` gives the log-likelihood of the training rows, so [AIC()] and
#'   [BIC()] work. `glance()` reports all three. `plot(fit, type = "search")` draws the scores.
#'   [mixture_methods] has each row's class and posterior, and `coef()`.
#' @section Limits:
#' At most 1,000 columns and 1,000 components. A constant column has no density, and is refused.
#' @examples
#' fit <- fit_mixture(faithful)
#' summary(fit)
#' table(predict(fit, faithful, type = "class"))
#' plot(fit, type = "search")
#'
#' # Univariate fits have an exact optimal discriminator.
#' long <- faithful$waiting > 70
#' optimal_discriminator(
#'   fit_mixture(faithful$eruptions[long]), fit_mixture(faithful$eruptions[!long])
#' )
#' @export
fit_mixture <- function(x, k = NULL, na.rm = FALSE,
                        covariance = c("auto", "diagonal", "shared", "full"), weights = NULL,
                        cluster = NULL) {
  covariance <- check_choice(covariance, c("auto", covariance_structures))
  table <- read_mixture_table(x, na.rm, weights, cluster)
  x <- table$values
  check_mixture_sizes(k, nrow(x))
  sample <- search_rows(table, max(searched_rows, searched_rows_each * k))
  units <- row_units(sample$values, table$schema, sample$cluster)
  correlation <- if (is.null(sample$cluster)) 1 else unit_correlation(sample$values, units)
  sample$weights <- effective_weights(sample$weights, units, correlation)
  worth <- if (length(sample$weights) > 0) sum(sample$weights) else length(units)
  all <- sample
  if (length(units) < nrow(x)) {
    all_units <- if (is.null(table$cluster)) seq_len(nrow(x)) else number_groups(table$cluster)
    all <- list(values = x, weights = effective_weights(table$weights, all_units, correlation))
  }
  options <- c(column_scales(sample$values, table$schema, units), mixture_sizes(k, worth), list(
    covariances = match(structures_to_try(covariance, x), covariance_structures) - 1
  ))
  fit <- as_fitted_mixture(core_fit_mixture(all, sample, options, new_job("Fitting")), table$schema)
  fit$nobs <- nrow(x)
  values <- core_mixture_log_density(fit, x, table$has_gaps, new_job("Evaluating"))
  fit$log_likelihood <- if (is.null(table$weights)) {
    sum(values)
  } else {
    nrow(x) * stats::weighted.mean(values, table$weights)
  }
  fit
}

# The search sees so many rows, or so many for each component that is asked for if that is more.
searched_rows <- 10000
searched_rows_each <- 50

# In the order of the core's `Covariance`.
covariance_structures <- c("diagonal", "shared", "full")

structures_to_try <- function(covariance, x) {
  # In one column a full covariance is a diagonal one. With few rows for each column, it would be
  # pulled all the way to one of the others.
  if (covariance == "auto") {
    covariance_structures[c(TRUE, TRUE, ncol(x) > 1 && nrow(x) >= 2 * ncol(x))]
  } else if (covariance == "full" && ncol(x) == 1) {
    "diagonal"
  } else {
    covariance
  }
}

check_mixture_sizes <- function(k, rows) {
  most <- min(rows, limits$fitted_components)
  if (!is.null(k) &&
        (!is.numeric(k) || length(k) == 0 || anyNA(k) || any(k != round(k) | k < 1 | k > most))) {
    reason <- if (most == rows) ", the number of rows"
    abort_expected("k", paste0("NULL or whole numbers from 1 to ", format_count(most), reason), k)
  }
}

# The `fewest` and the `most` components. A choice stops at one for every three rows: with nearly
# one a row, nothing measures their spread, and spikes would win any score.
mixture_sizes <- function(k, rows) {
  ends <- if (is.null(k)) c(1, 50) else range(k)
  list(fewest = ends[1], most = max(ends[1], min(ends[2], round(rows) %/% 3)))
}

as_fitted_mixture <- function(result, schema) {
  p <- length(schema$names)
  covariance <- covariance_structures[result$covariance + 1]
  mean <- matrix(result$means, ncol = p, byrow = TRUE)
  sorted <- order(mean[, 1])
  sd <- factors <- NULL
  if (covariance == "diagonal") {
    sd <- matrix(result$factors, ncol = p, byrow = TRUE)[sorted, , drop = FALSE]
  } else {
    factors <- array(result$factors, c(p, p, nrow(mean)))[, , sorted, drop = FALSE]
  }
  fit <- new_mixture(result$weights[sorted], mean[sorted, , drop = FALSE], sd, factors, schema)
  tried <- matrix(result$candidates, 4)
  fit$covariance <- if (covariance == "shared" && nrow(mean) == 1) "full" else covariance
  fit$df <- result$parameters
  fit$search <- list2DF(list(
    covariance = covariance_structures[tried[1, ] + 1], components = as.integer(tried[2, ]),
    df = tried[3, ], score = tried[4, ] - max(tried[4, ])
  ))
  class(fit) <- c("discern_fitted_mixture", class(fit))
  fit
}
