# A proposal q under a correction (see correct.R). It is written as base(x) * exp(log weight) /
# normaliser.
#
# The base is what candidates are drawn from. It is q itself, or an even mixture of q and a `guide`
# that was fitted to the data, which reaches the places where q has too little mass to be sampled.
# The log weight starts at log(q / base), and each round adds its classifier's log ratio.

# A label that the data lack has no code, and so no mass.
proposal_log_density <- function(fit, x) {
  if (fit$own_proposal || identical(fit$proposal$schema, fit$schema)) {
    return(log_density(fit$proposal, x))
  }
  recoded <- recode_table(x, fit$schema, fit$proposal$schema, "x")
  values <- log_density_anywhere(fit$proposal, recoded)
  replace(values, is.na(values), -Inf)
}

# log(base) and the log weight before any round, as two columns.
split_proposal <- function(fit, x) {
  proposal <- proposal_log_density(fit, x)
  base <- proposal
  if (!is.null(fit$guide)) {
    guide <- log_density(fit$guide, x)
    base <- pmax.int(proposal, guide) + log1p(exp(-abs(proposal - guide))) - log(2)
  }
  parts <- cbind(base, proposal - base, deparse.level = 0)
  parts[proposal == -Inf, ] <- -Inf
  parts
}

# Rows as the rounds read them. Only a fitted chain has rare labels to pool.
as_classified <- function(fit, x) {
  if (fit$own_proposal) pool_labels(fit$proposal[["layer"]], x) else x
}

base_generator <- function(fit) {
  list(
    draw = function(n) draw_from_base(fit, n), width = dimension(fit),
    view = function(x) as_classified(fit, x),
    log_weight = if (!is.null(fit$guide)) function(x) split_proposal(fit, x)[, 2]
  )
}

draw_from_proposal <- function(fit, n) {
  recode_table(draw(fit$proposal, n), fit$proposal$schema, fit$schema, "proposal")
}

draw_from_base <- function(fit, n) {
  if (is.null(fit$guide)) {
    return(draw_from_proposal(fit, n))
  }
  guided <- stats::runif(n) < 0.5
  x <- matrix(0, n, dimension(fit))
  if (any(guided)) x[guided, ] <- draw(fit$guide, sum(guided))
  if (!all(guided)) x[!guided, ] <- draw_from_proposal(fit, sum(!guided))
  x
}

#' @export
log_density.discern_classifier_density <- function(object, x) {
  if (length(object$rounds) == 0) {
    return(proposal_log_density(object, x))
  }
  parts <- split_proposal(object, x)
  parts[, 1] + log_weights(object, as_classified(object, x), parts[, 2]) - object$log_normaliser
}

#' @export
draw.discern_classifier_density <- function(object, n, ...) {
  if (length(object$rounds) == 0) {
    return(draw_from_proposal(object, n))
  }
  draw_corrected(object, base_generator(object), n)
}
