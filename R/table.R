# Tables as users hold them, checked and turned into a schema (table-schema.R) and a double matrix
# (table-coding.R).

# Checks a table that is to be fitted. Returns its `schema` and `values`, a double matrix.
read_table <- function(x, arg, min_rows = 1, ...) {
  schema <- describe_table(x, arg, ...)
  list(schema = schema, values = check_sample(encode_table(x, schema, arg), schema, arg, min_rows))
}

# read_table() for density fits: no NA, and no labels or logicals unless `discrete`. `rows` says
# which rows were kept.
read_complete_table <- function(x, arg, na.rm, min_rows = 1, discrete = FALSE) {
  check_flag(na.rm)
  schema <- describe_table(x, arg, numbers = !discrete)
  table <- list(schema = schema, values = encode_table(x, schema, arg))
  check_row_count(nrow(table$values), min_rows, arg)
  labelled <- is_discrete(table$schema)
  if (!discrete && any(labelled)) {
    abort(
      code(arg), " must hold only numbers or dates, but has labels or logicals in ",
      name_columns(table$schema$names[labelled]), ". fit_classifier_density() takes those."
    )
  }
  table$rows <- seq_len(nrow(table$values))
  # One pass clears a clean table of both Inf and NA.
  if (!core_all_finite(table$values)) {
    check_no_infinity(table$values, schema, arg)
    if (!na.rm) {
      abort(
        code(arg), " has NA in ", name_columns(table$schema$names[is.na(colSums(table$values))]),
        ". Set `na.rm = TRUE` to drop the incomplete rows."
      )
    }
    table$rows <- which(stats::complete.cases(table$values))
    table$values <- table$values[table$rows, , drop = FALSE]
    check_row_count(length(table$rows), min_rows, arg, "complete row")
  }
  table
}

check_sample <- function(values, schema, arg, min_rows) {
  check_row_count(nrow(values), min_rows, arg)
  check_no_infinity(values, schema, arg)
}

check_row_count <- function(rows, min_rows, arg, noun = "row") {
  if (rows < min_rows) {
    abort(code(arg), " must have at least ", count_of(min_rows, noun), ", not ", rows, ".")
  }
}

check_no_infinity <- function(values, schema, arg) {
  if (!core_all_finite(values) && any(is.infinite(values))) {
    abort(
      code(arg), " must be finite, but has Inf or -Inf in ",
      name_columns(schema$names[colSums(is.infinite(values)) > 0]), "."
    )
  }
  values
}
