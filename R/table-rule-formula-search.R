# The search for columns that are a linear function of others, such as a total or an end date, or
# whose logarithms are, such as a product or a ratio. See table-rule-formulas.R.
#
# A hunt works on the correlations of some terms. Each term is one of its `parents` as it is or,
# where its element of `levels` is not NA, the indicator of that level.

# Bounds on the work in a wide table. Each formula costs the cube of the number of terms, and the
# tightest are found first. Every channel of a spectrum needs one, and gets it up to 600 channels.
most_formulas <- function(terms) max(1.3e11 / terms^3, 100)
most_level_terms <- 300

find_formula_rules <- function(search) {
  rows <- spaced_rows(nrow(search$values), 5000)
  values <- blank_codes(search$values[rows, , drop = FALSE], seq_along(search$codes), search$codes)
  start <- function(absent, log) {
    pools <- complete_pools(absent, which(!search$constant), !search$labelled)
    lapply(pools, start_hunt, values, search, log)
  }
  unloggable <- values <= 0 & rep(!search$labelled, each = nrow(values))
  hunts <- c(start(is.na(values), FALSE), start(is.na(values) | unloggable, TRUE))
  hunts <- Filter(Negate(is.null), hunts)
  for (turn in seq_len(min(most_formulas(max(1, lengths(lapply(hunts, `[[`, "parents")))), 1e4))) {
    hunts <- lapply(hunts, advance_hunt, search)
    found <- Filter(Negate(is.null), lapply(hunts, `[[`, "tightest"))
    if (length(found) == 0) break
    rule <- found[[which.min(vapply(found, function(rule) {
      if (rule$exact) rule$rounds - 2 else rule$unexplained
    }, 0))]]
    search <- add_rule(search, rule[setdiff(names(rule), c("unexplained", "spread"))])
    hunts <- lapply(hunts, function(hunt) take_terms(hunt, !hunt$parents %in% rule_targets(rule)))
  }
  search
}

# Sets of columns that are all present in enough rows: first those of most rows, and then those
# that go with each column that is often NA.
complete_pools <- function(absent, columns, numeric) {
  columns <- columns[order(colSums(absent)[columns])]
  left <- columns[numeric[columns] & colSums(!absent)[columns] >= 20]
  pools <- list()
  while (length(left) > 0 && length(pools) < 4) {
    rows <- !absent[, left[1]]
    least <- sum(rows) / 2
    pool <- integer()
    for (j in columns[order(colSums(absent[rows, columns, drop = FALSE]))]) {
      if (sum(rows & !absent[, j]) < least) next
      rows <- rows & !absent[, j]
      pool <- c(pool, j)
    }
    pools <- c(pools, list(sort(pool)))
    left <- setdiff(left, pool)
  }
  pools
}

# The usable terms and their correlation over typical rows, or NULL if there are too few of either.
start_hunt <- function(pool, values, search, log) {
  levels <- lapply(pool, function(j) {
    x <- values[, j]
    if (!search$labelled[j]) {
      if (!log || mean(x < 0, na.rm = TRUE) < 0.005) NA
    } else if (!anyNA(x) && search$distinct[j] <= 20) {
      # The slope of a rare level would be its rows' own value.
      holders <- count_holders(x + 1, search$units[spaced_rows(nrow(search$values), 5000)])
      which(holders >= max(search$min_count, 3))[-1] - 1
    }
  })
  indicators <- vapply(levels, function(level) sum(!is.na(level)), 0)
  fewest <- order(indicators)
  levels[fewest[cumsum(indicators[fewest]) > most_level_terms]] <- list(NULL)
  hunt <- list(parents = rep(pool, lengths(levels)), levels = as.double(unlist(levels)), log = log)
  if (sum(is.na(hunt$levels)) < 2) {
    return(NULL)
  }
  terms <- formula_terms(values, hunt)
  terms <- terms[stats::complete.cases(terms), , drop = FALSE]
  usable <- is_varying(terms)
  hunt$spare_rows <- nrow(terms) - sum(usable)
  if (sum(is.na(hunt$levels[usable])) < 2 || hunt$spare_rows < 10) {
    return(NULL)
  }
  hunt[c("parents", "levels")] <- list(hunt$parents[usable], hunt$levels[usable])
  hunt$correlation <- robust_correlation(unit_columns(terms[, usable]), is.na(hunt$levels))
  hunt
}

# Centred and scaled by the largest deviation, which cannot overflow.
unit_columns <- function(x) {
  centred <- x - rep(colMeans(x), each = nrow(x))
  scales <- vapply(seq_len(ncol(x)), function(j) max(abs(centred[, j]), .Machine$double.xmin), 0)
  structure(centred / rep(scales, each = nrow(x)), scales = scales)
}

# A few mistyped rows can hide a formula, so the 1% with the largest Mahalanobis distances are left
# out, twice.
robust_correlation <- function(x, numeric) {
  for (pass in 1:2) {
    numbers <- x[, numeric, drop = FALSE]
    covariance <- covariance_of(numbers)
    diag(covariance) <- diag(covariance) * (1 + 1e-8)
    normal <- list(weights = 1, mean = colMeans(numbers), factors = chol(covariance))
    closeness <- core_mixture_log_density(normal, numbers, FALSE, new_job("Trimming"))
    trimmed <- x[rank(closeness) > ceiling(nrow(x) / 100) * (nrow(x) >= 50), , drop = FALSE]
    if (all(is_varying(trimmed))) {
      x <- trimmed
    }
  }
  correlation_of(x)
}

is_varying <- function(x) {
  vapply(seq_len(ncol(x)), function(j) nrow(x) > 0 && any(x[, j] != x[1, j]), NA)
}

take_terms <- function(hunt, kept) {
  hunt$parents <- hunt$parents[kept]
  hunt$levels <- hunt$levels[kept]
  hunt$correlation <- hunt$correlation[kept, kept, drop = FALSE]
  hunt
}

# Sets the `tightest` formula that is left, if any. Columns that `failed` are not tried again.
advance_hunt <- function(hunt, search) {
  rule <- hunt$tightest
  free <- !is.null(rule) && can_define(search, rule$column, rule$parents)
  if (free && all(rule$parents %in% hunt$parents)) {
    return(hunt)
  }
  hunt$tightest <- NULL
  terms <- length(hunt$parents)
  if (terms < 2 || isTRUE(hunt$done)) {
    return(hunt)
  }
  precision <- chol2inv(chol(hunt$correlation + diag(1e-10, terms)))
  unexplained <- (1 + terms / hunt$spare_rows) / diag(precision)
  tight <- which(unexplained < loosest_formula & is.na(hunt$levels))
  fit <- function(j) {
    chosen <- take_terms(hunt, select_terms(hunt, j, precision))
    if (can_define(search, hunt$parents[j], chosen$parents)) {
      fit_formula(search, hunt$parents[j], chosen)
    }
  }
  for (j in tight[order(signif(unexplained[tight], 3))]) {
    if (hunt$parents[j] %in% hunt$failed) next
    # Where scores of columns are tight, as in a spectrum, one will do as well as its rivals.
    alike <- length(tight) > 50 && mass_share(search$profiles[[hunt$parents[j]]]) <= 0.1
    tried <- c(j, if (!alike) utils::head(intersect(select_terms(hunt, j, precision), tight), 4))
    choices <- Filter(Negate(is.null), lapply(tried, fit))
    if (length(choices) > 0) {
      hunt$tightest <- best_formula(choices, search$profiles)
      return(hunt)
    }
    hunt$failed <- c(hunt$failed, hunt$parents[j])
  }
  hunt$done <- TRUE
  hunt
}

# Each column of a formula could be the one that follows. An exact choice is best, and of those one
# that needs no rounding, or else the finest, since its inverse then holds too. Next comes one that
# has no point masses to lose, and next the column that the others explain most fully.
best_formula <- function(choices, profiles) {
  flags <- function(name) vapply(choices, function(rule) isTRUE(rule[[name]]), NA)
  numbers <- function(name) vapply(choices, .subset2, 0, name)
  heaped <- vapply(choices, function(rule) mass_share(profiles[[rule$column]]) > 0.1, NA)
  steps <- vapply(choices, function(rule) rule$grid[["step"]] / diff(range(rule$range)), 0)
  ranked <- order(
    !flags("exact"), flags("rounds") * steps, !flags("total"), heaped, round(numbers("spread"), 1),
    numbers("unexplained")
  )
  choices[[ranked[1]]]
}

# Forward selection for term j. A term must have a t statistic over 4, and explain a fiftieth of
# what is left. In a sum of many parts none does so alone, and each is judged given all the others.
select_terms <- function(hunt, j, precision) {
  least <- max(0.02, 16 / (16 + hunt$spare_rows))
  shared <- hunt$correlation[, j]
  own <- rep(1, length(shared))
  basis <- matrix(0, length(shared), 0)
  chosen <- integer()
  while (own[j] > 1e-13) {
    gain <- ifelse(own > 1e-9, shared^2 / own, 0)
    best <- which.max(replace(gain, j, 0))
    if (best == j || gain[best] < least * own[j]) break
    direction <- as.vector(hunt$correlation[, best] - basis %*% basis[best, ]) / sqrt(own[best])
    shared <- shared - direction * direction[j]
    own <- own - direction^2
    basis <- cbind(basis, direction)
    chosen <- c(chosen, best)
  }
  if (own[j] > loosest_formula) {
    partial <- precision[, j]^2 / diag(precision) / precision[j, j]
    return(setdiff(union(chosen, which(partial > least)), j))
  }
  # A term that led at first, as a band does for its age, may have nothing left to add.
  both <- c(j, chosen)
  inverse <- chol2inv(chol(hunt$correlation[both, both] + diag(1e-13, length(both))))
  chosen[(inverse[-1, 1]^2 / diag(inverse)[-1] / inverse[1, 1]) > least]
}

# Columns that equal another in many rows, far beyond chance, as a price paid does a list price.
# Their difference has a point mass at 0, which a generator can keep.
find_equality_rules <- function(search) {
  pool <- setdiff(which(!search$labelled & !search$constant), written_columns(search$rules))
  values <- search$values[spaced_rows(nrow(search$values), 500), pool, drop = FALSE]
  counts <- count_comparisons(values, values)
  by_chance <- count_comparisons(values[c(seq_len(nrow(values))[-1], 1), , drop = FALSE], values)
  both_present <- counts$below + t(counts$below) + counts$equal
  # excess[k, j] counts for j following k, which must be present wherever j is.
  excess <- (counts$equal - 5 * by_chance$equal) * t(both_present == diag(both_present))
  diag(excess) <- 0
  heaped <- vapply(search$profiles[pool], mass_share, 0)
  for (j in order(heaped)) {
    parent <- pool[which.max(excess[, j])]
    common <- max(excess[, j]) >= max(10, 0.1 * nrow(values)) && heaped[j] < most_mass_share
    if (common && can_define(search, pool[j], parent)) {
      terms <- list(parents = parent, levels = NA_real_, log = FALSE)
      search <- add_rule(search, new_formula(search, pool[j], terms, 1, 0))
      excess[j, ] <- 0
    }
  }
  search
}
