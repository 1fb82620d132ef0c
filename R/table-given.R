# The one reader of `given`, in all its forms, and the test of whether rows meet it.
#
# A condition is a list of
#   values    an encoded matrix with all the columns: one row, or a row for each draw if `by_row`
#   fixed     a logical matrix of that shape: the cells that must have their value. A fixed NA asks
#             for NA, and a family that never draws NA leaves such a cell of a data frame free.
#   sets      for each column with several allowed values, its `column` and the `allowed` codes
#   tests     what is left of a formula: each an `expr`, with its `columns` and `constants`
#   ranges    the `column`, `lower` and `upper` of each test that compares a number with a constant,
#             for families that can draw within a range. Those tests are in `tests` as well.
#   complete  whether free cells are to be drawn as other than NA, where the model allows it
#   schema    the table's

# NULL if `given` asks for nothing.
read_given <- function(given, schema) {
  if (is.data.frame(given)) {
    return(given_rows(given, schema))
  }
  if (length(given) == 0) {
    return(NULL)
  }
  condition <- new_condition(matrix(NA_real_, 1, length(schema$names)), schema)
  if (inherits(given, "formula") && length(given) == 2) {
    for (term in conjuncts(given[[2]])) {
      condition <- add_term(condition, term, environment(given))
    }
    return(condition)
  }
  if (!is.list(given) || is.null(names(given)) || any(lengths(given) == 0)) {
    expected <- "a named list of values, a formula such as `~ age > 65`, or a data frame"
    abort_expected("given", expected, given)
  }
  columns <- given_columns(names(given), schema)
  for (i in seq_along(given)) {
    condition <- allow_values(condition, columns[i], given[[i]])
  }
  condition
}

new_condition <- function(values, schema, fixed = !is.na(values), by_row = FALSE,
                          complete = FALSE) {
  list(
    values = values, fixed = fixed, sets = list(), tests = list(), ranges = list(),
    by_row = by_row, complete = complete, schema = schema
  )
}

given_columns <- function(names, schema) {
  columns <- match(names, schema$names)
  if (anyNA(columns)) {
    abort("`given` names ", name_columns(names[is.na(columns)]), ", which the table lacks.")
  }
  check_distinct_names(names, names, "given")
  columns
}

given_rows <- function(given, schema) {
  columns <- given_columns(names(given), schema)
  values <- matrix(NA_real_, table_height(given), length(schema$names))
  for (i in seq_along(columns)) {
    values[, columns[i]] <- encode_given(.subset2(given, i), columns[i], schema)
  }
  new_condition(values, schema, array(col(values) %in% columns, dim(values)), by_row = TRUE)
}

encode_given <- function(value, column, schema) {
  name <- schema$names[column]
  description <- schema$columns[[column]]
  codes <- encode_column(plain_column(value, name, "given"), description, name, "given")
  unseen <- description$kind == "label" & codes %in% 0
  if (any(unseen)) {
    abort_unmet(
      paste(describe(unique(as.character(value[unseen]))), "in column", code(name)),
      "no training row has it"
    )
  }
  codes
}

# Narrows a column to these values. Earlier conditions on it still hold.
allow_values <- function(condition, column, value) {
  allowed <- unique(encode_given(value, column, condition$schema))
  earlier <- vapply(condition$sets, function(set) set$column == column, NA)
  for (set in condition$sets[earlier]) allowed <- intersect(allowed, set$allowed)
  if (condition$fixed[column]) allowed <- intersect(allowed, condition$values[column])
  condition$sets[earlier] <- NULL
  if (length(allowed) == 0) {
    abort_unmet(paste("on", name_columns(condition$schema$names[column])), "it contradicts itself")
  } else if (length(allowed) == 1) {
    condition$values[column] <- allowed
    condition$fixed[column] <- TRUE
  } else {
    condition$sets <- c(condition$sets, list(list(column = column, allowed = allowed)))
  }
  condition
}

call_name <- function(expr) {
  if (is.call(expr) && is.name(expr[[1]])) as.character(expr[[1]]) else ""
}

# The parts of `a & (b & c)`.
conjuncts <- function(expr) {
  if (call_name(expr) %in% c("&", "&&", "(")) {
    do.call(c, lapply(as.list(expr)[-1], conjuncts))
  } else {
    list(expr)
  }
}

# As all.vars(), but the `age` of `people$age` is no variable.
variables_of <- function(expr) {
  if (!is.call(expr)) {
    return(all.vars(expr))
  }
  parts <- if (call_name(expr) %in% c("$", "@")) as.list(expr)[2] else as.list(expr)[-1]
  unique(as.character(unlist(lapply(parts, variables_of))))
}

add_term <- function(condition, term, env) {
  schema <- condition$schema
  columns <- which(schema$names %in% variables_of(term))
  if (length(columns) == 0) {
    given_columns(Filter(function(name) !exists(name, env), variables_of(term)), schema)
    abort("`given` has the term ", code(deparse1(term)), ", which reads no column.")
  }
  simple <- if (length(columns) == 1) as_comparison(term, schema, columns, env)
  if (isTRUE(simple$relation %in% c("==", "%in%"))) {
    return(allow_values(condition, columns, simple$value))
  }
  # Copies, so that a stored condition neither changes later nor holds on to the caller's frame.
  outside <- mget(setdiff(all.names(term), schema$names), env, "any", list(NULL), inherits = TRUE)
  constants <- Filter(function(value) !is.null(value) && !is.primitive(value), outside)
  test <- list(expr = term, constants = constants, columns = columns)
  condition$tests <- c(condition$tests, list(test))
  if (!is.null(simple) && !is_discrete(schema)[columns]) {
    end <- encode_given(simple$value, columns, schema)
    ends <- if (simple$relation %in% c("<", "<=")) c(-Inf, end) else c(end, Inf)
    range <- list(column = columns, lower = ends[1], upper = ends[2])
    condition$ranges <- c(condition$ranges, list(range))
  }
  condition
}

# Each relation, and the one that holds with its sides swapped.
mirrored_relations <- c("==" = "==", "<" = ">", "<=" = ">=", ">" = "<", ">=" = "<=", "%in%" = NA)

# list(relation, value) for a term that relates a column to a constant of its own kind, or NULL.
as_comparison <- function(term, schema, column, env) {
  own <- as.name(schema$names[column])
  kind <- schema$kinds[column]
  if (identical(term, call("is.na", own))) {
    return(list(relation = "==", value = NA))
  }
  if (kind == "logical" && (identical(term, own) || identical(term, call("!", own)))) {
    return(list(relation = "==", value = is.name(term)))
  }
  relation <- call_name(term)
  if (!relation %in% names(mirrored_relations) || length(term) != 3) {
    return(NULL)
  }
  side <- match(TRUE, vapply(as.list(term)[2:3], identical, NA, own))
  if (is.na(side) || schema$names[column] %in% variables_of(term[[4 - side]])) {
    return(NULL)
  }
  relation <- if (side == 1) relation else mirrored_relations[[relation]]
  value <- evaluate_given(term[[4 - side]], NULL, env)
  sized <- if (relation %in% "%in%") length(value) > 0 else length(value) == 1 && !anyNA(value)
  if (!is.na(relation) && sized && is.atomic(value) && column_kind(value, "", "given") == kind) {
    list(relation = relation, value = value)
  }
}

evaluate_given <- function(expr, data, env) {
  tryCatch(eval(expr, data, env), error = function(error) {
    abort("`given` fails at ", code(deparse1(expr)), ": ", conditionMessage(error))
  })
}

# A logical matrix: whether each row of `x` meets each set and test. Rows are judged as the user
# would get them, so a column of whole numbers is rounded first.
meets_terms <- function(given, x) {
  schema <- given$schema
  shown <- function(j) decode_column(x, schema$columns[[j]], TRUE, j)
  sets <- lapply(given$sets, function(set) as_recorded(x, set$column, schema) %in% set$allowed)
  tests <- lapply(given$tests, function(test) {
    data <- stats::setNames(lapply(test$columns, shown), schema$names[test$columns])
    met <- evaluate_given(test$expr, c(data, test$constants), baseenv())
    if (!is.logical(met) || length(met) != if (length(data) > 0) nrow(x) else 1) {
      abort(
        "`given` must be TRUE or FALSE for each row, but ", code(deparse1(test$expr)), " gives ",
        describe(met), "."
      )
    }
    check_row_by_row(test, data, met)
    rep_len(!is.na(met) & met, nrow(x))
  })
  matrix(as.logical(unlist(c(sets, tests))), nrow(x))
}

# `age > median(age)` would depend on how the draws are batched. It shows in a row that is judged
# otherwise when alone.
check_row_by_row <- function(test, data, met) {
  for (row in stats::na.omit(match(c(TRUE, FALSE), met))) {
    alone <- evaluate_given(test$expr, c(lapply(data, `[`, row), test$constants), baseenv())
    if (!identical(as.vector(alone), met[[row]])) {
      abort(
        "`given` must judge each row alone, but ", code(deparse1(test$expr)), " depends on the ",
        "other draws. Take a summary from your data, as in `~ age > median(people$age)`."
      )
    }
  }
}

# Column `j` of `x`, rounded as it would be for the user.
as_recorded <- function(x, j, schema) {
  if (is_rounded(schema$columns[[j]])) round(x[, j]) else x[, j]
}

is_rounded <- function(description) {
  identical(description$type, "integer") || description$kind == "date"
}

# A density can be conditioned on any value, but a draw would come back with it rounded.
check_drawable <- function(given) {
  for (j in if (!is.null(given)) fixed_columns(given)) {
    row <- match(TRUE, as_recorded(given$values, j, given$schema) != given$values[, j])
    if (!is.na(row)) {
      abort_unmet(
        code(paste(given$schema$names[j], "==", describe(given$values[row, j]))),
        "draws of that column are whole numbers"
      )
    }
  }
}

# Whether each row of `x` has the fixed cells of those `rows` of the condition, in a column for each
# column that has any. A rule's arithmetic may miss a value by rounding error.
meets_cells <- function(given, x, rows) {
  met <- lapply(fixed_columns(given), function(j) {
    wanted <- given$values[rows, j]
    near <- function(values) {
      (values == wanted | abs(values - wanted) <= 1e-14 * abs(values)) %in% TRUE
    }
    !given$fixed[rows, j] | near(x[, j]) | near(as_recorded(x, j, given$schema)) |
      (is.na(wanted) & is.na(x[, j]))
  })
  matrix(as.logical(unlist(met)), nrow(x))
}

fixed_columns <- function(given) {
  which(colSums(given$fixed) > 0)
}

# The sets and tests of a one-row condition, for the table without its fixed columns.
without_fixed <- function(given) {
  free <- which(!given$fixed)
  schema <- given$schema
  rest <- new_condition(given$values[, free, drop = FALSE], marginal_schema(schema, free))
  move <- function(terms) {
    terms <- lapply(terms, function(term) replace(term, "column", match(term$column, free)))
    Filter(function(term) !is.na(term$column), terms)
  }
  rest[c("sets", "ranges")] <- lapply(given[c("sets", "ranges")], move)
  rest$tests <- lapply(given$tests, function(test) {
    for (j in setdiff(test$columns, free)) {
      test$constants[[schema$names[j]]] <- decode_column(given$values, schema$columns[[j]], TRUE, j)
    }
    replace(test, "columns", list(which(free %in% test$columns)))
  })
  rest
}

# A one-row condition together with `inner`, a condition on these of its `columns`.
join_conditions <- function(given, inner, columns) {
  for (part in c("values", "fixed")) {
    given[[part]] <- given[[part]][rep(1, nrow(inner$values)), , drop = FALSE]
    given[[part]][, columns] <- inner[[part]]
  }
  for (part in c("sets", "ranges", "tests")) {
    name <- if (part == "tests") "columns" else "column"
    move <- function(term) replace(term, name, list(columns[term[[name]]]))
    given[[part]] <- c(given[[part]], lapply(inner[[part]], move))
  }
  replace(given, c("by_row", "complete"), inner[c("by_row", "complete")])
}

# The columns that a condition's sets and tests read.
term_columns <- function(given) {
  unique(unlist(c(lapply(given$sets, `[[`, "column"), lapply(given$tests, `[[`, "columns"))))
}

# The terms in words, in the order of meets_cells() and then meets_terms(), for one row.
describe_terms <- function(given, row = 1) {
  schema <- given$schema
  term <- function(j, codes) {
    values <- decode_column(codes, schema$columns[[j]], round = FALSE)
    if (schema$kinds[j] == "logical") values <- as.logical(values)
    if (is.object(values)) values <- as.character(values)
    paste(schema$names[j], if (length(codes) == 1) "==" else "%in%", describe(values))
  }
  c(
    vapply(fixed_columns(given), function(j) term(j, given$values[row, j]), ""),
    vapply(given$sets, function(set) term(set$column, set$allowed), ""),
    vapply(given$tests, function(test) deparse1(test$expr), "")
  )
}

abort_unmet <- function(text, reason = "the fit gives it no probability") {
  stop(errorCondition(
    paste0("The condition ", text, " cannot be met: ", reason, "."),
    class = c("discern_unmet_condition", "discern_error"), call = NULL
  ))
}
