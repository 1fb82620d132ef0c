# What the rules of the table layer do to a chain. Draws that break one are rejected, which changes
# the normaliser and can move the margins; and a condition may fix a column that a formula defines.

# The share of draws that keep the rules is a factor of the density. It is measured to this relative
# standard error, if that takes no more than so many draws.
lawful_precision <- 0.003
lawful_draws <- c(least = 1000, most = 10000)
# Lawful draws for each real row that margins are raked on, which leaves 0.6 of the data's error.
raked_draws_per_row <- 3
raked_draws <- c(least = 5000, most = 60000)
# A label has a raking factor of its own if it has this many draws, which measure it to about 10%.
least_raked_draws <- 30
# Rejection shifts a number's margin smoothly, so it gets the few knots of a table of so many rows.
raking_knot_rows <- 200
# Raking may cost this many lawful rows for each draw.
chain_raking_limits <- list(most_candidates = 3, lost_mass = 0.002)

# fit_chain(), with the rules settled for the chain with classifiers and for that without.
fit_lawful_chain <- function(table, classify) {
  fitted <- fit_chain(reduce_partial_formulas(table), classify)
  if (length(fitted$layer$rules) == 0) {
    return(fitted)
  }
  settle <- function(chain, most, rake) {
    draws <- draw_coded(chain, lawful_draws[["least"]])
    lawful <- max(mean(apply_rules(chain$layer, draws)$lawful), 0.01)
    more <- round(min((1 - lawful) / lawful / lawful_precision^2, most)) - nrow(draws)
    if (more > 0) draws <- rbind(draws, draw_coded(chain, more))
    layer <- c(settle_rules(chain$layer, draws), list(draws = nrow(draws)))
    if (rake) layer$correction <- restore_margins(chain, layer, draws, table)
    layer
  }
  most <- min(lawful_draws[["most"]], max(2 * nrow(table$coded), lawful_draws[["least"]]))
  fitted$layer <- settle(new_chain_density(fitted), most, TRUE)
  fitted$proposal$layer <- if (classify) settle(fitted$proposal, 0, FALSE) else fitted$layer
  fitted
}

# A formula may define its column in all rows but those with NA or a code. The number that the chain
# drew would be overwritten, so only that choice is modelled: as a label, in which the rule's
# `stand_in` is any defined value. That will not do if the column has numbers where a parent is NA.
reduce_partial_formulas <- function(table) {
  for (k in seq_along(table$layer$rules)) {
    rule <- table$layer$rules[[k]]
    if (!is_exact_formula(rule) || rule$total) next
    rows <- holds_number(rule, table$coded)
    if (anyNA(defined_values(rule, table$coded)[rows])) next
    stand_in <- snap_values(mean(table$coded[rows, rule$column]), rule$grid)
    if (is.na(stand_in) || stand_in %in% rule$codes[[1]]) next
    table$coded[rows, rule$column] <- table$layer$rules[[k]]$stand_in <- stand_in
  }
  table
}

holds_number <- function(rule, values) {
  !values[, rule$column] %in% c(NA, rule$codes[[1]])
}

reduced_formulas <- function(layer) {
  Filter(function(rule) !is.null(rule[["stand_in"]]), layer$rules)
}

# What the number of such a column adds to the log density of `coded` rows. One that breaks the rule
# follows the column's margin, and with rules_log_prob() those have the share that the rule leaves.
reduced_log_prob <- function(layer, coded) {
  total <- double(nrow(coded))
  for (rule in reduced_formulas(layer)) {
    actual <- coded[, rule$column]
    wrong <- differ(defined_values(rule, coded), actual, rule)
    off <- which(holds_number(rule, coded) & !wrong %in% FALSE)
    if (length(off) == 0) next
    slip <- if (layer$lawful < 1) 1 - layer$lawful else (rule$broken + 1) / (layer$rows + 2)
    total[off] <- total[off] + margin_log_prob(layer, rule$column, actual[off]) +
      log(slip) * !is.na(wrong[off])
  }
  total
}

# Some kinds of row break rules more often than others, so rejection makes them too rare. This is a
# correction (see correct.R) that rakes the lawful rows back to the margins of the `table`. It is
# NULL if rejection moves no margin of the `draws`, or if the data break the rules too, and so are
# meant to be moved. It is on fewer draws and knots than add_raking(), since it undoes less.
restore_margins <- function(chain, layer, draws, table) {
  if (layer$broken / layer$rows >= (1 - layer$lawful) / 4) {
    return(NULL)
  }
  applied <- apply_rules(layer, draws)
  x <- pool_labels(layer, applied$values)
  lawful <- applied$lawful
  labelled <- is_discrete(chain$schema)
  knots <- lapply(seq_len(ncol(x)), function(j) {
    if (labelled[j]) {
      c(0, which(tabulate(x[, j]) >= least_raked_draws))
    } else {
      raking_knots(x[lawful, j], raking_knot_rows)
    }
  })
  # Beyond both the data's sampling error and that of these draws.
  notable <- max(1.5 / sqrt(layer$rows), 3.5 * sqrt(1 / sum(lawful) - 1 / nrow(x)))
  moved <- vapply(layer$free, function(j) {
    margin_shift(x[, j], lawful, knots[[j]], labelled[j]) > notable
  }, NA)
  if (!any(moved)) {
    return(NULL)
  }
  size <- min(max(raked_draws_per_row * layer$rows, raked_draws[["least"]]), raked_draws[["most"]])
  more <- draw_lawful(layer, max(size - sum(lawful), 1), function(count) draw_coded(chain, count))
  x <- rbind(x[lawful, , drop = FALSE], pool_labels(layer, more))
  weights <- if (is.null(table$weights)) rep(1, nrow(table$values)) else table$weights
  raked <- core_rake(
    x, double(nrow(x)), pool_labels(layer, table$values), weights, knots, chain_raking_limits,
    new_job("Raking")
  )
  list(
    raking = c(list(knots = knots), raked[c("factors", "cap", "cost")]),
    log_normaliser = raked$log_normaliser
  )
}

# The most that the `kept` values differ from all in a share, in standard deviations of one row: in
# that of NA, of a label, or of the numbers below a knot.
margin_shift <- function(x, kept, knots, labelled) {
  size <- length(knots) + 2
  bins <- replace(findInterval(x, knots) + 1, is.na(x), size)
  shares <- function(bins) {
    own <- tabulate(bins, size) / length(bins)
    if (labelled) own else c(cumsum(own[-size]), own[size])
  }
  before <- shares(bins)
  max(abs(shares(bins[kept]) - before) / sqrt(before * (1 - before) + 1 / length(x)))
}

# What that correction adds to the log density of finished rows.
raking_log_ratio <- function(layer, x) {
  correction <- layer$correction
  if (is.null(correction)) {
    return(0)
  }
  log_weights(correction, pool_labels(layer, x)) - correction$log_normaliser
}

is_exact_formula <- function(rule) {
  rule$kind == "formula" && rule$exact
}

exact_formulas <- function(layer) {
  Filter(is_exact_formula, layer$rules)
}

# Where an exact formula's value is fixed, and all but one of its parents, that one is settled too.
# No particle would hit it by chance. `log_width` is as in solve_parent().
solve_formulas <- function(layer, values, fixed) {
  log_width <- double(nrow(values))
  for (rule in exact_formulas(layer)) {
    parents <- unique(rule$parents)
    one_free <- fixed[, rule$column] & rowSums(!fixed[, parents, drop = FALSE]) == 1
    for (j in parents[lengths(layer$profiles[parents]) > 0]) {
      rows <- which(one_free & !fixed[, j])
      if (length(rows) == 0) next
      root <- solve_parent(layer, rule, j, values[rows, , drop = FALSE])
      rows <- rows[root$rows]
      values[rows, j] <- root$values[, j]
      fixed[rows, j] <- TRUE
      log_width[rows] <- log_width[rows] + root$log_width
    }
  }
  list(values = values, fixed = fixed, log_width = log_width)
}

# Gives parent `j` a value at random among those under which a formula has its value in `values`. It
# is linear, or linear in logarithms. Returns the `rows` that have one, their `values`, and the
# `log_width` of the choice: the parent's density times the width is the probability of the
# formula's value, or its density if neither column has a grid.
solve_parent <- function(layer, rule, j, values) {
  profile <- layer$profiles[[j]]
  at <- margin_ends(profile)
  if (rule$log) at <- at[2] * c(0.5, 1)
  parts <- lapply(at, function(x) formula_part(rule, `[<-`(values, , j, x)))
  root <- function(shift) {
    goal <- to_scale(values[, rule$column] + shift, rule$log) - rule$intercept
    along <- (goal - parts[[1]]) / (parts[[2]] - parts[[1]])
    if (rule$log) at[1] * (at[2] / at[1])^along else at[1] + along * (at[2] - at[1])
  }
  half <- rule$grid[["step"]] / 2
  step <- profile$grid[["step"]]
  lower <- pmin(root(-half), root(half))
  width <- abs(root(half) - root(-half))
  if (step > 0) {
    places <- (lower - profile$grid[["origin"]]) / step
    first <- ceiling(places - 1e-6)
    count <- floor(places + width / step + 1e-6) - first + 1
    chosen <- first + floor(stats::runif(length(count)) * count)
    solution <- snap_values(profile$grid[["origin"]] + step * chosen, profile$grid)
    width <- count * step
  } else {
    solution <- lower + stats::runif(length(width)) * width
    nudge <- 1e-7 * if (rule$log) values[, rule$column] else diff(rule$range)
    if (half == 0) width <- abs(root(nudge) - lower) / nudge
  }
  values[, j] <- solution
  rows <- which(is.finite(solution) & width > 0 & keeps_rule(rule, values))
  list(rows = rows, values = values[rows, , drop = FALSE], log_width = log(width[rows]))
}

# Where a fixed formula has several free parents, a first walk has drawn the links `values`. The
# last such parent is solved for, and the links after it are to be drawn again. Returns the `values`
# and `task` of that second walk, and its `log_width`; or NULL if there is no such formula. A row
# gets this for one formula, and must meet any other by chance.
solve_last_parents <- function(layer, links, solved, values, task) {
  columns <- link_columns(links)
  log_width <- rep(NA_real_, nrow(values))
  for (rule in exact_formulas(layer)) {
    parents <- intersect(columns, rule$parents)
    free <- !solved$fixed[, parents, drop = FALSE]
    open <- solved$fixed[, rule$column] & !is.na(solved$values[, rule$column]) & rowSums(free) > 1
    if (!any(open) || !all(rule$parents %in% parents)) next
    last <- parents[max.col(free, "last")]
    x <- apply_rules(layer, from_links(links, values, ncol(solved$values)))$values
    x[, rule$column] <- solved$values[, rule$column]
    for (j in parents[lengths(layer$profiles[parents]) > 0]) {
      rows <- which(open & last == j & is.na(log_width))
      if (length(rows) == 0) next
      root <- solve_parent(layer, rule, j, x[rows, , drop = FALSE])
      rows <- rows[root$rows]
      own <- which(columns == j)
      values[rows, own] <- to_links(links, remove_rules(layer, root$values))[, own]
      drawn <- task != tasks$score & row(task) %in% rows & col(task) < own[1]
      task[drawn] <- tasks$read
      task[rows, own] <- tasks$score
      log_width[rows] <- root$log_width
    }
  }
  if (!all(is.na(log_width))) {
    # A row without a solution gets no second chance, which would count its weight twice.
    task[task != tasks$score & is.na(log_width)] <- tasks$read
    list(values = values, task = task, log_width = replace(log_width, is.na(log_width), 0))
  }
}
