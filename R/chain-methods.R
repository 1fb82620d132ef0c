#' @export
print.discern_classifier_density <- function(x, ...) {
  rounds <- tidy(x)
  learners <- unique(unlist(lapply(x$rounds, round_learners)))
  columns <- sort(unique(unlist(lapply(x$rounds, round_columns))))
  scores <- format_number(rounds$log_density[c(nrow(rounds), 1)], 4)
  print_fields(paste("Density by classification in", count_of(dimension(x), "dimension")), c(
    Rows = paste0(format_count(x$nobs), ", of which ", format_count(x$held_out), " held out"),
    Proposal = if (x$own_proposal) describe_proposal(x$proposal) else "given",
    if (length(x$rounds) == 0) {
      c(
        Rounds = "none; no classifier improved on the proposal",
        `Log density` = paste(scores[1], "for a held-out row")
      )
    } else {
      c(
        Rounds = paste0(length(x$rounds), " (", enumerate(learners), ")"),
        `Columns read` = enumerate(x$schema$names[columns]),
        `Log density` = paste0(scores[1], " for a held-out row; the proposal has ", scores[2]),
        Normaliser = format(new_estimate(exp(x$log_normaliser), glance(x)$normaliser_se))
      )
    }
  ))
  invisible(x)
}

round_learners <- function(round) {
  unique(sub("_.*", "", names(round$model$members)))
}

round_columns <- function(round) {
  columns_of(unlist(round$model$members, recursive = FALSE))
}

#' @export
tidy.discern_classifier_density <- function(x, ...) {
  x <- check_fit(x)
  rounds <- x$rounds
  numbers <- function(name) vapply(rounds, .subset2, 0, name)
  data.frame(
    round = seq(0, length(rounds)),
    learners = c("proposal", vapply(rounds, function(round) toString(round_learners(round)), "")),
    columns = c(dimension(x), lengths(lapply(rounds, round_columns))),
    step = c(NA, numbers("step")),
    log_density = x$proposal_score + cumsum(c(0, numbers("gain"))),
    gain = c(NA, numbers("gain")),
    std.error = c(NA, numbers("gain_se"))
  )
}

#' @export
glance.discern_classifier_density <- function(x, ...) {
  scores <- tidy(x)$log_density
  data.frame(
    nobs = x$nobs, dimensions = dimension(x), classifier = x$classifier, rounds = length(x$rounds),
    log_density = scores[length(scores)], proposal_log_density = scores[1],
    normaliser = exp(x$log_normaliser), normaliser_se = exp(x$log_normaliser) * x$normaliser_se,
    acceptance = acceptance_rate(x)
  )
}

#' @export
cdf.discern_classifier_density <- function(object, x) {
  if (is_untilted(object)) cdf(object$proposal, x) else numeric_cdf(object, x)
}

#' @export
inverse_cdf.discern_classifier_density <- function(object, probs) {
  if (is_untilted(object)) inverse_cdf(object$proposal, probs) else numeric_quantiles(object, probs)
}

is_untilted <- function(object) {
  length(object$rounds) == 0 && identical(object$proposal$schema, object$schema)
}

# Trees and grids make the density jump, so quadrature starts from their cuts.
#' @export
landmarks.discern_classifier_density <- function(object) {
  marks <- landmarks(object$proposal)
  members <- unlist(lapply(object$rounds, function(round) round$model$members), recursive = FALSE)
  cuts <- lapply(unlist(members, recursive = FALSE), function(model) {
    c(model[["cuts"]], lapply(model$bag, function(trees) trees$features$cuts))
  })
  breaks <- c(marks$breaks, breaks_from_draws(object), unlist(cuts, use.names = FALSE))
  marks$breaks <- sort(unique(breaks[breaks >= marks$support[1] & breaks <= marks$support[2]]))
  marks
}

numeric_cdf <- function(object, x) {
  cdf_from_table(tabulate_numeric(object), x)
}

numeric_quantiles <- function(object, probs) {
  table <- tabulate_numeric(object)
  result <- landmarks(object)$support[1 + (probs == 1)]
  inside <- probs > 0 & probs < 1
  result[inside] <- quantiles_from_table(table, probs[inside])
  result
}

tabulate_numeric <- function(object) {
  if (is_discrete(object$schema) || isTRUE(object$lattice)) {
    abort("This fit is on labels or on a lattice, and has no CDF. predict() gives probabilities.")
  }
  tabulate_cdf(object)
}
