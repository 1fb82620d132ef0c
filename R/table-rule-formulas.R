# Formulas: a column, or its logarithm, is `intercept` plus `slopes` times some terms (see
# table-rule-formula-search.R), rounded to its `grid`. Values among a column's `codes`, such as
# -999, count as NA.
#
# A formula that is not `exact` is near: it leaves a small residual, which a generator may model in
# the column's place. A rule of kind "shares" is for parts of a fixed whole that are often 0. As the
# remainder of the others a part would lose its zeros, so all are drawn and then scaled to fit.

# The share of a column's variance that its parents may leave unexplained.
loosest_formula <- 0.005
# A residual cannot bring back a column's point masses, so one with a larger share on them stays.
most_mass_share <- 0.25

new_formula <- function(search, column, terms, slopes, intercept) {
  profile <- search$profiles[[column]]
  c(terms[c("parents", "levels", "log")], list(
    kind = "formula", column = column, slopes = slopes, intercept = intercept, exact = FALSE,
    total = FALSE, na_follows = FALSE, grid = profile$grid, range = margin_ends(profile),
    codes = search$codes[c(column, terms$parents)]
  ))
}

# NULL unless the terms explain the column.
fit_formula <- function(search, column, terms) {
  read <- c(column, terms$parents)
  values <- blank_codes(search$values[, read, drop = FALSE], seq_along(read), search$codes[read])
  present <- !is.na(values[, 1])
  complete <- stats::complete.cases(values[, -1])
  if (!anyNA(terms$levels) || sum(present & complete) < 10) {
    return(NULL)
  }
  rows <- which(present & complete)
  values <- values[rows[spaced_rows(length(rows), 5000)], , drop = FALSE]
  own <- replace(terms, "parents", list(seq_along(read)[-1]))
  x <- formula_terms(values, own)
  y <- values[, 1]
  line <- fit_trimmed_line(x, to_scale(y, terms$log))
  if (line$unexplained > loosest_formula) {
    return(NULL)
  }
  rule <- new_formula(search, column, terms, line$slopes, line$intercept)
  rule[c("unexplained", "spread")] <- line[c("unexplained", "spread")]
  exact <- exact_coefficients(x, y, rule)
  confirmed <- if (!is.null(exact)) {
    confirm_definition(replace(rule, names(exact), exact), search)
  }
  if (!is.null(confirmed)) {
    new <- formula_terms(shuffle_columns(utils::head(values, 200)), own) %*% confirmed$slopes
    new <- from_scale(new + confirmed$intercept, terms$log)
    confirmed$rounds <- any(
      abs(snap_values(new, rule$grid) - new) > 1e-3 * rule$grid[["step"]], na.rm = TRUE
    )
    return(as_shares_rule(confirmed, search))
  }
  # Far codes that two columns share, such as -999, make a line that says nothing of other rows.
  misses <- abs(from_scale(x %*% line$slopes + line$intercept, terms$log) - y)
  near <- mean(is.na(misses)) < 0.005 && stats::median(
    misses, na.rm = TRUE
  ) <= 0.15 * stats::IQR(y) &&
    (!terms$log || mean(y <= 0) < 0.005) &&
    sum(present & !complete) <= dirty_rows(sum(present)) &&
    mass_share(search$profiles[[column]]) < most_mass_share && all(lengths(rule$codes) == 0) &&
    !any(terms$parents %in% written_columns(Filter(function(r) !is.null(r$part), search$rules)))
  if (near) replace(rule, "na_follows", sum(complete & !present) <= most_holes)
}

# Least squares, refitted without the rows that it misses by far. `spread` is that of the terms
# beside that of `y`: where it is large, the formula would often leave the column's range.
fit_trimmed_line <- function(x, y) {
  both <- cbind(y, x)
  both <- unit_columns(both[stats::complete.cases(both), , drop = FALSE])
  scales <- attr(both, "scales")
  near <- rep(TRUE, nrow(both))
  for (pass in 1:4) {
    fit <- stats::.lm.fit(cbind(1, both[near, -1, drop = FALSE]), both[near, 1], tol = 1e-11)
    kept <- seq_len(fit$rank)
    coefficients <- replace(double(ncol(both)), fit$pivot[kept], fit$coefficients[kept])
    miss <- abs(both[, 1] - cbind(1, both[, -1, drop = FALSE]) %*% coefficients)
    near <- miss <= 4 * stats::quantile(miss, 0.97, type = 1) + 1e-12
  }
  slopes <- coefficients[-1] * scales[1] / scales[-1]
  # Whole slopes keep a residual on its grid: a stay in days is then the end less the start.
  rounded <- both[near, -1, drop = FALSE] %*% (round(slopes) * scales[-1] / scales[1])
  variance <- stats::var(fit$residuals)
  within_chance <- variance * (1 + (10 + 2 * ncol(x)) / sum(near)) + 1e-28
  if (isTRUE(stats::var(both[near, 1] - rounded) <= within_chance)) {
    slopes <- round(slopes)
  }
  unexplained <- variance / stats::var(both[near, 1])
  list(
    slopes = unname(slopes), unexplained = if (is.finite(unexplained)) unexplained else 1,
    intercept = mean((y - x %*% slopes)[stats::complete.cases(x, y)][near]),
    spread = sum(coefficients[-1]^2 * colMeans(both[, -1, drop = FALSE]^2)) / mean(both[, 1]^2)
  )
}

# The slopes and intercept with the fewest digits that give `y` once rounded, or NULL. People's
# formulas have short constants, which least squares only comes near.
exact_coefficients <- function(x, y, rule) {
  rows <- spaced_rows(length(y), 2000)
  x <- x[rows, , drop = FALSE]
  y <- y[rows]
  slack <- rule$grid[["step"]] / 2 * (1 + 1e-6) + 1e-9 * diff(rule$range)
  misses <- function(part, intercept, by = 1) {
    sum(abs(from_scale(part + intercept, rule$log) - y) > by * slack, na.rm = TRUE)
  }
  loose <- misses(x %*% rule$slopes, rule$intercept, 2) > 0.2 * length(y)
  if (loose && all(rule$slopes %% 1 != 0)) {
    return(NULL)
  }
  # Where the line needs no rounding, short constants must not hide behind it.
  rounds <- misses(x %*% rule$slopes, rule$intercept, 1e-6) > dirty_rows(length(y))
  rounds <- rounds && rule$grid[["step"]] > 0
  slack <- if (rounds) slack else 1e-9 * diff(rule$range) + 1e-6 * rule$grid[["step"]]
  best <- NULL
  least <- Inf
  for (slopes in unique(lapply(c(1:6, 17), signif, x = rule$slopes))) {
    part <- drop(x %*% slopes)
    # Each row allows the intercepts of an interval. This is the middle of what most allow.
    ends <- c(
      stats::quantile(to_scale(y - slack, rule$log) - part, 0.98, na.rm = TRUE),
      stats::quantile(to_scale(y + slack, rule$log) - part, 0.02, na.rm = TRUE)
    )
    middle <- from_scale(mean(ends), rule$log)
    for (intercept in to_scale(unique(c(round(middle), signif(middle, c(1:6, 17)))), rule$log)) {
      if (is.na(intercept) || misses(part, intercept) > dirty_rows(length(y))) next
      # A constant that leaves values half way between two points would round some the wrong way.
      rounded <- snap_values(from_scale(part + intercept, rule$log), rule$grid)
      count <- sum(abs(rounded - y) > slack, na.rm = TRUE)
      if (count < least) {
        best <- list(slopes = slopes, intercept = intercept, exact = TRUE)
        least <- count
      }
    }
    if (least == 0) break
  }
  best
}

as_shares_rule <- function(rule, search) {
  parts <- search$profiles[c(rule$column, rule$parents)]
  is_sum <- !rule$log && all(rule$slopes == -1 & is.na(rule$levels))
  if (!rule$total || !is_sum || length(parts) < 3) {
    return(rule)
  }
  ranges <- vapply(parts, margin_ends, double(2))
  zeros <- sum(parts[[1]]$masses$share[parts[[1]]$masses$value == 0])
  # Indicators of a factor's levels have no sizes to scale.
  taken <- any(rule$parents %in% written_columns(search$rules))
  if (search$distinct[rule$column] <= 2 || zeros < 0.1 || any(ranges < 0) || taken) {
    return(rule)
  }
  replace(rule, c("kind", "total", "range"), list("shares", FALSE, ranges))
}

to_scale <- function(x, log) {
  if (log) log(replace(x, x <= 0, NA)) else x
}

from_scale <- function(x, log) {
  if (log) exp(x) else x
}

formula_terms <- function(values, terms) {
  term <- function(parent, level) {
    x <- values[, parent]
    if (is.na(level)) to_scale(x, terms$log) else as.double(x == level)
  }
  matrix(unlist(Map(term, terms$parents, terms$levels)), nrow(values))
}

# A few point masses at one end of a column that lie further from its other values than those span,
# or that are its only negative ones. Those of a few rows pass as dirt.
far_codes <- function(profile) {
  masses <- profile$masses
  points <- unique(snap_values(profile$margin$value, profile$grid))
  codes <- double()
  for (k in seq_len(min(4, max(length(points) - 3, 0)))) {
    for (end in list(points, rev(points))) {
      rest <- range(end[-seq_len(k)])
      far <- abs(end[k] - end[k + 1]) > diff(rest) || (end[k] < 0 && rest[1] >= 0 && rest[2] >= 10)
      codes <- c(codes, if (far && all(end[seq_len(k)] %in% masses$value)) end[seq_len(k)])
    }
  }
  setdiff(intersect(codes, masses$value[masses$share > 0.005]), 0)
}

blank_codes <- function(values, columns, codes) {
  for (k in which(lengths(codes) > 0)) {
    values[values[, columns[k]] %in% codes[[k]], columns[k]] <- NA
  }
  values
}

# The slopes times the terms, on the formula's scale.
formula_part <- function(rule, values) {
  core_formula(rule, values, 0, FALSE, new_job("Applying rules"))
}

formula_value <- function(rule, values, rest = rule$intercept) {
  core_formula(rule, values, rest, TRUE, new_job("Applying rules"))
}

formula_residual <- function(rule, values) {
  y <- values[, rule$column]
  residual <- to_scale(y, rule$log) - formula_part(rule, values)
  # The rare row that has no logarithm is put on the line.
  residual[!is.finite(residual) & !is.na(y)] <- rule$intercept
  # Rounding error must not split a residual's ties.
  scale <- if (rule$log) 0 else 1e6 * rule$grid[["scale"]]
  if (scale > 0) round(residual * scale) / scale else residual
}

# A row fails if its value is out of range, or is NA only because a parent has no logarithm or is NA
# when it need not be. With `clamp` it is pulled into range instead.
restore_formula <- function(rule, values) {
  rest <- if (rule$exact) rule$intercept else values[, rule$column]
  x <- formula_value(rule, values, rest)
  if (isTRUE(rule$clamp)) {
    return(list(column = pmin(pmax(x, rule$range[1]), rule$range[2])))
  }
  lost <- if (anyNA(x) && (rule$total || !rule$exact)) which(is.na(x) & !is.na(rest))
  if (rule$exact || rule$na_follows) {
    lost <- lost[stats::complete.cases(values[lost, rule$parents, drop = FALSE])]
  }
  list(column = x, broken = c(lost, which(x < rule$range[1] | x > rule$range[2])))
}

restore_shares <- function(rule, values) {
  drawn <- values[, rule_targets(rule), drop = FALSE]
  sums <- rowSums(drawn)
  parts <- `dim<-`(snap_values(drawn / sums * rule$intercept, rule$grid), dim(drawn))
  if (rule$grid[["step"]] > 0) {
    largest <- cbind(seq_along(sums), max.col(replace(parts, is.na(parts), 0), "first"))
    parts[largest] <- snap_values(parts[largest] + rule$intercept - rowSums(parts), rule$grid)
  }
  outside <- colSums(t(parts) < rule$range[1, ] | t(parts) > rule$range[2, ]) > 0
  broken <- which(sums == 0 | (outside & !isTRUE(rule$clamp)))
  parts[is.na(parts)] <- drawn[is.na(parts)]
  list(column = parts, broken = broken)
}

describe_formula <- function(rule, schema) {
  names <- code(schema$names[rule$parents])
  for (k in which(!is.na(rule$levels))) {
    level <- format_value(rule$levels[k], schema$columns[[rule$parents[k]]])
    names[k] <- paste0("(", names[k], " == ", level, ")")
  }
  slopes <- format_number(if (rule$log) rule$slopes else abs(rule$slopes), 4)
  constant <- format_number(from_scale(rule$intercept, rule$log), 6)
  right <- if (rule$log) {
    powers <- ifelse(
      is.na(rule$levels), paste0(names, "^", slopes), paste0("exp(", slopes, names, ")")
    )
    paste(c(setdiff(constant, "1"), sub("\\^1$", "", powers)), collapse = " * ")
  } else {
    terms <- paste0(
      ifelse(rule$slopes < 0, "- ", "+ "), ifelse(slopes == "1", "", paste(slopes, "* ")), names
    )
    sub("^\\+ ", "", paste(c(setdiff(constant, "0"), terms), collapse = " "))
  }
  paste0(code(schema$names[rule$column]), " = ", right, if (isTRUE(rule$rounds)) ", rounded")
}
