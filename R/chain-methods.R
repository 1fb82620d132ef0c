# How a classifier density describes itself: first a chain, and then a proposal under rounds.

#' @export
print.discern_chain <- function(x, ...) {
  x <- check_fit(x)
  about <- glance(x)
  columns <- tidy(x)
  title <- if (is.null(x$response)) {
    paste("Density by classification in", count_of(dimension(x), "dimension"))
  } else {
    paste("Density of", x$schema$names[x$response], "given", count_of(dimension(x) - 1, "column"))
  }
  scores <- format_number(c(about$log_density, about$proposal_log_density), 4)
  print_fields(title, c(
    Rows = format_count(x$nobs),
    Chain = enumerate(columns$variable[!columns$model %in% "rule"]),
    Classifiers = if (about$rounds == 0) "none" else enumerate(columns$variable[columns$trees > 0]),
    Rules = if (length(x$layer$rules) > 0) paste0(length(x$layer$rules), "; see rules()"),
    `Log density` = paste0(
      scores[1], " for a held-out row",
      if (about$rounds > 0) paste0("; the proposal has ", scores[2])
    )
  ))
  invisible(x)
}

#' @export
tidy.discern_chain <- function(x, ...) {
  x <- check_fit(x)
  chain <- chain_of(x)
  columns <- link_columns(chain$links)
  modelled <- unique(columns[vapply(chain$links, .subset2, NA, "modelled")])
  rows <- lapply(modelled, function(column) {
    own <- which(columns == column)
    total <- function(factors, name) sum(vapply(factors[own], .subset2, 0, name))
    last <- max(own[!vapply(chain$links[own], is_shut, NA)], own[1])
    forests <- unlist(lapply(x$factors[own], .subset2, "classifier"), recursive = FALSE)
    read <- unlist(lapply(own, function(j) links_read(x, j)))
    list(
      variable = x$schema$names[column], model = "chain",
      depends_on = toString(x$schema$names[setdiff(columns[read], column)]),
      trees = sum(vapply(forests, function(forest) length(forest$trees$leaf_counts), 0L)),
      mixture = 1 - x$factors[[last]]$weights[1], log_density = total(x$factors, "log_density"),
      gain = total(x$factors, "log_density") - total(chain$factors, "log_density"),
      std.error = sqrt(total(x$factors, "gain_variance"))
    )
  })
  defined <- lapply(x$layer$rules[is_total(x$layer$rules)], function(rule) {
    list(
      variable = x$schema$names[rule$column], model = "rule",
      depends_on = toString(unique(x$schema$names[rule$parents])), trees = 0L, mixture = 0,
      log_density = log1p(-(rule$broken + 1) / (x$layer$rows + 2)), gain = 0, std.error = 0
    )
  })
  list2DF(do.call(Map, c(list(c), rows, defined)))
}

# The links that the factor of link `j` reads, the most closely related first. Through a class model
# it depends on all earlier links of its block, of which those that show it by themselves are given.
links_read <- function(x, j) {
  chain <- chain_of(x)
  link <- chain$links[[j]]
  fitted <- chain$regressions[[j]]
  forests <- c(x$factors[[j]]$classifier, fitted$location_trees, fitted$scale_trees)
  read <- c(
    fitted$location$parents, fitted$log_scale$parents,
    unlist(lapply(forests, function(forest) forest$features$column)),
    if (length(fitted$networks) > 0) seq_len(fitted$regressors),
    if (x$factors[[j]]$weights[1] < 1) seq_len(link$related)
  )
  link$parents[seq_along(link$parents) %in% read]
}

#' @export
glance.discern_chain <- function(x, ...) {
  columns <- tidy(x)
  x <- check_fit(x)
  lawful <- x$layer$lawful
  draws <- if (is.null(x$layer$draws)) Inf else x$layer$draws
  score <- sum(columns$log_density) - log(lawful)
  data.frame(
    nobs = x$nobs, dimensions = dimension(x), classifier = "auto",
    rounds = as.integer(any(columns$trees > 0)), log_density = score,
    proposal_log_density = score - sum(columns$gain), normaliser = lawful,
    normaliser_se = sqrt(lawful * (1 - lawful) / draws),
    acceptance = lawful * acceptance_rate(x$layer$correction)
  )
}

#' @importFrom stats AIC BIC
#' @export
AIC.discern_classifier_density <- function(object, ..., k = 2) {
  abort(
    "A classifier density has no count of parameters, and so no AIC or BIC. Compare fits by ",
    "`logLik(fit, newdata)` on rows that they have not seen, or by `glance(fit)$log_density`."
  )
}

#' @export
BIC.discern_classifier_density <- function(object, ...) {
  AIC.discern_classifier_density(object)
}

#' @export
print.discern_classifier_density <- function(x, ...) {
  rounds <- tidy(x)
  learners <- unique(unlist(lapply(x$rounds, round_learners)))
  columns <- sort(unique(unlist(lapply(x$rounds, round_columns))))
  scores <- format_number(rounds$log_density[c(nrow(rounds), 1)], 4)
  print_fields(paste("Density by classification in", count_of(dimension(x), "dimension")), c(
    Rows = paste0(format_count(x$nobs), ", of which ", format_count(x$held_out), " held out"),
    Proposal = if (x$own_proposal) "fitted" else "given",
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

#' @export
draw_given.discern_classifier_density <- function(object, n, given, ...) {
  if (!inherits(object$proposal, "discern_chain") || !object$own_proposal) {
    return(NextMethod())
  }
  draw_by_particles(object$proposal, n, given, function(x) {
    log_weights(object, as_classified(object, x))
  })
}
