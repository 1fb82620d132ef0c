# Columns that are constant, or that one other column settles: a state by its city, an age group by
# the age. See gan-relations.R.

# A step function of the parent, in which NA counts as Inf. Without a parent it is a constant.
new_lookup <- function(column, parent, breaks, values) {
  list(
    kind = "lookup", column = column, parents = parent, breaks = breaks, values = values,
    exact = TRUE
  )
}

value_counts <- function(keys) {
  lapply(seq_len(ncol(keys)), function(j) tabulate(match(keys[, j], unique(keys[, j]))))
}

# Only values that recur may be stored and replayed.
recurs <- function(counts) {
  sum(counts == 1) < 0.03 * sum(counts) && mean(counts) >= 3
}

# Lookups among the columns that are not `taken`.
find_lookups <- function(values, labelled, taken) {
  keys <- replace(values, is.na(values), Inf)
  counts <- value_counts(keys)
  distinct <- lengths(counts)
  # Measurements recur too where rows are repeated, and a lookup between two of them would hold
  # those rows, so one side must be a code.
  recurring <- labelled | vapply(counts, recurs, TRUE)
  is_code <- labelled | (recurring & distinct^2 <= 4 * nrow(keys))
  unsure <- which(recurring & !is_code)
  is_code[unsure] <- vapply(unsure, function(j) all(keys[, j] == round(keys[, j])), TRUE)
  lookups <- lapply(which(distinct == 1), function(j) {
    new_lookup(j, integer(), double(), values[1, j])
  })
  free <- setdiff(which(distinct > 1), taken)
  # A few rows rule out most pairs.
  stages <- lapply(unique(pmin(nrow(keys), 3 * 10^(2:9))), function(rows) {
    keys[spaced_rows(nrow(keys), rows), , drop = FALSE]
  })
  for (parent in free[order(-distinct[free], !is_code[free])]) {
    if (!parent %in% free) next
    children <- setdiff(free[(if (is_code[parent]) recurring else is_code)[free]], parent)
    for (rows in stages) {
      most_steps <- if (is_code[parent]) Inf else distinct[children]
      children <- children[follow_parent(rows, parent, children, most_steps)]
    }
    found <- Filter(Negate(is.null), lapply(children, fit_lookup, keys = keys, parent = parent))
    lookups <- c(lookups, found)
    free <- setdiff(free, determined_columns(found))
  }
  lookups
}

# Whether each child is constant where the parent is, and takes at most `most_steps` steps along it.
follow_parent <- function(keys, parent, children, most_steps) {
  if (length(children) == 0) {
    return(logical())
  }
  order <- order(keys[, parent])
  before <- order[-length(order)]
  after <- order[-1]
  changes <- keys[before, children, drop = FALSE] != keys[after, children, drop = FALSE]
  tied <- keys[before, parent] == keys[after, parent]
  colSums(changes[tied, , drop = FALSE]) == 0 & colSums(changes) < most_steps
}

# NULL if the agreement could be chance, as when the parent's values are nearly all distinct.
fit_lookup <- function(column, keys, parent) {
  order <- order(keys[, parent])
  key <- keys[order, parent]
  runs <- rle(keys[order, column])
  kinds <- match(runs$values, unique(runs$values))
  shares <- rowsum(runs$lengths, kinds)[kinds] / length(key)
  ends <- utils::head(cumsum(runs$lengths), -1)
  # The nats saved by the lookup, less those that it takes to say where its steps are.
  evidence <- -sum((runs$lengths - 1) * log(shares)) -
    lchoose(sum(!duplicated(key)) - 1, length(ends))
  if (evidence < 15) {
    return(NULL)
  }
  breaks <- key[ends] / 2 + key[ends + 1] / 2
  new_lookup(column, parent, breaks, replace(runs$values, runs$values == Inf, NA))
}
