# `group ~ columns`: the two groups of one table as two samples.

# Returns the arguments `real`, `fake` and `sampling`, and the `names` of the groups.
split_by_formula <- function(formula, data, sampling) {
  if (length(formula) != 3) {
    abort("The formula must have the group on its left, as in `group ~ .`.")
  }
  if (!is.data.frame(data)) {
    abort_expected("data", "a data frame", data)
  }
  evaluate <- function(term) {
    values <- withCallingHandlers(eval(term, data, environment(formula)), error = function(error) {
      abort("The formula's ", code(deparse1(term)), " failed: ", conditionMessage(error))
    })
    if (NROW(values) != nrow(data)) {
      abort_expected(deparse1(term), "a value for each row of `data`", values)
    }
    values
  }
  group <- read_group(evaluate(formula[[2]]), deparse1(formula[[2]]))
  named <- unlist(Filter(is_column_name, sampling[c("weights", "cluster")]))
  terms <- compared_terms(formula[[3]], setdiff(names(data), all.vars(formula[[2]])))
  table <- list2DF(lapply(terms[!names(terms) %in% named], evaluate), nrow(data))
  rows <- unname(split(seq_along(group), group))
  for (name in c("weights", "cluster")) {
    values <- design_column(data, sampling[[name]], name, "data")
    sampling[name] <- list(if (!is.null(values)) lapply(rows, function(own) values[own]))
  }
  list(
    real = take_rows(table, rows[[1]]), fake = take_rows(table, rows[[2]]), sampling = sampling,
    names = levels(group)
  )
}

read_group <- function(values, name) {
  if (anyNA(values)) {
    abort(code(name), " has NA in ", count_of(sum(is.na(values)), "row"), ". Drop those rows.")
  }
  group <- factor(values)
  if (nlevels(group) != 2) {
    abort(code(name), " must have 2 distinct values, not ", format_count(nlevels(group)), ".")
  }
  group
}

# The expressions that `+` and `-` leave, by name. `.` stands for the columns named `others`.
compared_terms <- function(side, others) {
  operator <- if (is.call(side)) deparse1(side[[1]]) else ""
  if (identical(side, quote(.))) {
    sapply(others, as.name, simplify = FALSE)
  } else if (operator == "(") {
    compared_terms(side[[2]], others)
  } else if (operator %in% c("+", "-") && length(side) == 3) {
    left <- compared_terms(side[[2]], others)
    right <- compared_terms(side[[3]], others)
    absent <- if (operator == "-") setdiff(names(right), names(left))
    if (length(absent) > 0) {
      abort("The formula drops ", enumerate(code(absent)), ", which it does not hold.")
    }
    c(left[!names(left) %in% names(right)], if (operator == "+") right)
  } else if (operator %in% c("*", ":", "|")) {
    abort("Join the formula's columns with `+`, not ", code(operator), ": interactions are found.")
  } else {
    stats::setNames(list(side), if (is.name(side)) as.character(side) else deparse1(side))
  }
}
