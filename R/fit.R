# A fit is a plain list that holds a model, and nothing of how the core computes with it.

# The layout of stored fits. Raise it, and extend R/migrate.R, when a released layout changes.
format_version <- 2L

new_fit <- function(fields, class) {
  fields$format <- format_version
  class(fields) <- class
  fields
}

# The fit in today's layout. Every function that takes a fit from a user starts with
# `object <- check_fit(object)`. The bindings check the shapes and indices that the core reads.
check_fit <- function(object) {
  version <- if (is.list(object)) .subset2(object, "format")
  if (identical(version, format_version)) {
    return(object)
  }
  check_intact(is_number(version) && version >= 1 && version == round(version), "format")
  if (version > format_version) {
    abort(
      "This fit has format ", version, ", and this version of discern reads format ",
      format_version, ". Update discern to open it."
    )
  }
  migrate_fit(object)
}

is_fit <- function(x) {
  inherits(x, c("discern_distribution", "discern_discriminator", "discern", "discern_mixture_gan"))
}

check_intact <- function(intact, part) {
  if (!isTRUE(intact)) {
    abort("This fit is damaged: its ", code(part), " is not as it was made. Fit it again.")
  }
}
