# Margins and conditional draws of a density of numbers: in closed form where its family has one,
# and otherwise by importance sampling from a Gaussian mixture that is fitted to its draws.

# The draws to which that guide is fitted, its candidates for one point or row, and the candidates
# for each draw where many share a row, which keeps repeats near 1 in 20.
guide_count <- 4000
candidate_count <- 1000
candidates_each <- 20

#' @export
log_margin.default <- function(object, x, columns) {
  if (length(columns) == dimension(object)) {
    return(log_density_anywhere(object, x[, order(columns), drop = FALSE]))
  }
  margin <- exact_margin(object, columns)
  if (!is.null(margin)) {
    return(log_density_anywhere(margin, x))
  }
  guide <- guide_of(object)
  rows <- matrix(NA_real_, nrow(x), dimension(object))
  rows[, columns] <- x
  heights <- ifelse(stats::complete.cases(x), -Inf, NA_real_)
  for (i in which(rowSums(!is.finite(x)) == 0)) {
    # The same random numbers at every point make the estimate a function of the point alone.
    terms <- with_seed(1, guided_draws(object, guide, rows[i, ], candidate_count))$log_weights
    if (max(terms) > -Inf) heights[i] <- max(terms) + log(mean(exp(terms - max(terms))))
  }
  heights
}

# A fifth of the guide is twice as wide, which bounds the weights in the tails.
guide_of <- function(object) {
  if (any(is_discrete(object$schema)) || draws_na(object)) {
    abort("This distribution has a density only for whole rows. Draw from it with simulate().")
  }
  fit <- fit_mixture(with_seed(1, draw(object, guide_count)), k = 1:8, covariance = "full")
  factors <- fit$factors
  new_mixture(
    c(0.8 * fit$weights, 0.2 * fit$weights), rbind(fit$mean, fit$mean),
    rbind(fit$sd, 2 * fit$sd), array(c(factors, 2 * factors), dim(factors) * c(1, 1, 2)), fit$schema
  )
}

# `n` `draws` of the NA in a row from the guide g, with the `log_weights` p(x) / g(NA | rest).
guided_draws <- function(object, guide, row, n) {
  draws <- draw_missing(guide, matrix(row, n, length(row), byrow = TRUE))
  rest <- core_mixture_log_density(guide, t(row), TRUE, new_job("Evaluating"))
  log_weights <- log_density_anywhere(object, draws) - log_density_anywhere(guide, draws) + rest
  list(draws = draws, log_weights = replace(log_weights, !is.finite(log_weights), -Inf))
}

#' @export
draw_missing.default <- function(object, x, ...) {
  if (all(is.na(x)) || !has_density(object) || any(is_discrete(object$schema)) ||
        draws_na(object)) {
    return(draw(object, nrow(x), ...))
  }
  delayedAssign("guide", guide_of(object))
  given <- new_condition(x, object$schema, by_row = TRUE)
  for (rows in split(seq_len(nrow(x)), first_equal_conditions(given))) {
    draws <- draw_free_cells(object, x[rows[1], ], length(rows), guide)
    if (is.null(draws)) {
      known <- new_condition(x[rows[1], , drop = FALSE], object$schema)
      abort_unmet(describe_condition(known))
    }
    x[rows, ] <- draws
  }
  x
}

# `n` copies of a row with its NA drawn, or NULL if the row has no density.
draw_free_cells <- function(object, row, n, guide) {
  fixed <- which(!is.na(row))
  draws <- matrix(row, n, length(row), byrow = TRUE)
  if (length(fixed) == 0) {
    return(draw(object, n))
  }
  if (length(fixed) == length(row) || any(is.infinite(row))) {
    return(if (isTRUE(log_density_anywhere(object, t(row)) > -Inf)) draws)
  }
  exact <- exact_conditional(object, fixed, row[fixed])
  if (!is.null(exact)) {
    draws[, -fixed] <- draw(exact, n)
    return(draws)
  }
  # Sampling importance resampling.
  size <- min(max(candidate_count, candidates_each * n), batch_cells %/% length(row))
  pool <- guided_draws(object, guide, row, size)
  if (max(pool$log_weights) > -Inf) {
    weights <- exp(pool$log_weights - max(pool$log_weights))
    pool$draws[sample.int(size, n, replace = TRUE, prob = weights), , drop = FALSE]
  }
}
