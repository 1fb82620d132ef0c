# How each column of a kernel estimate is smoothed. A fit's `scales` is NULL for the plain estimate,
# and otherwise has for each column a list with any of
#   transform  its `kind`, `a`, `b`, `unit` and `taper` (see src/kde/transform.h)
#   masses     values that are set aside: a row that holds one has no kernel along that column
#   turn       for angles, the two ends of the circle, at which the kernel wraps around

transform_names <- c("auto", "none", "log", "logit", "asinh")

# An argument that is one value for all columns, one for each, or some by name, as a list.
by_column <- function(value, schema, arg) {
  p <- length(schema$names)
  if (is.null(names(value))) {
    if (length(value) != p && (is.list(value) || length(value) != 1)) {
      abort(code(arg), " must have names or ", count_of(p, "element"), ", not ", length(value), ".")
    }
    return(rep_len(as.list(value), p))
  }
  check_distinct_names(names(value), schema$names, arg)
  unknown <- setdiff(names(value), schema$names)
  if (length(unknown) > 0) {
    abort(code(arg), " names ", name_columns(unknown), ", which `x` lacks.")
  }
  unname(as.list(value)[schema$names])
}

check_transform <- function(transform, schema) {
  if (identical(transform, "auto")) {
    return(rep(transform, length(schema$names)))
  }
  vapply(by_column(transform, schema, "transform"), function(name) {
    if (is.null(name)) "auto" else check_choice(name, transform_names, "transform")
  }, "")
}

# For each column NULL, or the ends of its circle: from 0, or about 0 if it has negative angles.
check_turns <- function(period, values, schema) {
  given <- if (is.null(period)) list(NULL) else by_column(period, schema, "period")
  Map(seq_along(schema$columns), schema$columns, given, f = function(j, description, period) {
    if (length(period) == 0 || identical(is.na(period), TRUE)) {
      return(if (!is.null(description$period)) description$origin + c(0, description$period))
    }
    if (inherits(period, "difftime")) period <- bandwidth_from_duration(period, schema)
    check_number(period, 0, open = TRUE, arg = "period")
    unname(period) * (0:1 - if (min(values[, j]) < 0) 0.5 else 0)
  })
}

# Angles beyond the ends of their circle are brought onto it.
wrap_angles <- function(x, scales) {
  for (j in columns_with(scales, "turn")) {
    turn <- scales[[j]]$turn
    beyond <- which((x[, j] < turn[1] | x[, j] > turn[2]) & is.finite(x[, j]))
    x[beyond, j] <- turn[1] + (x[beyond, j] - turn[1]) %% diff(turn)
  }
  x
}

kde_scales <- function(object) {
  if (is.null(object$scales)) rep(list(list()), ncol(object$values)) else object$scales
}

columns_with <- function(scales, part) {
  found <- integer()
  for (j in seq_along(scales)) {
    if (length(scales[[j]][[part]]) > 0) found <- c(found, j)
  }
  found
}

# A column, or a matrix of one column as it is: taking that out would cost as much as sorting it.
column_of <- function(x, j) {
  if (ncol(x) == 1) x else x[, j]
}

# Applies each column's transform to a matrix: `what` is "forward" or "inverse".
transform_columns <- function(x, scales, what = "forward") {
  if (length(columns_with(scales, "transform")) == 0) x else core_kde_transform(x, scales, what)
}

transform_ends <- function(bounds, scales) {
  t(transform_columns(t(bounds), scales))
}

# The bounds at which the kernel is reflected, on its own scale, or NULL.
transform_bounds <- function(bounds, scales) {
  ends <- if (!is.null(bounds)) transform_ends(bounds, scales)
  if (any(is.finite(ends))) ends
}

log_jacobian <- function(x, scales) {
  if (is.null(scales)) 0 else rowSums(core_kde_transform(x, scales, "log_slope"))
}

# A number for each row that says which point masses it holds, and is 0 for none.
mass_patterns <- function(x, scales) {
  patterns <- double(nrow(x))
  for (j in columns_with(scales, "masses")) {
    masses <- scales[[j]]$masses
    patterns <- patterns * (length(masses) + 1) + match(x[, j], masses, 0L)
  }
  patterns
}

# Completes a `setting`, which is a list of `scales` and `bounds`, from a result of
# distinct_sample(). `transform` names the transform of each column, and `read` says which of them
# may get point masses and natural bounds.
read_scales <- function(setting, sample, values, transform, read, schema) {
  profiles <- vector("list", length(read))
  for (j in which(read)) {
    x <- column_of(sample$x, j)
    profiles[[j]] <- profile_column(x, sample$weights, sample$cluster, margin = FALSE)
    setting$scales[[j]]$masses <- standing_masses(profiles[[j]], x)
  }
  setting$scales <- keep_joint_masses(setting$scales, sample$x)
  spans <- smoothed_ranges(values, setting$scales)
  for (j in which(transform != "none")) {
    column <- line_column(sample, j, setting$bounds[j, ], setting$scales[[j]]$masses)
    span <- spans[, j]
    carried <- setting$scales[[j]]$transform
    if (read[j] && min(setting$scales[[j]]$masses, 0) < 0) {
      profiles[[j]]$bounds <- profile_column(column$x, margin = FALSE)$bounds
    }
    # The 0 of a calendar is no bound.
    if (read[j] && !any(is.finite(column$bounds)) && !schema$kinds[j] %in% c("date", "datetime")) {
      natural <- profiles[[j]]$bounds
      holds <- span[1] >= natural[1] & c(TRUE, span[2] <= natural[2] && crowds(column, natural[2]))
      setting$bounds[j, holds] <- column$bounds[holds] <- natural[holds]
      setting$natural[j] <- TRUE
    }
    setting$scales[[j]]$transform <- if (identical(carried$kind, transform[j])) {
      carried
    } else if (transform[j] != "auto") {
      named_transform(transform[j], column, span, schema$names[j])
    } else if (!has_few_codes(profiles[[j]])) {
      # A row that thinning passed over may lie on the bound, as if rounded to it.
      step <- if (span[1] > column$bounds[1]) profiles[[j]]$grid[["step"]] else Inf
      core_kde_choose_transform(column, list(step = step, alone = length(read) == 1))
    }
  }
  setting
}

# A value past a bound gets density 0, and ages or minutes may stop short of 100 by chance. So the
# top 5% of the range must hold most of what it would if the column were uniform.
crowds <- function(column, top) {
  is.finite(top) && sum(column$x >= 0.95 * top) >= max(5, 0.03 * length(column$x))
}

# A result of bandwidth() carries its fit's setting, so that giving it back gives the same estimate.
# A column takes it unless the arguments say otherwise, or its values lie outside it.
carry_setting <- function(setting, carried, table, transform) {
  places <- bandwidth_order(carried$names, table$schema)
  for (j in which(transform != "none" & length(carried$scales) == length(places))) {
    scale <- carried$scales[[places[j]]]
    x <- table$values[, j]
    scale$masses <- if (any(scale$masses %in% x)) scale$masses[scale$masses %in% x]
    span <- smoothed_ranges(cbind(x), list(scale))
    ends <- carried$bounds[places[j], ]
    holds <- isTRUE(span[1] >= ends[1] && span[2] <= ends[2]) &&
      core_all_finite(transform_columns(span, list(scale)))
    if (holds && length(setting$scales[[j]]) == 0) {
      setting$scales[[j]] <- scale
      setting$natural[j] <- !any(is.finite(setting$bounds[j, ]))
      if (setting$natural[j]) setting$bounds[j, ] <- ends
    }
  }
  setting
}

#' @export
print.discern_setting <- function(x, ...) {
  cat("<the scales and bounds that go with this bandwidth>\n")
  invisible(x)
}

# A column of a sample, less its point masses, as the core's rules for one column take it.
line_column <- function(sample, j, bounds, masses = NULL, wraps = FALSE) {
  column <- list(x = column_of(sample$x, j), weights = sample$weights)
  if (length(masses) > 0) {
    column <- lapply(column, `[`, !column$x %in% masses)
  }
  c(column, list(bounds = if (is.null(bounds)) c(-Inf, Inf) else as.vector(bounds), wraps = wraps))
}

# With fewer distinct values a column is a set of codes, with no shape for a transform to mend and
# no bulk for a point mass to stand out from.
least_smoothed_values <- 10

has_few_codes <- function(profile) {
  profile$coded && length(profile$masses$value) < least_smoothed_values
}

# The point masses of a profile that smoothing would harm: a few codes or limits that lie beyond all
# other values, and any that holds 5% of the rows and five times the share of both its neighbours.
# Lesser heaps at round numbers are rounding, and are smoothed.
standing_masses <- function(profile, x) {
  masses <- profile$masses
  if (length(masses$value) == 0 || !any(masses$share >= 0.05 | masses$value %in% range(x))) {
    return(NULL)
  }
  runs <- rle(x[core_kde_order(x)])
  levels <- runs$values
  counts <- runs$lengths
  places <- match(masses$value, levels)
  beside <- pmax(c(0, counts)[places], c(counts, 0)[places + 1])
  standing <- masses$share >= 0.05 & counts[places] > 5 * beside
  others <- setdiff(levels, masses$value)
  beyond <- masses$value < min(others, Inf) | masses$value > max(others, -Inf)
  if (!profile$coded && sum(beyond) < least_smoothed_values) {
    standing <- standing | beyond
  }
  kept <- masses$value[which(standing & !is.na(places))]
  if (length(kept) > 0 && length(levels) - length(kept) >= least_smoothed_values) kept
}

# Each combination of point masses is a part of the estimate, and one that no row holds would get
# density 0. So, from the commonest on, a column keeps its masses only if every combination occurs,
# and the rows without a mass can choose the bandwidth for all.
keep_joint_masses <- function(scales, x) {
  columns <- columns_with(scales, "masses")
  if (length(columns) == 0 || ncol(x) == 1) {
    return(scales)
  }
  shares <- vapply(columns, function(j) mean(x[, j] %in% scales[[j]]$masses), 0)
  kept <- lapply(scales, function(scale) scale[names(scale) != "masses"])
  for (j in columns[order(-shares)]) {
    trial <- replace(kept, j, scales[j])
    patterns <- mass_patterns(x, trial)
    possible <- prod(lengths(lapply(trial, .subset2, "masses")) + 1)
    if (length(unique(patterns)) == possible && shows_spread(x, patterns == 0)) kept <- trial
  }
  kept
}

# Whether some `rows` are 10 for each column, and show 10 or most of the values of each. Where those
# with a loss never have a gain, they say nothing of how to smooth gains.
shows_spread <- function(x, rows) {
  sum(rows) >= least_smoothed_values * ncol(x) && all(apply(x, 2, function(column) {
    shown <- length(unique(column[rows]))
    shown >= least_smoothed_values || 2 * shown > length(unique(column))
  }))
}

named_transform <- function(kind, column, span, name) {
  if (kind == "asinh") {
    found <- if (span[1] < span[2]) core_kde_choose_transform(column, list(forced = TRUE))
    return(if (isTRUE(found$b > 0)) found else new_transform(kind, span[1], 1))
  }
  ends <- ifelse(is.finite(column$bounds), column$bounds, 0:1)
  if (kind == "log") ends[2] <- Inf
  if (span[1] <= ends[1] || span[2] >= ends[2]) {
    abort(
      "`transform = \"", kind, "\"` needs values strictly between ", ends[1], " and ", ends[2],
      ", but ", name_columns(name), " runs from ", format_number(span[1]), " to ",
      format_number(span[2]), ". Use \"asinh\", or give `bounds`."
    )
  }
  new_transform(kind, ends[1], if (kind == "log") 0 else ends[2])
}

new_transform <- function(kind, a, b) {
  list(kind = kind, a = a, b = b, unit = 1, taper = c(-Inf, Inf, 1))
}

# A transform as a formula in `name`, without its unit and taper.
format_transform <- function(transform, name) {
  shown <- function(x) format_number(x, 4)
  moved <- paste(name, if (transform$a < 0) "+" else "-", shown(abs(transform$a)))
  above <- if (transform$a == 0) name else paste0("(", moved, ")")
  switch(transform$kind,
    log = paste0("log(", if (transform$a == 0) name else moved, ")"),
    logit = paste0("log(", above, " / (", shown(transform$b), " - ", name, "))"),
    asinh = paste0("asinh(", above, " / ", shown(transform$b), ")")
  )
}
