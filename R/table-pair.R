# The two tables of a comparison, read so that only their values can differ.

# Returns one `schema`, `values`, a list of two matrices that may hold NA and Inf, and `notes`,
# sentences on what was done to them.
read_table_pair <- function(x, y, args, min_rows = 1) {
  schema <- describe_table(x, args[1], other = y, other_arg = args[2], most_labels = Inf)
  values <- Map(encode_table, list(x, y), list(schema), args)
  Map(check_row_count, lapply(values, nrow), min_rows, args)
  match_precision(pool_rare_labels(list(schema = schema, values = values, notes = character())))
}

# Where a column has more labels than the limit, the rarest become one. Both samples are counted
# together, so that the choice says nothing of which sample a row is in.
pool_rare_labels <- function(pair) {
  for (j in which(label_counts(pair$schema) > limits$levels)) {
    description <- pair$schema$columns[[j]]
    labels <- description$labels
    counts <- tabulate(c(pair$values[[1]][, j], pair$values[[2]][, j]), length(labels))
    rare <- sort(counts, decreasing = TRUE)[limits$levels]
    kept <- counts > rare
    pooled <- sum(kept) + 1
    description$labels <- make.unique(c(labels[kept], "(rare)"))
    description[c("pooled", "ordered")] <- list(pooled, FALSE)
    if (!is.null(description$attributes$levels)) {
      description$attributes[c("levels", "contrasts")] <- list(description$labels, NULL)
    }
    description$spellings <- description$spellings[
      !is.na(match_text(description$spellings, description$labels))
    ]
    pair$schema$columns[[j]] <- description
    numbers <- ifelse(kept, cumsum(kept), pooled)
    for (side in 1:2) pair$values[[side]][, j] <- numbers[pair$values[[side]][, j]]
    pair$notes <- c(pair$notes, paste0(
      "In ", name_columns(pair$schema$names[j]), ", ", count_of(sum(!kept), "label"),
      " held by at most ", count_of(rare, "row"), " each were pooled."
    ))
  }
  pair
}

# This many rows of each sample show how a column was stored.
precision_rows <- 1000

as_float32 <- function(x) {
  single <- readBin(writeBin(x, raw(), size = 4), "double", length(x), size = 4)
  ifelse(is.finite(single), single, x)
}

# A change of units, a text file or single precision moves the last digits of one sample's values,
# so that none equals the other's. Such a column is rounded in both.
match_precision <- function(pair) {
  rows <- lapply(pair$values, function(values) spaced_rows(nrow(values), precision_rows))
  round_both <- function(j, rounding) {
    lapply(pair$values, function(values) `[<-`(values, , j, rounding(values[, j])))
  }
  single <- integer()
  for (j in which(!is_discrete(pair$schema))) {
    seen <- Map(function(values, rows) unique(values[rows, j]), pair$values, rows)
    seen <- lapply(seen, function(values) values[is.finite(values)])
    if (rounding_joins(seen, function(x) signif(x, 13))) {
      pair$values <- round_both(j, function(x) signif(x, 13))
    } else if (is_float32(seen[[1]]) != is_float32(seen[[2]]) || rounding_joins(seen, as_float32)) {
      pair$values <- round_both(j, function(x) signif(as_float32(x), 7))
      single <- c(single, j)
    }
  }
  if (length(single) > 0) {
    pair$notes <- c(pair$notes, paste0(
      "One sample holds ", name_columns(pair$schema$names[single]),
      " in single precision, so both were compared to 7 digits."
    ))
  }
  pair
}

# Whether `rounding` makes fractions of the two samples equal, while it keeps each sample's own
# values apart. If it merged those, it would be coarse enough to join the others by chance.
rounding_joins <- function(seen, rounding) {
  rounded <- lapply(seen, rounding)
  places <- match(rounded[[1]], rounded[[2]], 0L)
  first <- seen[[1]][places > 0]
  second <- seen[[2]][places]
  joined <- sum(first != second & (first != round(first) | second != round(second)))
  alone <- min(sum(!seen[[1]] %in% seen[[2]]), sum(!seen[[2]] %in% seen[[1]]))
  joined > 0 && joined >= 0.2 * alone && all(vapply(rounded, anyDuplicated, 0L) == 0)
}

# Whether distinct values fit in 24 bits because they were cut to that: some fill those bits and
# have a long decimal expansion, or many are whole numbers beyond 2^24.
is_float32 <- function(x) {
  if (any(as_float32(x) != x)) {
    return(FALSE)
  }
  bits <- x / 2^floor(log2(abs(x))) * 2^20
  full <- x != 0 & bits != round(bits)
  any(full & signif(x, 9) != x & x != round(x)) || sum(full & abs(x) > 2^25) >= 10
}
