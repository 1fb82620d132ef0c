# What every estimator knows of a column of numbers. NA and Inf are left out. A profile has
#   grid    c(origin, step, scale), the precision to which it was recorded (see src/table/grid.h).
#           The step is 0 if there is none.
#   masses  the `value` and `share` of its point masses: values that recur far more often than
#           rounding explains, such as the zeros of a cost or a code of -999
#   coded   whether it is a column of codes, which hardly ever shows a new value. Then every value
#           that `min_count` units hold is a mass.
#   bounds  its natural bounds: 0 below if it is never negative, and 1 or 100 above if it is a
#           fraction or a percentage that comes near them. Others are infinite.
#   period  NULL, or the length of the circle on which it lies
#   margin  its quantile function, linear between the knots (`prob`, `value`): the masses on top of
#           a histogram whose bins each hold `min_count` units. NULL unless asked for.
#   rows    how many finite values it has
#
# `weights` give the shares. `units` (see table-repeats.R) give the evidence: a value that one
# person holds in ten rows is no point mass. The profile is a function of the data alone.
profile_column <- function(x, weights = NULL, units = NULL, min_count = 1, period = NULL,
                           margin = TRUE) {
  profile <- core_profile(as_core_column(x, weights, units), min_count, margin)
  profile$period <- period
  profile
}

as_core_column <- function(x, weights = NULL, units = NULL) {
  list(x = as.double(x), weights = as.double(weights), units = as.integer(units))
}

# A profile for each column of an encoded table, and NULL for labels and logicals.
profile_table <- function(values, schema, ...) {
  Map(seq_along(schema$columns), schema$columns, f = function(j, description) {
    if (!holds_categories(description)) {
      profile_column(values[, j], period = description$period, ...)
    }
  })
}

# `x` with each value spread evenly over its cell of the grid. Point masses are spread too, unless
# they are to be `kept`. `uniforms` say where in its cell each goes.
spread_values <- function(x, profile, uniforms = stats::runif(length(x)), keep = FALSE) {
  x + (uniforms - 0.5) * profile$grid[["step"]] * !(keep & x %in% profile$masses$value)
}

snap_values <- function(x, grid) {
  if (grid[["step"]] == 0) x else core_snap_values(x, grid)
}

# The least and the greatest value that a margin gives.
margin_ends <- function(profile) {
  snap_values(range(profile$margin$value), profile$grid)
}

# The share of rows on point masses.
mass_share <- function(profile) {
  sum(profile$masses$share)
}
