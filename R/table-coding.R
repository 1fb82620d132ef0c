# Between a table and a double matrix, under a schema (see table-schema.R).

# A double matrix with the schema's columns in the schema's order. Other columns are ignored.
encode_table <- function(x, schema, arg) {
  width <- length(schema$names)
  if (width > 1 && is.numeric(x) && is.null(dim(x)) && (length(x) == width || !is.null(names(x)))) {
    x <- t(x)
  }
  x <- unwrap_matrix(x)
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
    has_labels <- if (is.object(column)) is.factor(column) else is.character(column)
    columns[[j]] <- if (has_labels && is.null(dim(column)) && description$kind == "label") {
      encode_labels(column, description)
    } else {
      name <- schema$names[j]
      encode_column(table_column(x, places[j], name, arg), description, name, arg)
    }
  }
  if (any(lengths(columns) != height)) {
    uneven <- schema$names[lengths(columns) != height]
    abort(code(arg), " has ", count_of(height, "row"), ", but not in ", name_columns(uneven), ".")
  }
  # A lone vector shares the user's memory, but data.table edits a frame's columns in place.
  if (width == 1 && is.data.frame(x)) columns <- core_copy(columns)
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

# The user's table as a data frame with more columns, for augment().
append_columns <- function(data, schema, ...) {
  if (!is.data.frame(data)) {
    data <- decode_frame(encode_table(data, schema, "data"), schema)
  }
  added <- list(...)
  data[names(added)] <- added
  # data.table sorts and edits any data frame in place, so the result must share no column.
  if (inherits(data, "data.table")) data.table::copy(data) else core_copy(data)
}
