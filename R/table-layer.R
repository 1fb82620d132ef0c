# The table layer under a generator: what fit_gan() and fit_classifier_density() know of a table
# before they model it, and how their draws become its rows. A layer has
#   rules     in the order in which they are applied to a draw (see table-rule-search.R)
#   free      the columns that a generator must model. The others follow from the rules.
#   profiles  for each column of numbers, its profile as a generator sees it; otherwise NULL
#   shares    for each column of labels, the share of each (see table-privacy.R for `pools`)
#   near      formulas that nearly hold and are not among the rules. formula_value() gives a good
#             predictor of each one's `column` from its `parents`.
#   keys      the columns that are not modelled and get new values (see table-keys.R)
#   rows, broken  how many rows it was fitted to, and how many of them break a constraint
#   lawful    the share of a generator's draws that keep the rules, from settle_rules()

# Returns the `schema` and `layer`, and for each row that counts its
#   values   encoded, and safe under `min_count`: the rows that finished draws should resemble
#   coded    remove_rules() of those: what a generator is to model, in the `free` columns
#   weights  NULL, or with a mean of 1
#   units    from row_units()
# With `residuals`, near formulas are rules, and `coded` has their residuals in their columns'
# places. With `na.rm`, incomplete rows are dropped. Without `search`, the only rules are declared.
read_fit_table <- function(x, weights = NULL, cluster = NULL, rules = NULL, min_count = 3,
                           residuals = FALSE, min_rows = 2, na.rm = FALSE, search = TRUE) {
  declared <- check_declared_rules(rules)
  min_count <- check_count(min_count, 1, 1000)
  table <- read_keyed_table(x, weights, cluster, declared, min_count, min_rows, na.rm)
  table <- pool_rare_text(table, min_count)
  schema <- table$schema
  hidden <- hide_rare_values(table, min_count)
  profile <- function(values, schema) {
    profile_table(values, schema, table$weights, table$units, min_count)
  }
  profiles <- profile(hidden$values, schema)
  found <- find_table_rules(
    table$values, schema, table$units, profiles, declared, min_count, search
  )
  near <- vapply(found, function(rule) rule$kind == "formula" && !rule$exact, NA)
  total <- unlist(lapply(found, function(rule) if (isTRUE(rule$total)) rule$column))
  layer <- list(
    rules = found[residuals | !near], near = found[near & !residuals], keys = table$keys,
    free = setdiff(seq_along(schema$names), total), rows = nrow(table$values), lawful = 1
  )
  layer <- count_broken_rows(layer, table$values)
  layer$pools <- hidden$pools
  coded <- remove_rules(layer, hidden$values)
  for (rule in found[near & residuals]) {
    coded[, rule$column] <- hide_lone_values(coded[, rule$column], table$units, min_count)
  }
  changed <- unique(unlist(lapply(layer$rules, function(rule) {
    if (closes_gaps(rule)) rule$parents else if (is_residual(rule)) rule$column
  })))
  layer$profiles <- profiles
  layer$profiles[sort(changed)] <- profile(
    coded[, sort(changed), drop = FALSE], drop_columns(
      schema, setdiff(seq_along(profiles), changed)
    )
  )
  layer$shares <- label_shares(coded, schema, table$weights)
  c(table[c("schema", "units")], list(
    weights = table$weights, values = hidden$values, coded = coded, layer = layer
  ))
}

label_shares <- function(values, schema, weights) {
  weights <- if (is.null(weights)) rep(1, nrow(values)) else weights
  Map(seq_along(schema$kinds), is_discrete(schema), f = function(j, labelled) {
    if (labelled) {
      value <- sort(unique(values[, j]))
      sums <- rowsum(weights, match(values[, j], value, length(value) + 1L))
      list(value = value, share = sums[seq_along(value)] / sum(weights))
    }
  })
}

closes_gaps <- function(rule) {
  rule$kind == "gaps" && rule$closed
}

is_residual <- function(rule) {
  rule$kind == "formula" && !rule$exact
}

# Rows as a generator sees them: with gaps closed, residuals in place, and rare labels as one.
# `visit` is called with each rule's number and the values on that rule's scale.
remove_rules <- function(layer, values, visit = NULL) {
  for (k in rev(seq_along(layer$rules))) {
    rule <- layer$rules[[k]]
    if (!is.null(visit)) {
      visit(k, values)
    }
    if (closes_gaps(rule)) {
      values[, rule$parents] <- close_gaps(rule, values[, rule$parents])
    } else if (is_residual(rule)) {
      values[, rule$column] <- formula_residual(rule, values)
    }
  }
  for (pool in layer$pools) {
    values[values[, pool$column] %in% pool$members, pool$column] <- pool$stand_in
  }
  values
}

# Whether each row keeps a rule. NA breaks none.
keeps_rule <- function(rule, values) {
  kept <- if (is_residual(rule)) {
    TRUE
  } else if (!is.null(rule$column)) {
    actual <- values[, rule$column]
    !differ(defined_values(rule, values), actual, rule) | actual %in% rule$codes[[1]]
  } else {
    switch(rule$kind,
      gaps = within_stretches(rule, values[, rule$parents]),
      ordering = keeps_ordering(rule, values),
      condition = keeps_condition(rule, values),
      declared = evaluate_declared(rule, values)
    )
  }
  rep_len(if (anyNA(kept)) is.na(kept) | kept else kept, nrow(values))
}

# A list with the rows that break each of a layer's rules.
broken_rows <- function(layer, values) {
  broken <- vector("list", length(layer$rules))
  remove_rules(layer, values, function(k, values) {
    broken[[k]] <<- which(!keeps_rule(layer$rules[[k]], values))
  })
  broken
}

count_broken_rows <- function(layer, values) {
  broken <- broken_rows(layer, values)
  layer$rules <- Map(function(rule, rows) c(rule, broken = length(rows)), layer$rules, broken)
  layer$broken <- length(unique(unlist(broken[!is_total(layer$rules)])))
  layer
}

is_total <- function(rules) {
  vapply(rules, function(rule) isTRUE(rule$total), NA)
}

# A generator's rows, of the table's full width, as finished rows. Returns their `values`, whether
# each is `lawful`, and the rows `broken` by each rule. It uses R's random stream.
apply_rules <- function(layer, values) {
  for (pool in layer$pools) {
    values <- spread_pool(pool, values)
  }
  broken <- vector("list", length(layer$rules))
  for (k in seq_along(broken)) {
    rule <- layer$rules[[k]]
    if (closes_gaps(rule)) {
      values[, rule$parents] <- snap_values(open_gaps(rule, values[, rule$parents]), rule$grid)
    }
    if (is.null(rule$column)) {
      broken[[k]] <- which(!keeps_rule(rule, values))
      next
    }
    restored <- switch(rule$kind,
      lookup = restore_lookup(rule, values),
      formula = restore_formula(rule, values),
      shares = restore_shares(rule, values),
      declared = restore_declared(rule, values)
    )
    if (!rule$total && rule$kind != "shares" && !is_residual(rule)) {
      drawn <- values[, rule$column]
      stays <- is.na(drawn) | is.na(restored$column) | drawn %in% rule$codes[[1]]
      restored$column[stays] <- drawn[stays]
      restored$broken <- restored$broken[!stays[restored$broken]]
    }
    values[, rule_targets(rule)] <- restored$column
    broken[[k]] <- as.integer(restored$broken)
  }
  list(
    values = values, lawful = replace(rep(TRUE, nrow(values)), unlist(broken), FALSE),
    broken = broken
  )
}

# With fewer lawful draws than this, drawing is too slow.
least_lawful <- 0.02

# The layer, with the share of some `draws` of a generator that are `lawful`. If that is too small,
# the found rules that cost most are given up, and formulas are held to their range by force.
settle_rules <- function(layer, draws) {
  repeat {
    applied <- apply_rules(layer, draws)
    layer$lawful <- mean(applied$lawful)
    costs <- lengths(applied$broken)
    declared <- vapply(layer$rules, function(rule) rule$kind == "declared", NA)
    if (length(unique(unlist(applied$broken[declared]))) > (1 - least_lawful) * nrow(draws)) {
      abort_rule(
        layer$rules[[which.max(costs * declared)]], "leaves under ", format_percent(least_lawful),
        " of the draws. If it defines a column, write it as `column ~ definition`."
      )
    }
    yielding <- vapply(layer$rules, function(rule) {
      !isTRUE(rule$clamp) && rule$kind != "lookup" && !closes_gaps(rule)
    }, NA)
    worst <- which.max(costs * (yielding & !declared))
    if (layer$lawful >= least_lawful || costs[worst] == 0 || declared[worst] || !yielding[worst]) {
      return(layer)
    }
    rule <- layer$rules[[worst]]
    layer$rules[[worst]] <- if (!is.null(rule$column)) c(rule, clamp = TRUE)
  }
}

# `n` lawful rows. `generate(count)` gives that many of a generator's.
draw_lawful <- function(layer, n, generate, finish = apply_rules) {
  width <- length(layer$profiles)
  result <- NULL
  done <- 0
  tried <- 0
  while (done < n || is.null(result)) {
    check_intact(tried < 1e4 + 100 * (done + 1) / least_lawful, "rules")
    share <- (done + 20 * layer$lawful) / (tried + 20)
    count <- ceiling((n - done + 2 * sqrt(n * (1 - share))) / max(share, least_lawful))
    # Batches that stay in the cache.
    applied <- finish(layer, generate(min(count, max(4e5 %/% max(width, 1), 5000))))
    rows <- utils::head(which(applied$lawful), n - done)
    if (length(rows) == n && length(applied$lawful) == n) {
      return(applied$values)
    }
    if (is.null(result)) {
      result <- matrix(NA_real_, n, ncol(applied$values))
    }
    result[done + seq_along(rows), ] <- applied$values[rows, ]
    done <- done + length(rows)
    tried <- tried + length(applied$lawful)
  }
  result
}

# What to add to the log density of the free columns of remove_rules(layer, values), to get that of
# the whole rows. A column that a rule defines adds the log of a probability.
#
# New rows may break a rule about as often as the data did, so each rule leaves them a share of
# (broken + 1) / (rows + 2). A defined column then follows its margin.
rules_log_prob <- function(layer, values) {
  total <- pools_log_prob(layer$pools, values)
  if (length(layer$rules) == 0) {
    return(total)
  }
  unlawful <- logical(nrow(values))
  remove_rules(layer, values, function(k, values) {
    rule <- layer$rules[[k]]
    if (!isTRUE(rule$total)) {
      unlawful <<- unlawful | !keeps_rule(rule, values)
      return()
    }
    slip <- (rule$broken + 1) / (layer$rows + 2)
    predicted <- defined_values(rule, values)
    actual <- values[, rule$column]
    wrong <- differ(predicted, actual, rule)
    off <- which(is.na(predicted) != is.na(actual) | (!is.na(wrong) & wrong))
    own <- rep(log1p(-slip), nrow(values))
    if (length(off) > 0) {
      unlisted <- rule$kind == "lookup" & length(rule$sides) == 1 & is.na(predicted[off])
      own[off] <- margin_log_prob(layer, rule$column, actual[off]) + ifelse(unlisted, 0, log(slip))
    }
    total <<- total + own
  })
  if (layer$lawful == 1) {
    return(total)
  }
  slip <- min((layer$broken + 1) / (layer$rows + 2), 1 - layer$lawful)
  total + ifelse(unlawful, log(slip / (1 - layer$lawful)), log((1 - slip) / layer$lawful))
}

# The log of a value's probability under its column's margin, or of its density if the column has
# no grid. Half a row is spread over the values that the margin lacks.
margin_log_prob <- function(layer, column, x) {
  profile <- layer$profiles[[column]]
  floor <- 0.5 / layer$rows
  if (is.null(profile$margin)) {
    shares <- layer$shares[[column]]
    return(log(c(floor, shares$share)[match(x, shares$value, 0L) + 1]))
  }
  knots <- profile$margin
  step <- profile$grid[["step"]]
  span <- max(diff(range(knots$value)), step, if (length(unique(knots$value)) == 1) 1)
  width <- if (step > 0) step else span / 1000
  below <- function(at) stats::approx(knots$value, knots$prob, at, rule = 2, ties = "ordered")$y
  prob <- below(x + 0.4999 * width) - below(x - 0.4999 * width) + floor * width / span
  ifelse(is.na(x), log(floor), log(prob) - if (step > 0) 0 else log(width))
}
