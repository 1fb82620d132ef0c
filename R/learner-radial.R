# A learner (see learners.R) that sees only how far each row is from the centre of all, by the
# Mahalanobis distance. Heavy joint tails, or rows that are all too typical, show there although
# they leave only a trace in each column.
learn_radial <- function(samples, splits, features) {
  lines <- select_features(features, is_line(features))
  if (!feature_count(lines) %in% 3:100) {
    return(NULL)
  }
  row_sets <- lapply(splits, function(split) thin_rows(samples, split$rows, 20000))
  values <- core_feature_matrix(lines, samples$x, row_sets[[1]])
  # The ridge is larger where the rows are too few to trust the smallest eigenvalues.
  unit <- diag(ncol(values))
  covariance <- (crossprod(values) + ncol(values) * unit) / nrow(values) + 1e-3 * unit
  frame <- list(
    kind = "radial", columns = columns_read(lines), features = lines,
    whitening = backsolve(chol(covariance), unit)
  )

  rows <- sort(unique(unlist(row_sets)))
  job <- new_job("Measuring radii")
  radii <- list(x = core_row_radii(frame, samples$x, rows, job), y = samples$y[rows])
  lapply(
    learn_logistic(
      radii, lapply(row_sets, function(set) list(rows = match(set, rows))),
      design_features(radii$x, seq_along(rows), numeric_schema(1))
    ),
    function(inner) if (!is.null(inner)) c(frame, list(inner = inner))
  )
}
