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
  fields <- .subset(fit, !names(fit) %in% c("digests", "method", "data.name"))
  fit$digests <- `names<-`(core_digests(fields), names(fields))
  fit
}

# Every method calls this first, so the R code behind it can trust the fit. The bindings do not.
check_fit <- function(object) {
  version <- if (is.list(object)) .subset2(object, "format")
  check_intact(is_number(version) && version >= 1, "format")
  if (version > format_version) {
    abort(
      "This fit has format ", version, ", and this version of discern reads format ",
      format_version, ". Update discern to open it."
    )
  }
  digests <- .subset2(object, "digests")
  check_intact(is.integer(digests) && length(names(digests)) > 0 && !anyNA(digests), "digests")
  same <- core_digests(.subset(object, names(digests))) == digests
  check_intact(all(same), names(digests)[!same][1])
  object
}

check_intact <- function(intact, part) {
  if (!isTRUE(intact)) {
    abort("This fit is damaged: its ", code(part), " is not as it was made. Fit it again.")
  }
}
