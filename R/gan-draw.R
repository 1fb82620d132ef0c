# Drawing rows from a model that has a `generator` and its `map` to the data's margins. The core
# gives candidates, the layer's rules complete or refuse them, and the `correction` thins those that
# are left.

# apply_rules() and remove_rules(), unless a migration has given the layer methods of its own.
finish_rows <- function(layer, values) UseMethod("finish_rows")
code_rows <- function(layer, values) UseMethod("code_rows")

#' @export
finish_rows.default <- function(layer, values) apply_rules(layer, values)

#' @export
code_rows.default <- function(layer, values) remove_rules(layer, values)

gan_candidates <- function(model, n, seed = new_seed()) {
  core_gan_rows(model, n, seed, new_job("Drawing"))
}

plain_rows <- function(model, n) {
  draw_lawful(model$layer, n, function(count) gan_candidates(model, count), finish_rows)
}

# The generator as the corrector takes it.
gan_generator <- function(model) {
  list(
    draw = function(n) plain_rows(model, n), width = length(model$schema$names),
    view = function(x) pool_labels(model$layer, x)
  )
}

# Rows with the rare labels of a column as one, so that no classifier learns who holds which.
pool_labels <- function(layer, values) {
  remove_rules(list(pools = layer$pools), values)
}

# The share of candidates that simulate() must keep, which bounds the time of a refined row.
least_acceptance <- 0.03

# Rounds of oblique trees, and raking. A round that finds much spends most of its work on draws that
# then no longer pass, so another finds more.
refine_generator <- function(model, table, parts, control) {
  if (isFALSE(control$refine) || is.null(parts$tune)) {
    return(new_correction())
  }
  train <- drawable_rows(model$layer, head_rows(parts$train, refining_rows))
  real <- join_rows(list(train, drawable_rows(model$layer, parts$tune)))
  real$schema <- table$schema
  real$held <- seq_along(real$units) > length(train$units)
  # A leaf spans at least six rows, and twice `min_count` units of the usual size.
  least_rows <- max(6, 2 * table$min_count) * length(table$units) / max(table$units)
  # The candidates of a narrow table are cheap.
  effort <- min(max(5 / ncol(real$values), 1), 2.5)
  fit_correction(
    gan_generator(model), real, function(samples, split) learn_oblique(samples, split, least_rows),
    rounds = 4, level = if (isTRUE(control$refine)) 0 else stats::pnorm(1),
    candidates = max(effort * model$layer$lawful / least_acceptance, 5), effort = effort,
    lost_mass = 0.01, last_gain = 0.05,
    rake_to = if (control$transform == "auto") drawable_rows(model$layer, table)
  )
}

# A table or part without the rows that a declared condition forbids, unless hardly any would be
# left. To make up for such rows, a correction would heap draws on the rule's edge.
drawable_rows <- function(layer, part) {
  conditions <- vapply(layer$rules, function(rule) {
    rule$kind == "declared" && is.null(rule$column) && rule$broken > 0
  }, NA)
  broken <- if (any(conditions)) unique(unlist(broken_rows(layer, part$values)[conditions]))
  if (length(broken) == 0 || length(broken) > length(part$units) - 2) {
    return(part)
  }
  c(table_rows(part, -broken), list(schema = part$schema))
}

# The most training rows from which the trees learn.
refining_rows <- 30000

#' @export
draw.discern_gan <- function(object, n, refine = TRUE, ...) {
  draw_corrected(if (refine) object$correction else new_correction(), gan_generator(object), n)
}

# Adds the generator to the model, with its levels' shares and its margins matched to the data's on
# `n` draws. Draws that break the rules are dropped, so it is the others that must match.
calibrate_generator <- function(model, generator, n, passes) {
  model$generator <- generator
  if (!model$design$residual) {
    model$layer <- settle_rules(model$layer, gan_candidates(model, min(n, 3000)))
    return(model)
  }
  seed <- new_seed()
  survey <- function(counted, match) {
    c(core_gan_survey(model, counted, match, seed, new_job("Calibrating")), counted = sum(counted))
  }
  every <- rep(TRUE, n)
  for (pass in seq_len(passes * (length(model$design$levels) > 0))) {
    model$generator <- shift_logits(model, survey(every, match = FALSE))
  }
  model$map <- survey(every, match = TRUE)$map
  model$layer <- settle_rules(model$layer, gan_candidates(model, min(n, 3000)))
  for (pass in seq_len(passes * (model$layer$lawful < 0.99))) {
    lawful <- apply_rules(model$layer, gan_candidates(model, n, seed))$lawful
    if (sum(lawful) < least_surveyed) break
    draws <- survey(lawful, match = TRUE)
    model$map <- draws$map
    if (pass < passes) {
      model$generator <- shift_logits(model, draws)
    }
  }
  model
}

# A map from fewer draws than this would be mostly noise.
least_surveyed <- 200

# Moves the biases of the levels, which end the parameters, towards the data's shares.
shift_logits <- function(model, draws) {
  design <- model$design
  shift <- log((draws$counted * design$shares + 1) / (draws$level_counts + 1))
  generator <- model$generator
  biases <- length(generator$parameters) - length(shift) + seq_along(shift)
  generator$parameters[biases] <- generator$parameters[biases] + shift / design$logit_gain
  generator
}
