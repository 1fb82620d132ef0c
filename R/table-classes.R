# The classes of column that are read by value. Any other is refused by name, since its storage may
# mean anything: a lubridate period of 7 hours is stored as 0.

# Containers that change nothing about the values, and that results do not get back.
wrapper_classes <- c(
  "AsIs", "ts", "mts", "table", "xtabs", "zoo", "zooreg", "xts", "mcmc", "draws", "draws_matrix",
  "noquote", "glue", "matrix", "array"
)

# The kind of value that a class holds. Subclasses hold the same.
class_kinds <- c(
  factor = "label", Date = "date", POSIXct = "datetime", difftime = "duration", ITime = "duration",
  Duration = "duration", integer64 = "number", units = "number", circular = "number",
  yearmon = "number", yearqtr = "number"
)

# Classes whose storage is their value. "labelled" is Hmisc's.
storage_classes <- c(
  "labelled", "haven_labelled", "haven_labelled_spss", "vctrs_vctr", "numeric", "double", "integer",
  "logical", "character"
)

# What rebuilds a class. Of other attributes only single strings are kept, never one for each row.
class_attributes <- c(
  "class", "levels", "contrasts", "tzone", "units", "labels", "na_values", "na_range", "circularp",
  "display_width"
)

seconds_in <- c(secs = 1, mins = 60, hours = 3600, days = 86400, weeks = 604800)
full_turns <- c(radians = 2 * pi, degrees = 360, hours = 24)
parts_of_year <- c(yearmon = 12, yearqtr = 4)

abort_column <- function(name, arg, ...) {
  abort("Column ", code(name), " of ", code(arg), " ", ...)
}

# A vector with no wrapper, and with NA for the values that it declares missing.
plain_column <- function(column, name, arg) {
  if (is.null(attributes(column)) && is.atomic(column)) {
    return(column)
  }
  if (inherits(column, "POSIXlt")) {
    return(as.POSIXct(column))
  }
  if (!is.atomic(column) || NCOL(column) != 1 || length(dim(column)) > 2) {
    abort_column(
      name, arg, "must be a plain vector, not ", describe(column),
      ". Spread it over several columns, or drop it."
    )
  }
  if (inherits(column, wrapper_classes) || !is.null(dim(column))) {
    column <- unwrap(column, c("dim", "dimnames"))
  }
  if (inherits(column, "haven_labelled_spss")) {
    codes <- as.vector(unclass(column))
    range <- attr(column, "na_range")
    codes[codes %in% attr(column, "na_values")] <- NA
    if (!is.null(range)) codes[which(codes >= range[1] & codes <= range[2])] <- NA
    column <- `attributes<-`(codes, attributes(column))
  }
  column
}

# zoo keeps the class of its values in "oclass".
unwrap <- function(x, dropped = NULL) {
  class <- setdiff(c(oldClass(x), attr(x, "oclass")), wrapper_classes)
  x <- unclass(x)
  attributes(x)[c("tsp", "index", "oclass", "mcpar", dropped)] <- NULL
  `oldClass<-`(x, if (length(class) > 0) class)
}

column_kind <- function(column, name, arg) {
  if (is.object(column)) {
    known <- class_kinds[intersect(oldClass(column), names(class_kinds))]
    if (length(known) > 0) {
      return(known[[1]])
    }
    if (!all(oldClass(column) %in% storage_classes)) {
      abort_column(
        name, arg, "has the class <", setdiff(oldClass(column), storage_classes)[1], ">, which ",
        "cannot be read. Convert it to numbers, labels or dates, as with as.double()."
      )
    }
  }
  switch(typeof(column),
    character = "label",
    logical = "logical",
    double = ,
    integer = "number",
    abort_column(
      name, arg, "must hold numbers, labels, logicals or dates, not values of type <",
      typeof(column), ">."
    )
  )
}

kept_attributes <- function(column) {
  all <- attributes(column)
  is_note <- vapply(all, function(value) is.character(value) && length(value) == 1, NA)
  kept <- all[names(all) %in% class_attributes | (is_note & names(all) != "names")]
  if (length(kept) > 0) kept
}

has_class <- function(description, classes) {
  any(description$attributes$class %in% classes)
}

# The numbers or durations of a column, in the units of a description.
column_numbers <- function(column, description, name, arg) {
  if (inherits(column, "integer64")) {
    return(integer64_numbers(column, name, arg))
  }
  values <- as.double(unclass(column))
  to <- description$attributes
  is_duration <- column_kind(column, name, arg) == "duration"
  if (is_duration && description$kind == "duration") {
    values * unit_seconds(attributes(column)) / unit_seconds(to)
  } else if (is_duration) {
    convert_units(values * unit_seconds(attributes(column)), "s", to$units, name, arg)
  } else if (inherits(column, "units") && description$kind == "duration") {
    convert_units(values, attr(column, "units"), "s", name, arg) / unit_seconds(to)
  } else if (inherits(column, "units") && has_class(description, "units")) {
    convert_units(values, attr(column, "units"), to$units, name, arg)
  } else if (inherits(column, "circular") && !is.null(description$period)) {
    convert_angles(values, attr(column, "circularp"), description)
  } else if (has_value_labels(column) && is.numeric(to[["labels"]])) {
    # A value with a label takes the number that the description has for that label.
    labels <- attr(column, "labels")
    codes <- to$labels[match_text(names(labels), names(to$labels))][match(values, labels)]
    replace(values, !is.na(codes), codes[!is.na(codes)])
  } else {
    values
  }
}

unit_seconds <- function(attributes) {
  if ("difftime" %in% attributes$class) seconds_in[[attributes$units]] else 1
}

integer64_numbers <- function(column, name, arg) {
  loadNamespace("bit64")
  values <- suppressWarnings(as.double(column))
  if (any(abs(values) >= 2^53, na.rm = TRUE)) {
    abort_column(
      name, arg, "has <integer64> values too large to read exactly. Convert identifiers with ",
      "as.character(), and measurements with as.double()."
    )
  }
  values
}

convert_units <- function(values, from, to, name, arg) {
  if (identical(from, to)) {
    return(values)
  }
  values <- units::set_units(values, from, mode = "standard")
  tryCatch(as.double(units::set_units(values, to, mode = "standard")), error = function(e) {
    abort_column(
      name, arg, "is in ", as.character(from), ", which cannot be converted to ", as.character(to),
      "."
    )
  })
}

# A circular column has its own units, zero and sense of rotation. Angles come out in the turn that
# begins at the description's `origin`.
convert_angles <- function(values, from, description) {
  to <- description$attributes$circularp
  period <- description$period
  sense <- function(frame) if (frame$rotation == "clock") -1 else 1
  turned <- sense(to) * (from$zero - to$zero) * period / (2 * pi)
  values <- turned + sense(to) * sense(from) * values * (period / full_turns[[from$units]])
  values - period * floor((values - description$origin) / period)
}

has_value_labels <- function(column) {
  inherits(column, "haven_labelled") && !is.null(attr(column, "labels"))
}

# A haven column is one of labels if each of its values has a label of its own.
is_fully_labelled <- function(column) {
  labels <- attr(column, "labels")
  has_value_labels(column) && !anyDuplicated(names(labels)) &&
    all(unique(as.vector(unclass(column))) %in% c(labels, NA))
}

# The text of each value: its label, or else its own spelling.
value_label_text <- function(column, labels = attr(column, "labels")) {
  codes <- as.vector(unclass(column))
  places <- match(codes, labels, incomparables = NA)
  replace(as.character(codes), !is.na(places), names(labels)[places[!is.na(places)]])
}

# Numbers in the class of a description. Without `round`, a class that holds only whole numbers
# gives way to the nearest one that holds fractions.
restore_class <- function(column, description, round) {
  attributes <- description$attributes
  if (has_class(description, "integer64")) {
    if (!round) {
      return(column)
    }
    column <- unclass(bit64::as.integer64(round(column)))
  } else if (round && has_class(description, names(parts_of_year))) {
    parts <- parts_of_year[[intersect(attributes$class, names(parts_of_year))]]
    column <- round(column * parts) %/% parts + round(column * parts) %% parts / parts
  } else if (!round && identical(description$type, "integer") && !is.null(attributes$class)) {
    if (has_class(description, "haven_labelled")) {
      return(column)
    }
    if (has_class(description, "ITime")) attributes <- list(class = "difftime", units = "secs")
    attributes$class <- setdiff(attributes$class, c("IDate", "integer"))
  }
  attributes(column) <- attributes
  if (has_class(description, "Duration")) asS4(column) else column
}
