# Equal rows are copies or coincidences. A copy holds no news, and one in a training fold would give
# away another in a held-out fold; but in a discrete table the counts of equal rows are the data.
#
# Returns NULL if there are no copies, and otherwise, for each row:
#   original  the row of the same sample that stands for it
#   twin      for a fake row that stands for itself, the real row that it equals, or 0
find_copies <- function(x, y, schema) {
  first <- core_first_equal_rows(x, new_job("Looking for copies"))
  distinct <- which(first == seq_along(first))
  if (length(distinct) == length(first)) {
    return(NULL)
  }
  counts <- cbind(tabulate(first[y == 1], length(y)), tabulate(first[y == 0], length(y)))
  counts <- counts[distinct, , drop = FALSE]
  tied <- rowSums(counts) > 1
  overlap <- too_evenly_shared(counts[tied, , drop = FALSE], mean(y))
  copied <- tied & !is_point_mass(counts[, 1]) & !is_point_mass(counts[, 2])
  copied[copied] <- too_rare_to_repeat(x, distinct, copied, counts, schema)
  # Among many coincidences, a few will be of rare rows.
  few <- sum(copied) < 0.2 * sum(tied)
  if (!overlap && (few || tied_by_chance(counts[copied, , drop = FALSE], mean(y)))) {
    return(NULL)
  }

  rows <- which(first %in% distinct[copied])
  sides <- 2 * first[rows] + y[rows]
  original <- replace(seq_along(y), rows, rows[match(sides, sides)])
  counted <- which(original == seq_along(y))
  if (min(class_sizes(y[counted])) < min_sample_rows) {
    return(NULL)
  }
  # Where the samples plainly overlap, even rows that might be coincidences pair off across them.
  paired <- if (overlap) counted else intersect(counted, rows)
  list(original = original, twin = pair_equal_rows(first, y, paired))
}

# Matches the k-th of some equal fake rows with the k-th of the real rows that they equal.
pair_equal_rows <- function(first, y, rows) {
  keys <- function(side) {
    turn <- integer(length(side))
    turn[order(first[side])] <- sequence(rle(sort(first[side]))$lengths)
    first[side] + as.double(length(y)) * turn
  }
  real <- rows[y[rows] == 1]
  fake <- rows[y[rows] == 0]
  replace(integer(length(y)), fake, c(0L, real)[1 + match(keys(fake), keys(real), 0L)])
}

# Resampling repeats all rows about equally often. A row repeated far more often is a point mass.
is_point_mass <- function(counts) {
  present <- counts[counts > 0]
  counts > stats::qpois(0.01 / length(present), stats::median(present) + 0.5, lower.tail = FALSE)
}

# Whether each of the distinct rows that are `tied` would be expected less than once, if columns
# were independent.
too_rare_to_repeat <- function(x, distinct, tied, counts, schema) {
  labelled <- column_kinds(schema) == "label"
  expected <- rep(nrow(x), sum(tied))
  for (j in seq_len(ncol(x))) {
    if (all(expected < 1)) {
      break
    }
    values <- x[distinct, j]
    expected <- expected * pmax(
      repeat_chance(values[tied], values[counts[, 1] > 0], labelled[j]),
      repeat_chance(values[tied], values[counts[, 2] > 0], labelled[j])
    )
  }
  expected < 1
}

# The chance that a new draw equals each of `at`, judged by `values`, one from each distinct row.
# A value's own row is evidence only so far as the values fill the grid that they lie on.
repeat_chance <- function(at, values, labelled) {
  levels <- sort(unique(values), na.last = TRUE)
  counts <- tabulate(match(values, levels), length(levels))
  filled <- rep(1, length(levels))
  gaps <- diff(levels[!is.na(levels)])
  if (!labelled && length(gaps) >= 10) {
    steps <- gaps / min(gaps)
    on_grid <- isTRUE(mean(abs(steps - round(steps)) < 1e-3) > 0.9)
    filled[!is.na(levels)] <- if (on_grid) 1 / pmin(c(steps, Inf), c(Inf, steps)) else 0
  }
  c(0, (counts - 1 + filled) / length(values))[1 + match(at, levels, 0L)]
}

# By chance, the real rows among equal ones are binomial. Too little spread means shared rows.
too_evenly_shared <- function(counts, share) {
  sizes <- rowSums(counts)
  spread <- sum((counts[, 1] - sizes * share)^2 / (sizes * share * (1 - share)))
  nrow(counts) >= 10 && stats::pchisq(spread, nrow(counts) - 1) < 1e-6
}

# Coincidences fall within and across the samples alike; copies keep to one of the two patterns.
tied_by_chance <- function(counts, share) {
  sizes <- rowSums(counts)
  across <- sum(counts[, 1] > 0 & counts[, 2] > 0)
  chances <- 1 - share^sizes - (1 - share)^sizes
  excess <- across - sum(chances)
  across > 0.25 * sum(chances) && excess < 3 * sqrt(sum(chances * (1 - chances)))
}
