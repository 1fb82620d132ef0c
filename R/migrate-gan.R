# GANs of format 1, and their discriminators. Their relations, orderings, calendar gaps and excluded
# pairs of levels are not those of today's layer, so they keep an evaluator here.

#' @export
migrate_layout.discern_gan <- function(fit) {
  fit <- migrate_coding(fit)
  fit$correction <- migrate_refiner(fit$refiner)
  fit$nobs <- fit$rows
  # Its held-out rows also chose the generator, so print() shows no figures from them.
  fit$test_rows <- 0L
  fit$quality$copy_share_se <- NA_real_
  fit[c("refiner", "rows")] <- NULL
  fit
}

#' @export
migrate_layout.discern_gan_discriminator <- function(fit) {
  migrate_coding(fit)
}

# The rarest values of a long factor shared its last level, and that level's effects.
migrate_coding <- function(fit) {
  coding <- fit$coding
  coding$factors <- lapply(coding$factors, function(factor) {
    factor$spikes <- if (factor$is_mask) NA_real_ else double()
    factor$is_mask <- NULL
    singles <- length(factor$shares) - 1
    if (length(factor$pool_breaks) > 0) {
      factor$sizes <- c(rep(1L, singles), length(factor$pool_breaks) + 1L)
      factor[c("guide", "within")] <- list(0L, c(rep(1, singles), factor$pool_breaks, 1))
      factor$effects <- factor$effects[rep(seq_along(factor$sizes), factor$sizes), , drop = FALSE]
    }
    factor
  })
  rules <- c("relations", "orderings", "gaps", "exclusions", "clamp")
  fit$coding <- coding[!names(coding) %in% rules]
  old <- c(coding[rules], list(coding = fit$coding["factors"]))
  fit$layer <- structure(list(rules = list(), lawful = 1, old = old), class = "discern_layer_1")
  fit
}

# A stage kept a draw with log chance min(0, s + steepen * min(s - knee, 0) - ceiling), for log odds
# s. That is the sum of two rounds on the same trees.
migrate_refiner <- function(refiner) {
  correction <- new_correction()
  pair <- function(part, k) vapply(refiner$pairs, function(relation) relation[[part]][k], 0)
  pairs <- list(first = pair("parents", 1), second = pair("parents", 2), slopes = pair("slopes", 2))
  cap <- 0
  for (stage in refiner$stages) {
    top <- stage$ceiling + max(stage$knee - stage$ceiling, 0) * stage$steepen / (1 + stage$steepen)
    for (tilt in list(c(1, top), stage$steepen * c(1, min(stage$knee, top)))) {
      cap <- cap + tilt[2]
      correction$rounds <- c(correction$rounds, list(list(
        model = list(trees = stage$trees, pairs = pairs), step = tilt[1], ceiling = tilt[2],
        floor = -1000, cap = cap
      )))
    }
    correction$log_normaliser <- cap + log(refiner$acceptance)
  }
  correction
}

old_linear_part <- function(relation, values) {
  terms <- Map(relation$parents, relation$slopes, relation$levels, f = function(j, slope, level) {
    slope * if (is.na(level)) old_scale(relation, values[, j]) else values[, j] == level
  })
  Reduce(`+`, terms, 0)
}

old_scale <- function(relation, x) {
  if (relation$log) log(replace(x, which(x <= 0), NA)) else x
}

old_snap <- function(x, grid) {
  snap_values(x, c(origin = grid[[1]], step = grid[[2]], scale = grid[[3]]))
}

#' @export
code_rows.discern_layer_1 <- function(layer, values) {
  for (relation in layer$old$relations) {
    if (relation$kind != "linear" || relation$exact) next
    x <- values[, relation$column]
    residual <- old_scale(relation, x) - old_linear_part(relation, values)
    residual[is.na(residual) & !is.na(x)] <- relation$intercept
    scale <- if (relation$log) 0 else 1e6 * relation$grid[3]
    values[, relation$column] <- if (scale > 0) round(residual * scale) / scale else residual
  }
  values
}

#' @export
finish_rows.discern_layer_1 <- function(layer, values) {
  rules <- layer$old
  broken <- old_exclusions(rules$coding, values, rules$exclusions)
  for (gap in Filter(function(gap) gap$moved, rules$gaps)) {
    values[, gap$column] <- leave_old_gaps(values[, gap$column], gap)
  }
  for (relation in rev(rules$relations)) {
    restore <- switch(relation$kind,
      lookup = restore_old_lookup, shares = restore_old_shares, restore_old_line
    )
    values <- restore(relation, values, rules$clamp)
    if (relation$kind != "lookup") {
      x <- values[, relation$column]
      broken <- broken | x < relation$range[1] | x > relation$range[2]
    }
  }
  orderings <- matrix(rules$orderings, 2)
  for (k in seq_len(ncol(orderings))) {
    broken <- broken | values[, orderings[1, k]] > values[, orderings[2, k]]
  }
  for (gap in rules$gaps) {
    broken <- broken | findInterval(values[, gap$column], gap$breaks) %% 2 == 1
  }
  list(values = values, lawful = !broken %in% TRUE)
}

# The pairs count levels across all the factors.
old_exclusions <- function(coding, values, pairs) {
  broken <- logical(nrow(values))
  if (length(pairs) > 0) {
    sizes <- coded_layout(coding)$levels
    owner <- rep(seq_along(sizes), sizes)
    levels <- t(t(levels_at(encode_places(values, coding), coding)) + cumsum(sizes) - sizes)
    for (k in seq_len(ncol(pairs))) {
      broken <- broken |
        (levels[, owner[pairs[1, k]]] == pairs[1, k] & levels[, owner[pairs[2, k]]] == pairs[2, k])
    }
  }
  broken
}

# A value in a gap goes to a random point of the grid in the nearer stretch beside it.
leave_old_gaps <- function(x, gap) {
  passed <- findInterval(x, gap$breaks)
  rows <- which(passed %% 2 == 1)
  passed <- passed[rows]
  step <- gap$grid[2]
  ends <- c(gap$range[1], gap$breaks, gap$range[2] + step)
  end <- passed + ifelse(x[rows] - gap$breaks[passed] < gap$breaks[passed + 1] - x[rows], 0, 2)
  along <- stats::runif(length(rows))
  if (step == 0) {
    return(replace(x, rows, ends[end] + along * (ends[end + 1] - ends[end])))
  }
  points <- ceiling((ends - gap$grid[1]) / step - 1e-3)
  point <- points[end] + floor(along * (points[end + 1] - points[end]))
  replace(x, rows, old_snap(gap$grid[1] + step * point, gap$grid))
}

restore_old_lookup <- function(relation, values, clamp) {
  key <- if (length(relation$parents) > 0) values[, relation$parents] else Inf
  step <- findInterval(replace(key, is.na(key), Inf), relation$breaks) + 1
  values[, relation$column] <- relation$values[step]
  values
}

# A row for which this fails gets Inf, which is out of range.
restore_old_line <- function(relation, values, clamp) {
  own <- values[, relation$column]
  mend <- relation$kind == "where_known"
  exact <- relation$exact || mend
  rest <- if (exact) relation$intercept else own
  x <- old_linear_part(relation, values) + rest
  excused <- (exact || relation$na_follows || clamp) &
    is.na(rowSums(values[, relation$parents, drop = FALSE]))
  x[is.na(x) & !is.na(rest) & !excused] <- Inf
  x <- old_snap(if (relation$log) exp(x) else x, relation$grid)
  if (clamp) {
    x <- pmin(pmax(x, relation$range[1]), relation$range[2])
  }
  values[, relation$column] <- if (mend) ifelse(is.na(x + own), own, x) else x
  values
}

restore_old_shares <- function(relation, values, clamp) {
  columns <- c(relation$column, relation$parents)
  sums <- rowSums(values[, columns, drop = FALSE])
  rows <- which(sums > 0)
  parts <- values[rows, columns, drop = FALSE] / sums[rows] * relation$intercept
  parts[] <- old_snap(c(parts), relation$grid)
  if (relation$grid[2] > 0) {
    largest <- cbind(seq_along(rows), max.col(parts, "first"))
    parts[largest] <- old_snap(parts[largest] + relation$intercept - rowSums(parts), relation$grid)
  }
  ranges <- matrix(relation$range, 2)
  fits <- colSums(t(parts) < ranges[1, ] | t(parts) > ranges[2, ]) == 0
  values[rows[fits], columns] <- parts[fits, ]
  if (!clamp) {
    values[setdiff(which(!is.na(sums)), rows[fits]), relation$column] <- Inf
  }
  values
}
