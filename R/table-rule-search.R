# The search for rules between a table's columns. A rule is a list with its `kind`, and the
# `parents` that it reads. One that has a `column` defines that column; the others only say which
# rows are lawful. A definition is `total` if it leaves a generator nothing to model. Otherwise the
# column is drawn, and replaced wherever both it and its definition are known.
#
#   kind       file
#   lookup     table-rule-lookups.R, and table-rule-calendar.R for parts of a date
#   formula    table-rule-formulas.R, as is "shares"
#   ordering   table-rule-orderings.R
#   condition  table-rule-conditions.R
#   gaps       table-rule-calendar.R
#   declared   table-rule-declared.R

# How many of so many rows may break a rule that is still taken to hold.
dirty_rows <- function(rows) {
  floor(min(0.03 * rows, 2 + 0.01 * rows))
}

# So few NA of a column's own are within 2 standard errors of none, and are not drawn.
most_holes <- 3

# The rules, in the order in which they are applied to a draw. `declared` is a list of formulas,
# and `profiles` must be safe under `min_count`.
find_table_rules <- function(values, schema, units, profiles, declared, min_count, seek = TRUE) {
  search <- start_rule_search(values, schema, units, profiles, min_count)
  for (formula in declared) {
    search <- add_declared_rule(search, formula)
  }
  own <- search$rules
  defining <- !vapply(own, function(rule) is.null(rule$column), NA)
  search$rules <- own[defining]
  if (!seek) {
    return(c(sort_definitions(search$rules), own[!defining]))
  }
  # Clocks are read as minutes throughout, so that a delay is the difference of two of them.
  clocks <- list()
  reserved <- unlist(lapply(search$rules, function(rule) c(rule$column, rule$parents)))
  for (j in setdiff(which(schema$kinds == "number"), reserved)) {
    stretches <- digit_stretches(search$values[, j], search$profiles[[j]])
    if (!is.null(stretches)) {
      clocks <- c(clocks, list(new_gaps(j, stretches, TRUE, search$profiles[[j]])))
      search$values[, j] <- close_gaps(clocks[[length(clocks)]], search$values[, j])
      safe <- hide_lone_values(search$values[, j], search$units, min_count)
      search$profiles[[j]] <- profile_column(safe, units = search$units, min_count = min_count)
    }
  }
  search <- find_calendar_lookups(search)
  search <- find_formula_rules(search)
  search <- find_lookup_rules(search)
  search <- find_equality_rules(search)
  definitions <- sort_definitions(search$rules)
  search <- find_condition_rules(find_ordering_rules(search))
  gaps <- lapply(which(lengths(search$stretches) > 0), function(j) {
    closed <- !j %in% written_columns(definitions)
    new_gaps(j, search$stretches[[j]], closed, search$profiles[[j]])
  })
  closed <- vapply(gaps, .subset2, NA, "closed")
  constraints <- search$rules[seq_along(search$rules) > length(definitions)]
  c(gaps[closed], definitions, gaps[!closed], constraints, clocks, own[!defining])
}

# What the finders share. `ranks` are those of the `screened` rows. `crowding` is the factor by
# which rows that share a unit overstate the evidence.
start_rule_search <- function(values, schema, units, profiles, min_count) {
  # A repeated row is no news. Rows of one cluster that happen to be equal are lost too.
  if (max(units) < length(units)) {
    first <- core_first_equal_rows(cbind(values, units), new_job("Looking for repeats"))
    kept <- first == seq_along(first)
    values <- values[kept, , drop = FALSE]
    units <- number_groups(units[kept])
  }
  crowding <- min(length(units) / max(units), 10)
  units <- if (crowding > 1) units
  labelled <- is_discrete(schema)
  columns <- seq_along(labelled)
  screened <- spaced_rows(nrow(values), 10000)
  ranks <- vapply(columns, function(j) {
    x <- values[screened, j]
    rank_values(replace(x, x %in% other_code(schema, j), NA))
  }, integer(length(screened)))
  dim(ranks) <- c(length(screened), length(columns))
  distinct <- vapply(columns, function(j) max(ranks[, j]), 0L)
  constant <- vapply(columns, function(j) distinct[j] <= 1 && length(unique(values[, j])) == 1, NA)
  list(
    values = values, schema = schema, units = units, min_count = min_count, crowding = crowding,
    labelled = labelled, screened = screened, ranks = ranks, profiles = profiles,
    distinct = distinct, constant = constant, recurring = distinct <= colSums(ranks > 0) / 2.5,
    coded = labelled | vapply(profiles, function(profile) isTRUE(profile$coded), NA),
    codes = lapply(profiles, function(profile) if (!is.null(profile)) far_codes(profile)),
    days = vector("list", length(columns)),
    stretches = vector("list", length(columns)), rules = list(),
    ancestors = vector("list", length(columns)), written = logical(length(columns))
  )
}

# `rule` may be NULL.
add_rule <- function(search, rule) {
  search$rules <- c(search$rules, if (!is.null(rule)) list(rule))
  targets <- rule_targets(rule)
  if (length(targets) > 0) {
    search$written[targets] <- TRUE
    sources <- unique(c(rule$parents, unlist(search$ancestors[rule$parents])))
    heirs <- c(rule$column, which(vapply(search$ancestors, `%in%`, NA, x = rule$column)))
    search$ancestors[heirs] <- lapply(search$ancestors[heirs], union, sources)
  }
  search
}

# A column has one definition, which must not lead back to it.
can_define <- function(search, column, parents) {
  !search$written[column] && !column %in% c(parents, unlist(search$ancestors[parents]))
}

# The columns that a rule defines.
rule_targets <- function(rule) {
  c(rule$column, if (identical(rule$kind, "shares")) rule$parents)
}

written_columns <- function(rules) {
  unlist(lapply(rules, rule_targets))
}

# Parents first.
sort_definitions <- function(rules) {
  sorted <- list()
  while (length(rules) > 0) {
    pending <- written_columns(rules)
    ready <- vapply(
      rules, function(rule) rule$kind == "shares" || !any(rule$parents %in% pending), NA
    )
    sorted <- c(sorted, rules[ready])
    rules <- rules[!ready]
  }
  sorted
}

# The definition with its `total`, or NULL if more than a few rows break it.
confirm_definition <- function(rule, search) {
  actual <- search$values[, rule$column]
  coded <- actual %in% rule$codes[[1]]
  predicted <- defined_values(rule, search$values)
  wrong <- differ(predicted, actual, rule)[!coded]
  if (sum(wrong, na.rm = TRUE) <= dirty_rows(sum(!is.na(wrong)))) {
    replace(rule, "total", sum(is.na(predicted) != is.na(actual) | coded) <= most_holes)
  }
}

# What a definition gives at each row, before any rounding, or NA.
defined_values <- function(rule, values) {
  switch(rule$kind,
    lookup = look_up(rule, values),
    declared = evaluate_declared(rule, values),
    from_scale(formula_part(rule, values) + rule$intercept, rule$log)
  )
}

# By more than rounding error, and for a formula by more than its own rounding.
differ <- function(a, b, rule = NULL) {
  slack <- if (is.null(rule$range)) {
    1e-11 * abs(b)
  } else {
    rule$grid[["step"]] / 2 * (1 + 1e-6) + 1e-9 * diff(range(rule$range))
  }
  abs(a - b) > slack
}
