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
#'   labels and for repeated rows; the distances to the nearest real and fake rows, for clumps; and
#'   curves in each row's distance from the centre, and in the direction where the spreads differ
#'   most. It keeps the logistic model, a blend, or "no difference", whichever has the best
#'   penalised log loss on held-out rows. A blend with lookups or nearest rows holds those rows.
#' * `"lasso"`: the glmnet package, on the columns, their squares and their pairs.
#' * `"forest"`: a probability forest from the ranger package.
#' * [classifier()]: your own.
#'
#' Each is cross-validated, and is calibrated on the held-out rows if they show the need. Trees and
#' networks from all folds are averaged.
#'
#' @section Data:
#' Columns may hold numbers, factors, characters, logicals, dates, times, `NA` and `Inf`, which are
#' values like any other. They are matched by name, and labels by their text. The output of coda and
#' posterior is taken as it is: only the parameters are compared, and `.log_weight` gives weights.
#' A one-way [table()] of counts is the sample that it counts.
#'
#' @section How the rows were sampled:
#' By default every row is an independent draw, even one that repeats another. If that is not so, a
#' classifier learns the dependence and reports it as a difference. Four arguments say what holds
#' instead. They reach the folds, every learner's loss, the tests and the standard errors.
#' * `weights`: the distributions that are compared are the weighted ones.
#' * `cluster`: the rows of one cluster stay in one fold, and count as one unit. A value that is in
#'   both samples is one cluster, as for a person before and after.
#' * `serial`: blocks of neighbouring rows act as clusters. A block spans 2.5 times the longest
#'   autocorrelation time of any column, by Geyer's initial monotone sequence, and variances are
#'   raised by the part that lies between blocks. A series must be stationary, and at least 15 such
#'   times long. For a sample with a `cluster`, that is used instead.
#' * `repeats = "weight"`: a row and its repeats are one draw with a weight, as after a bootstrap or
#'   importance resampling. In a coarse table, where rows are often equal by chance, repeats cannot
#'   be recognised: give the rows as they were before resampling, with `weights`.
#'
#' Where a difference is found in rows that repeat, come in groups or resemble their neighbours, and
#' none of these was given, the result says so and names the argument. A row that is in both samples
#' is kept in one fold, with a note.
#'
#' @section Against a distribution:
#' Either sample may be a distribution, or anything that [as_distribution()] takes. The classifier
#' sees ten draws for each row of the sample, from 2,000 to 50,000. A known density is used too. The
#' test reads it at each row, and one row where it is 0 settles the verdict and makes KL infinite.
#' For continuous columns, KL is at least \eqn{E_p \log(r / q)}, where \eqn{r} is a Gaussian mixture
#' fitted to the other folds, which sees tails that the draws never reach. A distribution that was
#' fitted to the same rows makes the p-value too large.
#'
#' Where the sample is recorded to a step, such as whole centimetres, and the distribution is
#' continuous, its draws are rounded to that step, unless the step is over half of their standard
#' deviation.
#'
#' @section Limits:
#' Each sample needs 5 rows and 4 clusters; see [discern_limits] for the upper limits. Past the
#' range of the training rows, the built-in classifiers hold the ratio constant. It never leaves
#' \eqn{[e^{-30}, e^{30}]}.
#'
#' @param real,fake Vectors, matrices or data frames with the same columns, or distributions. `real`
#'   may instead be a formula such as `group ~ .` or `group ~ a + b`, whose left side has two values
#'   in `data`: the rows of the first level are real, and the others fake.
#' @param weights `NULL` or sampling weights: the name of a column, or a list with a vector or
#'   `NULL` for each sample. With a formula or a distribution, one vector will do. A column that is
#'   named here is not compared, and need not be in both samples.
#' @param cluster `NULL`, or which rows belong to one person, site or chain, given as `weights` is.
#' @param serial A logical: whether the rows are a series, in the order given. `NULL` means `TRUE`
#'   for ts, zoo, coda and posterior objects, and `FALSE` for others.
#' @param repeats A string: `"count"` takes every row as a draw, and `"weight"` takes a repeated row
#'   as one draw with a weight.
#' @param data A data frame, if `real` is a formula.
#' @param classifier A string, `"auto"`, `"logistic"`, `"boost"`, `"mlp"`, `"lasso"` or `"forest"`,
#'   or the result of [classifier()].
#' @param x,object A fitted discriminator.
#' @param ... For `plot()`, graphical parameters; otherwise unused.
#' @return A discriminator, for [predict()][discriminator_verbs], `augment()` and
#'   [weights()][weights.discern].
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

# Each row's held-out score. Of the `wanted` rows, any that no fold left out take the final
# `model`'s.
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
