#' A distribution on finitely many values
#'
#' The distribution with \eqn{P(X = v_j) = p_j}. Its "density" is that probability, and is 0 at any
#' other value. It answers all the [distribution verbs][distribution_verbs], and comparisons of two
#' such distributions, such as [tv_distance()], are exact sums.
#'
#' @param prob A non-negative numeric vector or one-way [table()], which is scaled to sum to 1. Its
#'   names are the values, and match it to other distributions. Without names the values are
#'   1, 2, and so on.
#' @return A distribution of class `discern_categorical`: a list with `prob`. Draws are a factor if
#'   `prob` has names and integers otherwise. The CDF and quantiles follow the order of `prob`.
#'
#'   `tidy()` gives each `value` and its `prob`. `glance()` gives the number of `values` and the
#'   `entropy` in nats.
#' @section Limits:
#' At most 10,000 named values.
#' @examples
#' p <- categorical(table(mtcars$cyl))
#' predict(p, c("4", "8"))
#' tv_distance(p, categorical(c("8" = 1, "6" = 1, "4" = 1)))
#' @export
categorical <- function(prob) {
  if (length(dim(prob)) > 1) {
    abort_expected("prob", "a vector or a one-way table", prob)
  }
  values <- names(prob)
  prob <- as_probabilities(prob, "prob")
  if (anyNA(values) || anyDuplicated(values)) {
    faulty <- unique(values[is.na(values) | duplicated(values)])
    abort("`prob` needs distinct names that are not NA, but has ", enumerate(code(faulty)), ".")
  }
  names(prob) <- values
  column <- if (is.null(values)) integer() else factor(values, levels = values)
  schema <- describe_table(column, "prob", dates = FALSE)
  new_distribution(list(prob = prob), schema, "discern_categorical")
}

# The same on distinct numbers, which stay numbers in draws, quantiles and the CDF.
categorical_numbers <- function(values, prob) {
  whole <- all(values == round(values) & abs(values) <= .Machine$integer.max)
  values <- if (whole) as.integer(values) else values
  prob <- stats::setNames(as_probabilities(prob, "x"), values)[order(values)]
  new_distribution(list(prob = prob), describe_table(values[0], "x"), "discern_categorical")
}

is_categorical_distribution <- function(x) {
  inherits(x, "discern_categorical")
}

# The number that stands for each value in an encoded table.
category_codes <- function(object) {
  labels <- object$schema$columns[[1]]$labels
  values <- names(object$prob)
  if (is.null(values)) {
    seq_along(object$prob)
  } else if (is.null(labels)) {
    as.double(values)
  } else {
    match(values, labels)
  }
}

category_values <- function(object) {
  codes <- category_codes(object)
  if (is.null(names(object$prob))) codes else names(object$prob)
}

restrict_categorical <- function(object, given) {
  met <- meets_terms(given, matrix(as.double(category_codes(object))))
  prob <- object$prob * (rowSums(!met) == 0)
  if (sum(prob) == 0) abort_unmet(describe_condition(given))
  object$prob <- prob / sum(prob)
  object
}

# table() turns numbers and dates into names, so those that meet named values are read as names too.
as_values_of <- function(x, distribution) {
  values <- if (is_categorical_distribution(distribution)) names(distribution$prob)
  column <- if (is.data.frame(x) && ncol(x) == 1) x[[1]] else x
  if (is.null(values) || NCOL(column) != 1) {
    return(x)
  }
  if (!is_discrete(distribution$schema)) {
    return(if (is.factor(column) || is.character(column)) text_as_numbers(column, x) else x)
  }
  if (!is.numeric(column) && !inherits(column, "Date")) {
    return(x)
  }
  text <- as.character(column)
  # One number has several spellings, such as "100000" and "1e+05".
  places <- match(unclass(column), suppressWarnings(as.double(values)), incomparables = c(NA, NaN))
  respelt <- !is.na(places) & !text %in% values
  replace(text, respelt, values[places[respelt]])
}

# The numbers that the text spells, or `otherwise` if some of it spells none.
text_as_numbers <- function(text, otherwise = NULL) {
  numbers <- suppressWarnings(as.double(as.character(text)))
  if (identical(is.na(numbers), as.vector(is.na(text)))) numbers else otherwise
}

#' @export
predict.discern_categorical <- function(object, newdata, ...) {
  object <- check_fit(object)
  if (!missing(newdata)) {
    newdata <- as_values_of(newdata, object)
  }
  predict.discern_distribution(object, newdata, ...)
}

#' @export
log_density.discern_categorical <- function(object, x) {
  codes <- category_codes(object)
  log(c(unname(object$prob), 0))[match(x, codes, length(codes) + 1L)]
}

#' @export
draw.discern_categorical <- function(object, n, ...) {
  matrix(inverse_cdf(object, stats::runif(n)))
}

#' @export
cdf.discern_categorical <- function(object, x) {
  codes <- category_codes(object)
  places <- if (is_discrete(object$schema)) match(x, codes) else findInterval(x, codes)
  pmin(1, c(0, cumsum(unname(object$prob)))[places + 1])
}

#' @export
inverse_cdf.discern_categorical <- function(object, probs) {
  codes <- category_codes(object)[object$prob > 0]
  # The slack keeps rounding in the sum from skipping a value.
  steps <- cumsum(object$prob[object$prob > 0]) * (1 + 4 * .Machine$double.eps)
  as.double(codes[pmin(findInterval(probs, steps, left.open = TRUE) + 1, length(codes))])
}

#' @export
print.discern_categorical <- function(x, ...) {
  shown <- utils::head(tidy(x), 10)
  fields <- stats::setNames(format_number(shown$prob, 4), shown$value)
  print_fields(paste("Categorical distribution on", count_of(length(x$prob), "value")), fields)
  if (length(x$prob) > 10) {
    cat("  and ", format_count(length(x$prob) - 10), " more\n", sep = "")
  }
  invisible(x)
}

#' @export
tidy.discern_categorical <- function(x, ...) {
  x <- check_fit(x)
  values <- if (is_discrete(x$schema)) category_values(x) else category_codes(x)
  data.frame(value = values, prob = unname(x$prob))
}

#' @export
glance.discern_categorical <- function(x, ...) {
  prob <- tidy(x)$prob
  data.frame(values = length(prob), entropy = -sum(prob[prob > 0] * log(prob[prob > 0])))
}

#' @export
plot.discern_categorical <- function(x, ...) {
  table <- tidy(x)
  if (!is_discrete(x$schema) && !is.null(names(x$prob))) {
    ends <- inverse_cdf(x, c(1e-4, 1 - 1e-4))
    table <- table[table$value >= ends[1] & table$value <= ends[2], ]
  }
  plot_probability_bars(table$value, list(fake = table$prob), ...)
  invisible(x)
}

# Bars side by side at each value. `heights` is a list named by the roles of the colours.
plot_probability_bars <- function(values, heights, ...) {
  local_par()
  places <- seq_along(values)
  defaults <- list(xlab = "Value", ylab = "Probability", xaxt = "n")
  open_panel(c(0.5, length(values) + 0.5), c(0, 1.15 * unlist(heights)), defaults, ...)
  graphics::axis(1, places, values)
  width <- 0.8 / length(heights)
  for (i in seq_along(heights)) {
    left <- places - 0.4 + (i - 1) * width
    shade <- colour(names(heights)[i])
    graphics::rect(left, 0, left + width, heights[[i]], col = shade, border = NA)
  }
}
