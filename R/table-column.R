# One column, as numbers and back. A column's description holds no values but its labels:
#   kind        "number", "logical", "label", "date", "datetime" or "duration"
#   type        its storage type
#   attributes  what rebuilds its class
#   labels      for kind "label", the values in use; a value's number is its place among them
#   ordered     whether the labels are in an order of the user's. Others are sorted, so that
#               the order of a factor's levels never reaches a result.

wrapper_classes <- c("AsIs", "ts", "table")

# Strips the wrappers that change nothing about a column's values.
plain_column <- function(column, name, arg) {
  if (is.null(dim(column)) && is.atomic(column) && !inherits(column, wrapper_classes)) {
    return(column)
  }
  if (inherits(column, "POSIXlt")) {
    return(as.POSIXct(column))
  }
  if (!is.atomic(column) || NCOL(column) != 1 || length(dim(column)) > 2) {
    abort(
      "Column ", code(name), " of ", code(arg), " must be a plain vector, not ", describe(column),
      ". Spread it over several columns, or drop it."
    )
  }
  class <- setdiff(oldClass(column), wrapper_classes)
  attributes(column)[c("class", "dim", "dimnames", "tsp")] <- NULL
  oldClass(column) <- if (length(class) > 0) class
  column
}

column_kind <- function(column, name, arg) {
  if (is.factor(column) || is.character(column)) {
    "label"
  } else if (is.logical(column)) {
    "logical"
  } else if (!is.double(column) && !is.integer(column)) {
    abort(
      "Column ", code(name), " of ", code(arg), " must hold numbers, labels, logicals or dates, ",
      "not values of type <", typeof(column), ">."
    )
  } else if (!is.object(column)) {
    "number"
  } else if (inherits(column, "Date")) {
    "date"
  } else if (inherits(column, "POSIXct")) {
    "datetime"
  } else if (inherits(column, "difftime")) {
    "duration"
  } else if (inherits(column, "integer64")) {
    abort("Column ", code(name), " of ", code(arg), " is <integer64>. Convert it with as.double().")
  } else {
    "number"
  }
}

category_kinds <- c("label", "logical")

holds_categories <- function(description) {
  description$kind %in% category_kinds
}

kind_words <- c(
  number = "numbers", logical = "logicals", label = "labels", date = "dates",
  datetime = "date-times", duration = "durations"
)

# `other` is the same column of a second table, whose labels get numbers too.
describe_column <- function(column, name, arg, other = NULL) {
  kind <- column_kind(column, name, arg)
  attributes <- attributes(column)
  attributes[c("names", "na.action", "scaled:center", "scaled:scale")] <- NULL
  description <- list(kind = kind, type = typeof(column), attributes = attributes)
  if (kind == "label") {
    labels <- union(used_labels(column), if (!is.numeric(other)) used_labels(other))
    check_limit(
      length(labels), limits$levels, paste("Column", code(name), "of", code(arg), "has"),
      "distinct values", "Drop it if it is an identifier, or pool its rare values."
    )
    description$ordered <- is.ordered(column) && all(labels %in% levels(column))
    description$labels <- if (description$ordered) {
      intersect(levels(column), labels)
    } else {
      sort(labels, method = "radix")
    }
  }
  description
}

used_labels <- function(column) {
  labels <- if (is.factor(column)) {
    levels(column)[tabulate(column, nlevels(column)) > 0]
  } else {
    as.character(unique(unclass(column)))
  }
  enc2utf8(labels[!is.na(labels)])
}

# Doubles. Labels become 1, 2, ..., with 0 for one that the description lacks.
encode_column <- function(column, description, name, arg) {
  from <- column_kind(column, name, arg)
  to <- description$kind
  plain <- c("number", "logical")
  if (from %in% plain && to %in% plain || from == to && to %in% c("date", "datetime")) {
    as.double(unclass(column))
  } else if (to == "label" && from %in% c("label", "logical")) {
    encode_labels(column, description$labels)
  } else if (from == "duration" && to == "duration") {
    as.double(column, units = description$attributes$units)
  } else if (from == "datetime" && to == "date") {
    clock <- as.POSIXlt(column)
    as.double(as.Date(clock)) + (3600 * clock$hour + 60 * clock$min + clock$sec) / 86400
  } else if (from == "date" && to == "datetime") {
    as.double(as.POSIXct(format(column), tz = c(description$attributes$tzone, "")[1]))
  } else if (to == "logical" && from == "label" && all(column %in% c("TRUE", "FALSE", NA))) {
    as.double(column == "TRUE")
  } else if (all(is.na(column))) {
    rep(NA_real_, length(column))
  } else {
    abort(
      "Column ", code(name), " of ", code(arg), " must hold ", kind_words[[to]], ", not ",
      kind_words[[from]], "."
    )
  }
}

encode_labels <- function(column, labels) {
  levels <- attr(column, "levels")
  text <- if (is.null(levels)) unclass(column) else levels
  codes <- c(NA, seq_along(labels), 0)[match(text, c(NA, labels), length(labels) + 2L)]
  if (is.null(levels)) codes else codes[unclass(column)]
}

# Column `j` of `values`, a matrix or a vector. With `round`, integers and dates come back whole;
# without, they keep their fractions.
decode_column <- function(values, description, round = TRUE, j = 1) {
  attributes <- description$attributes
  kind <- description$kind
  if (kind == "label" && is.null(attributes$levels)) {
    labels <- description$labels
    column <- as.character(labels)[core_label_column(values, j, seq_along(labels))]
  } else if (kind == "label") {
    attributes$levels <- union(attributes$levels, description$labels)
    column <- core_label_column(values, j, match(description$labels, attributes$levels))
  } else if (round && kind == "logical") {
    column <- core_double_column(values, j, FALSE) >= 0.5
  } else if (round && description$type == "integer") {
    column <- core_integer_column(values, j)
  } else {
    column <- core_double_column(values, j, round && kind == "date")
  }
  `attributes<-`(column, attributes)
}
