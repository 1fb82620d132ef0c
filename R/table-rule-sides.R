# A side of a rule cuts one `column` into classes. A value that has passed k of the `breaks` is of
# class `classes[k + 1]`, and NA is of the last. Class 0 is none. A row's classes on one or two
# sides make its cell.

new_side <- function(column, breaks, classes = seq_len(length(breaks) + 2)) {
  list(column = column, breaks = as.double(breaks), classes = as.integer(classes))
}

side_sizes <- function(sides) {
  vapply(sides, function(side) max(side$classes), 0L)
}

rule_cells <- function(values, sides) {
  core_rule_cells(values, sides)
}

# Each of the sorted `points` is a class. Other values are of class `rest`, and NA comes last.
point_side <- function(column, points, rest = length(points) + 1L) {
  slack <- 1e-12 * abs(points) + 1e-300
  classes <- c(
    rbind(rep(rest, length(points)), seq_along(points)), rest, max(length(points), rest) + 1L
  )
  new_side(column, c(rbind(points - slack, points + slack)), classes)
}

# The number with the fewest digits above `low` and not above `high`. It is where people put a
# threshold, and it tells nothing of either row.
roundest_between <- function(low, high) {
  unit <- 10^ceiling(log10(high - low))
  cuts <- high
  for (size in list(unit / 10, unit / 2, unit, 10 * unit)) {
    nearest <- signif(round((low / 2 + high / 2) / size) * size, 15)
    cuts <- ifelse(is.finite(nearest) & nearest > low & nearest <= high, nearest, cuts)
  }
  cuts
}

# How many units hold each of the groups 1 to `size`. `units` is NULL if each row is its own.
count_holders <- function(groups, units, size = max(groups, 0)) {
  tabulate(if (is.null(units)) groups else groups[!duplicated(groups + (size + 1) * units)], size)
}

# Ranks among the distinct values, with 0 for NA. Values that differ by rounding error are one.
rank_values <- function(x) {
  rows <- order(x, na.last = NA, method = "radix")
  sorted <- x[rows]
  apart <- sorted - c(-Inf, sorted[-length(rows)]) > 8 * .Machine$double.eps * abs(sorted)
  replace(integer(length(x)), rows, cumsum(apart))
}

# A value of a column as its user would write it.
format_value <- function(x, description) {
  shown <- decode_column(x, description, round = holds_categories(description))
  if (description$kind == "label") {
    encodeString(as.character(shown), quote = "\"")
  } else {
    format(shown, digits = 7, trim = TRUE, justify = "none")
  }
}
