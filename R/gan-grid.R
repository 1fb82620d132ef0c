# The precision to which a column was recorded: a `step` between the ends of a `range`, and the
# decimal `digits` that write its values exactly, if any do.

# The coarsest grid that holds the sorted, distinct `value`, or NULL.
find_grid <- function(value) {
  size <- max(abs(value))
  writes <- function(d, x) {
    all(abs(x - round(x * 10^d) / 10^d) <= min(4 * .Machine$double.eps * size, 0.01 / 10^d))
  }
  # From 2^53 on, every double is whole. Thirteen digits hold a date-time to the millisecond.
  digits <- Find(
    function(d) writes(d, value[spaced_rows(length(value), 20)]) && writes(d, value),
    if (size < 2^53) 0:max(0, 13 - ceiling(log10(size)))
  )
  gaps <- diff(value)
  if (!is.null(digits) && round(max(gaps), digits) > 0) {
    step <- common_divisor(round(gaps * 10^digits)) / 10^digits
  } else {
    # A change of units leaves a grid that is no longer decimal.
    span <- sum(gaps)
    step <- span / round(span / min(gaps))
    places <- (value - value[1]) / step
    too_fine <- step < max(1e-6 * span, 1e-13 * size)
    if (length(value) < 4 || too_fine || any(abs(places - round(places)) > 1e-6)) {
      return(NULL)
    }
    digits <- NULL
  }
  list(step = step, range = range(value), digits = digits)
}

common_divisor <- function(whole) {
  repeat {
    whole <- whole[whole > 0]
    least <- min(whole)
    whole <- c(least, whole %% least)
    if (all(whole[-1] == 0)) {
      return(least)
    }
  }
}

# The origin, step and scale of src/table/margins.h.
grid_numbers <- function(grid) {
  if (is.null(grid)) double(3) else c(grid$range[1], grid$step, sum(10^grid$digits))
}

snap_to_grid <- function(x, grid) {
  if (is.null(grid)) x else core_snap(x, grid_numbers(grid))
}
