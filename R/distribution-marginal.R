# The distribution of some of the columns, of a family that has it in closed form, and otherwise
# NULL. It is for plots, so its densities need only three digits.
marginal <- function(object, columns) UseMethod("marginal")

#' @export
marginal.default <- function(object, columns) NULL

marginal_schema <- function(schema, columns) {
  numeric_schema(length(columns), schema$names[columns])
}

# The upper Cholesky factor for some columns of crossprod(root), without forming any square.
marginal_factor <- function(root, columns = seq_len(ncol(root))) {
  factor <- qr.R(qr(root[, columns, drop = FALSE], tol = 0))
  unname(factor * sign(diag(factor)))
}
