# Tables as users hold them, as double matrices, and back. A schema describes a table:
#   container  "vector", "matrix", "data.frame", "tibble" or "data.table"
#   names      a distinct name for each column, with V1, V2, ... where the user gave none
#   given      the names as the user gave them, or NULL
#   columns    a description of each column (see table-column.R)
#   kinds      the kind of each, as in its description

# Checks a table that is to be fitted. Returns its `schema` and `values`, a double matrix.
read_table <- function(x, arg, min_rows = 1) {
  schema <- describe_table(x, arg)
  list(schema = schema, values = check_sample(encode_table(x, schema, arg), schema, arg, min_rows))
}

# Reads two tables with the same columns under one `schema`. `values` is a list of two matrices.
read_table_pair <- function(x, y, args, min_rows = 1) {
  schema <- describe_table(x, args[1], other = y, other_arg = args[2])
  values <- Map(
    function(table, arg) check_sample(encode_table(table, schema, arg), schema, arg, min_rows),
    list(x, y), args
  )
  list(schema = schema, values = values)
}

# read_table() for density fits: no NA, and no labels or logicals unless `discrete`. `rows` says
# which rows were kept.
read_complete_table <- function(x, arg, na.rm, min_rows = 1, discrete = FALSE) {
  check_flag(na.rm)
  schema <- describe_table(x, arg)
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
  plain_column(if (is.data.frame(x)) .subset2(x, j) else if (is.matrix(x)) x[, j] else x, name, arg)
}

describe_table <- function(x, arg, other = NULL, other_arg = NULL) {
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
  if (container == "matrix" && is.numeric(x)) {
    x <- x[0, , drop = FALSE]
  }
  schema$columns <- lapply(seq_len(width), function(j) {
    column <- table_column(x, j, names[j], arg)
    if (is.null(places) || is.numeric(column)) {
      return(describe_column(column, names[j], arg))
    }
    twin <- table_column(other, places[j], names[j], other_arg)
    # A column of nothing but NA has no type of its own.
    if (is.logical(column) && all(is.na(column))) {
      return(describe_column(twin, names[j], other_arg))
    }
    describe_column(column, names[j], arg, twin)
  })
  schema$kinds <- vapply(schema$columns, .subset2, "", "kind")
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
    places <- match(schema$names, names)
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
    alone <- list(setdiff(schema$names, names), setdiff(names, schema$names))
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

# A double matrix with the schema's columns in the schema's order. Other columns are ignored.
encode_table <- function(x, schema, arg) {
  width <- length(schema$names)
  if (width > 1 && is.numeric(x) && is.null(dim(x)) && (length(x) == width || !is.null(names(x)))) {
    x <- t(x)
  }
  places <- match_columns(x, schema, arg)
  height <- table_height(x)
  check_limit(as.double(height) * width, limits$cells, paste(code(arg), "has"), "cells")
  numbers <- schema$kinds == "number" | schema$kinds == "logical"
  if (is.matrix(x) && is.numeric(x) && !is.object(x) && all(numbers)) {
    if (is.integer(x)) {
      storage.mode(x) <- "double"
    }
    return(if (identical(places, seq_len(ncol(x)))) x else x[, places, drop = FALSE])
  }
  columns <- if (is.data.frame(x)) .subset(x, places) else vector("list", width)
  # The usual kinds of column need no checks, which would be most of a one-row predict().
  for (j in which(!(numbers & core_bare_numbers(columns)))) {
    column <- columns[[j]]
    description <- schema$columns[[j]]
    has_labels <- is.null(dim(column)) && (is.character(column) || inherits(column, "factor"))
    columns[[j]] <- if (has_labels && description$kind == "label") {
      encode_labels(column, description$labels)
    } else {
      name <- schema$names[j]
      encode_column(table_column(x, places[j], name, arg), description, name, arg)
    }
  }
  if (any(lengths(columns) != height)) {
    uneven <- schema$names[lengths(columns) != height]
    abort(code(arg), " has ", count_of(height, "row"), ", but not in ", name_columns(uneven), ".")
  }
  # Setting attributes this way lets a lone column share the user's memory.
  cells <- as.double(if (width == 1) columns[[1]] else unlist(columns, use.names = FALSE))
  `attributes<-`(cells, list(dim = c(height, width)))
}

# The rows of `values` in the user's container, with the user's names and classes.
decode_table <- function(values, schema, round = TRUE) {
  columns <- decode_columns(values, schema, round)
  if (schema$container == "vector") {
    return(columns[[1]])
  }
  if (schema$container == "matrix") {
    cells <- unlist(columns, use.names = FALSE)
    dim(cells) <- dim(values)
    colnames(cells) <- schema$given
    return(cells)
  }
  frame <- list2DF(stats::setNames(columns, unshared(schema$given)))
  switch(schema$container,
    data.frame = frame,
    tibble = `class<-`(frame, c("tbl_df", "tbl", "data.frame")),
    data.table = data.table::as.data.table(frame)
  )
}

# A plain data frame, whatever the container, with nothing rounded.
decode_frame <- function(values, schema) {
  list2DF(stats::setNames(decode_columns(values, schema, round = FALSE), schema$names))
}

decode_columns <- function(values, schema, round) {
  lapply(seq_along(schema$columns), function(j) {
    decode_column(values, schema$columns[[j]], round, j)
  })
}

# Numbers under one schema as numbers under another.
recode_table <- function(values, from, to, arg) {
  if (identical(from, to)) {
    return(values)
  }
  encode_table(decode_table(values, from, round = FALSE), to, arg)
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

# The user's table as a data frame with more columns, for augment().
append_columns <- function(data, schema, ...) {
  if (!is.data.frame(data)) {
    data <- decode_frame(encode_table(data, schema, "data"), schema)
  }
  added <- list(...)
  data[names(added)] <- added
  data
}
