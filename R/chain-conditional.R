# The density of one column given the others: a chain in which only the last column has a factor.
# Its class is `discern_conditional_density`, and `response` is that column's place.

# The columns of `data` that a formula reads, the response last, and those that the design names.
formula_columns <- function(formula, data, design) {
  if (!is.data.frame(data)) {
    abort_expected("data", "a data frame when `x` is a formula", data)
  }
  if (length(formula) != 3 || !is.name(formula[[2]])) {
    abort(
      "The formula must name one column on its left, as in `y ~ a + b`, not be ",
      code(deparse1(formula)), ". Add a transformed response to `data` as a column."
    )
  }
  response <- as.character(formula[[2]])
  terms <- stats::terms(formula, data = take_columns(data, !names(data) %in% design))
  variables <- as.list(attr(terms, "variables"))[-1]
  used <- if (length(attr(terms, "factors")) > 0) rowSums(attr(terms, "factors")) > 0
  columns <- c(setdiff(unlist(lapply(variables[used], all.vars)), response), response)
  lacking <- setdiff(columns, names(data))
  if (length(lacking) > 0) {
    abort("`data` lacks ", name_columns(lacking), ", which the formula names.")
  }
  if (any(columns %in% design)) {
    abort(
      "The formula names ", name_columns(intersect(columns, design)), ", but a column that ",
      "`weights` or `cluster` names is not modelled. Give it to that argument as a vector."
    )
  }
  if (nrow(data) > 0 && all(is.na(data[[response]]))) {
    abort("The response ", code(response), " is NA in every row, so it has no density.")
  }
  list(data = take_columns(data, names(data) %in% c(columns, design)), response = response)
}

# The links' values for the rows of a table that need not hold the response.
predictor_links <- function(object, newdata, arg) {
  values <- matrix(NA_real_, table_height(newdata), dimension(object))
  if (dimension(object) > 1) {
    predictors <- marginal_schema(object$schema, -object$response)
    values[, -object$response] <- encode_table(newdata, predictors, arg)
  }
  to_links(chain_of(object)$links, remove_rules(object$layer, values))
}

#' @export
log_density.discern_conditional_density <- function(object, x) {
  links <- chain_of(object)$links
  y <- object$response
  pools <- Filter(function(pool) pool$column == y, object$layer$pools)
  result <- walk_links(object, to_links(links, remove_rules(object$layer, x)), tasks$score)$result +
    pools_log_prob(pools, x)
  result[is.infinite(x[, y])] <- -Inf
  replace(result, is.na(x[, y]) & !allows_missing(links, ncol(x))[y], NA)
}

#' @export
predict.discern_conditional_density <- function(object, newdata,
                                                type = c("density", "log_density", "cdf"), ...) {
  check_dots_empty(...)
  object <- check_fit(object)
  type <- check_choice(type, c("density", "log_density", "cdf"))
  if (missing(newdata)) {
    abort("`newdata` is missing: give the rows at which to evaluate the distribution.")
  }
  x <- encode_table(newdata, object$schema, "newdata")
  if (type != "cdf") {
    heights <- log_density(object, x)
    return(if (type == "density") exp(heights) else heights)
  }
  y <- x[, object$response]
  known <- !is.na(y)
  values <- predictor_links(object, newdata, "newdata")[known, , drop = FALSE]
  replace(y, known, last_cdf(object, values, y[known]))
}

#' @export
quantile.discern_conditional_density <- function(x, probs = seq(0, 1, 0.25), newdata, names = TRUE,
                                                 ...) {
  check_dots_empty(...)
  x <- check_fit(x)
  check_flag(names)
  wanted <- check_quantile_probs(probs)
  if (missing(newdata)) {
    abort("`newdata` is missing: give the rows for which the quantiles are wanted.")
  }
  values <- predictor_links(x, newdata, "newdata")
  rows <- nrow(values)
  wanted <- rep(wanted, each = rows)
  known <- which(!is.na(wanted))
  wanted[known] <- last_quantiles(x, values[(known - 1) %% rows + 1, , drop = FALSE], wanted[known])
  wanted <- matrix(wanted, rows, length(probs))
  colnames(wanted) <- if (names) quantile_names(probs)
  description <- x$schema$columns[[x$response]]
  if (description$kind == "number") {
    return(wanted)
  }
  columns <- lapply(seq_along(probs), function(j) decode_column(wanted, description, FALSE, j))
  list2DF(stats::setNames(columns, quantile_names(probs)))
}

# As for predict(), new data may have other columns.
#' @export
simulate.discern_conditional_density <- function(object, nsim = 1, seed = NULL, given = NULL, ...) {
  check_dots_empty(...)
  object <- check_fit(object)
  if (is.data.frame(given)) given <- take_columns(given, names(given) %in% object$schema$names)
  simulate_table(object, if (!missing(nsim)) nsim, seed, given)
}

#' @export
draw.discern_conditional_density <- function(object, n, ...) {
  if (dimension(object) > 1) abort_predictors(object, -object$response)
  NextMethod()
}

#' @export
draw_given.discern_conditional_density <- function(object, n, given, ...) {
  y <- object$response
  # In new data an NA predictor is a value, and the response is what is asked for.
  if (given$complete) given$fixed[, -y] <- TRUE
  free <- setdiff(which(colSums(!given$fixed) > 0), y)
  if (length(free) > 0) abort_predictors(object, free)
  if (given$by_row && !given$complete) given$fixed[, y] <- FALSE
  draw_given.discern_chain(object, n, given)
}

#' @export
log_margin.discern_conditional_density <- function(object, x, columns) {
  lacking <- setdiff(seq_len(dimension(object)), c(columns, object$response))
  if (length(lacking) > 0) abort_predictors(object, lacking)
  if (object$response %in% columns) NextMethod() else double(nrow(x))
}

abort_predictors <- function(object, columns) {
  abort(
    "This is a density of ", code(object$schema$names[object$response]), " given other columns, ",
    "so it needs a value for ", name_columns(object$schema$names[columns]), " in `given`."
  )
}
