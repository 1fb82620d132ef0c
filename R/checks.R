# Checks of arguments. Each returns the value in the form that the package uses.

is_number <- function(x) {
  is.numeric(x) && length(x) == 1 && is.finite(x)
}

check_flag <- function(x, arg = deparse(substitute(x))) {
  if (!isTRUE(x) && !isFALSE(x)) {
    abort_expected(arg, "TRUE or FALSE", x)
  }
  x
}

# `open` leaves out the ends of the range.
check_number <- function(x, min = -Inf, max = Inf, open = FALSE, arg = deparse(substitute(x))) {
  if (!is_number(x) || x < min || x > max || (open && (x == min || x == max))) {
    range <- c(
      if (min > -Inf) paste(if (open) "above" else "at least", min),
      if (max < Inf) paste(if (open) "below" else "at most", max)
    )
    abort_expected(arg, paste(c("a finite number", enumerate(range)), collapse = " "), x)
  }
  as.double(x)
}

check_count <- function(x, min = 0, max = .Machine$integer.max, arg = deparse(substitute(x))) {
  if (!is_number(x) || x != round(x) || x < min || x > max) {
    abort_expected(arg, paste("a whole number from", min, "to", format_count(max)), x)
  }
  as.integer(x)
}

# The whole of `choices`, as in a function's default, means its first.
check_choice <- function(x, choices, arg = deparse(substitute(x))) {
  if (identical(x, choices)) {
    return(choices[1])
  }
  if (!is.character(x) || length(x) != 1 || !x %in% choices) {
    abort_expected(arg, enumerate(paste0("\"", choices, "\""), "or", most = Inf), x)
  }
  x
}

# Methods must take `...`, where a misspelt argument would otherwise vanish.
check_dots_empty <- function(...) {
  if (...length() > 0) {
    given <- setdiff(names(substitute(list(...))), "")
    abort("Unknown argument: ", if (length(given)) enumerate(code(given)) else "one too many", ".")
  }
}

check_installed <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort(purpose, " needs the ", package, " package. Run `install.packages(\"", package, "\")`.")
  }
}
