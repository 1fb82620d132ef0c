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
  mass <- is_point_mass(counts[, 1]) | is_point_mass(counts[, 2])
  copied <- tied & !mass
  copied[copied] <- too_rare_to_repeat(x, distinct, copied, counts, schema)
  # Among many coincidences, a few will be of rare rows.
  few <- sum(copied) < 0.2 * sum(tied)
  rare <- counts[copied, , drop = FALSE]
  by_chance <- few || tied_by_chance(rare, mean(y)) && !one_side_repeats(rare, class_sizes(y))
  if (by_chance && !overlap) {
    return(NULL)
  }

  chances <- row_chances(x, distinct, rep(TRUE, length(distinct)), counts, schema, 1e-3 / nrow(x))
  originals <- cbind(
    count_originals(counts[, 1], counts[, 2], chances, mass),
    count_originals(counts[, 2], counts[, 1], chances, mass)
  )
  sides <- match(first, distinct) + length(distinct) * (1L - y)
  surplus <- which(turns_among_equals(sides) > originals[sides])
  original <- replace(seq_along(y), surplus, match(sides[surplus], sides))
  counted <- which(original == seq_along(y))
  if (min(class_sizes(y[counted])) < min_sample_rows) {
    return(NULL)
  }
  # Where the samples plainly overlap, even rows that might be coincidences pair off across them.
  paired <- if (overlap) counted else counted[first[counted] %in% distinct[copied]]
  list(original = original, twin = pair_equal_rows(first, y, paired))
}

# How many independent rows lie behind each of a sample's `counts`. Collapsing only the rare rows
# would leave the common ones too heavy, so all are thinned. If a row that is present at all stands
# for m originals on average, and each original appears k times, then of its m k - 1 repeats, m - 1
# are coincidences. The rarest rows, where m is near 1, show k.
count_originals <- function(counts, other, chances, mass) {
  usual <- counts > 0 & !mass
  if (!any(usual)) {
    return(counts)
  }
  # The other sample shows how often these rows really recur. Shared rows would overstate it.
  expected <- sum(other) * sum(chances[usual])
  chances <- chances * min(2, (sum(other[usual]) + 1) / (expected + 1))
  k <- mean(counts[usual])
  for (step in 1:10) {
    rate <- pmax(ifelse(mass, counts, chances * sum(counts)) / k, 1e-9)
    m <- rate / -expm1(-rate)
    k <- max(1 + 1e-6, stats::weighted.mean(counts[usual] / m[usual], 1 / m[usual]^2))
  }
  coincidences <- pmax(counts - 1, 0) * (m - 1) / (m * k - 1)
  (counts > 0) + diff(c(0, round(cumsum(coincidences))))
}

# For each value, 1 if it is the first of those equal to it, 2 if the second, and so on.
turns_among_equals <- function(values) {
  replace(values, order(values), sequence(rle(sort(values))$lengths))
}

# Matches the k-th of some equal fake rows with the k-th of the real rows that they equal.
pair_equal_rows <- function(first, y, rows) {
  keys <- function(side) first[side] + as.double(length(y)) * turns_among_equals(first[side])
  real <- rows[y[rows] == 1]
  fake <- rows[y[rows] == 0]
  replace(integer(length(y)), fake, c(0L, real)[1 + match(keys(fake), keys(real), 0L)])
}

# Resampling repeats all rows about equally often. A row repeated far more often is a point mass.
is_point_mass <- function(counts) {
  present <- counts[counts > 0]
  counts > stats::qpois(0.01 / length(present), stats::median(present) + 0.5, lower.tail = FALSE)
}

# Whether each of the distinct rows that are `tied` would be expected less than once.
too_rare_to_repeat <- function(x, distinct, tied, counts, schema) {
  once <- 1 / nrow(x)
  row_chances(x, distinct, tied, counts, schema, once) < once
}

# The chance of drawing each of the distinct rows that are `wanted`, if columns were independent.
# Columns are read only until all the chances are `negligible`.
row_chances <- function(x, distinct, wanted, counts, schema, negligible) {
  labelled <- schema$kinds == "label"
  chances <- rep(1, sum(wanted))
  for (j in seq_len(ncol(x))) {
    if (all(chances < negligible)) {
      break
    }
    values <- x[distinct, j]
    chances <- chances * pmax(
      repeat_chance(values[wanted], values[counts[, 1] > 0], labelled[j]),
      repeat_chance(values[wanted], values[counts[, 2] > 0], labelled[j])
    )
  }
  chances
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

# Whether one sample seldom repeats a row, while the other repeats its own far more often than it
# does the first's. Rounded rows that were resampled do so, though some ties are coincidences.
one_side_repeats <- function(counts, sizes) {
  within <- colSums(counts * (counts - 1)) / 2
  across <- sum(as.double(counts[, 1]) * counts[, 2])
  expected <- across * sizes / rev(sizes) / 2
  excess <- within > 1.5 * expected + 3 * sqrt(expected + expected^2 / max(across, 1) + 1)
  sum(excess) == 1 && within[!excess] < 0.2 * sizes[!excess]
}
