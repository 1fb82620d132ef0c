# What a learner returns. A model is a list with its `kind` and the `columns` that it reads, or NULL
# where nothing was learned. It gives log(p / q), whatever the sizes of the two samples. The core
# evaluates all kinds (see src/bind_learn.cpp) but the foreign ones of learn-adapters.R.

# Odds past exp(30) say nothing more, and would let one row rule a mean.
max_log_ratio <- 30

# For each model, its log ratios at its own set of rows.
log_ratios_at <- function(models, x, row_sets) {
  if (any(vapply(models, is_foreign, NA))) {
    return(Map(foreign_log_ratio, models, list(x), row_sets))
  }
  core_log_ratios(models, x, row_sets, new_job("Predicting"))
}

# The weighted sum of some models.
new_blend <- function(models, weights) {
  list(kind = "blend", models = models, weights = weights, limit = max_log_ratio)
}

blend_log_ratio <- function(blend, x, rows) {
  foreign <- vapply(blend$models, is_foreign, NA)
  own <- new_blend(blend$models[!foreign], blend$weights[!foreign])
  total <- core_log_ratios(list(own), x, list(rows), new_job("Predicting"))[[1]]
  for (k in which(foreign)) {
    total <- total + blend$weights[k] * foreign_log_ratio(blend$models[[k]], x, rows)
  }
  total
}

columns_of <- function(models) {
  as.integer(unique(unlist(lapply(models, .subset2, "columns"))))
}

# `model` holds `members`, each a list of models to be averaged, and their `stack`.
predict_log_ratio <- function(model, x, rows = seq_len(nrow(x))) {
  sizes <- lengths(model$members, FALSE)
  models <- c(list(), unlist(model$members, FALSE, FALSE))
  blend <- new_blend(models, rep.int(model$stack$weights / sizes, sizes))
  apply_stack(model$stack, blend_log_ratio(blend, x, rows))
}
