#' Learn to tell real rows from fake ones
#'
#' Estimates \eqn{d(u) = p(u) / (p(u) + q(u))}, where \eqn{p} is the density of `real` and \eqn{q}
#' that of `fake`, whatever the sizes of the two samples. Its odds, `predict(type = "ratio")`, are
#' the density ratio \eqn{p / q}: the weights that make fake rows stand in for real ones.
#'
#' @section Classifiers:
#' * `"logistic"`: penalised logistic regression that picks a few columns, squares, products and
#'   curves stepwise. Where many terms differ faintly, they join as a group under a ridge penalty.
#' * `"boost"`: histogram gradient-boosted trees, stopped early.
#' * `"mlp"`: a neural network with two hidden layers, stopped early.
#' * `"auto"` fits the logistic model, screens the columns alone and in pairs for what it has
#'   missed, and adds trees and networks on the screened columns and on all. It also tries a grid
#'   with movable cuts, for sharp interactions; a lookup of each cell's odds, for sparse tables of
#'   labels; and curves in each row's distance from the centre, and in the direction where the
#'   spreads differ most. It keeps the logistic model, a blend, or "no difference", whichever has
#'   the best penalised log loss on held-out rows.
#' * `"lasso"`: the glmnet package, on the columns, their squares and their pairs.
#' * `"forest"`: a probability forest from the ranger package.
#' * [classifier()]: your own.
#'
#' Each is cross-validated, and is calibrated on the held-out rows if they show the need. Trees and
#' networks from all folds are averaged.
#'
#' @section Data:
#' Columns may hold numbers, factors, characters, logicals, dates, times and `NA`, which is a value
#' like any other. They are matched by name, and labels by their text.
#'
#' @section Copies:
#' A copy of a row holds no news, and counting it would raise false alarms. Copies are told from
#' rows that are equal by chance in two ways, and a note says how many did not count.
#' * Rows that are equal although their values are too fine to repeat by chance are copies. They
#'   count once, and a row that is in both samples is never in two folds. Rows of that sample that
#'   can also repeat by chance, such as exact zeros, are thinned alike, so that it keeps its shape.
#' * Among rounded values or counts, copies show as counts that scatter about those of neighbouring
#'   values more than chance allows. The sample is thinned until they do not, but only if copies
#'   explain the scatter far better than true lumps do: lumps that follow a pattern, such as round
#'   numbers or weekends, that the other sample has too, or that are in proportion to the counts.
#'   Values that one sample lacks are taken to be truly absent, except among fractions that the
#'   other sample holds less than twice each.
#'
#' A resample of coarse values is also a fair sample of a lumpy distribution, so no rule can always
#' tell the two apart, and this one leans towards counting every row. Resampling is missed in
#' labels, in whole numbers that seldom repeat, in a column whose values are all equally common, and
#' often in one with only some dozens of values. The p-value is then too small: compare the rows as
#' they were before resampling. Now and then, irregular lumps that only one sample has pass for
#' copies, if the table has few other columns. The p-value is then too large, and the divergences
#' too small. Codes that are given as factors are never judged by their neighbours.
#'
#' @section Limits:
#' Each sample needs 5 rows; see [discern_limits] for the upper limits. Past the range of the
#' training rows, the built-in classifiers hold the ratio constant. It never leaves
#' \eqn{[e^{-30}, e^{30}]}.
#'
#' @param real,fake Vectors, matrices or data frames with the same columns.
#' @param classifier A string, `"auto"`, `"logistic"`, `"boost"`, `"mlp"`, `"lasso"` or `"forest"`,
#'   or the result of [classifier()].
#' @param x,object A fitted discriminator.
#' @param ... For `plot()`, graphical parameters; otherwise unused.
#' @return A discriminator, for [predict()][discriminator_verbs] and `augment()`.
#' * `tidy()`: a row for each `learner` that was tried, with its `weight` in the result and the
#'   number of `columns` that it reads.
#' * `glance()`: the `classifier`, the sample sizes, and the held-out `log_loss` (\eqn{\log 2} for
#'   no difference) and `auc`.
#' * `plot()` draws the held-out probabilities of both samples.
#' @seealso [discern()] to measure and test the difference.
#' @examples
#' d <- fit_discriminator(rnorm(1000, mean = 1), rnorm(3000))
#' d
#' # The true log ratio is u - 1 / 2.
#' predict(d, c(-1, 0.5, 2), type = "log_ratio")
#' @export
fit_discriminator <- function(real, fake, classifier = "auto", weights = NULL, cluster = NULL,
                              serial = NULL, repeats = c("count", "weight"), data = NULL) {
  classifier <- check_classifier(classifier)
  sampling <- new_sampling(weights, cluster, serial, repeats)
  samples <- read_arguments(real, fake, data, sampling, list(substitute(real), substitute(fake)))
  plan <- cross_plan(samples, samples$rows, folds = 5, enough = stacking_rows)
  crossed <- cross_fit(samples, list(plan), classifier)
  model <- final_models(samples, crossed, classifier)[[1]]
  log_ratios <- row_log_ratios(samples, crossed[[1]], model, which(samples$y == 0))
  fit <- new_fitted_discriminator(samples, crossed[[1]], model, classifier, log_ratios)
  fit$doubt <- if (length(model$members) > 0) find_doubt(samples)
  fit
}

# Each row's held-out score. Of the `wanted` rows, any that no fold left out take the final `model`'s.
row_log_ratios <- function(samples, crossed, model, wanted = samples$rows) {
  log_ratios <- rep(NA_real_, length(samples$y))
  log_ratios[crossed$rows] <- stack_scores(crossed$stack, crossed$scores)
  others <- wanted[is.na(log_ratios[wanted])]
  replace(log_ratios, others, predict_log_ratio(model, samples$x, others))
}

new_fitted_discriminator <- function(samples, crossed, model, classifier, log_ratios) {
  release_memory(samples)
  scores <- held_out_scores(samples, crossed)
  columns <- lapply(crossed$members, columns_of)
  fake <- samples$y == 0
  ratios <- exp(log_ratios[fake])
  weighted <- if (is.null(samples$weights)) ratios else ratios * samples$weights[fake]
  if (!is.null(samples$given_rows[[2]])) {
    ratios <- replace(double(samples$given_sizes[[2]]), samples$given_rows[[2]], ratios)
  }
  fields <- list(
    classifier = classifier_name(classifier),
    model = model,
    names = samples$names,
    grouped = isTRUE(samples$grouped),
    drawn = samples$model_y,
    sizes = class_sizes(samples$y),
    effective_sizes = class_sizes(samples$y, samples$weights),
    learners = list2DF(list(
      learner = names(columns), weight = crossed$stack$weights, columns = unname(lengths(columns))
    )),
    log_loss = log(2) - estimate_divergences(scores, "js")[[1]],
    auc = estimate_auc(scores)[["estimate"]],
    histogram = vapply(c(real = "real", fake = "fake"), function(side) {
      score_histogram(scores[[side]], scores$shares[[side]])
    }, double(25)),
    ratios = structure(ratios, ess = effective_count(weighted, length(weighted))),
    notes = samples$notes
  )
  new_discriminator(fields, samples$schema, "discern_fitted_discriminator")
}

#' @export
log_ratio.discern_fitted_discriminator <- function(object, x) {
  predict_log_ratio(object$model, x)
}

#' @export
print.discern_fitted_discriminator <- function(x, ...) {
  x <- check_fit(x)
  print_fields("Fitted discriminator", c(
    Samples = format_samples(x),
    Classifier = format_classifier(x),
    "Held out" = sprintf("log loss %.3f (0.693 is no difference), AUC %.3f", x$log_loss, x$auc),
    Weights = if (!is.null(x$ratios)) {
      paste("effective sample size", format_count(round(attr(x$ratios, "ess"))))
    }
  ))
  print_notes(c(if (!is.null(x$doubt)) paste0("The samples differ, but ", x$doubt, "."), x$notes))
  invisible(x)
}

format_samples <- function(discriminator) {
  sizes <- format_count(discriminator$sizes)
  columns <- count_of(dimension(discriminator), "column")
  if (isTRUE(discriminator$grouped)) {
    sizes <- paste0(sizes, " ", code(discriminator$names), c(" (real)", " (fake)"))
  } else {
    sizes <- paste(sizes, c("real", "fake"))
  }
  effective <- round(discriminator$effective_sizes)
  paste0(
    sizes[1], " and ", sizes[2], " rows of ", columns,
    if (!is.null(discriminator$drawn)) {
      paste0("; the ", c("fake", "real")[discriminator$drawn + 1], " rows are the model's draws")
    },
    if (any(effective != discriminator$sizes)) {
      paste0("; worth about ", enumerate(format_count(effective)), " independent rows")
    }
  )
}

format_classifier <- function(discriminator) {
  name <- discriminator$classifier
  kept <- unique(sub("_.*", "", names(discriminator$model$members)))
  if (length(kept) == 0) {
    paste0(name, ", which did no better than a coin")
  } else if (name == "auto") {
    paste0("auto, which chose ", enumerate(kept))
  } else {
    name
  }
}

print_notes <- function(notes) {
  for (note in notes) {
    writeLines(strwrap(paste("Note:", note), indent = 2, exdent = 4))
  }
}

#' @rdname fit_discriminator
#' @export
tidy.discern_fitted_discriminator <- function(x, ...) {
  check_fit(x)$learners
}

#' @rdname fit_discriminator
#' @export
glance.discern_fitted_discriminator <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    classifier = x$classifier, n_real = x$sizes[["real"]], n_fake = x$sizes[["fake"]],
    log_loss = x$log_loss, auc = x$auc
  )
}

#' @rdname fit_discriminator
#' @export
plot.discern_fitted_discriminator <- function(x, ...) {
  x <- check_fit(x)
  local_par()
  plot_scores(x$histogram, ..., samples = x$names)
  invisible(x)
}

#' Weights that make the fake rows stand in for the real ones
#'
#' The density ratio \eqn{p / q} at each fake row, from the models that did not see that row, so
#' that no row's weight reflects its own label. Past 25,000 rows, [fit_discriminator()] leaves out
#' only some of its folds, and the other rows take the final model's ratio; [discern()] always
#' leaves out every fold.
#'
#' @param object The result of [fit_discriminator()] or [discern()].
#' @param ... Unused.
#' @return A numeric vector with a value for each fake row, which is 0 for a row whose sampling
#'   weight was 0. Multiply it by any sampling weights. The attribute `"ess"` is Kish's effective
#'   sample size of that product, \eqn{(\sum w)^2 / \sum w^2}.
#' @examples
#' fake <- rnorm(2000)
#' w <- weights(fit_discriminator(rnorm(2000, mean = 0.5), fake))
#' weighted.mean(fake, w)
#' attr(w, "ess")
#' @importFrom stats weights
#' @export
weights.discern_fitted_discriminator <- function(object, ...) {
  check_dots_empty(...)
  ratios <- check_fit(object)$ratios
  if (is.null(ratios)) {
    abort("This discriminator was saved without its weights. Fit it again.")
  }
  ratios
}

#' @rdname weights.discern_fitted_discriminator
#' @export
weights.discern <- function(object, ...) {
  weights(check_fit(object)$discriminator, ...)
}

#' @rdname fit_discriminator
#' @export
nobs.discern_fitted_discriminator <- function(object, ...) {
  object <- check_fit(object)
  sum(object$sizes[!1:0 %in% object$drawn])
}
