#' @rdname distribution_verbs
#' @export
mean.discern_distribution <- function(x, ...) {
  check_dots_empty(...)
  x <- check_fit(x)
  if (all(x$schema$kinds == "label")) {
    abort("This distribution is on labels, which have no mean.")
  }
  means <- column_means(x)
  error <- attr(means, "std.error")
  if (dimension(x) == 1) {
    means <- decode_column(as.vector(means), x$schema$columns[[1]], round = FALSE)
  } else {
    names(means) <- x$schema$names
  }
  `attr<-`(means, "std.error", error)
}

# NA for labels. Means from draws have the attribute "std.error".
column_means <- function(object) {
  means <- exact_mean(object)
  if (!is.null(means)) {
    return(unname(means))
  }
  draws <- unname(with_seed(1, draw(object, reference_count)))
  draws[, object$schema$kinds == "label"] <- NA
  error <- apply(draws, 2, stats::sd, na.rm = TRUE) / sqrt(colSums(!is.na(draws)))
  means <- colMeans(draws, na.rm = TRUE)
  structure(replace(means, is.nan(means), NA), std.error = error)
}

#' @export
exact_mean.default <- function(object) {
  if (has_plain_density(object)) mean_by_quadrature(object)
}

#' @export
exact_mean.discern_categorical <- function(object) {
  sum(category_codes(object) * object$prob)
}

# Each side of the median is integrated alone, so that two infinite tails give NA and not 0.
mean_by_quadrature <- function(object) {
  marks <- landmarks(object)
  centre <- inverse_cdf(object, 0.5)
  scale <- diff(inverse_cdf(object, c(0.25, 0.75)))
  sides <- integrate_line(function(x) {
    moment <- (x - centre) / scale * exp(log_density(object, matrix(x)))
    cbind(pmin(moment, 0), pmax(moment, 0))
  }, c(marks$breaks, centre), marks$support)
  centre + scale * sum(sides$value)
}

#' @export
point_masses.default <- function(object) NULL
