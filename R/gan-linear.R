# The search for columns that are nearly a linear function of others, such as a total or an end
# date, or whose logarithms are, such as a product or a ratio. See gan-relations.R.

# The share of a column's variance that its parents may leave unexplained.
loosest_relation <- 0.005

# A residual cannot bring back a column's heaps, so a column with a larger share on them stays.
most_heaped <- 0.25

# Bounds on the work in a wide table. Each relation costs the cube of the number of terms, and the
# tightest are found first. Every channel of a spectrum needs one, and gets it up to 600 channels.
most_relations <- function(terms) max(1.3e11 / terms^3, 100)
most_indicators <- 300

find_linear_relations <- function(values, pool, margins) {
  searches <- lapply(c(FALSE, TRUE), start_search, values = values, pool = pool, margins = margins)
  searches <- Filter(Negate(is.null), searches)
  most <- most_relations(max(0, lengths(lapply(searches, `[[`, "parents"))))
  relations <- list()
  repeat {
    searches <- lapply(searches, advance_search, values, margins)
    found <- Filter(Negate(is.null), lapply(searches, `[[`, "tightest"))
    if (length(found) == 0 || length(relations) >= most) {
      return(relations)
    }
    relation <- found[[which.min(vapply(found, relation_cost, 0))]]
    relations <- c(relations, list(relation))
    searches <- lapply(searches, function(search) {
      keep_terms(search, !search$parents %in% rebuilt_columns(relation))
    })
  }
}

relation_cost <- function(relation) {
  if (relation$exact) 0 else relation$unexplained
}

# The usable terms and their correlation over typical rows, or NULL if there are too few of either.
start_search <- function(log, values, pool, margins) {
  values <- values[spaced_rows(nrow(values), 5000), , drop = FALSE]
  levels <- lapply(pool, function(j) {
    x <- values[, j]
    if (!is.null(margins[[j]])) {
      if (!log || mean(x <= 0, na.rm = TRUE) < 0.005) NA
    } else if (!anyNA(x) && length(unique(x)) <= 20) {
      sort(unique(x))[-1]
    }
  })
  indicators <- vapply(levels, function(level) sum(!is.na(level)), 0)
  fewest <- order(indicators)
  levels[fewest[cumsum(indicators[fewest]) > most_indicators]] <- list(NULL)
  search <- list(
    parents = rep(pool, lengths(levels)), levels = as.double(unlist(levels)), log = log
  )
  if (length(search$parents) < 2 || !anyNA(search$levels)) {
    return(NULL)
  }
  terms <- linear_terms(values, search)
  usable <- mean(stats::complete.cases(terms)) >= 0.5 | !is.na(colSums(terms))
  terms <- terms[stats::complete.cases(terms[, usable]), , drop = FALSE]
  usable[usable] <- varies(terms[, usable, drop = FALSE])
  search$spare_rows <- nrow(terms) - sum(usable)
  if (sum(usable) < 2 || !anyNA(search$levels[usable]) || search$spare_rows < 10) {
    return(NULL)
  }
  search[c("parents", "levels")] <- list(search$parents[usable], search$levels[usable])
  search$correlation <- trimmed_correlation(standardise(terms[, usable]), is.na(search$levels))
  search
}

# Centred and scaled by the largest deviation, which cannot overflow.
standardise <- function(x) {
  centred <- sweep(x, 2, colMeans(x))
  scale(x, colMeans(x), pmax(apply(abs(centred), 2, max), .Machine$double.xmin))
}

# A few mistyped rows can hide a relation, so the most outlying 1% are left out, twice.
trimmed_correlation <- function(x, numeric) {
  kept <- x
  for (pass in 1:2) {
    numbers <- kept[, numeric, drop = FALSE]
    covariance <- covariance_of(numbers)
    diag(covariance) <- diag(covariance) * (1 + 1e-8)
    normal <- list(weights = 1, mean = colMeans(numbers), factors = chol(covariance))
    closeness <- core_mixture_log_density(normal, numbers, FALSE, new_job("Trimming"))
    trimmed <- kept[rank(closeness) > nrow(kept) %/% 100, , drop = FALSE]
    if (all(varies(trimmed))) {
      kept <- trimmed
    }
  }
  correlation_of(kept)
}

varies <- function(x) {
  vapply(seq_len(ncol(x)), function(j) any(x[, j] != x[1, j]), TRUE)
}

keep_terms <- function(search, kept) {
  search$parents <- search$parents[kept]
  search$levels <- search$levels[kept]
  search$correlation <- search$correlation[kept, kept, drop = FALSE]
  search
}

# Sets the `tightest` relation that is left, if any. Columns that `failed` are not tried again.
advance_search <- function(search, values, margins) {
  search$tightest <- NULL
  terms <- length(search$parents)
  if (terms < 2 || isTRUE(search$done)) {
    return(search)
  }
  precision <- chol2inv(chol(search$correlation + diag(1e-10, terms)))
  unexplained <- (1 + terms / search$spare_rows) / diag(precision)
  tight <- which(unexplained < loosest_relation & is.na(search$levels))
  fit <- function(j) {
    chosen <- keep_terms(search, choose_terms(search, j, precision))
    fit_linear_relation(values, search$parents[j], chosen, margins)
  }
  for (j in tight[order(signif(unexplained[tight], 3))]) {
    if (search$parents[j] %in% search$failed) next
    # Where scores of columns are tight, as in a spectrum, one will do as well as its rivals.
    alike <- length(tight) > 50 && margins[[search$parents[j]]]$heaped <= 0.1
    tried <- c(j, if (!alike) utils::head(intersect(choose_terms(search, j, precision), tight), 4))
    choices <- Filter(Negate(is.null), lapply(tried, fit))
    if (length(choices) > 0) {
      search$tightest <- best_choice(choices, margins)
      return(search)
    }
    search$failed <- c(search$failed, search$parents[tried])
  }
  search$done <- TRUE
  search
}

# Each column of a relation could be the one that follows. An exact choice is best, next one that
# has no heaps to lose, and next the column that the others explain most fully.
best_choice <- function(choices, margins) {
  inexact <- !vapply(choices, `[[`, TRUE, "exact")
  mended <- vapply(choices, `[[`, "", "kind") != "linear"
  heaped <- vapply(choices, function(choice) margins[[choice$column]]$heaped > 0.1, TRUE)
  choices[[order(inexact, mended, heaped)[1]]]
}

# Forward selection for term j. A term must have a t statistic over 4, and explain a fiftieth of
# what is left. In a sum of many parts none does so alone, and each is judged given all the others.
choose_terms <- function(search, j, precision) {
  least <- max(0.02, 16 / (16 + search$spare_rows))
  shared <- search$correlation[, j]
  own <- rep(1, length(shared))
  basis <- matrix(0, length(shared), 0)
  chosen <- integer()
  while (own[j] > 1e-13) {
    gain <- ifelse(own > 1e-9, shared^2 / own, 0)
    best <- which.max(replace(gain, j, 0))
    if (best == j || gain[best] < least * own[j]) break
    direction <- as.vector(search$correlation[, best] - basis %*% basis[best, ]) / sqrt(own[best])
    shared <- shared - direction * direction[j]
    own <- own - direction^2
    basis <- cbind(basis, direction)
    chosen <- c(chosen, best)
  }
  if (own[j] <= loosest_relation) {
    return(chosen)
  }
  partial <- precision[, j]^2 / diag(precision) / precision[j, j]
  setdiff(union(chosen, which(partial > least)), j)
}
