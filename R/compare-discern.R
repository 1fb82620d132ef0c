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
#' A faint difference cannot be proved on held-out rows, so it is estimated by Bayesian model
#' averaging. "No difference" has prior probability 1/2, and the rest goes to an effect in any one
#' mean, square or product of the columns, with a normal prior of three standard errors. The
#' posterior mean and the classifier's estimate are averaged, with odds of \eqn{e^{g - 1}} on the
#' classifier, where \eqn{g} is its penalised held-out gain in nats. So with no difference an
#' estimate is small, but not 0.
#'
#' In a sparse table of labels, no classifier can learn a cell's odds from its few rows; there `tv`
#' and `js` come from the distribution of odds over all cells, fitted by empirical Bayes, if that
#' gives more.
#'
#' @section Standard errors:
#' The classifier's variance is the sandwich estimate over rows or clusters, or the variance between
#' folds if that is larger. The average adds the variance between its two parts. The result is then
#' raised, if need be, so that the estimate plus 1.96 standard errors reaches the shift in one
#' normal column that a t test finds four times in five, at its share of the error rate.
#'
#' A difference that no learner can see is in neither the estimates nor their errors. KL suffers
#' most, where it comes from tails that the other sample never reaches.
#'
#' @section The p-value and the bound:
#' A separate classifier is fitted to half of the rows and judged on the rest. There, its true and
#' false positives are binomial, which gives a lower confidence bound on TV by the method of Berger
#' and Boos. The halves then change places, and the two bounds, each with half of the error rate,
#' are averaged. The bound is 0 unless the test rejects. No sample can give an upper bound: a better
#' classifier might always find more.
#'
#' A fifth of the test's error rate (a tenth, for one or two columns) goes to those two classifiers,
#' by Bonferroni's rule. The rest goes to statistics on all rows that have nothing to learn, unless
#' the classifier is your own. They share 999 permutations, and are joined by a weighted sum of
#' their \eqn{1 / p}:
#' * the columns' means, squares and products, and the shape of each column;
#' * for up to 8 columns and 10,000 rows, a kernel test: the maximum mean discrepancy on ranks,
#'   whitened and cut off after 6, 12, 28 and 48 eigenfunctions;
#' * within the same limits, the moments in each cluster of a Gaussian mixture of all the rows;
#' * against a distribution, its log density, by Neyman's smooth test and two moments.
#'
#' For independent rows without weights, the p-value and the bound are **exact**: valid at every
#' sample size and for any classifier. With `weights`, `cluster`, `serial` or `repeats = "weight"`
#' they are right in large samples only. Permutations then give way to the wild cluster bootstrap
#' (Cameron, Gelbach and Miller, 2008), which gives each unit's part of a statistic a random sign,
#' and counts to effective counts (Korn and Graubard, 1998).
#'
#' @inheritSection fit_discriminator Data
#' @inheritSection fit_discriminator How the rows were sampled
#' @inheritSection fit_discriminator Against a distribution
#' @section Limits:
#' Each sample needs 5 rows and 4 clusters; see [discern_limits] for the upper limits.
#'
#' @inheritParams fit_discriminator
#' @param conf.level A number between 0 and 1: the confidence of the bound on TV, and 1 less the
#'   level of the verdict.
#' @return A list of classes `discern` and `htest`, with [methods][discern_methods] to print, plot
#'   and tabulate it, [subgroups()] and [weights()][weights.discern]:
#' * `estimate` and `se`: numeric vectors named `tv`, `js`, `kl`, `kl_reverse` and `auc`.
#'   Divergences are in nats.
#' * `conf.int`: the lower confidence bound on TV, then 1.
#' * `p.value`: for the hypothesis that the distributions are the same.
#' * `hidden`: the TV of a shift in one column that could have gone unseen. It is 1 where the test
#'   rests on so few units (six or fewer, at the default level) that it may miss any shift.
#' * `doubt`: `NULL`, or a string: the repeats, groups or order on which a difference may rest.
#' * `statistic`: the accuracy, with equal class shares, on the halves that were held out.
#' * `importance`: a data frame of each `variable` and its `importance`, largest first: the rise in
#'   held-out log loss when its values are shuffled. Of columns that tell the same story, one may
#'   take all the credit.
#' * `discriminator`: as from [fit_discriminator()].
#' * `separated`: whether the held-out scores separate the samples completely.
#' * `notes`: what `print()` says about shared rows, the reading of columns and separation.
#' @examples
#' deep <- quakes$depth > 300
#' result <- discern(quakes[deep, -3], quakes[!deep, -3])
#' result
#' tidy(result)
#' plot(result)
#'
#' # Two groups of one table, with several rows for each chick.
#' discern(Diet == 1 ~ weight + Time, data = ChickWeight, cluster = "Chick")
#'
#' # Goodness of fit.
#' discern(rt(300, 3), gaussian_mixture(0))
#' @export
discern <- function(real, fake, classifier = "auto", conf.level = 0.95, weights = NULL,
                    cluster = NULL, serial = NULL, repeats = c("count", "weight"), data = NULL) {
  classifier <- check_classifier(classifier)
  conf.level <- check_number(conf.level, 0, 1, open = TRUE)
  sampling <- new_sampling(weights, cluster, serial, repeats)
  samples <- read_arguments(real, fake, data, sampling, list(substitute(real), substitute(fake)))
  compare_samples(with_model_density(samples), classifier, conf.level)
}

# `terms` is an argument so that it is made at most once, and only if a difference is not plain.
compare_samples <- function(samples, classifier, conf.level, terms = moment_terms(samples)) {
  halves <- test_halves(samples)
  plans <- c(list(cross_plan(samples, samples$rows, fold_count(samples))), halves$plans)
  cross_fits <- cross_fit(samples, plans, classifier)
  models <- final_models(samples, cross_fits, classifier)
  crossed <- cross_fits[[1]]
  # The user's own classifier is the only judge.
  own <- !is.character(classifier)
  test <- test_two_samples(samples, models[-1], halves$judged, if (!own) terms, conf.level)
  differ <- test$p.value <= 1 - conf.level
  estimates <- cross_fit_divergences(
    samples, crossed, measure_names,
    if (own) list(rows = crossed$rows, values = tanh(crossed$scores / 2), means = 1) else terms
  )
  estimates <- agree_with_test(estimates, test$lower, differ, conf.level)
  scores <- held_out_scores(samples, crossed)
  log_ratios <- row_log_ratios(samples, crossed, models[[1]])
  discriminator <- new_fitted_discriminator(samples, crossed, models[[1]], classifier, log_ratios)
  # A difference too faint to estimate can still be significant, and then it needs a place.
  if (all(crossed$stack$weights == 0) && differ) {
    crossed <- restack(samples, crossed, eager = TRUE)
  }

  separated <- samples_separate(scores)
  fields <- list(
    statistic = c(accuracy = test$accuracy),
    p.value = test$p.value,
    estimate = estimates[, "estimate"],
    se = estimates[, "se"],
    conf.int = structure(c(test$lower, 1), conf.level = conf.level),
    null.value = c(tv = 0),
    alternative = "greater",
    method = "Two-sample comparison by classification",
    data.name = samples$caption,
    importance = permutation_importance(samples, crossed),
    discriminator = discriminator,
    separated = separated,
    hidden = samples_hidden_tv(samples, conf.level),
    doubt = if (differ) find_doubt(samples),
    notes = c(character(), samples$notes, impossible_note(samples), if (separated) separation_note),
    values = samples$x,
    log_ratios = log_ratios,
    design = c(samples[intersect(c("weights", "units", "captured"), names(samples))], list(
      given_rows = samples$given_rows, taught = halves$plans[[1]]$whole$rows,
      judged = test$verdict$rows, scores = test$verdict$scores
    ))
  )
  new_fit(fields, c("discern", "htest"))
}

# TV is never below its bound, and where the test finds no difference, no interval excludes that.
agree_with_test <- function(estimates, lower, differ, conf.level) {
  estimates["tv", "estimate"] <- max(estimates["tv", "estimate"], lower)
  if (!differ) {
    gaps <- estimates[, "estimate"] - shift_divergences(0)[1, rownames(estimates)]
    estimates[, "se"] <- pmax(estimates[, "se"], gaps / stats::qnorm(max(conf.level, 0.9)))
  }
  estimates
}
