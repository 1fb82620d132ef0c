#' Marginal and conditional distributions, and imputation
#'
#' `marginal()` gives the distribution of some columns, \eqn{p(x_a) = \int p(x_a, x_b) \, dx_b}.
#' `conditional()` gives that of the columns that a condition leaves free,
#' \eqn{p(x_b \mid x_a) = p(x_a, x_b) / p(x_a)}. Both answer the
#' [distribution verbs][distribution_verbs]. `impute()` draws each missing value given the rest of
#' its row.
#'
#' Margins, and conditionals on values, are in closed form for a Gaussian mixture and for a kernel
#' estimate with a Gaussian kernel, and so is their density within a range of one column. A
#' [categorical()] distribution is exact under any condition. Anything else is by Monte Carlo, and
#' its print says so: probabilities, quantiles and means come from 20,000 draws, and marginal
#' densities from importance sampling. Those draws have their own seed, so the answers are the same
#' at every call.
#'
#' `impute()` takes the values to be missing at random, and treats `fit` as known. Its `m` tables
#' therefore differ a little less than those of multiple imputation, which also redraws the
#' parameters; to include that, fit to a bootstrap sample for each table.
#'
#' @param fit A distribution, or what [as_distribution()] takes.
#' @param columns A character or numeric vector: the names or places of the columns to keep.
#' @param given A condition, as in [simulate()][distribution_verbs]; a data frame must have one row.
#'   A column that it fixes at one value is left out of the result.
#' @param data A vector, matrix or data frame with the distribution's columns. Others are kept as
#'   they are.
#' @param m A whole number: how many completed tables to draw.
#' @return `marginal()` and `conditional()` return a distribution. `impute()` returns `data` with
#'   its `NA` filled, or a list of `m` such tables if `m > 1`. A value stays `NA` only where the fit
#'   has a rule that it must be.
#' @examples
#' fit <- fit_mixture(faithful)
#' marginal(fit, "waiting")
#' quantile(conditional(fit, list(eruptions = 2)), c(0.05, 0.95))
#' mean(conditional(fit, ~ eruptions > 3))
#'
#' head(impute(fit_mixture(airquality[1:4]), airquality))
#' @export
marginal <- function(fit, columns) {
  fit <- read_distribution(fit, "fit")
  places <- if (is.character(columns)) match(columns, fit$schema$names) else columns
  if (is.character(columns) && anyNA(places)) {
    abort("`columns` names ", name_columns(columns[is.na(places)]), ", which the table lacks.")
  }
  if (!is.numeric(places) || length(places) == 0 || !all(places %in% seq_len(dimension(fit))) ||
        anyDuplicated(places)) {
    abort_expected("columns", "the names or places of distinct columns", columns)
  }
  if (identical(as.integer(places), seq_len(dimension(fit)))) {
    return(fit)
  }
  margin <- exact_margin(fit, places)
  if (is.null(margin)) new_derived(fit, places) else margin
}

#' @rdname marginal
#' @export
conditional <- function(fit, given) {
  fit <- read_distribution(fit, "fit")
  given <- read_given(given, fit$schema)
  if (is.null(given)) {
    return(fit)
  }
  if (nrow(given$values) != 1) {
    abort(
      "`given` must have 1 row, not ", nrow(given$values), ". simulate() takes a row for each draw."
    )
  }
  given <- free_missing_cells(given, fit)
  given$by_row <- FALSE
  fixed <- fixed_columns(given)
  if (length(fixed) == dimension(fit)) {
    abort("`given` fixes every column, so none is left to have a distribution.")
  }
  if (is_categorical_distribution(fit)) {
    return(restrict_categorical(fit, given))
  }
  values <- given$values[fixed]
  exact <- if (length(fixed) > 0 && all(is.finite(values))) exact_conditional(fit, fixed, values)
  if (is.null(exact)) {
    return(new_derived(fit, which(!given$fixed), given))
  }
  if (is.null(term_columns(given))) {
    return(exact)
  }
  new_derived(exact, seq_len(dimension(exact)), without_fixed(given))
}

#' @rdname marginal
#' @export
impute <- function(fit, data, m = 1) {
  fit <- read_distribution(fit, "fit")
  m <- check_count(m, min = 1)
  values <- encode_table(data, fit$schema, "data")
  rows <- which(!stats::complete.cases(values))
  # All the copies at once, so that a family can share its work on a row among them.
  copies <- rep(rows, m)
  given <- new_condition(values[copies, , drop = FALSE], fit$schema, by_row = TRUE, complete = TRUE)
  given$row_numbers <- copies
  # A label that the fit never met says nothing of the rest of its row.
  unseen <- given$values %in% 0 & fit$schema$kinds[col(given$values)] == "label"
  given$fixed[unseen] <- FALSE
  given$values[unseen] <- NA
  drawn <- if (length(rows) > 0) draw_given(fit, length(copies), given) else given$values
  tables <- lapply(seq_len(m), function(copy) {
    draws <- drawn[(copy - 1) * length(rows) + seq_along(rows), , drop = FALSE]
    fill_cells(data, rows, is.na(values[rows, , drop = FALSE]), draws, fit$schema)
  })
  if (m == 1) tables[[1]] else tables
}

# The user's table with the `missing` cells of those `rows` taken from `draws`.
fill_cells <- function(data, rows, missing, draws, schema) {
  places <- match_columns(data, schema, "data")
  for (j in which(colSums(missing) > 0)) {
    cells <- rows[missing[, j]]
    drawn <- decode_column(draws[missing[, j], j], schema$columns[[j]])
    if (is.data.frame(data)) {
      data[[places[j]]] <- fill_column(data[[places[j]]], cells, drawn)
    } else {
      data <- fill_column(data, cells + NROW(data) * (places[j] - 1), drawn)
    }
  }
  if (inherits(data, "data.table")) data.table::copy(data) else data
}

fill_column <- function(column, cells, drawn) {
  if (is.logical(column) && is.null(dim(column)) && all(is.na(column))) {
    return(drawn)
  }
  if (is.factor(drawn)) drawn <- as.character(drawn)
  if (is.factor(column)) levels(column) <- union(levels(column), drawn[!is.na(drawn)])
  replace(column, cells, drawn)
}

#' @export
exact_margin.default <- function(object, columns) NULL

#' @export
exact_conditional.default <- function(object, columns, values) NULL

# The schema of some columns, which keep their classes and their container.
marginal_schema <- function(schema, columns) {
  for (part in c("names", "columns", "kinds")) {
    schema[[part]] <- schema[[part]][columns]
  }
  if (!is.null(schema$given)) schema$given <- schema$given[columns]
  schema
}

# The upper Cholesky factor for some columns of crossprod(root), without forming any square.
marginal_factor <- function(root, columns = seq_len(ncol(root))) {
  factor <- qr.R(qr(root[, columns, drop = FALSE], tol = 0))
  unname(factor * sign(diag(factor)))
}
