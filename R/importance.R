# For each column, the rise in held-out log loss when its values are shuffled among the rows.
permutation_importance <- function(samples, crossed) {
  release_memory(samples)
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
    models <- lapply(members, .subset2, turn)
    loss_rises(models, weights, stack, samples$x[rows, , drop = FALSE], samples$y[rows], job)
  }, double(width))

  importance <- rowMeans(matrix(rises, width))
  ranked <- order(importance, decreasing = TRUE)
  data.frame(variable = samples$schema$names[ranked], importance = importance[ranked])
}

loss_rises <- function(models, weights, stack, x, y, job) {
  score <- function(model) model_log_ratio(model, x, seq_along(y), job)
  loss <- function(scores) {
    total <- drop(matrix(clamp(scores, max_log_ratio), length(y)) %*% weights)
    # The limit keeps a few confident mistakes from outweighing many plain ones.
    balanced_loss(clamp(apply_stack(stack, total), 5), y)
  }
  scores <- vapply(models, score, double(length(y)))
  shuffled <- sample.int(length(y))
  rises <- double(ncol(x))
  columns <- unique(unlist(lapply(models, .subset2, "columns")))
  before <- if (length(columns) > 0) loss(scores)
  for (j in columns) {
    changed <- scores
    original <- x[, j]
    for (m in which(vapply(models, function(model) j %in% model$columns, TRUE))) {
      # Only the terms that read the column change, and a wide table has thousands that do not.
      partial <- models[[m]]$kind == "polynomial"
      part <- if (partial) polynomial_part(models[[m]], j) else models[[m]]
      rest <- if (partial) scores[, m] - score(part) else 0
      x[, j] <- original[shuffled]
      changed[, m] <- rest + score(part)
      x[, j] <- original
    }
    rises[j] <- loss(changed) - before
  }
  rises
}

polynomial_part <- function(model, column) {
  reads <- c(FALSE, colSums(model$features$columns == column) > 0)
  kept <- colSums(matrix(reads[model$terms + 1], nrow(model$terms))) > 0
  new_polynomial(model$terms[, kept, drop = FALSE], model$coefficients[kept], model$features)
}
