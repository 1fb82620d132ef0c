# How the free columns of a table become the cells that the networks see (gan-cells.R), and how cells
# become values again (src/gan/coding.cpp). A coding has
#   numbers    the numeric columns
#   margins    their profiles' margins, as the core reads them
#   masks      for each, the factor that says whether it is NA, or 0
#   colour, whiten  see gan-scores.R. These and the margins are NULL if numbers go in as they are.
#   factors    each a `column`, its `values`, and the `shares` of the networks' levels. If it
#              `is_mask`, its values say whether the column is NA. See gan-factor-groups.R for long
#              ones, gan-factor-tree.R for their `parent` and gan-scores.R for their `effects`.
#   sequence   the order in which the factors are drawn
#
# `table` is the result of read_fit_table(), with its `min_count`, and `rows` are those that may be learnt from.

fit_coding <- function(table, rows, transform) {
  labelled <- is_discrete(table$schema)
  free <- table$layer$free
  bare <- transform == "none"
  coding <- list()
  if (bare) {
    check_bare_numbers(table$coded, setdiff(free, which(labelled)), table$schema)
  }
  is_factor <- labelled[free] | vapply(free, function(j) !bare && is_binary(table$coded[, j]), NA)
  coding$factors <- lapply(free[is_factor], function(j) fit_factor(table$coded[, j], j, table$weights))
  # The networks need a cell, even if every column follows from the rules.
  if (length(free) == 0) {
    coding$factors <- list(fit_factor(is.na(table$coded[, 1]), 1, table$weights, is_mask = TRUE))
  }
  coding$numbers <- free[!is_factor]
  coding$masks <- integer(length(coding$numbers))
  if (!bare) {
    coding <- add_masks(coding, table)
    coding$margins <- join_margins(table$layer$profiles[coding$numbers])
  }
  rows <- coding_sample(table, rows, coding)
  coding$factors <- lapply(seq_along(coding$factors), group_values, coding$factors, rows)
  width <- length(coding$numbers) + sum(coded_layout(coding)$levels)
  check_limit(width, limits$gan_width, "`x` has", "numeric columns and levels in all")
  rows$places <- encode_places(rows$values, coding)
  coding <- guide_groups(coding, rows)
  if (bare) coding else fit_whitening(link_factors(coding, rows), rows)
}

is_binary <- function(x) {
  length(unique(x[spaced_rows(length(x), 100)])) <= 2 && length(unique(x)) <= 2
}

check_bare_numbers <- function(values, columns, schema) {
  incomplete <- columns[is.na(colSums(values)[columns])]
  if (length(incomplete) > 0) {
    abort(
      "`x` has NA in ", name_columns(schema$names[incomplete]), ", which `transform = \"none\"` ",
      "cannot represent. Use `transform = \"auto\"`."
    )
  }
}

coded_layout <- function(coding) {
  list(numbers = length(coding$numbers), levels = lengths(lapply(coding$factors, `[[`, "shares")))
}

# More rows than this hardly change the effects, the covariance or the tables of levels.
coding_rows <- 50000

# The rows to which those are fitted: their `values`, `places` and `scores` (see gan-cells.R), their
# `units`, and `weights` that sum to their effective number.
coding_sample <- function(table, rows, coding) {
  rows <- rows[spaced_rows(length(rows), coding_rows)]
  values <- table$coded[rows, , drop = FALSE]
  weights <- if (is.null(table$weights)) rep(1, length(rows)) else table$weights[rows]
  list(
    values = values, places = encode_places(values, coding),
    scores = if (!is.null(coding$margins)) score_numbers(values, coding, random = TRUE),
    weights = weights * sum(weights) / sum(weights^2), units = number_groups(table$units[rows]),
    min_count = table$min_count
  )
}

# The sum of `values`, a vector or matrix, in each of the groups 1 to `count`, as a matrix.
group_sums <- function(values, group, count) {
  sums <- matrix(0, count, NCOL(values))
  sums[tabulate(group, count) > 0, ] <- rowsum(values, group)
  sums
}

# Whether at least `min_count` of the sample's units have a row in each group. A row may be in group
# 0, which is none.
is_well_held <- function(group, count, rows) {
  if (max(rows$units) < length(group)) {
    group <- group[!duplicated(group + (count + 1) * as.double(rows$units))]
  }
  tabulate(group, count) >= rows$min_count
}

fit_factor <- function(x, column, weights, is_mask = FALSE) {
  values <- sort(unique(x), na.last = TRUE)
  places <- match(x, values)
  counts <- if (is.null(weights)) tabulate(places) else as.vector(rowsum(weights, places))
  list(
    column = column, is_mask = is_mask, values = as.double(values), shares = counts / sum(counts),
    parent = 0L
  )
}

# Columns that are NA in the same rows share a mask.
add_masks <- function(coding, table) {
  absent <- lapply(coding$numbers, function(j) which(is.na(table$coded[, j])))
  owners <- which(!duplicated(absent) & lengths(absent) > 0)
  first <- length(coding$factors)
  coding$masks <- vapply(absent, function(rows) {
    first + Position(function(owner) identical(absent[[owner]], rows), owners, nomatch = -first)
  }, 0L)
  coding$factors <- c(coding$factors, lapply(coding$numbers[owners], function(j) {
    fit_factor(is.na(table$coded[, j]), j, table$weights, is_mask = TRUE)
  }))
  coding
}

# Each margin gains knots at even normal scores, so that a map from a generator's scores needs no
# others.
join_margins <- function(profiles) {
  even <- stats::pnorm(seq(-3.5, 3.5, by = 0.05))
  knots <- lapply(profiles, function(profile) {
    margin <- profile$margin
    added <- even[!even %in% margin$prob]
    prob <- c(margin$prob, added)
    value <- c(margin$value, stats::approx(margin$prob, margin$value, added, ties = "ordered")$y)
    sorted <- order(prob, method = "radix")
    list(prob = prob[sorted], value = cummax(value[sorted]))
  })
  part <- function(name) as.double(unlist(lapply(knots, `[[`, name)))
  list(
    prob = part("prob"), value = part("value"), sizes = lengths(lapply(knots, `[[`, "prob")),
    rows = vapply(profiles, `[[`, 0, "rows"), grids = vapply(profiles, `[[`, double(3), "grid")
  )
}
