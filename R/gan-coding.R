# How a table's values are to become the cells that the networks see (see gan-cells.R). A coding has
#   relations  the columns that follow from others, and `orderings` (see gan-relations.R)
#   numbers    the numeric columns
#   margins    their distributions (see gan-margin.R); NULL if they go in as they are
#   masks      for each, the factor that says whether it is NA, or 0
#   effects, colour, whiten  see gan-scores.R; NULL if the numbers go in as they are
#   factors    each a `column`, the `values` that it takes, their `shares`, and the `level` that
#              stands for each. If it `is_mask`, its values say whether the column is NA.

fit_coding <- function(values, schema, transform) {
  kinds <- schema$kinds
  labelled <- is_discrete(schema)
  for (j in which(kinds == "label")) {
    check_not_identifier(values[, j], schema$names[j])
  }
  coding <- list(width = ncol(values), relations = list(), orderings = matrix(0L, 2, 0))
  if (transform == "none") {
    check_bare_numbers(values, labelled, schema)
    coding$numbers <- which(!labelled)
    coding$masks <- integer(sum(!labelled))
    coding$factors <- lapply(which(labelled), function(j) fit_factor(values[, j], j))
    return(check_coded_width(coding))
  }

  margins <- lapply(seq_along(kinds), function(j) {
    if (!labelled[j] && !all(is.na(values[, j]))) fit_margin(values[, j])
  })
  coding$orderings <- find_orderings(values, kinds)
  coding$relations <- find_relations(values, labelled, margins)
  values <- remove_relations(values, coding$relations)
  free <- setdiff(seq_along(kinds), determined_columns(coding$relations))
  for (relation in Filter(has_residual, coding$relations)) {
    margins[[relation$column]] <- fit_margin(values[, relation$column])
  }
  binary <- vapply(free, function(j) length(unique(values[, j])) <= 2, TRUE)
  discrete <- free[labelled[free] | binary]
  # The networks need a cell, even if every column is constant.
  if (length(free) == 0) {
    discrete <- 1
  }
  coding$factors <- lapply(discrete, function(j) fit_factor(values[, j], j))
  coding <- add_numbers(coding, values, setdiff(free, discrete), margins)
  fit_whitening(check_coded_width(coding), values)
}

# Drawing such a column could only hand out the names or numbers that are in the data.
check_not_identifier <- function(x, name) {
  counts <- tabulate(x)
  if (length(counts) > 50 && sum(counts == 1) > 0.9 * sum(counts)) {
    abort(
      "Column ", code(name), " of `x` has ", format_count(length(counts)), " distinct labels in ",
      count_of(sum(counts), "row"), ", so draws would repeat its identifiers. Drop it, or pool ",
      "its rare values."
    )
  }
}

check_bare_numbers <- function(values, labelled, schema) {
  incomplete <- !labelled & is.na(colSums(values))
  if (any(incomplete)) {
    abort(
      "`x` has NA in ", name_columns(schema$names[incomplete]), ", which `transform = \"none\"` ",
      "cannot represent. Use `transform = \"auto\"`."
    )
  }
}

check_coded_width <- function(coding) {
  width <- length(coding$numbers) + sum(coded_layout(coding)$levels)
  check_limit(width, limits$gan_width, "`x` has", "numeric columns and levels in all")
  coding
}

coded_layout <- function(coding) {
  levels <- vapply(coding$factors, function(factor) max(factor$level), 0L)
  list(numbers = length(coding$numbers), levels = levels)
}

fit_factor <- function(x, column, is_mask = FALSE) {
  most_levels <- 100L
  values <- sort(unique(x), na.last = TRUE)
  shares <- tabulate(match(x, values), length(values)) / length(x)
  # The rarest values of a long factor share its last level.
  level <- seq_along(values)
  if (length(values) > most_levels) {
    level <- pmin(rank(-shares, ties.method = "first"), most_levels)
  }
  list(column = column, is_mask = is_mask, values = values, shares = shares, level = level)
}

level_shares <- function(coding) {
  as.double(unlist(lapply(coding$factors, function(factor) rowsum(factor$shares, factor$level))))
}

# Columns that are NA in the same rows share a mask. One that is NA just where its parents are needs
# none.
add_numbers <- function(coding, values, columns, margins) {
  absent <- lapply(columns, function(j) which(is.na(values[, j])))
  follow <- Filter(function(r) has_residual(r) && isTRUE(r$na_follows), coding$relations)
  absent[columns %in% vapply(follow, `[[`, 0, "column")] <- list(integer())
  owners <- which(!duplicated(absent) & lengths(absent) > 0)
  first <- length(coding$factors)
  coding$numbers <- columns
  coding$margins <- join_margins(margins[columns])
  coding$masks <- vapply(absent, function(rows) {
    first + Position(function(owner) identical(absent[[owner]], rows), owners, nomatch = -first)
  }, 0L)
  masks <- lapply(columns[owners], function(j) fit_factor(is.na(values[, j]), j, is_mask = TRUE))
  coding$factors <- c(coding$factors, masks)
  coding
}
