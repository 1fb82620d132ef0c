#' Classes, posteriors and coefficients of a mixture
#'
#' The posterior of component \eqn{j} at a row is
#' \eqn{w_j N(x; \mu_j, \Sigma_j) / p(x)}, and the row's class is the component with the greatest.
#' A row with `NA` is classified by the values that it has.
#'
#' @param object,x The result of [fit_mixture()] or [gaussian_mixture()].
#' @param newdata,data A vector, matrix or data frame with the mixture's columns.
#' @param type A string: `"class"`, `"posterior"`, or one of the types in [distribution_verbs].
#' @param ... Unused; a misspelt argument is an error.
#' @return
#' * `predict()`: for `"class"`, a factor with a level for each component, numbered as in `tidy()`.
#'   For `"posterior"`, a matrix with a column for each. A row with an infinite value gets `NA`.
#' * `augment()`: the data with `.density`, `.log_density`, `.class` and `.posterior`, the
#'   probability of that class.
#' * `coef()`: a named numeric vector of each component's weight, means, standard deviations and,
#'   unless the covariances are diagonal, correlations.
#' @examples
#' fit <- fit_mixture(iris[1:4], k = 3)
#' table(predict(fit, iris, type = "class"), iris$Species)
#' head(augment(fit, iris))
#' coef(fit_mixture(faithful$waiting))
#' @name mixture_methods
NULL

#' @rdname mixture_methods
#' @export
predict.discern_mixture <- function(object, newdata, type = "density", ...) {
  type <- check_choice(type, c(density_types, "class", "posterior"))
  if (type %in% density_types) {
    return(predict.discern_distribution(object, newdata, type, ...))
  }
  check_dots_empty(...)
  shares <- mixture_posterior(check_fit(object), newdata)
  if (type == "class") likeliest_class(shares) else shares
}

mixture_posterior <- function(object, newdata) {
  if (missing(newdata)) {
    abort("`newdata` is missing: give the rows to classify, since a mixture keeps none.")
  }
  x <- encode_table(newdata, object$schema, "newdata")
  shares <- core_mixture_posterior(object, x, new_job("Evaluating"))
  shares[rowSums(is.infinite(x)) > 0, ] <- NA
  `colnames<-`(shares, seq_along(object$weights))
}

likeliest_class <- function(shares) {
  structure(max.col(shares, "first"), levels = colnames(shares), class = "factor")
}

#' @rdname mixture_methods
#' @export
augment.discern_mixture <- function(x, data, newdata = data, ...) {
  table <- NextMethod()
  shares <- mixture_posterior(check_fit(x), newdata)
  class <- likeliest_class(shares)
  posterior <- shares[cbind(seq_along(class), as.integer(class))]
  append_columns(table, x$schema, .class = class, .posterior = posterior)
}

#' @rdname mixture_methods
#' @importFrom stats coef
#' @export
coef.discern_mixture <- function(object, ...) {
  check_dots_empty(...)
  object <- check_fit(object)
  p <- dimension(object)
  names <- object$schema$names
  values <- cbind(object$weights, object$mean, object$sd)
  terms <- c("weight", paste0(rep(c("mean", "sd"), each = p), if (p > 1) paste0(".", names)))
  if (!is.null(object$factors)) {
    pairs <- which(upper.tri(diag(p)), arr.ind = TRUE)
    correlations <- lapply(seq_along(object$weights), function(j) {
      cross_products(object$factors[, , j] / rep(object$sd[j, ], each = p))[pairs]
    })
    values <- cbind(values, do.call(rbind, correlations))
    terms <- c(terms, paste("cor", names[pairs[, 1]], names[pairs[, 2]], sep = "."))
  }
  stats::setNames(c(t(values)), c(outer(terms, seq_len(nrow(values)), paste, sep = ".")))
}

#' @export
log_density.discern_mixture <- function(object, x) {
  core_mixture_log_density(object, x, FALSE, new_job("Evaluating"))
}

#' @export
draw_missing.discern_mixture <- function(object, x, ...) {
  if (all(is.na(x))) {
    return(draw(object, nrow(x)))
  }
  draws <- core_mixture_draw_missing(object, x, new_seed(), new_job("Drawing"))
  # No draw has an infinite value, so a row that asks for one is rejected.
  replace(draws, is.infinite(draws), NA)
}

#' @export
draw.discern_mixture <- function(object, n, ...) {
  core_mixture_draws(object, n, dimension(object), new_seed(), new_job("Drawing"))
}

#' @export
as_mixture.discern_mixture <- function(object) {
  if (dimension(object) == 1) {
    mixture <- .subset(object, c("mean", "sd", "weights"))
    # Some comparisons work on these in R, where no binding has checked them.
    for (part in names(mixture)) check_intact(all(is.finite(mixture[[part]])), part)
    check_intact(all(mixture$sd > 0), "sd")
    mixture
  }
}

#' @export
exact_margin.discern_mixture <- function(object, columns) {
  k <- length(object$weights)
  factors <- if (!is.null(object$factors)) {
    margins <- lapply(seq_len(k), function(j) marginal_factor(object$factors[, , j], columns))
    array(unlist(margins), c(length(columns), length(columns), k))
  }
  new_mixture(
    object$weights, object$mean[, columns, drop = FALSE], object$sd[, columns, drop = FALSE],
    factors, marginal_schema(object$schema, columns)
  )
}

#' @export
cdf.discern_mixture <- function(object, x) {
  core_mixture_cdf(object, x, new_job("Evaluating"))
}

# An upper quantile is a lower one of the mirror image, where the CDF keeps its relative accuracy.
#' @export
inverse_cdf.discern_mixture <- function(object, probs) {
  mixture <- as_mixture(object)
  upper <- probs > 0.5
  result <- double(length(probs))
  result[!upper] <- lower_quantiles(mixture, probs[!upper])
  mixture$mean <- -mixture$mean
  result[upper] <- -lower_quantiles(mixture, 1 - probs[upper])
  result
}

# A mixture's quantile lies between the least and the greatest of its components' quantiles.
lower_quantiles <- function(mixture, probs) {
  result <- rep(-Inf, length(probs))
  z <- stats::qnorm(probs[probs > 0])
  job <- new_job("Evaluating")
  result[probs > 0] <- bisect(
    function(x) core_mixture_cdf(mixture, x, job), probs[probs > 0],
    lower = min(mixture$mean) + z * max(mixture$sd), upper = max(mixture$mean) + z * min(mixture$sd)
  )
  result
}

#' @export
landmarks.discern_mixture <- function(object) {
  list(breaks = bump_breaks(object$mean, object$sd), support = c(-Inf, Inf))
}

#' @export
print.discern_mixture <- function(x, ...) {
  about <- glance(x)
  listed <- function(values) enumerate(format_number(values, 4))
  fields <- c(Weights = listed(x$weights))
  fields <- if (dimension(x) == 1) {
    c(fields, Means = listed(x$mean), SDs = listed(x$sd))
  } else {
    c(fields, Columns = enumerate(x$schema$names), Covariance = about$covariance)
  }
  if (!is.null(about$nobs)) {
    fields["Fitted to"] <- count_of(about$nobs, "row")
    fields["Log-likelihood"] <- format_number(about$logLik, 6)
  }
  print_fields(paste("Gaussian mixture of", count_of(about$components, "component")), fields)
  invisible(x)
}

#' @export
tidy.discern_mixture <- function(x, ...) {
  x <- check_fit(x)
  p <- dimension(x)
  data.frame(
    component = rep(seq_along(x$weights), each = p), weight = rep(x$weights, each = p),
    variable = x$schema$names, mean = as.vector(t(x$mean)), sd = as.vector(t(x$sd))
  )
}

#' @export
glance.discern_mixture <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    components = length(x$weights), dimensions = dimension(x),
    covariance = if (is.null(x$factors)) "diagonal" else "full"
  )
}

#' @export
exact_mean.discern_mixture <- function(object) {
  drop(object$weights %*% as.matrix(object$mean))
}

# With the given columns first, the factor of a covariance is [A B; 0 C]. The others then have the
# factor C and the mean mu + B'z, where A'z is the given values less their mean.
#' @export
exact_conditional.discern_mixture <- function(object, columns, values) {
  k <- length(object$weights)
  free <- seq_len(dimension(object))[-columns]
  mean <- object$mean[, free, drop = FALSE]
  gaps <- values - t(object$mean[, columns, drop = FALSE])
  factors <- NULL
  if (is.null(object$factors)) {
    pivots <- t(object$sd[, columns, drop = FALSE])
    z <- gaps / pivots
  } else {
    factors <- array(0, c(length(free), length(free), k))
    z <- pivots <- gaps
    first <- seq_along(columns)
    for (j in seq_len(k)) {
      factor <- marginal_factor(object$factors[, , j], c(columns, free))
      pivots[, j] <- diag(factor)[first]
      z[, j] <- backsolve(factor, gaps[, j], length(first), transpose = TRUE)
      mean[j, ] <- mean[j, ] + z[, j] %*% factor[first, -first, drop = FALSE]
      factors[, , j] <- factor[-first, -first]
    }
  }
  terms <- log(object$weights) - colSums(z^2 / 2 + log(pivots))
  if (max(terms) > -Inf) {
    weights <- exp(terms - max(terms))
    new_mixture(
      weights / sum(weights), mean, object$sd[, free, drop = FALSE], factors,
      marginal_schema(object$schema, free)
    )
  }
}

# The probability that the last column lies between the `ends`, given each row `x` of the others.
last_column_probs <- function(object, x, ends) {
  p <- dimension(object)
  shares <- core_mixture_posterior(object, cbind(x, NA), new_job("Evaluating"))
  for (j in seq_along(object$weights)) {
    factor <- if (is.null(object$factors)) diag(object$sd[j, ]) else object$factors[, , j]
    slopes <- backsolve(factor, factor[-p, p], p - 1)
    centre <- object$mean[j, p] + drop(crossprod(t(x) - object$mean[j, -p], slopes))
    z <- outer(-centre, ends, "+") / factor[p, p]
    # In the upper tail, the mirror image keeps its relative accuracy.
    z <- z * ifelse(z[, 1] > 0, -1, 1)
    shares[, j] <- shares[, j] * abs(stats::pnorm(z[, 2]) - stats::pnorm(z[, 1]))
  }
  rowSums(shares)
}
