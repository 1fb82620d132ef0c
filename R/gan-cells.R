# From rows as a generator sees them to the networks' cells, by a coding (see gan-coding.R). Cells
# are two matrices, `numbers` and `levels`. Levels count from 0, with -1 for a value never seen.

is_mask <- function(factor) {
  length(factor$spikes) > 0
}

match_spikes <- function(x, spikes) {
  match(replace(x, is.na(x), NA), spikes, 0L)
}

# For each row and factor, the place of its value among the factor's, or 0.
encode_places <- function(values, coding) {
  places <- vapply(coding$factors, function(factor) {
    x <- values[, factor$column]
    match(if (is_mask(factor)) match_spikes(x, factor$spikes) else x, factor$values, 0L)
  }, integer(nrow(values)))
  matrix(places, nrow(values))
}

# The networks' levels at those places, from 1.
levels_at <- function(places, coding) {
  for (f in seq_along(coding$factors)) {
    sizes <- coding$factors[[f]][["sizes"]]
    if (!is.null(sizes)) {
      places[, f] <- c(0L, rep.int(seq_along(sizes), sizes))[places[, f] + 1L]
    }
  }
  places
}

# Unless `whiten`, the numbers are plain normal scores.
encode_cells <- function(values, coding, random = FALSE, whiten = TRUE) {
  places <- encode_places(values, coding)
  scores <- score_numbers(values, coding, random)
  if (!is.null(coding$whiten) && (whiten || anyNA(scores))) {
    rest <- fill_scores(add_effects(scores, places, coding, -1), coding, random)
    scores <- if (whiten) {
      core_network_output(coding$whiten, rest, new_job("Whitening"))
    } else {
      add_effects(rest, places, coding)
    }
  }
  list(numbers = scores, levels = levels_at(places, coding) - 1)
}
