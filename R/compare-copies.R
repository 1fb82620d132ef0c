# Equal rows are copies or coincidences. A copy holds no news, and one in a training fold would give
# away another in a held-out fold; but in a discrete table the counts of equal rows are the data.
#
# Returns NULL if there are no copies, and otherwise:
#   rows      the rows that count
#   original  for each row, an equal one of the same sample that counts, or NA
#   twin      for a fake row that counts, the real row that it equals, or 0
find_copies <- function(x, y, schema) {
  first <- core_first_equal_rows(x, new_job("Looking for copies"))
  distinct <- which(first == seq_along(first))
  if (length(distinct) == length(first)) {
    return(NULL)
  }
  cell <- replace(first, distinct, seq_along(distinct))[first]
  sides <- cell + length(distinct) * (1L - y)
  counts <- matrix(tabulate(sides, 2 * length(distinct)), ncol = 2)
  overlap <- too_evenly_shared(counts[rowSums(counts) > 1, , drop = FALSE], mean(y))
  mass <- is_point_mass(counts[, 1]) | is_point_mass(counts[, 2])
  copied <- rare_repeats(x, distinct, counts, mass, schema)
  originals <- counts
  if (overlap || !repeat_by_chance(counts, copied)) {
    chances <- row_chances(x, distinct, TRUE, counts, schema, 1e-3 / nrow(x))
    originals <- cbind(
      count_originals(counts[, 1], counts[, 2], chances, mass),
      count_originals(counts[, 2], counts[, 1], chances, mass)
    )
  } else {
    copied[] <- FALSE
  }
  originals <- thin_counts(originals, copy_dispersions(x, distinct, originals, schema))
  found <- overlap || any(copied) || any(originals != counts)
  if (!found || min(colSums(originals)) < min_sample_rows) {
    return(NULL)
  }

  rows <- which(turns_among_equals(sides) <= originals[sides])
  original <- replace(rows[match(sides, sides[rows])], rows, rows)
  # Where the samples plainly overlap, even rows that might be coincidences pair off across them.
  paired <- if (overlap) rows else rows[copied[cell[rows]]]
  list(rows = rows, original = original, twin = pair_equal_rows(first, y, paired))
}

# Which distinct rows repeat although they are no point mass and would be expected less than once.
rare_repeats <- function(x, distinct, counts, mass, schema) {
  repeated <- rowSums(counts) > 1 & !mass
  replace(repeated, repeated, too_rare_to_repeat(x, distinct, repeated, counts, schema))
}

# Whether the `rare` rows that repeat can be coincidences: among many, a few will be of rare rows.
repeat_by_chance <- function(counts, rare) {
  sizes <- colSums(counts)
  repeats <- counts[rare, , drop = FALSE]
  sum(rare) < 0.2 * sum(rowSums(counts) > 1) ||
    tied_by_chance(repeats, sizes[1] / sum(sizes)) && !one_side_repeats(repeats, sizes)
}

# Dividing counts by their dispersion leaves a variance equal to the mean. Rounding errors are
# carried from each count to the next, so that rare rows keep their share.
thin_counts <- function(counts, dispersions) {
  vapply(1:2, function(k) diff(c(0, round(cumsum(counts[, k]) / dispersions[k]))), counts[, 1] + 0)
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
  # Copies so few that they are within the noise of the other rows say nothing about a point mass.
  if (sum(counts[usual]) * (1 - 1 / k)^2 < 1) {
    coincidences[mass] <- pmax(counts[mass] - 1, 0)
  }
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
  chances <- rep(1, length(distinct[wanted]))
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
  if (!labelled && sum(!is.na(levels)) > 10) {
    steps <- grid_steps(levels[!is.na(levels)])
    filled[!is.na(levels)] <- if (is.null(steps)) 0 else 1 / pmin(c(steps, Inf), c(Inf, steps))
  }
  c(0, (counts - 1 + filled) / length(values))[1 + match(at, levels, 0L)]
}

# The gaps between sorted, distinct `values` in steps of the grid that they lie on, if there is one.
grid_steps <- function(values) {
  gaps <- diff(values)
  steps <- gaps / min(gaps)
  if (isTRUE(mean(abs(steps - round(steps)) < 1e-3) > 0.9) && sum(steps) < 1e12) round(steps)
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

count_copies <- function(samples) {
  c(class_sizes(samples$y) - class_sizes(samples$y[samples$rows]), shared = sum(samples$twin > 0))
}

copy_notes <- function(copies) {
  repeated <- copies[c("real", "fake")]
  c(
    if (copies[["shared"]] > 0) {
      paste0(
        "The samples share ", count_of(copies[["shared"]], "row"),
        ". Shared rows make samples look alike; compare with rows that were held out."
      )
    },
    sprintf(
      "In the %s sample, %s of other rows did not count.", names(repeated),
      paste(format_count(repeated), ifelse(repeated == 1, "copy", "copies"))
    )[repeated > 0]
  )
}
