# How a table's values become the cells that the networks see, and back. A coding has
#   relations  the columns that follow from others, and `orderings` (see gan-relations.R)
#   numbers    the numeric columns, each with its `margin` (NULL if it goes in as it is) and its
#              `mask`: the factor that says whether it is NA, or 0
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
    coding$numbers <- lapply(which(!labelled), function(j) list(column = j, mask = 0))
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
  coding$numbers <- Map(function(j, rows) {
    mask <- Position(function(owner) identical(absent[[owner]], rows), owners)
    list(column = j, margin = margins[[j]], mask = if (is.na(mask)) 0 else first + mask)
  }, columns, absent)
  masks <- lapply(columns[owners], function(j) fit_factor(is.na(values[, j]), j, is_mask = TRUE))
  coding$factors <- c(coding$factors, masks)
  coding
}

# A matrix of levels from 0, with -1 for a value that was never seen.
encode_levels <- function(values, coding) {
  levels <- vapply(coding$factors, function(factor) {
    x <- values[, factor$column]
    c(0, factor$level)[match(if (factor$is_mask) is.na(x) else x, factor$values, 0) + 1] - 1
  }, double(nrow(values)))
  matrix(levels, nrow(values))
}

# The cells, with a column for each row. Unless `whiten`, the numbers are plain normal scores.
encode_cells <- function(values, coding, random = FALSE, whiten = TRUE) {
  values <- remove_relations(values, coding$relations)
  levels <- encode_levels(values, coding)
  scores <- score_numbers(values, coding, random)
  if (!is.null(coding$whiten)) {
    explained <- factor_effects(levels, coding)
    rest <- fill_scores(scores - explained, coding, random)
    scores <- if (whiten) multiply_scores(rest, coding$whiten) else rest + explained
  }
  t(cbind(scores, levels))
}

# From here on, `cells` are as the generator draws them, with a row for each draw.
cell_scores <- function(cells, coding) {
  is_number <- seq_len(ncol(cells)) <= length(coding$numbers)
  scores <- cells[, is_number, drop = FALSE]
  if (is.null(coding$colour)) {
    return(scores)
  }
  multiply_scores(scores, coding$colour) + factor_effects(cells[, !is_number, drop = FALSE], coding)
}

absent_rows <- function(cells, coding, number) {
  if (number$mask > 0) which(cells[, length(coding$numbers) + number$mask] == 1) else integer()
}

# For each numeric column, the map from a generator's scores to the data's margin.
match_margins <- function(cells, coding) {
  scores <- cell_scores(cells, coding)
  Map(function(number, j) {
    absent <- absent_rows(cells, coding, number)
    present <- if (length(absent) %in% seq_len(nrow(cells) - 100)) -absent else TRUE
    if (!is.null(number$margin)) match_margin(scores[present, j], number$margin)
  }, coding$numbers, seq_along(coding$numbers))
}

decode_cells <- function(cells, coding, maps) {
  values <- matrix(NA_real_, nrow(cells), coding$width)
  scores <- cell_scores(cells, coding)
  for (j in seq_along(coding$numbers)) {
    number <- coding$numbers[[j]]
    x <- scores[, j]
    if (!is.null(number$margin)) {
      x <- snap_to_grid(core_interpolate(x, maps[[j]]$score, maps[[j]]$value), number$margin$grid)
    }
    x[absent_rows(cells, coding, number)] <- NA
    values[, number$column] <- x
  }
  for (f in seq_along(coding$factors)) {
    factor <- coding$factors[[f]]
    if (!factor$is_mask) {
      values[, factor$column] <- decode_factor(cells[, length(coding$numbers) + f] + 1, factor)
    }
  }
  restore_relations(values, coding$relations)
}

decode_factor <- function(level, factor) {
  last <- max(factor$level)
  chosen <- match(seq_len(last), factor$level)[level]
  pool <- which(factor$level == last)
  if (length(pool) > 1) {
    rows <- which(level == last)
    chosen[rows] <- pool[sample.int(length(pool), length(rows), TRUE, factor$shares[pool])]
  }
  factor$values[chosen]
}
