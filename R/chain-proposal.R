# The default proposal of fit_classifier_density(): in coordinates of its own, a product over blocks
# of columns, each with an ensemble of latent class models. See src/chain/proposal.h.

# `folds` gives each row's fold. Returns two distributions: `trial` has not been fitted to fold 1,
# and `final` averages over the folds that time allowed.
fit_proposal <- function(x, schema, folds) {
  levels <- label_counts(schema) + 2 * (schema$kinds == "logical")
  fit_in <- function(frame, held_out) {
    blocks <- fit_blocks(frame, levels, lapply(held_out, hold_out_fold, frame$z, folds))
    lapply(blocks[c("trial", "final")], function(blocks) {
      new_distribution(c(frame$coordinates, list(blocks = blocks)), schema, "discern_proposal")
    })
  }
  frames <- candidate_frames(x, schema, levels, which(folds != 1))
  # A small table holds out each fold in turn, and a large one only the first.
  every <- if (nrow(x) <= 5000 && length(x) <= 250000 && ncol(x) <= 200) seq_len(max(folds)) else 1
  if (length(frames) == 1) {
    return(fit_in(frames[[1]], every))
  }
  fits <- lapply(frames, fit_in, 1)
  valid <- x[some_rows(which(folds == 1), 10000), , drop = FALSE]
  best <- clearly_best(lapply(fits, function(fit) log_density(fit$trial, valid)))
  if (length(every) == 1) fits[[best]] else fit_in(frames[[best]], every)
}

# Which of some models' held-out log densities are highest, where the first has the benefit of the
# doubt: a few rows often favour a worse model by chance.
clearly_best <- function(log_densities) {
  which.max(vapply(log_densities, function(values) {
    gains <- values - log_densities[[1]]
    mean(gains) - 2 * stats::sd(gains) / sqrt(length(gains))
  }, 0))
}

hold_out_fold <- function(fold, z, folds) {
  train <- some_rows(which(folds != fold), 50000)
  list(
    train = z[train, , drop = FALSE],
    valid = z[some_rows(which(folds == fold), 10000), , drop = FALSE],
    normal_scores = stats::qnorm((seq_along(train) - 0.5) / length(train))
  )
}

fit_blocks <- function(frame, levels, splits) {
  fit_groups <- function(groups) {
    core_fit_proposal(frame$z, levels, groups, splits, new_seed(), new_job("Fitting the proposal"))
  }
  apart <- fit_groups(frame$groups)
  # Few rows can hide many weak links, which together are worth a joint model.
  if (length(frame$groups) == 1 || nrow(splits[[1]]$train) > 2000 || length(levels) > 100) {
    return(apart)
  }
  whole <- fit_groups(list(seq_along(levels)))
  if (whole$score > apart$score) whole else apart
}

#' @export
log_density.discern_proposal <- function(object, x) {
  core_proposal_log_density(object, x, new_job("Evaluating"))
}

#' @export
draw.discern_proposal <- function(object, n, ...) {
  core_proposal_draws(object, n, dimension(object), new_seed(), new_job("Drawing"))
}
