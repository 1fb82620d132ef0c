# For each column, the rise in held-out log loss when its values are shuffled among the rows.
permutation_importance <- function(samples, crossed) {
  stack <- crossed$stack
  members <- unname(crossed$members[stack$weights > 0])
  turns <- length(crossed$held_out)
  width <- ncol(samples$x)
  rows_a_turn <- max(1000, min(20000, 2e5 %/% width)) %/% turns

  rises <- vapply(seq_len(turns), function(turn) {
    rows <- thin_rows(samples, crossed$held_out[[turn]], rows_a_turn)
    # A small fold is shuffled several times over.
    rows <- rep(rows, ceiling(200 / length(rows)))
    blend <- new_blend(lapply(members, .subset2, turn), stack$weights[stack$weights > 0])
    x <- samples$x[rows, , drop = FALSE]
    loss_rises(blend, stack, x, samples$y[rows], samples$weights[rows])
  }, double(width))

  importance <- rowMeans(matrix(rises, width))
  ranked <- order(importance, decreasing = TRUE)
  list2DF(list(variable = samples$schema$names[ranked], importance = importance[ranked]))
}

loss_rises <- function(blend, stack, x, y, weights) {
  blend$columns <- columns_of(blend$models)
  totals <- c(blend_log_ratio(blend, x, seq_along(y)), shuffled_log_ratios(blend, x))
  # The limit keeps a few confident mistakes from outweighing many plain ones.
  losses <- balanced_loss(clamp(apply_stack(stack, totals), 5), y, weights)
  replace(double(ncol(x)), blend$columns, losses[-1] - losses[1])
}

# A column for each of the blend's `columns`: its log ratios when that one is shuffled.
shuffled_log_ratios <- function(blend, x) {
  order <- sample.int(nrow(x))
  if (!any(vapply(blend$models, is_foreign, NA))) {
    return(core_shuffled_log_ratios(blend, x, order, new_job("Ranking columns")))
  }
  vapply(blend$columns, function(j) {
    x[, j] <- x[order, j]
    blend_log_ratio(blend, x, seq_along(order))
  }, double(nrow(x)))
}
