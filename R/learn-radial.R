# A learner (see learn-learners.R) that sees only how far each row is from the centre of all, by the
# Mahalanobis distance. Heavy joint tails, or rows that are all too typical, show there although
# they leave only a trace in each column. Where a split asks for an `axis`, the distance is along
# the one direction in which the samples' spreads differ most.
learn_radial <- function(samples, splits) {
  frames <- lapply(splits, radial_frame, samples = samples)
  row_sets <- Map(frames, splits, f = function(frame, split) {
    if (is.null(frame)) integer() else thin_rows(samples, split$rows, 20000)
  })
  schema <- numeric_schema(1)
  tasks <- Map(log_ratios_at(frames, samples$x, row_sets), row_sets, f = function(radii, rows) {
    if (length(rows) > 0) {
      task <- list(x = cbind(radii), y = samples$y[rows], weights = samples$weights[rows])
      task$rows <- seq_along(rows)
      c(task, list(features = design_features(task$x, task$rows, schema)))
    }
  })
  Map(frames, fit_polynomials(tasks), f = function(frame, inner) {
    if (!is.null(inner)) c(frame, list(inner = inner))
  })
}

# A model that gives the distance itself, until it is given an `inner` model of that.
radial_frame <- function(samples, split) {
  features <- plain_features(split$features, split$columns)
  lines <- select_features(features, is_line(features))
  if (!feature_count(lines) %in% 2:100) {
    return(NULL)
  }
  rows <- thin_rows(samples, split$rows, 20000)
  values <- core_feature_matrix(lines, samples$x, rows)
  weights <- samples$weights[rows]
  whitening <- backsolve(chol(second_moments(values, weights)), diag(ncol(values)))
  if (isTRUE(split$axis)) {
    side <- function(own) second_moments(values[own, , drop = FALSE], weights[own])
    gap <- side(samples$y[rows] == 1) - side(samples$y[rows] == 0)
    axes <- eigen(crossprod(whitening, gap %*% whitening), symmetric = TRUE)
    whitening <- whitening %*% axes$vectors[, which.max(abs(axes$values))]
  }
  lines <- stored_features(lines)
  list(kind = "radial", columns = columns_read(lines), features = lines, whitening = whitening)
}

# The ridge is larger where the rows are too few to trust the smallest eigenvalues.
second_moments <- function(values, weights) {
  if (!is.null(weights)) {
    values <- values * sqrt(weights / mean(weights))
  }
  cross_products(values) / nrow(values) + diag(ncol(values) / nrow(values) + 1e-3, ncol(values))
}
