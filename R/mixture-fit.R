#' Fit a Gaussian mixture
#'
#' Estimates the density
#' \deqn{p(x) = \sum_{j=1}^k w_j \, N(x; \mu_j, \Sigma_j)}
#' by EM, choosing the number of components and the structure of their covariances so as to predict
#' new rows well. The fit uses no random numbers and does not depend on the columns' units.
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
#' A column with ties is treated as rounded. Where its distinct values are \eqn{\delta} apart, up to
#' \eqn{\delta^2 / 12} is added to its variance in every component, so that none collapses onto a
#' tie. Where whole rows of continuous columns are repeated, as after resampling, the sample counts
#' as that much smaller. Collinear columns get a tiny variance across their line or plane.
#'
#' With over 10,000 rows, or 50 for each of `k` components if that is more, the search runs on that
#' many, and its winner is refined on all.
#'
#' @param x A numeric vector, matrix or data frame. Dates and times count as numbers.
#' @param k `NULL` to choose up to 50 components, a whole number to fix how many, or several whole
#'   numbers to choose from the least to the greatest of them. A choice stops at one component for
#'   every three rows.
#' @param na.rm A logical: drop the rows that have `NA`? Otherwise they are an error.
#' @param covariance A string: `"auto"` to choose among `"diagonal"` (independent columns within a
#'   component), `"shared"` (one matrix for all components) and `"full"` (a matrix each).
#' @return A [gaussian_mixture()] of class `discern_fitted_mixture`, with its components in order of
#'   their first mean. It also holds `covariance`, `df` (the effective number of parameters) and
#'   `search`, a data frame with the `score` of each fit that was tried, relative to the best.
#'
#'   `logLik()` without `newdata` gives the log-likelihood of the training rows, so [AIC()] and
#'   [BIC()] work. `glance()` reports all three. `plot(fit, type = "search")` draws the scores.
#' @section Limits:
#' At most 1,000 columns and 1,000 components. A constant column has no density, and is refused.
#' @examples
#' fit <- fit_mixture(faithful)
#' summary(fit)
#' plot(fit, type = "search")
#'
#' # Univariate fits have an exact optimal discriminator.
#' long <- faithful$waiting > 70
#' optimal_discriminator(
#'   fit_mixture(faithful$eruptions[long]), fit_mixture(faithful$eruptions[!long])
#' )
#' @export
fit_mixture <- function(x, k = NULL, na.rm = FALSE,
                        covariance = c("auto", "diagonal", "shared", "full")) {
  covariance <- check_choice(covariance, c("auto", covariance_structures))
  table <- read_complete_table(x, "x", na.rm, min_rows = 2)
  x <- table$values
  schema <- table$schema
  check_limit(ncol(x), limits$mixture_columns, "`x` has", "columns")
  sizes <- check_mixture_sizes(k, nrow(x))
  sample <- search_rows(x, max(10000, 50 * sizes[2]))
  options <- c(column_scales(sample, schema), list(
    row_weight = 1 / copies_per_row(sample), fewest = sizes[1], most = sizes[2],
    covariances = match(structures_to_try(covariance, x), covariance_structures) - 1
  ))
  fit <- as_fitted_mixture(core_fit_mixture(x, sample, options, new_job("Fitting")), schema)
  fit$nobs <- nrow(x)
  fit$log_likelihood <- sum(log_density(fit, x))
  fit
}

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

# Returns the least and the greatest number of components. A choice stops at one for every three
# rows: with nearly one a row, nothing measures their spread, and spikes would win any score.
check_mixture_sizes <- function(k, rows) {
  choose <- function(fewest, most) c(fewest, max(fewest, min(most, rows %/% 3)))
  if (is.null(k)) {
    return(choose(1, 50))
  }
  most <- min(rows, limits$fitted_components)
  if (!is.numeric(k) || length(k) == 0 || anyNA(k) || any(k != round(k) | k < 1 | k > most)) {
    reason <- if (most == rows) ", the number of rows"
    abort_expected("k", paste0("NULL or whole numbers from 1 to ", format_count(most), reason), k)
  }
  choose(min(k), max(k))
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
