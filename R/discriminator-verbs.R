# A discriminator is a fit of class `discern_discriminator` with a `schema` (see table-schema.R)
# and a method of this generic: log(p / q) at each row of `x`, a double matrix that may hold NA.
log_ratio <- function(object, x) UseMethod("log_ratio")

new_discriminator <- function(fields, schema, class) {
  new_fit(c(fields, list(schema = schema)), c(class, "discern_discriminator"))
}

#' Probabilities, density ratios and classes from a discriminator
#'
#' A discriminator between a real density \eqn{p} and a fake one \eqn{q} is
#' \eqn{d(u) = p(u) / (p(u) + q(u))}, or an estimate of it: the probability that \eqn{u} is real
#' when both kinds are equally common. Its odds \eqn{d / (1 - d)} are the density ratio \eqn{p / q}.
#'
#' @param object,x A discriminator, such as the result of [fit_discriminator()].
#' @param newdata,data A vector, matrix or data frame with the discriminator's columns, which are
#'   matched by name.
#' @param type A string: `"prob"` for \eqn{d}, `"ratio"` for \eqn{p / q}, `"log_ratio"` for its
#'   logarithm, or `"class"` for the verdict.
#' @param threshold A number from 0 to 1. A row is called real where \eqn{d \ge} `threshold`.
#' @param ... Unused; a misspelt argument is an error.
#' @return
#' * `predict()`: a numeric vector with a value for each row. Classes are the integers 1 (real)
#'   and 0 (fake).
#' * `augment()`: the data as a data frame, with the columns `.prob` and `.log_ratio`.
#' * `summary()`: a list of the fit and its `glance()` and `tidy()` tables.
#' @examples
#' d <- fit_discriminator(rnorm(500, mean = 1), rnorm(500))
#' predict(d, c(-1, 0.5, 2))
#' predict(d, c(-1, 0.5, 2), type = "ratio")
#' @name discriminator_verbs
NULL

#' @rdname discriminator_verbs
#' @export
predict.discern_discriminator <- function(object, newdata,
                                          type = c("prob", "ratio", "log_ratio", "class"),
                                          threshold = 0.5, ...) {
  check_dots_empty(...)
  object <- check_fit(object)
  type <- check_choice(type, c("prob", "ratio", "log_ratio", "class"))
  check_number(threshold, 0, 1)
  if (missing(newdata)) {
    abort("`newdata` is missing: give the rows at which to evaluate the discriminator.")
  }
  x <- encode_table(newdata, object$schema, "newdata")
  values <- if (nrow(x) > 0) log_ratio(object, x) else double()
  switch(type,
    prob = stats::plogis(values),
    ratio = exp(values),
    log_ratio = values,
    class = as.integer(values >= stats::qlogis(threshold))
  )
}

#' @rdname discriminator_verbs
#' @export
augment.discern_discriminator <- function(x, data, newdata = data, ...) {
  check_dots_empty(...)
  if (missing(data) && missing(newdata)) {
    abort("`data` is missing: give the rows to which the scores are to be added.")
  }
  values <- predict(x, newdata, type = "log_ratio")
  append_columns(newdata, x$schema, .prob = stats::plogis(values), .log_ratio = values)
}

#' @rdname discriminator_verbs
#' @export
summary.discern_discriminator <- function(object, ...) {
  new_summary(check_fit(object))
}
