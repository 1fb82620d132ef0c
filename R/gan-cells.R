# From a table's values to the networks' cells, by a coding (see gan-coding.R). Cells are two
# matrices, `numbers` and `levels`. Levels count from 0, with -1 for a value never seen.

encode_levels <- function(values, coding) {
  levels <- vapply(coding$factors, function(factor) {
    x <- values[, factor$column]
    place <- match(if (factor$is_mask) is.na(x) else x, factor$values, 0)
    pmin.int(place, length(factor$shares)) - 1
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
      core_network_output(coding$whiten, rest, new_job("Whitening"))
    } else {
      add_effects(rest, levels, coding)
    }
  }
  list(numbers = scores, levels = levels)
}
