# Orderings: two columns in the same units, of which the first is never above the second, or is
# always below it if the rule is `strict`. A date-time beside a date counts as its `day`.

find_ordering_rules <- function(search) {
  columns <- which(!search$labelled & !search$constant & search$distinct > 2)
  kinds <- search$schema$kinds[columns]
  timed <- columns[lengths(search$days[columns]) > 0 & kinds == "datetime" & "date" %in% kinds]
  days <- c(vector("list", length(columns)), search$days[timed])
  columns <- c(columns, timed)
  kinds <- c(kinds, rep("date", length(timed)))
  if (length(columns) < 2) {
    return(search)
  }
  read <- function(k, values) ordered_values(values, columns[k], days[[k]])
  # Every pair is looked at, so a wide table shows fewer rows, and all are read only to confirm.
  rows <- spaced_rows(nrow(search$values), min(max(3e7 %/% length(columns)^2, 300), 5000))
  some <- vapply(
    seq_along(columns), read, double(length(rows)), search$values[rows, , drop = FALSE]
  )
  mixed <- some[order(fixed_uniforms(length(rows), 1)), , drop = FALSE]
  above <- t(count_comparisons(some, some)$below)
  by_chance <- t(count_comparisons(mixed, some)$below)
  candidates <- outer(kinds, kinds, "==") & outer(columns, columns, "!=") &
    above <= dirty_rows(length(rows)) & by_chance >= 10 * search$crowding + 25 * above
  # Equal columns cannot be had by drawing again.
  candidates <- candidates & !t(candidates)
  # a <= c goes without saying where a <= b <= c, and b is never NA.
  between <- which(colSums(candidates) > 0 & !is.na(colSums(some)))
  implied <- candidates[, between, drop = FALSE] %*% candidates[between, , drop = FALSE] > 0
  pairs <- which(candidates & !implied, arr.ind = TRUE)
  for (k in seq_len(min(nrow(pairs), 2 * length(columns)))) {
    pair <- unname(pairs[k, ])
    high <- read(pair[2], search$values)
    gaps <- high - read(pair[1], search$values)
    # Columns in any units can both be 0.
    zeros <- gaps == 0 & high == 0
    gaps <- sort(gaps[!zeros])
    step <- max(vapply(search$profiles[columns[pair]], function(p) p$grid[["step"]], 0))
    strict <- judge_ordering(gaps, if (kinds[pair[1]] == "date") 1 else step, kinds[pair[1]])
    if (!is.na(strict) && !is_linked(search, columns[pair])) {
      strict <- strict && !any(zeros, na.rm = TRUE)
      rule <- list(kind = "ordering", parents = columns[pair], days = days[pair], strict = strict)
      search <- add_rule(search, rule)
    }
  }
  search
}

# Whether the ordering with these sorted `gaps` is strict, or NA if there is none. Numbers are taken
# to share their units only if their gaps crowd against 0.
judge_ordering <- function(gaps, step, kind) {
  ties <- sum(gaps == 0)
  wrong <- sum(gaps < 0)
  rising <- gaps[gaps > 0]
  if (length(rising) < 10 || wrong > dirty_rows(length(gaps))) {
    return(NA)
  }
  # The rows as near to 0 on the right side as the wrong ones are on theirs.
  mirrored <- sum(rising <= -stats::median(gaps[gaps < 0])) + ties
  tenth <- rising[max(10, length(rising) %/% 10)]
  crowded <- ties >= 3 + length(gaps) / 500 ||
    sum(rising <= max(tenth / 4, step * 1.01)) >= max(3, length(rising) / 100)
  strays <- wrong <= most_holes * (kind != "number") || mirrored >= 10 * wrong
  if (!strays || (kind == "number" && !crowded)) {
    return(NA)
  }
  ties == 0 || ties + wrong <= min(dirty_rows(length(gaps)), sum(rising <= step * 1.01) / 20)
}

# The rows in which each column of `a` is `below` each of `b`, and `equal` to it.
count_comparisons <- function(a, b) {
  core_compare_columns(a, b, new_job("Comparing columns"))
}

ordered_values <- function(values, column, day) {
  if (is.null(day)) values[, column] else c(NA, day$levels)[rule_cells(values, list(day)) + 1]
}

keeps_ordering <- function(rule, values) {
  low <- ordered_values(values, rule$parents[1], rule$days[[1]])
  high <- ordered_values(values, rule$parents[2], rule$days[[2]])
  broken <- if (rule$strict) low >= high else low > high
  is.na(broken) | !broken
}
