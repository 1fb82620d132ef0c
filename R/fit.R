# The layout of stored fits. Raise it, and migrate in check_fit(), when a released layout changes.
format_version <- 1L

new_fit <- function(fields, class) {
  fields$format <- format_version
  class(fields) <- class
  seal_fit(fields)
}

# Stores a digest of each field, so that one check covers every part. Code that changes a fit seals
# it again. Users may add fields of their own, and may change the captions of a test.
seal_fit <- function(fit) {
  free <- match(names(fit), c("digests", "method", "data.name"), 0L)
  fit$digests <- core_digests(.subset(fit, free == 0L))
  fit
}

# Every method calls this first, so the R code behind it can trust the fit. The bindings do not.
check_fit <- function(object) {
  version <- if (is.list(object)) .subset2(object, "format")
  if (!identical(version, format_version)) {
    check_intact(is_number(version) && version >= 1, "format")
    if (version > format_version) {
      abort(
        "This fit has format ", version, ", and this version of discern reads format ",
        format_version, ". Update discern to open it."
      )
    }
  }
  core_check_digests(object, .subset2(object, "digests"))
  object
}

check_intact <- function(intact, part) {
  if (!isTRUE(intact)) {
    abort("This fit is damaged: its ", code(part), " is not as it was made. Fit it again.")
  }
}
