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
#' @param x A fitted discriminator.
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
fit_discriminator <- function(real, fake, classifier = "auto") {
  classifier <- check_classifier(classifier)
  samples <- read_samples(real, fake)
  plan <- cross_plan(samples, samples$rows, folds = 5, enough = stacking_rows)
  crossed <- cross_fit(samples, list(plan), classifier)
  model <- final_models(samples, crossed, classifier)[[1]]
  new_fitted_discriminator(samples, crossed[[1]], model, classifier)
}

new_fitted_discriminator <- function(samples, crossed, model, classifier) {
  release_memory(samples)
  scores <- held_out_scores(samples, crossed)
  columns <- lapply(crossed$members, columns_of)
  fields <- list(
    classifier = classifier_name(classifier),
    model = model,
    sizes = class_sizes(samples$y),
    copies = count_copies(samples),
    learners = list2DF(list(
      learner = names(columns), weight = crossed$stack$weights, columns = unname(lengths(columns))
    )),
    log_loss = log(2) - estimate_js(scores$real, scores$fake)[["estimate"]],
    auc = estimate_auc(scores$real, scores$fake)[["estimate"]],
    histogram = vapply(scores, score_histogram, double(25))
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
    "Held out" = sprintf("log loss %.3f (0.693 is no difference), AUC %.3f", x$log_loss, x$auc)
  ))
  print_notes(copy_notes(x$copies))
  invisible(x)
}

format_samples <- function(discriminator) {
  sizes <- format_count(discriminator$sizes)
  columns <- count_of(dimension(discriminator), "column")
  paste(sizes[1], "real and", sizes[2], "fake rows of", columns)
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
  plot_scores(x$histogram, ...)
  invisible(x)
}
