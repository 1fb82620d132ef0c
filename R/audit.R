#' Audit synthetic rows before their release
#'
#' Judges the output of any synthesiser for fidelity, utility and disclosure. Each figure stands
#' beside what fresh real rows score, which is found by putting `test` in the place of `synthetic`.
#'
#' A check fails if the synthetic rows are worse than fresh ones by over 3 standard errors, and by
#' enough to matter: 0.01 for shares and 0.02 for the others. One replay is enough to fail where the
#' values are too fine to recur by chance. Passing says that these checks found
#' nothing in so many rows. It is no proof of privacy.
#'
#' # Fidelity
#' * `tv`: the total variation distance from `test`, or else from `train`, by [discern()], with its
#'   [subgroups()].
#' * `margins`: the largest distance of one column from `train`: Kolmogorov's for numbers, and the
#'   total variation for labels. `missing` is the largest difference in a column's share of `NA`.
#' * `rules`: the share of rows that break any of the [rules()] found in `train`.
#' * `distinct`: the share of distinct rows. Fresh rows are counted at the same sample size, or as
#'   near to it as `train` and `test` allow.
#' * `coverage`: the share of training rows that have a synthetic row nearer than their fifth
#'   nearest training row, with as many of each kind. It shows a collapse that noise hides.
#'
#' # Utility
#' `overlap` is the mean interval overlap of the coefficients of `models`. For 95% Wald intervals
#' \eqn{(l, u)} and \eqn{(l', u')} with \eqn{w = \min(u, u') - \max(l, l')}, it is
#' \eqn{(w / (u - l) + w / (u' - l')) / 2}: 1 if they are equal, and negative if they are apart. The
#' check fails if a coefficient differs significantly, under Bonferroni's correction.
#'
#' # Disclosure
#' * `replayed`: the share of synthetic rows that equal a training row.
#' * `rare_values`: the share of synthetic rows that have a value which under 3 training rows or
#'   clusters hold, in the column where that is most times the share of fresh rows.
#' * `copy_share`: the share of synthetic rows that would be nearer to a training row than to any
#'   test row, were there as many of each. 0.5 is ideal.
#' * `membership_auc`: how well the distance to the nearest synthetic row tells training rows from
#'   test rows. 0.5 is ideal.
#' * `inference`: an intruder knows a person's `keys`, and reads `sensitive` from the synthetic row
#'   nearest in those. This is how much more often that is right for a training row than for a test
#'   row. A number is right within 5 percentiles.
#'
#' Distances are Euclidean, in ranks of unit variance and indicators of labels and of `NA`.
#' Identifiers are left out of every check but `rare_values`. Without `test`, `copy_share`,
#' `membership_auc` and `inference` cannot be given, and copies of `train` pass as faithful.
#'
#' @section Limits:
#' Each table needs 20 rows, and at most 1,000 columns. Distances are from at most 4,000 rows, to at
#' most 200,000, or fewer in a wide table.
#'
#' @param synthetic A data frame, matrix or vector of synthetic rows.
#' @param train The real rows, with the same columns, from which they were made.
#' @param test `NULL`, or real rows from the same source that the synthesiser never saw.
#' @param models `NULL`, or a list of formulas and functions. A formula is fitted by [stats::lm()],
#'   or by logistic regression if its response has two values. A function takes a data frame and
#'   returns a model that has `coef()` and `vcov()`.
#' @param keys,sensitive `NULL`, or character vectors that name the columns which an intruder knows,
#'   and the one that is secret.
#' @param weights,cluster `NULL`, or a string that names a column of the real tables. Weights count
#'   in `tv`, `margins`, `missing` and the formulas of `models`; clusters in the standard errors.
#' @param x An audit.
#' @param part A string, for `tidy()`: `"checks"`, `"columns"`, `"rules"`, `"coefficients"` or
#'   `"subgroups"`.
#' @param ... Unused.
#' @return A list of class `discern_audit`, which holds no rows.
#' * `tidy()`: for `"checks"`, each one's `aspect`, `measure`, `value`, what `fresh` rows score,
#'   and whether it `passed`. The other parts have a row for each column, rule, coefficient or
#'   subgroup.
#' * `glance()`: one row with every `value`, and the number of checks `failed`.
#' * `plot()` draws the checks, the columns that differ most, and any coefficients.
#' @examples
#' set.seed(1)
#' rows <- sample(1000, 500)
#' train <- quakes[rows, ]
#' noisy <- transform(train, lat = jitter(lat), long = jitter(long))
#' report <- audit(noisy, train, quakes[-rows, ], models = list(mag ~ stations + depth))
#' report
#' plot(report)
#' @export
audit <- function(synthetic, train, test = NULL, models = NULL, keys = NULL, sensitive = NULL,
                  weights = NULL, cluster = NULL) {
  tables <- read_audit_tables(synthetic, train, test, weights, cluster)
  secret <- check_secret(keys, sensitive, tables$schema)
  utility <- audit_models(tables, models)
  tables <- set_identifiers_aside(tables, unlist(secret))
  space <- distance_space(tables)
  parts <- list(
    distance = audit_distance(tables), columns = audit_columns(tables), rules = audit_rules(tables)
  )
  checks <- rbind(
    parts$distance$check, parts$columns$check, parts$rules$check, audit_distinct(tables),
    audit_coverage(tables, space), utility$check, audit_replays(tables),
    audit_nearness(tables, space), audit_inference(tables, keys, sensitive)
  )
  new_fit(list(
    checks = `rownames<-`(checks, NULL), columns = parts$columns$table, rules = parts$rules$table,
    coefficients = utility$table, subgroups = parts$distance$table,
    identifiers = tables$identifiers,
    sizes = vapply(tables[c("synthetic", "train", "test")], function(t) NROW(t$values), 0L)
  ), "discern_audit")
}

# The `schema`, and for each table its `values`, `weights`, `units` and effective `size`.
read_audit_tables <- function(synthetic, train, test, weights, cluster) {
  for (arg in c("weights", "cluster")) {
    if (!is.null(get(arg)) && !is_column_name(get(arg))) {
      abort_expected(arg, "NULL or the name of a column", get(arg))
    }
  }
  table_container(synthetic, "synthetic")
  if (any(given_names(synthetic) %in% c(weights, cluster))) {
    synthetic <- take_columns(synthetic, !given_names(synthetic) %in% c(weights, cluster))
  }
  designs <- list(
    synthetic = list(x = synthetic), train = read_design(train, weights, cluster, "train"),
    test = if (!is.null(test)) read_design(test, weights, cluster, "test")
  )
  check_limit(table_width(designs$train$x), limits$audit_columns, "`train` has", "columns")
  schema <- describe_table(designs$train$x, "train", synthetic, "synthetic", most_labels = Inf)
  tables <- Map(designs, names(designs), f = function(design, arg) {
    if (is.null(design)) {
      return(NULL)
    }
    match_same_columns(design$x, schema, arg, "train")
    values <- check_sample(encode_table(design$x, schema, arg), schema, arg, 20)
    units <- if (is.null(design$cluster)) seq_len(nrow(values)) else design$cluster
    weights <- if (is.null(design$weights)) rep(1, nrow(values)) else design$weights
    list(
      x = design$x, values = unname(values), weights = weights, units = units,
      size = effective_count(rowsum(weights, units), max(units))
    )
  })
  c(tables, list(schema = schema))
}

check_secret <- function(keys, sensitive, schema) {
  if (is.null(keys) && is.null(sensitive)) {
    return(NULL)
  }
  if (!is.character(keys) || length(keys) == 0 || !all(keys %in% schema$names)) {
    abort_expected("keys", "names of the tables' columns, to go with `sensitive`", keys)
  }
  if (!is_column_name(sensitive) || !sensitive %in% setdiff(schema$names, keys)) {
    abort_expected("sensitive", "the name of one column that is not among the `keys`", sensitive)
  }
  list(keys, sensitive)
}

# Keeps each table's `whole` values, and takes identifiers out of its `values`. New ids are no
# fault, and replayed ones are not a virtue.
set_identifiers_aside <- function(tables, kept) {
  schema <- tables$schema
  train <- c(tables$train[c("values", "units")], list(schema = schema))
  clustered <- anyDuplicated(train$units) > 0
  found <- if (!is.null(schema$given)) find_keys(train, seek = !clustered, clustered)
  texts <- Filter(function(j) are_identifiers(train$values[, j]), which(schema$kinds == "label"))
  ids <- setdiff(c(found$keys, texts), match(kept, schema$names))
  ids <- utils::head(ids, length(schema$names) - 1)
  # Where the training rows come in groups, so do the test rows.
  group <- Find(function(j) anyDuplicated(stats::na.omit(train$values[, j])) > 0, found$keys)
  for (name in if (!clustered && !is.null(group)) c("train", if (!is.null(tables$test)) "test")) {
    units <- number_groups(design_column(tables[[name]]$x, schema$names[group], "cluster", name))
    tables[[name]]$units <- units
    tables[[name]]$size <- effective_count(rowsum(tables[[name]]$weights, units), max(units))
  }
  judged <- !seq_along(schema$names) %in% ids
  for (name in names(Filter(Negate(is.null), tables[c("synthetic", "train", "test")]))) {
    tables[[name]]$whole <- tables[[name]]$values
    tables[[name]]$values <- tables[[name]]$values[, judged, drop = FALSE]
  }
  tables$labelled <- is_discrete(schema)
  replace(tables, c("schema", "identifiers"), list(drop_columns(schema, ids), schema$names[ids]))
}

# A row of the report. It fails if `excess`, by which the synthetic rows are worse than fresh ones,
# is over both 3 standard errors and the `least` that matters.
new_check <- function(aspect, measure, value, fresh, excess, se, least = 0.02) {
  data.frame(
    aspect, measure, value = c(value, NA_real_)[1], fresh = c(fresh, NA_real_)[1],
    passed = c(excess <= max(3 * se, least), NA)[1]
  )
}

# The factor by which the worst of so many figures strays further than one does, by Bonferroni's
# rule at 3 standard errors.
worst_of <- function(count) {
  stats::qnorm(stats::pnorm(-3) / count, lower.tail = FALSE) / 3
}

# A check on the share of rows for which `flags` are TRUE, beside that of so many `fresh` rows.
share_check <- function(aspect, measure, flags, fresh, fresh_size) {
  pooled <- (sum(flags) + fresh * fresh_size + 1) / (length(flags) + fresh_size + 2)
  se <- sqrt(pooled * (1 - pooled) * (1 / length(flags) + 1 / fresh_size))
  new_check(aspect, measure, mean(flags), fresh, mean(flags) - fresh, se, least = 0.01)
}
