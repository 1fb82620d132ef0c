new_estimate <- function(value, se) {
  structure(as.double(value), se = as.double(se), class = "discern_estimate")
}

# The mean of independent draws, as an estimate.
estimate_mean <- function(values) {
  value <- mean(values)
  new_estimate(value, if (is.finite(value)) stats::sd(values) / sqrt(length(values)) else 0)
}

is_estimate <- function(x) {
  inherits(x, "discern_estimate")
}

drop_estimate <- function(x) {
  if (is_estimate(x)) as.vector(unclass(x)) else x
}

# data.table's `by` would give a whole column the attributes of its first group's value, so a call
# from there, where `.GRP` is set, gets a plain number.
for_caller <- function(x, caller = parent.frame(2)) {
  if (is.null(get0(".GRP", caller))) x else drop_estimate(x)
}

# shift + factor * x. An estimate keeps its standard error, which arithmetic would drop.
rescale_estimate <- function(x, factor, shift = 0) {
  value <- shift + factor * drop_estimate(x)
  if (is_estimate(x)) new_estimate(value, abs(factor) * attr(x, "se")) else value
}

#' Numbers with a standard error
#'
#' Where [tv_distance()], [gan_objective()] and their kin cannot be exact, they return an estimate:
#' a number with the attribute `"se"`, which prints beside it. Arithmetic, comparisons and
#' mathematical functions give plain results, since the standard error would no longer apply.
#'
#' @param x An estimate.
#' @param digits A whole number: the significant digits of the estimate.
#' @param row.names,optional As in [as.data.frame()].
#' @param ... Passed on by `as.data.frame()`, and otherwise unused.
#' @return `format()` gives a string. `tidy()` gives a data frame of `estimate` and `std.error`.
#'   In a data frame, and in the summaries by group of dplyr and data.table, an estimate becomes a
#'   plain number.
#' @examples
#' p <- gaussian_mixture(rbind(c(0, 0), c(2, 2)))
#' q <- gaussian_mixture(rbind(c(1, 1)))
#' tv <- tv_distance(p, q)
#' tv
#' attr(tv, "se")
#' (1 + tv) / 2
#' @name discern_estimate
NULL

#' @rdname discern_estimate
#' @export
format.discern_estimate <- function(x, digits = 4, ...) {
  if (length(x) != 1) {
    return(format_number(drop_estimate(x), digits))
  }
  p_value <- attr(x, "p.value")
  paste0(
    format_number(drop_estimate(x), digits), " (se ", format_number(attr(x, "se"), 2),
    if (!is.null(p_value)) paste(";", format_p_value(p_value)), ")"
  )
}

#' @rdname discern_estimate
#' @export
print.discern_estimate <- function(x, digits = 4, ...) {
  cat(format(x, digits = digits), sep = "\n")
  invisible(x)
}

#' @rdname discern_estimate
#' @export
tidy.discern_estimate <- function(x, ...) {
  table <- data.frame(estimate = drop_estimate(x), std.error = attr(x, "se"))
  table$p.value <- attr(x, "p.value")
  table
}

#' @rdname discern_estimate
#' @export
as.data.frame.discern_estimate <- function(x, row.names = NULL, optional = FALSE, ...) {
  as.data.frame(drop_estimate(x), row.names, optional, ..., nm = "estimate")
}

#' @export
Ops.discern_estimate <- function(e1, e2) {
  e1 <- drop_estimate(e1)
  if (!missing(e2)) {
    e2 <- drop_estimate(e2)
  }
  NextMethod()
}

#' @export
Math.discern_estimate <- function(x, ...) {
  x <- drop_estimate(x)
  NextMethod()
}

#' @export
`[<-.discern_estimate` <- function(x, ..., value) {
  x <- drop_estimate(x)
  x[...] <- value
  x
}

format_p_value <- function(p_value) {
  if (p_value < 1e-15) "p < 1e-15" else paste("p =", format_number(p_value, 2))
}

# vctrs, and so dplyr, combines estimates as plain numbers.
# nolint start: object_name_linter, object_length_linter.

#' @rawNamespace S3method(vctrs::vec_restore, discern_estimate)
vec_restore.discern_estimate <- function(x, to, ...) {
  as.vector(unclass(x))
}

#' @rawNamespace S3method(vctrs::vec_ptype2, discern_estimate.discern_estimate)
vec_ptype2.discern_estimate.discern_estimate <- function(x, y, ...) double()

#' @rawNamespace S3method(vctrs::vec_ptype2, discern_estimate.double)
vec_ptype2.discern_estimate.double <- function(x, y, ...) double()

#' @rawNamespace S3method(vctrs::vec_ptype2, double.discern_estimate)
vec_ptype2.double.discern_estimate <- function(x, y, ...) double()

#' @rawNamespace S3method(vctrs::vec_cast, double.discern_estimate)
vec_cast.double.discern_estimate <- function(x, to, ...) drop_estimate(x)
# nolint end
