# The layout of stored fits. Raise it, and migrate in check_fit(), when a released layout changes.
format_version <- 1L

new_fit <- function(fields, class) {
  fields$format <- format_version
  class(fields) <- class
  fields
}

check_fit <- function(object) {
  version <- if (is.list(object)) .subset2(object, "format")
  check_intact(is_number(version) && version >= 1, "format")
  if (version > format_version) {
    abort(
      "This fit has format ", version, ", and this version of discern reads format ",
      format_version, ". Update discern to open it."
    )
  }
  object
}

check_intact <- function(intact, part) {
  if (!isTRUE(intact)) {
    abort("This fit is damaged: its ", code(part), " cannot be read. Fit it again.")
  }
}
