# A schema describes a table:
#   container  "vector", "matrix", "data.frame", "tibble" or "data.table"
#   names      a distinct name for each column, with V1, V2, ... where the user gave none
#   given      the names as the user gave them, or NULL
#   columns    a description of each column (see table-column.R)
#   kinds      the kind of each, as in its description

table_container <- function(x, arg) {
  if (is.data.frame(x)) {
    special <- inherits(x, c("data.table", "tbl_df"), which = TRUE) > 0
    c(c("data.table", "tibble")[special], "data.frame")[1]
  } else if (is.matrix(x) && is.atomic(x)) {
    "matrix"
  } else if (inherits(x, "POSIXlt") || (is.atomic(x) && !is.null(x) && length(dim(x)) < 2)) {
    "vector"
  } else {
    abort_expected(arg, "a vector, matrix or data frame", x)
  }
}

given_names <- function(x) {
  if (is.data.frame(x)) names(x) else if (is.matrix(x)) dimnames(x)[[2]]
}

# data.table adds and renames columns in place, so a schema must share its names with no table.
unshared <- function(names) {
  names[seq_along(names)]
}

fill_names <- function(given, width) {
  if (is.null(given)) {
    return(paste0("V", seq_len(width)))
  }
  blank <- is.na(given) | !nzchar(given)
  given[blank] <- paste0("V", which(blank))
  given
}

table_width <- function(x) {
  if (is.data.frame(x)) length(x) else NCOL(x)
}

table_height <- function(x) {
  if (is.data.frame(x)) .row_names_info(x, 2L) else NROW(x)
}

table_column <- function(x, j, name, arg) {
  if (is.matrix(x)) {
    x <- unwrap_matrix(x)[, j]
  }
  plain_column(if (is.data.frame(x)) .subset2(x, j) else x, name, arg)
}

unwrap_matrix <- function(x) {
  if (is.matrix(x) && is.object(x) && inherits(x, wrapper_classes)) unwrap(x) else x
}

# `other` is a second table that the schema must describe too. A caller that deals with keys and
# rare labels itself sets `most_labels` to Inf, and calls check_label_counts() on what it keeps.
# See describe_column() for `numbers` and `dates`.
describe_table <- function(x, arg, other = NULL, other_arg = NULL, most_labels = limits$levels,
                           numbers = FALSE, dates = TRUE) {
  container <- table_container(x, arg)
  width <- table_width(x)
  if (width == 0) {
    abort(code(arg), " must have at least 1 column, not 0.")
  }
  check_limit(width, limits$columns, paste(code(arg), "has"), "columns")
  given <- unshared(given_names(x))
  names <- if (container == "vector") "x" else fill_names(given, width)
  check_distinct_names(names, names, arg)
  schema <- list(container = container, names = names, given = given)

  places <- if (!is.null(other_arg)) match_same_columns(other, schema, other_arg, arg)
  # The columns of a numeric matrix are all alike, so none needs to be copied out.
  x <- unwrap_matrix(x)
  if (container == "matrix" && is.numeric(x) && !is.object(x)) {
    x <- x[0, , drop = FALSE]
  }
  schema$columns <- lapply(seq_len(width), function(j) {
    column <- table_column(x, j, names[j], arg)
    if (is.null(places) || is.numeric(column) && !is.object(column)) {
      return(describe_column(column, names[j], arg, numbers = numbers, dates = dates))
    }
    twin <- table_column(other, places[j], names[j], other_arg)
    # A column of nothing but NA has no type of its own.
    if (is.logical(column) && all(is.na(column))) {
      return(describe_column(twin, names[j], other_arg))
    }
    describe_column(column, names[j], arg, twin)
  })
  schema$kinds <- vapply(schema$columns, .subset2, "", "kind")
  check_label_counts(schema, arg, most_labels)
}

check_label_counts <- function(schema, arg, most = limits$levels) {
  counts <- label_counts(schema)
  check_limit(
    max(counts), most,
    paste("Column", code(schema$names[which.max(counts)]), "of", code(arg), "has"),
    "distinct values", "Drop it if it is an identifier, or pool its rare values."
  )
  schema
}

check_distinct_names <- function(names, needed, arg) {
  repeated <- if (anyDuplicated(names)) intersect(names[duplicated(names)], needed)
  if (length(repeated) > 0) {
    abort(code(arg), " needs distinct column names, but repeats ", enumerate(code(repeated)), ".")
  }
}

# Where in `x` the schema's columns are. Position counts only where one side has no names.
match_columns <- function(x, schema, arg) {
  given <- given_names(x)
  if (identical(given, schema$names)) {
    return(seq_along(given))
  }
  table_container(x, arg)
  width <- table_width(x)
  if (!is.null(given)) {
    names <- fill_names(given, width)
    check_distinct_names(names, schema$names, arg)
    places <- match_text(schema$names, names)
    if (!anyNA(places)) {
      return(places)
    }
    if (!is.null(schema$given)) {
      abort(code(arg), " lacks ", name_columns(schema$names[is.na(places)]), ".")
    }
  }
  if (width != length(schema$names)) {
    abort(code(arg), " must have ", count_of(length(schema$names), "column"), ", not ", width, ".")
  }
  seq_len(width)
}

match_same_columns <- function(x, schema, arg, schema_arg) {
  if (!is.null(given_names(x)) && !is.null(schema$given)) {
    names <- fill_names(given_names(x), table_width(x))
    lacking <- function(names, among) names[is.na(match_text(names, among))]
    alone <- list(lacking(schema$names, names), lacking(names, schema$names))
    sides <- lengths(alone) > 0
    if (any(sides)) {
      faults <- paste("only", code(c(schema_arg, arg)), "has", lapply(alone, name_columns))[sides]
      abort(
        code(schema_arg), " and ", code(arg), " must have the same columns, but ",
        paste(faults, collapse = ", and "), "."
      )
    }
  } else if (table_width(x) != length(schema$names)) {
    table_container(x, arg)
    abort(
      code(arg), " must have ", count_of(length(schema$names), "column"), ", as ", code(schema_arg),
      " has, not ", table_width(x), "."
    )
  }
  match_columns(x, schema, arg)
}

# The schema of `width` plain numeric columns, for distributions that are given and not fitted.
numeric_schema <- function(width, names = NULL) {
  is_vector <- width == 1 && is.null(names)
  describe_table(if (is_vector) double() else matrix(0, 0, width, FALSE, list(NULL, names)), "x")
}

is_discrete <- function(schema) {
  schema$kinds %in% category_kinds
}

# The number of labels in each column, and 0 for columns of other kinds.
label_counts <- function(schema) {
  lengths(lapply(schema$columns, .subset2, "labels"))
}
