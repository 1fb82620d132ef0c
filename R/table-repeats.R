# The one rule for repeated rows. Equal rows are repeats if chance cannot explain them, as after
# resampling or a join. In a coarse table they are coincidences, and their counts are the data.

# A column with more distinct values than this can tell rows apart.
most_coarse_values <- 30

# For each row, the first row that it repeats, or itself. If there may be `codes`, one column of
# whole numbers proves nothing: postcodes recur just as resampled incomes do.
find_repeats <- function(values, schema, codes = FALSE) {
  first <- core_first_equal_rows(values, new_job("Looking for repeats"))
  own <- seq_along(first)
  distinct <- which(first == own)
  if (length(distinct) == length(own) || length(distinct) <= most_coarse_values / 3) {
    return(own)
  }
  counts <- tabulate(first, length(own))[distinct]
  # Rounding never gives every row the same count.
  rounded <- max(counts) > min(counts)
  chances <- chances_of_rows(values[distinct, , drop = FALSE], is_discrete(schema), codes, rounded)
  rare <- chances * length(distinct) < 0.5 & !is_heaped_row(counts)
  # Each pair of rare rows is equal with about their chance, so a few ties among many are chance.
  expected <- sum(chances[rare]) * length(distinct) / 2
  tied <- sum(counts[rare] > 1)
  if (tied <= 2 * expected + 3 * sqrt(expected) || tied < 0.2 * sum(counts > 1)) {
    return(own)
  }
  repeated <- replace(logical(length(own)), distinct, rare)[first]
  replace(own, repeated, first[repeated])
}

# The chance of drawing each of some distinct rows, if the columns were independent. Strong
# dependence makes equal rows of coarse columns common, so those count only if each half of the
# columns alone tells nearly all of the rows apart.
chances_of_rows <- function(rows, labelled, codes, rounded) {
  chances <- lapply(seq_len(ncol(rows)), \(j) value_chances(rows[, j], labelled[j], rounded))
  sizes <- vapply(chances, function(chance) 1 / mean(chance), 0)
  tells_apart <- function(columns) {
    first <- core_first_equal_rows(rows[, columns, drop = FALSE], new_job("Looking for repeats"))
    mean(first == seq_along(first)) > 0.9
  }
  halves <- split(order(sizes), seq_along(sizes) %% 2)
  wide <- length(halves) == 2 && nrow(rows) > most_coarse_values &&
    all(vapply(halves, tells_apart, NA))
  fine <- !labelled & sizes > most_coarse_values
  if (codes && sum(fine) == 1 && is_whole(rows[, fine])) {
    fine <- FALSE
  }
  Reduce(`*`, chances[wide | fine], rep(1, nrow(rows)))
}

# The chance that a new row has each of the values `x`. A value's own row is evidence only so far
# as the values fill their grid.
value_chances <- function(x, labelled, rounded) {
  levels <- sort(unique(x), na.last = TRUE)
  places <- match(x, levels)
  filled <- rep(1, length(levels))
  known <- is.finite(levels)
  if (!labelled && sum(known) > most_coarse_values / 3) {
    gaps <- diff(levels[known])
    step <- profile_column(levels, margin = FALSE)$grid[["step"]]
    beside <- cbind(c(gaps[1], gaps), c(gaps, gaps[length(gaps)]))
    # A grid stays locally even under a transform, such as a log. Of random gaps, only 18% are this
    # close to the next.
    if (rounded && step == 0 && stats::median(abs(diff(log(gaps)))) < log(1.45)) {
      step <- pmin(beside[, 1], beside[, 2])
    }
    filled[known] <- pmin(1, 2 * step / rowSums(beside))
  }
  (tabulate(places) - 1 + filled)[places] / length(x)
}

# Resampling repeats many rows. One that stands far above the others, or one of a few that recur
# at all, is a point mass, such as a row of zeros.
is_heaped_row <- function(counts) {
  tied <- counts[counts > 1]
  counts > if (length(tied) < 0.1 * length(counts)) 4 else 20 * stats::median(tied)
}

# The independent units that rows belong to, numbered from 1: their `cluster`, or else each row with
# its repeats. Folds and `min_count` go by these.
row_units <- function(values, schema, cluster = NULL) {
  number_groups(if (is.null(cluster)) find_repeats(values, schema, codes = TRUE) else cluster)
}

# A fold from 1 to `folds` for each row, with each unit in one fold.
deal_units <- function(units, folds) {
  count <- max(units)
  rep_len(seq_len(folds), count)[sample.int(count)][units]
}
