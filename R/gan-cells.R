# From a table's values to the networks' cells and back, by a coding (see gan-coding.R). Cells are
# two matrices, `numbers` and `levels`. Levels count from 0, with -1 for a value never seen.

encode_levels <- function(values, coding) {
  levels <- vapply(coding$factors, function(factor) {
    x <- values[, factor$column]
    c(0, factor$level)[match(if (factor$is_mask) is.na(x) else x, factor$values, 0) + 1] - 1
  }, double(nrow(values)))
  matrix(levels, nrow(values))
}

# Unless `whiten`, the numbers are plain normal scores.
encode_cells <- function(values, coding, random = FALSE, whiten = TRUE) {
  values <- remove_relations(values, coding$relations)
  levels <- encode_levels(values, coding)
  scores <- score_numbers(values, coding, random)
  if (!is.null(coding$whiten) && (whiten || anyNA(scores))) {
    rest <- fill_scores(add_effects(scores, levels, coding, -1), coding, random)
    scores <- if (whiten) {
      multiply_scores(rest, coding$whiten)
    } else {
      add_effects(rest, levels, coding)
    }
  }
  list(numbers = scores, levels = levels)
}

cell_rows <- function(cells, rows) {
  lapply(cells, function(part) part[rows, , drop = FALSE])
}

# The normal scores of drawn cells, with NA where a mask says so. A column is left whole if that
# would leave it under `fewest` scores.
cell_scores <- function(cells, coding, fewest = 0) {
  if (is.null(coding$colour)) {
    return(cells$numbers)
  }
  scores <- add_effects(multiply_scores(cells$numbers, coding$colour), cells$levels, coding)
  for (mask in setdiff(coding$masks, 0)) {
    absent <- which(cells$levels[, mask] == 1)
    if (nrow(scores) - length(absent) >= fewest) {
      scores[absent, coding$masks == mask] <- NA
    }
  }
  scores
}

# The map from a generator's scores to the data's margins: the score at each of their knots.
match_margins <- function(cells, coding) {
  core_match_margins(cell_scores(cells, coding, fewest = 100), coding$margins, new_job("Matching"))
}

decode_cells <- function(cells, coding, map) {
  scores <- cell_scores(cells, coding)
  if (is.null(coding$margins)) {
    values <- matrix(NA_real_, nrow(scores), coding$width)
    values[, coding$numbers] <- scores
  } else {
    values <- core_margin_values(
      scores, coding$numbers, coding$width, coding$margins, map, new_job("Drawing")
    )
  }
  for (f in seq_along(coding$factors)) {
    factor <- coding$factors[[f]]
    if (!factor$is_mask) {
      values[, factor$column] <- decode_factor(cells$levels[, f] + 1, factor)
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
