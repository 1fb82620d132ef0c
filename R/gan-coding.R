# How the free columns of a table become the cells that the networks see (gan-cells.R), and how
# cells become values again (src/gan/coding.cpp). A coding has
#   numbers    the numeric columns
#   margins    their profiles' margins, as the core reads them
#   masks      for each, the factor that says whether it is on one of its spikes instead, or 0
#   colour, whiten  see gan-scores.R. These and the margins are NULL if numbers go in as they are.
#   factors    each a `column`, its `values`, and the `shares` of the networks' levels. A mask has
#              `spikes`, which are NA and the large point masses; its values count them from 1, with
#              0 for any other number. See gan-factor-groups.R for long factors, gan-factor-tree.R
#              for the `parent` and gan-scores.R for the `effects`.
#   sequence   the order in which the factors are drawn
#
# `table` is the result of read_fit_table(), with its `min_count`, and `rows` are those that may be
# learnt from.

fit_coding <- function(table, rows, transform) {
  labelled <- is_discrete(table$schema)
  free <- table$layer$free
  bare <- transform == "none"
  coding <- list()
  if (bare) {
    check_bare_numbers(table$coded, setdiff(free, which(labelled)), table$schema)
  }
  is_factor <- labelled[free] | vapply(free, function(j) !bare && has_few_values(table, j), NA)
  coding$factors <- lapply(free[is_factor], function(j) {
    fit_factor(table$coded[, j], j, table$weights)
  })
  # The networks need a cell, even if every column follows from the rules.
  if (length(free) == 0) {
    coding$factors <- list(fit_factor(0, 1, NULL, spikes = Inf))
  }
  coding$numbers <- free[!is_factor]
  coding$masks <- integer(length(coding$numbers))
  if (!bare) {
    coding <- add_masks(coding, table)
  }
  rows <- coding_sample(table, rows, coding)
  coding$factors <- lapply(seq_along(coding$factors), group_values, coding$factors, rows)
  width <- length(coding$numbers) + sum(coded_layout(coding)$levels)
  check_limit(width, limits$gan_width, "`x` has", "numeric columns and levels in all")
  rows$places <- encode_places(rows$values, coding)
  coding <- guide_groups(coding, rows)
  if (bare) coding else fit_whitening(link_factors(coding, rows), rows)
}

# In a long table, a column of numbers with few values is drawn as a factor, and a large point mass
# as a level of a mask, so that their links to other factors need not be learnt. On tables of up to
# 3,000 rows that only cost time.
least_spiked_rows <- 5000
most_coded_values <- 12
least_spike_share <- 0.1

has_few_values <- function(table, j) {
  x <- table$coded[, j]
  is_coded <- length(x) >= least_spiked_rows && isTRUE(table$layer$profiles[[j]]$coded)
  most <- if (is_coded) most_coded_values else 2
  length(unique(x[spaced_rows(length(x), 100)])) <= most && length(unique(x)) <= most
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

fit_factor <- function(x, column, weights, spikes = double()) {
  values <- sort(unique(x), na.last = TRUE)
  places <- match(x, values)
  counts <- if (is.null(weights)) tabulate(places) else as.vector(rowsum(weights, places))
  list(
    column = column, spikes = spikes, values = as.double(values), shares = counts / sum(counts),
    parent = 0L
  )
}

# Columns that are on the same spikes in the same rows share a mask.
add_masks <- function(coding, table) {
  numbers <- lapply(coding$numbers, split_off_spikes, table)
  patterns <- lapply(numbers, `[`, c("spikes", "levels"))
  owners <- which(!duplicated(patterns) & lengths(lapply(numbers, `[[`, "spikes")) > 0)
  first <- length(coding$factors)
  coding$masks <- vapply(patterns, function(pattern) {
    first + Position(function(k) identical(patterns[[k]], pattern), owners, nomatch = -first)
  }, 0L)
  coding$factors <- c(coding$factors, lapply(owners, function(k) {
    fit_factor(numbers[[k]]$levels, coding$numbers[k], table$weights, numbers[[k]]$spikes)
  }))
  coding$margins <- join_margins(lapply(numbers, `[[`, "profile"))
  coding
}

# A column's `spikes`, each row's place among them as `levels`, and the `profile` of the other rows.
split_off_spikes <- function(j, table) {
  x <- table$coded[, j]
  profile <- table$layer$profiles[[j]]
  spikes <- if (anyNA(x)) NA_real_
  heavy <- profile$masses$value[profile$masses$share >= least_spike_share]
  if (length(heavy) > 0 && length(x) >= least_spiked_rows && !profile$coded) {
    rest <- which(!is.na(x) & !x %in% heavy)
    units <- number_groups(table$units[rest])
    # The other rows need enough units for a histogram of their own.
    if (max(units, 0) >= 10 * table$min_count) {
      own <- profile_column(x[rest], table$weights[rest], units, table$min_count)
      profile[c("margin", "rows")] <- own[c("margin", "rows")]
      spikes <- c(spikes, heavy)
    }
  }
  list(spikes = spikes, levels = if (length(spikes) > 0) match_spikes(x, spikes), profile = profile)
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
