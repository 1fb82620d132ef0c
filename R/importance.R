# For each column, the rise in held-out log loss when its values are shuffled among the rows.
permutation_importance <- function(samples, crossed) {
  stack <- crossed$stack
  members <- crossed$members[stack$weights > 0]
  weights <- stack$weights[stack$weights > 0]
  turns <- length(crossed$held_out)
  width <- ncol(samples$x)
  rows_a_turn <- max(1000, min(20000, 2e5 %/% width)) %/% turns
  job <- new_job("Ranking columns")

  rises <- vapply(seq_len(turns), function(turn) {
    rows <- thin_rows(samples, crossed$held_out[[turn]], rows_a_turn)
    # A small fold is shuffled several times over.
    rows <- rep(rows, ceiling(200 / length(rows)))
    x <- samples$x[rows, , drop = FALSE]
    y <- samples$y[rows]
    models <- lapply(members, .subset2, turn)
    score <- function(model) clamp(model_log_ratio(model, x, seq_along(y), job), max_log_ratio)
    # The limit keeps a few confident mistakes from outweighing many plain ones.
    loss <- function(scores) balanced_loss(clamp(apply_stack(stack, drop(scores %*% weights)), 5), y)
    scores <- vapply(models, score, double(length(y)))
    before <- loss(scores)
    shuffled <- sample.int(length(y))
    rise <- double(width)
    for (j in unique(unlist(lapply(models, .subset2, "columns")))) {
      x[, j] <- x[shuffled, j]
      readers <- vapply(models, function(model) j %in% model$columns, TRUE)
      changed <- scores
      changed[, readers] <- vapply(models[readers], score, double(length(y)))
      rise[j] <- loss(changed) - before
      x[, j] <- samples$x[rows, j]
    }
    rise
  }, double(width))

  importance <- rowMeans(matrix(rises, width))
  ranked <- order(importance, decreasing = TRUE)
  data.frame(variable = samples$schema$names[ranked], importance = importance[ranked])
}
