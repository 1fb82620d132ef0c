#' Compare two samples: how far apart, how surely, and in which columns
#'
#' Trains a classifier to tell `real` rows from `fake` ones, and reads the distance between their
#' distributions \eqn{p} and \eqn{q} from how well it does on rows that it has not seen.
#'
#' @section Estimates:
#' The rows are cut into folds (ten for a small table, two for a very large one), and each fold is
#' scored by models fitted to the others. With \eqn{d} the calibrated probability that a row is
#' real, and \eqn{m = (p + q) / 2}:
#' * `tv`, the total variation distance \eqn{E_m |2d - 1|}, from 0 to 1, and never below its
#'   confidence bound. The best possible classifier is right in a share \eqn{(1 + TV) / 2} of cases.
#' * `js`, the Jensen-Shannon divergence \eqn{\log 2 + (E_p \log d + E_q \log(1 - d)) / 2}.
#' * `kl`, the Kullback-Leibler divergence \eqn{E_p \log(d / (1 - d))}, and `kl_reverse`, that of
#'   \eqn{q} from \eqn{p}. Where the samples separate completely they may be infinite, and
#'   \eqn{\log(n + 1)} stands for them, where \eqn{n} is the size of the other sample.
#' * `auc`, the chance that a real row outscores a fake one.
#'
#' A classifier that misses part of the difference understates all of them. The standard errors
#' measure the luck of the sample, and do not include that shortfall. KL suffers most, where it
#' comes from tails that the other sample never reaches. In a sparse table of labels, no classifier
#' can learn a cell's odds from its few rows; there `tv` and `js` come from the distribution of odds
#' over all cells, fitted by empirical Bayes, if that gives more.
#'
#' @section The p-value and the bound:
#' Both are valid at every sample size and for any classifier, provided that rows are independent.
#' A separate classifier is fitted to half of the rows and judged on the rest. There, its
#' true and false positives are binomial, which gives an exact lower confidence bound on TV. The
#' halves then change places, and the two bounds, each with half of the error rate, are averaged.
#' No sample can give an upper bound: a better classifier might always find more. Where the notes
#' say that copies did not count, they were told from coincidences by a rule of thumb, and the
#' guarantee is approximate.
#'
#' The p-value joins, by Bonferroni's rule, Fisher's exact test of those verdicts, a permutation
#' test of those scores and, unless the classifier is your own, a permutation test on all rows of
#' the columns' means, squares and products.
#'
#' @inheritSection fit_discriminator Data
#' @inheritSection fit_discriminator Copies
#' @section Limits:
#' Each sample needs 5 rows; see [discern_limits] for the upper limits. Rows that depend on each
#' other, such as a time series or repeated measures of one person, make the p-value too small.
#'
#' @inheritParams fit_discriminator
#' @param conf.level A number between 0 and 1: the confidence of the bound on TV.
#' @return A list of classes `discern` and `htest`, with [methods][discern_methods] to print, plot
#'   and tabulate it:
#' * `estimate` and `se`: numeric vectors named `tv`, `js`, `kl`, `kl_reverse` and `auc`.
#'   Divergences are in nats.
#' * `conf.int`: the lower confidence bound on TV, then 1.
#' * `p.value`: for the hypothesis that the distributions are the same.
#' * `statistic`: the accuracy, with equal class shares, on the halves that were held out.
#' * `importance`: a data frame of each `variable` and its `importance`, largest first: the rise in
#'   held-out log loss when its values are shuffled. Of columns that tell the same story, one may
#'   take all the credit.
#' * `discriminator`: as from [fit_discriminator()].
#' * `separated`: whether the held-out scores separate the samples completely.
#' * `notes`: what `print()` says about shared rows, copies and separation.
#' @examples
#' deep <- quakes$depth > 300
#' result <- discern(quakes[deep, -3], quakes[!deep, -3])
#' result
#' tidy(result)
#' plot(result)
#' @export
discern <- function(real, fake, classifier = "auto", conf.level = 0.95) {
  names <- c(deparse(substitute(real), nlines = 1), deparse(substitute(fake), nlines = 1))
  classifier <- check_classifier(classifier)
  conf.level <- check_number(conf.level, 0, 1, open = TRUE)
  samples <- read_samples(real, fake)

  halves <- test_halves(samples)
  plans <- c(list(cross_plan(samples, samples$rows, fold_count(samples))), halves$plans)
  cross_fits <- cross_fit(samples, plans, classifier)
  models <- final_models(samples, cross_fits, classifier)
  test <- test_two_samples(samples, models[-1], halves$judged, is.character(classifier), conf.level)

  crossed <- cross_fits[[1]]
  scores <- held_out_scores(samples, crossed)
  estimates <- cross_fit_divergences(samples, crossed, measure_names)
  log_ratios <- row_log_ratios(samples, crossed, models[[1]])
  discriminator <- new_fitted_discriminator(samples, crossed, models[[1]], classifier)
  estimates["tv", "estimate"] <- max(estimates["tv", "estimate"], test$lower)
  # A difference too faint to estimate can still be significant, and then it needs a place.
  if (all(crossed$stack$weights == 0) && test$p.value <= 1 - conf.level) {
    crossed <- restack(samples, crossed, eager = TRUE)
  }

  separated <- samples_separate(scores$real, scores$fake)
  fields <- list(
    statistic = c(accuracy = test$accuracy),
    p.value = test$p.value,
    estimate = estimates[, "estimate"],
    se = estimates[, "se"],
    conf.int = structure(c(test$lower, 1), conf.level = conf.level),
    null.value = c(tv = 0),
    alternative = "greater",
    method = "Two-sample comparison by classification",
    data.name = paste(names, collapse = " and "),
    importance = permutation_importance(samples, crossed),
    discriminator = discriminator,
    separated = separated,
    notes = c(character(), copy_notes(discriminator$copies), if (separated) separation_note),
    values = samples$x,
    log_ratios = log_ratios
  )
  new_fit(fields, c("discern", "htest"))
}

# Each row's held-out score. A copy takes that of its original, or else the final `model`'s.
row_log_ratios <- function(samples, crossed, model) {
  log_ratios <- double(length(samples$y))
  log_ratios[crossed$rows] <- stack_scores(crossed$stack, crossed$scores)
  if (is.null(samples$original)) {
    return(log_ratios)
  }
  alone <- which(is.na(samples$original))
  replace(log_ratios[samples$original], alone, predict_log_ratio(model, samples$x, alone))
}
