# How a table's values become the cells that the networks see (gan-cells.R), and how cells become
# values again (src/gan/coding.cpp). A coding has
#   relations, orderings, gaps, clamp  the rules between columns (see gan-relations.R)
#   numbers    the numeric columns
#   margins    their distributions (see gan-margin.R)
#   masks      for each, the factor that says whether it is NA, or 0
#   colour, whiten  see gan-scores.R. These and the margins are NULL if numbers go in as they are.
#   factors    each a `column`, its `values` in order of level, and the levels' `shares`. If it
#              `is_mask`, its values say whether the column is NA.
#   sequence, exclusions  see gan-factor-tree.R

fit_coding <- function(values, schema, transform) {
  labelled <- is_discrete(schema)
  for (j in which(schema$kinds == "label")) {
    check_not_identifier(values[, j], schema$names[j])
  }
  if (transform == "none") {
    check_bare_numbers(values, labelled, schema)
    return(check_coded_width(c(new_rules(), list(
      numbers = which(!labelled), masks = integer(sum(!labelled)),
      factors = lapply(which(labelled), function(j) fit_factor(values[, j], j))
    ))))
  }

  margins <- lapply(seq_along(labelled), function(j) {
    if (!labelled[j] && !all(is.na(values[, j]))) fit_margin(values[, j])
  })
  coding <- find_rules(values, schema, margins)
  values <- remove_relations(values, coding$relations)
  free <- setdiff(seq_along(labelled), determined_columns(coding$relations))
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
  fit_whitening(link_factors(check_coded_width(coding), values), values)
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
  list(numbers = length(coding$numbers), levels = lengths(lapply(coding$factors, `[[`, "shares")))
}

# The rarest values of a long factor share its last level, which `pool_breaks` divides among them.
fit_factor <- function(x, column, is_mask = FALSE) {
  most_levels <- 100L
  values <- sort(unique(x), na.last = TRUE)
  shares <- tabulate(match(x, values), length(values)) / length(x)
  pool <- 1
  if (length(values) > most_levels) {
    values <- values[order(-shares)]
    pool <- sort(shares, decreasing = TRUE)[-seq_len(most_levels - 1)]
    shares <- c(sort(shares, decreasing = TRUE)[seq_len(most_levels - 1)], sum(pool))
  }
  list(
    column = column, is_mask = is_mask, values = as.double(values), shares = shares,
    pool_breaks = utils::head(cumsum(pool), -1) / sum(pool), parent = 0L, chances = shares
  )
}

# Columns that are NA in the same rows share a mask. One that is NA just where its parents are needs
# none.
add_numbers <- function(coding, values, columns, margins) {
  absent <- lapply(columns, function(j) which(is.na(values[, j])))
  follow <- Filter(function(r) has_residual(r) && r$na_follows, coding$relations)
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
