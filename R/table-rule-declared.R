# Rules that the user declares: `~ condition`, or `column ~ definition`. A rule keeps its
# `expression`, the `descriptions` of the columns that it reads, and the other `objects` that it
# names. It keeps no environment, since that may hold the data.

check_declared_rules <- function(rules) {
  rules <- if (inherits(rules, "formula")) list(rules) else rules
  if (!is.null(rules) && (!is.list(rules) || !all(vapply(rules, inherits, NA, "formula")))) {
    abort_expected("rules", "a list of formulas, such as `list(~ end >= start)`", rules)
  }
  unname(rules)
}

add_declared_rule <- function(search, formula) {
  schema <- search$schema
  text <- deparse1(formula, collapse = " ")
  expression <- formula[[length(formula)]]
  expression <- fold_constants(
    expression, environment(formula), c(schema$names, bound_names(expression))
  )
  parents <- which(schema$names %in% names_read(expression))
  rule <- list(
    kind = "declared", text = text, parents = parents, expression = expression,
    descriptions = stats::setNames(schema$columns[parents], schema$names[parents]),
    objects = named_objects(expression, environment(formula), schema$names)
  )
  unknown <- setdiff(names_read(expression), c(schema$names, bound_names(expression)))
  unknown <- unknown[!vapply(unknown, exists, NA, envir = environment(formula))]
  if (length(unknown) > 0) {
    abort_rule(rule, "names ", name_columns(unknown), ", which is not among those modelled.")
  }
  if (length(formula) == 3) {
    rule$column <- match(if (is.name(formula[[2]])) as.character(formula[[2]]), schema$names)
    if (!isTRUE(rule$column > 0)) {
      abort_rule(rule, "must have the name of a modelled column on its left.")
    }
    if (!can_define(search, rule$column, parents)) {
      abort_rule(rule, "defines a column by itself, or one that another rule defines.")
    }
    rule$target <- schema$columns[[rule$column]]
    predicted <- evaluate_declared(rule, search$values)
    actual <- search$values[, rule$column]
    rule$total <- sum(is.na(predicted) != is.na(actual)) <= most_holes
    judged <- differ(predicted, actual)
  } else {
    judged <- !evaluate_declared(rule, search$values)
  }
  check_row_wise(rule, search$values)
  # Rare text is no longer there to be judged.
  for (j in parents) {
    judged[search$values[, j] %in% other_code(schema, j)] <- NA
  }
  broken <- sum(judged, na.rm = TRUE)
  if (broken > sum(!is.na(judged)) / 2) {
    abort_rule(
      rule, "is broken by ", format_count(broken), " of ", count_of(length(judged), "row"),
      ". Correct it, or drop those rows."
    )
  }
  if (broken > 0) {
    inform("The rule ", code(text), " is broken by ", count_of(broken, "row"), ". Draws keep it.")
  }
  add_rule(search, rule)
}

abort_rule <- function(rule, ...) {
  abort("The rule ", code(rule$text), " ", ...)
}

# Draws come in batches of any size, so a row's result must not depend on the others.
check_row_wise <- function(rule, values) {
  whole <- evaluate_declared(rule, values)
  lowest <- order(values[, c(rule$parents, 1)[1]])[seq_len(nrow(values) %/% 2)]
  for (rows in list(lowest, rev(seq_along(whole)[-lowest]))) {
    if (!isTRUE(all.equal(evaluate_declared(rule, values[rows, , drop = FALSE]), whole[rows]))) {
      abort_rule(rule, "must work row by row, but a row's result depends on the other rows.")
    }
  }
}

# The variables of an expression, less the names that follow `$`.
names_read <- function(expression) {
  if (!is.call(expression)) {
    return(all.vars(expression))
  }
  parts <- as.list(expression)[if (identical(expression[[1]], quote(`$`))) 2 else -1]
  unique(unlist(lapply(parts, names_read)))
}

# Names that an expression binds itself.
bound_names <- function(expression) {
  if (!is.call(expression)) {
    return(NULL)
  }
  own <- switch(deparse1(expression[[1]]),
    "function" = names(expression[[2]]),
    "<-" = all.vars(expression[[2]])
  )
  c(own, unlist(lapply(as.list(expression)[-1], bound_names)))
}

# Puts its value in the place of each call that reads none of the `variables`, so that a rule which
# takes a number from a table does not keep the table.
fold_constants <- function(expression, envir, variables) {
  if (!is.call(expression) || identical(expression[[1]], quote(`function`))) {
    return(expression)
  }
  read <- names_read(expression)
  if (length(read) > 0 && !any(read %in% variables) && all(vapply(read, exists, NA, envir))) {
    return(eval(expression, envir))
  }
  for (k in which(vapply(as.list(expression), is.call, NA))) {
    expression[k] <- list(fold_constants(expression[[k]], envir, variables))
  }
  expression
}

# The objects that an expression names, other than those of base R and those `passed` over. The
# user's own functions come without their environments, and with what they name in turn.
named_objects <- function(expression, envir, passed) {
  objects <- list()
  for (name in setdiff(all.names(expression), passed)) {
    object <- get0(name, envir)
    if (name %in% names(objects) || is.null(object)) next
    if (identical(object, get0(name, baseenv()))) next
    if (is_own_function(object)) {
      known <- c(passed, names(objects), name, names(formals(object)))
      objects <- c(objects, named_objects(body(object), environment(object), known))
      object <- utils::removeSource(object)
      environment(object) <- baseenv()
    }
    objects[[name]] <- object
  }
  objects
}

is_own_function <- function(object) {
  typeof(object) == "closure" && !isNamespace(environment(object))
}

# A logical for each row or, for a definition, its encoded value.
evaluate_declared <- function(rule, values) {
  scope <- new.env(parent = baseenv())
  list2env(lapply(rule$objects, function(object) {
    if (is_own_function(object)) `environment<-`(object, scope) else object
  }), scope)
  columns <- Map(decode_column, list(values), rule$descriptions, TRUE, rule$parents)
  names(columns) <- names(rule$descriptions)
  result <- withCallingHandlers(
    suppressWarnings(eval(rule$expression, columns, scope)),
    error = function(error) abort_rule(rule, "failed: ", conditionMessage(error))
  )
  if (!length(result) %in% c(1, nrow(values)) || (is.null(rule$column) && !is.logical(result))) {
    wanted <- if (is.null(rule$column)) "TRUE or FALSE" else "a value"
    abort_rule(rule, "must give ", wanted, " for each row, not ", describe(result), ".")
  }
  if (!is.null(rule$column)) {
    result <- encode_column(
      plain_column(result, rule$text, "rules"), rule$target, rule$text, "rules"
    )
  }
  rep_len(as.vector(result), nrow(values))
}

# A definition fails where it gives a label that the column lacks, or no finite number.
restore_declared <- function(rule, values) {
  x <- evaluate_declared(rule, values)
  list(
    column = x, broken = which(is.infinite(x) | is.nan(x) | (rule$target$kind == "label" & x == 0))
  )
}
