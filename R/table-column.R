# One column, as numbers and back. A column's description holds no values but its labels:
#   kind        "number", "logical", "label", "date", "datetime" or "duration"
#   type        its storage type
#   attributes  what rebuilds its class (see table-classes.R)
#   labels      for kind "label", the values in use, in UTF-8; a value's number is its place there
#   ordered     whether the labels are in an order of the user's. Others are sorted, so that
#               the order of a factor's levels never reaches a result.
#   spellings   the labels that the user holds in another encoding, as they came
#   pooled      in a comparison, the number of the label that stands for all rare and unseen ones
#   format      for dates and times held as text, their layout (see table-text.R)
#   period      for angles, a full turn; they lie in the one that begins at `origin`

category_kinds <- c("label", "logical")

holds_categories <- function(description) {
  description$kind %in% category_kinds
}

kind_words <- c(
  number = "numbers", logical = "logicals", label = "labels", date = "dates",
  datetime = "date-times", duration = "durations"
)

is_text <- function(column) {
  is.character(column) || is.factor(column)
}

# `other` is the same column of a second table, whose labels get numbers too. With `numbers`, a
# column of numbers that have labels is read as its numbers. Without `dates`, text stays labels.
describe_column <- function(column, name, arg, other = NULL, numbers = FALSE, dates = TRUE) {
  kind <- column_kind(column, name, arg)
  times <- if (dates && is_text(column)) describe_dated_text(column, other, name, arg)
  if (!is.null(times)) {
    return(times)
  }
  if (kind == "number" && !numbers && has_value_labels(column)) {
    labelled <- is_fully_labelled(column) && (is.null(other) || is_fully_labelled(other))
    kind <- if (labelled || is_text(other)) "label" else kind
  }
  description <- list(kind = kind, type = typeof(column), attributes = kept_attributes(column))
  if (kind == "label") {
    return(describe_labels(description, column, other))
  }
  if (inherits(column, "circular")) {
    description$period <- full_turns[[attr(column, "circularp")$units]]
    description$origin <- if (any(unclass(column) < 0, na.rm = TRUE)) -description$period / 2 else 0
  }
  description
}

describe_labels <- function(description, column, other) {
  spellings <- c(used_labels(column), if (is_text(other) || is.object(other)) used_labels(other))
  labels <- as_utf8(spellings)
  levels <- if (is.ordered(column)) as_utf8(levels(column))
  description$ordered <- is.ordered(column) && all(labels %in% levels)
  description$labels <- if (description$ordered) {
    intersect(levels, labels)
  } else {
    sort(unique(labels), method = "radix")
  }
  respelt <- !duplicated(labels) & Encoding(spellings) != Encoding(labels) | !validUTF8(spellings)
  if (any(respelt) && !is.factor(column)) {
    description$spellings <- spellings[respelt]
  }
  description
}

used_labels <- function(column) {
  labels <- if (is.factor(column)) {
    levels(column)[tabulate(column, nlevels(column)) > 0]
  } else if (has_value_labels(column)) {
    value_label_text(unique(as.vector(unclass(column))), attr(column, "labels"))
  } else if (is.character(column) || is.logical(column)) {
    unique(as.vector(unclass(column)))
  }
  as.character(labels[!is.na(labels)])
}

# Doubles. Labels become 1, 2, ..., with 0 for one that the description lacks.
encode_column <- function(column, description, name, arg) {
  from <- column_kind(column, name, arg)
  to <- description$kind
  values <- if (to == "label") {
    own <- description$attributes[["labels"]]
    if (has_value_labels(column)) {
      encode_labels(value_label_text(column), description)
    } else if (from == "number" && !is.null(own)) {
      encode_labels(value_label_text(column, own), description)
    } else if (from %in% category_kinds) {
      encode_labels(column, description)
    }
  } else if (from == "label") {
    encode_text(column, description, name, arg)
  } else if (all(c(from, to) %in% c("date", "datetime"))) {
    encode_times(column, from, description)
  } else if (same_measure(column, from, description)) {
    column_numbers(column, description, name, arg)
  }
  if (is.null(values) && !all(is.na(unclass(column)))) {
    abort_column(name, arg, "must hold ", kind_words[[to]], ", not ", kind_words[[from]], ".")
  }
  if (is.null(values)) rep(NA_real_, length(column)) else values
}

same_measure <- function(column, from, description) {
  kinds <- c(from, description$kind)
  has_units <- inherits(column, "units") || has_class(description, "units")
  all(kinds %in% c("number", "logical")) || all(kinds == "duration") ||
    has_units && setequal(kinds, c("number", "duration"))
}

# Text that spells logicals, dates or times. NULL if it does not.
encode_text <- function(column, description, name, arg) {
  if (description$kind == "logical") {
    return(if (all(column %in% c("TRUE", "FALSE", NA))) as.double(column == "TRUE"))
  }
  if (isTRUE(description$format$strays)) column <- blank_strays(column)
  iso <- if (description$kind != "number") read_iso_text(column)
  if (!is.null(iso)) {
    encode_column(iso_column(iso, time_zone(description)), description, name, arg)
  } else if (!is.null(description$format) && all(column %in% c("", NA))) {
    rep(NA_real_, length(column))
  }
}

time_zone <- function(description) {
  c(description$attributes$tzone, if (description$kind == "date") "UTC" else "")[1]
}

encode_times <- function(column, from, description) {
  zone <- time_zone(description)
  if (from == "date") {
    days <- as.double(unclass(column))
    if (description$kind == "date") days else move_clock(.POSIXct(86400 * days, "UTC"), zone)
  } else if (description$kind == "date") {
    move_clock(column, "UTC") / 86400
  } else if (identical(is.na(description$format$offset), TRUE)) {
    # Text that names no zone is compared with what a clock shows.
    move_clock(column, "UTC")
  } else {
    as.double(unclass(column))
  }
}

encode_labels <- function(column, description) {
  levels <- attr(column, "levels")
  text <- if (is.null(levels)) unclass(column) else levels
  codes <- as.double(match_text(text, description$labels))
  if (anyNA(codes)) {
    codes[is.na(codes) & !is.na(text)] <- c(description$pooled, 0)[1]
  }
  if (is.null(levels)) codes else codes[unclass(column)]
}

# Column `j` of `values`, a matrix or a vector. With `round`, it is as the user holds it. Without,
# integers and dates keep their fractions, and dates held as text come back as dates.
decode_column <- function(values, description, round = TRUE, j = 1) {
  kind <- description$kind
  if (identical(kind, "label")) {
    return(decode_labels(values, description, j))
  }
  column <- if (round && identical(kind, "logical")) {
    core_double_column(values, j, FALSE) >= 0.5
  } else if (round && identical(description$type, "integer")) {
    core_integer_column(values, j)
  } else {
    core_double_column(values, j, round && identical(kind, "date"))
  }
  if (round && !is.null(description$format)) {
    text <- write_iso_text(column, description)
    if (isTRUE(description$format$factor)) factor(text) else text
  } else if (is.null(description$attributes)) {
    column
  } else {
    restore_class(column, description, round)
  }
}

decode_labels <- function(values, description, j) {
  attributes <- description$attributes
  labels <- as.character(description$labels)
  if (!is.null(attributes$levels)) {
    attributes$levels <- c(attributes$levels, labels[is.na(match_text(labels, attributes$levels))])
    column <- core_label_column(values, j, match_text(labels, attributes$levels))
    if (anyNA(attributes$levels)) column[is.na(column)] <- match(NA, attributes$levels)
    return(`attributes<-`(column, attributes))
  }
  codes <- attributes[["labels"]]
  places <- match_text(labels, c(names(codes), description$spellings))
  known <- !is.na(places)
  if (is.numeric(codes) && all(places %in% seq_along(codes))) {
    labels <- unname(codes)[places]
  } else if (is.numeric(codes)) {
    # The other sample of a comparison has labels for which this one has no number.
    attributes <- NULL
  } else {
    labels[known] <- c(unname(codes), description$spellings)[places[known]]
  }
  `attributes<-`(labels[core_label_column(values, j, seq_along(labels))], attributes)
}
