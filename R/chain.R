#' Estimate a density by classification
#'
#' A model of a whole table, which is a density, a sampler and an imputer at once. It takes numbers,
#' dates, labels and `NA`. With a formula it is the density of one column given the others.
#' `vignette("density-by-classification")` derives it.
#'
#' # The chain
#'
#' The default is autoregressive, \eqn{p(x) = \prod_j p(x_j \mid x_1, \dots, x_{j-1})}, and each
#' factor is a proposal corrected by a classifier's odds. It is normalised and drawn from exactly.
#'
#' * **Order.** Labels come first, and then numbers, by their count of distinct values. Of two fine
#'   numbers, the one that explains the other better goes first.
#' * **Proposal.** For a label, its margin. For a number, a location-scale regression of its value
#'   or its normal score, whichever is likelier: additive linear splines by forward selection, with
#'   two-piece Student t errors. With a formula, bagged trees and neural networks join in.
#' * **Classifier.** A column is cut into cells, the leaves of a binary tree: its labels, or up to
#'   256 of equal share and one for each point mass. At each node, gradient-boosted trees add to the
#'   proposal's log odds that the value is above the cut. They stop early, and are dropped unless
#'   held-out rows gain. Within a cell the density follows the proposal, so smooth data get a smooth
#'   density.
#' * **Mixture.** Each factor is averaged with the conditionals of latent class models, with weights
#'   from stacking on held-out rows. These do most of the work on small, smooth tables.
#'
#' Columns that [rules] define are not modelled. Draws that break a rule are rejected, and the
#' density is divided by the share that are kept, which is measured on up to 10,000 draws. If that
#' moves a margin, the density is raked back to the data's margins by a factor for each column, and
#' a draw then takes up to three times as long.
#'
#' # What the density is taken with respect to
#'
#' * A label, a logical or `NA` has its probability.
#' * A number that is recorded on a grid, such as a price in cents, has the probability of the
#'   recorded value over the grid's step. That is a density with respect to length, constant over
#'   the value's rounding interval. For a step of 1 it is the probability itself.
#' * A number with no grid has a density with respect to length, and a probability at a point mass.
#' * A column that a rule defines has the probability that the rule holds. The exception is one that
#'   has numbers where its formula's parents are `NA`. It is scored as a free column, although draws
#'   keep the formula, so the density is then only roughly that of the draws.
#'
#' A row's density is the product of these. Draws, the CDF and quantiles are those of the recorded
#' values. A column that is never negative is not drawn below 0, and one of a few codes keeps to
#' them; other finite numbers keep a share of about 1e-9 or less, so that their log density is
#' finite. A label that `x` lacks has density 0, unless `min_count` has pooled rare text in its
#' column: it is then scored as `"(other)"`. `NA` in a modelled column that had none gives `NA`.
#'
#' # Conditions
#'
#' `simulate(given = )`, [conditional()], [marginal()] and [impute()] take any columns. Values of
#' the first columns of the chain give exact draws, unless the fit is raked. Others are by sampling
#' importance resampling: the free columns are drawn, and weighed by the factors of the fixed ones,
#' until the effective sample is 12 or twice the draws asked for. The search ends at 40 rows a draw,
#' or if that is more at 50,000 rows (1,500 for each row of a data frame). Draws can then repeat.
#'
#' A marginal density is a mean over 256 to 8,192 such rows, enough for a standard error of 10%
#' where that many allow. It is rougher far in a tail, and for many closely related columns.
#'
#' Where a formula that was found defines a fixed column, one of its free parents is solved for.
#' Without all of its parents, such a column has a density like any other number. [conditional()] on
#' it therefore divides by that density, and not by its probability.
#'
#' # Conditional densities
#'
#' For `y ~ a + b`, `predict()` scores the `y` of `newdata`, `quantile(fit, probs, newdata)` gives a
#' row of quantiles for each of its rows, and `simulate(fit, given = newdata)` draws a `y` for each.
#' The right side only chooses columns: curves and interactions are found without being named. `NA`
#' in a predictor is a value like any other.
#'
#' # Your own proposal or classifier
#'
#' With either, whole rows are corrected at once. A classifier \eqn{d} learns to tell the real rows
#' from draws of the proposal \eqn{q}, which by default is the chain without its classifiers:
#' \deqn{\hat p(x) = \frac{1}{Z} \, q(x) \, \frac{d(x)}{1 - d(x)}.}
#' A fifth of the rows is held out (a tenth above 20,000 rows). Each round trains the classifier
#' against draws from the density so far, and is kept only if it raises the held-out log density by
#' clearly more than its standard error. If none does, the fit is its proposal.
#'
#' \eqn{Z} is estimated by importance sampling, to a relative standard error of 0.3% where 400,000
#' draws (ten million cells) allow. The corrected density is capped at 200 times the density of the
#' candidates, which makes `simulate()` exact rejection sampling. With a `proposal` of your own,
#' half of the candidates come from a chain, so yours need not overlap the data.
#'
#' A round adds at most 30 to the log density, and cannot widen tails where it sees no rows, so a
#' proposal that is too wide is safer than one that is too narrow. The fit warns if it ends more
#' than one nat for each column behind the default proposal. Your proposal sets the support: rounded
#' numbers are spread over their precision, `NA` and constant numbers are errors, and neither
#' `rules` nor `min_count` applies.
#'
#' # Limits
#'
#' `x` needs at least 5 rows and at most 1,000 columns. The chain is fitted to a random 100,000 rows
#' (or three million cells) of a larger table, and rounds to 250,000 (or ten million). Up to that,
#' time and memory grow in proportion to the rows, and no faster than the square of the columns.
#' There is no count of parameters, and so no `AIC()`: compare fits by `logLik()` on new rows.
#'
#' @param x A vector, matrix or data frame of numbers, dates, factors, characters or logicals, or a
#'   formula such as `y ~ a + b` or `y ~ .`.
#' @param proposal `NULL` to fit one, or a distribution with a density and a sampler, such as the
#'   result of [gaussian_mixture()], [distribution()] or [fit_kde()]. It must be positive at every
#'   row of `x`. One that was fitted to these same rows looks better on them than it is.
#' @param classifier A string (`"auto"`, `"logistic"`, `"boost"`, `"mlp"`, `"lasso"` or `"forest"`),
#'   or the result of [classifier()].
#' @param na.rm A logical: drop incomplete rows? Otherwise `NA` is modelled as a value.
#' @param rounds A whole number, at most 100: the most rounds to run. 0 gives the proposal. The
#'   chain's classifiers count as one round.
#' @param weights `NULL`, or sampling weights: a numeric vector, or the name of a column.
#' @param cluster `NULL`, or which rows belong to one person or site: a vector, or the name of a
#'   column. Folds and `min_count` then go by cluster. `FALSE` says that rows are independent.
#' @param rules `NULL`, or a list of formulas that every draw must keep; see [rules()].
#' @param min_count A whole number: what fewer rows than this hold is neither stored nor drawn. 1
#'   turns that off; see [rules()].
#' @param data A data frame, if `x` is a formula.
#' @return A distribution of class `discern_classifier_density`, which answers the
#'   [distribution_verbs]. Its `$proposal` is a distribution too. Held-out rows also chose the
#'   model, so the scores below are somewhat optimistic.
#' * `tidy()` of a chain has a row for each `variable`, in the chain's order: whether its `model` is
#'   the chain or a rule, the columns that it `depends_on` (the closest first), its classifier's
#'   `trees`, the weight of the `mixture`, its part of the held-out `log_density`, and the
#'   classifier's `gain` with its `std.error`.
#' * `tidy()` after rounds has a row for the proposal and for each round: the `learners`, the number
#'   of `columns` that they read, the `step` (the power to which the odds are raised), the mean
#'   held-out `log_density`, and the round's `gain` with its `std.error`.
#' * `glance()` has `nobs`, `dimensions`, `classifier`, `rounds`, the held-out `log_density` and
#'   `proposal_log_density`, the `normaliser` \eqn{Z} with its standard error `normaliser_se`, and
#'   the share of candidates that `simulate()` keeps, `acceptance`.
#' @seealso [fit_kde()] and [fit_mixture()] for few numeric columns; [fit_gan()] for draws alone.
#' @examples
#' set.seed(1)
#' fit <- fit_classifier_density(airquality)
#' tidy(fit)
#' predict(fit, airquality[4:6, ], type = "log_density")
#' simulate(fit, 3, given = list(Temp = 90))
#' impute(fit, airquality[4:6, ])
#'
#' fit <- fit_classifier_density(dist ~ speed, data = cars)
#' quantile(fit, c(0.05, 0.5, 0.95), newdata = data.frame(speed = c(10, 20)))
#'
#' # A classifier turns one Gaussian into two modes.
#' x <- rnorm(1000, c(-2, 2))
#' fit <- fit_classifier_density(x, proposal = gaussian_mixture(0, 2.5))
#' tidy(fit)
#' plot(fit, data = x)
#' @export
fit_classifier_density <- function(x, proposal = NULL, classifier = "auto", na.rm = FALSE,
                                   rounds = 12, weights = NULL, cluster = NULL, rules = NULL,
                                   min_count = 3, data = NULL) {
  classifier <- check_classifier(classifier)
  rounds <- check_count(rounds, max = 100)
  response <- NULL
  if (inherits(x, "formula")) {
    if (is.null(data) && is.data.frame(proposal)) {
      data <- proposal
      proposal <- NULL
    }
    if (!is.null(proposal) || !identical(classifier, "auto") || length(rules) > 0) {
      abort("A formula takes no `proposal`, `classifier` or `rules`. Leave them out.")
    }
    chosen <- formula_columns(x, data, unlist(Filter(is_column_name, list(weights, cluster))))
    x <- chosen$data
    response <- chosen$response
  } else if (!is.null(data)) {
    abort("`data` goes with a formula, such as `y ~ a + b`, but `x` is ", describe(x), ".")
  }
  table_container(x, "x")
  check_limit(table_width(x), limits$density_columns, "`x` has", "columns")
  if (!is.null(proposal)) {
    if (length(rules) > 0) {
      abort("`rules` cannot go with your own `proposal`. Leave out one of the two.")
    }
    return(fit_from_proposal(x, proposal, classifier, na.rm, rounds, weights, cluster))
  }
  table <- read_fit_table(
    x, weights, cluster, rules, min_count,
    min_rows = 5, na.rm = na.rm, search = is.null(response)
  )
  if (!is.null(response)) {
    fit_conditional_density(table, response, rounds)
  } else if (identical(classifier, "auto")) {
    new_chain_density(fit_lawful_chain(table, classify = rounds > 0))
  } else {
    fit_from_chain(table, classifier, rounds, min_count)
  }
}

# The fields that every classifier density has. See chain-tilted.R for those of a correction.
new_classifier_density <- function(proposal, schema, classifier, nobs, fields, class = NULL) {
  new_distribution(c(
    list(proposal = proposal, classifier = classifier_name(classifier), nobs = nobs),
    new_correction(), fields
  ), schema, c(class, "discern_classifier_density"))
}

new_chain_density <- function(fitted, class = NULL) {
  chain <- fitted$proposal
  fields <- c(fitted[names(fitted) != "proposal"], own_proposal = TRUE, held_out = chain$held_out)
  new_classifier_density(chain, chain$schema, "auto", chain$nobs, fields, c(class, "discern_chain"))
}

fit_conditional_density <- function(table, response, rounds) {
  place <- match(response, table$schema$names)
  if (is.na(place)) {
    abort(
      "The response ", code(response), " names the rows or their clusters, so it has no density. ",
      "Set `min_count = 1` to model it all the same."
    )
  }
  fitted <- fit_chain(table, rounds > 0, place)
  fitted$response <- fitted$proposal$response <- place
  class(fitted$proposal) <- c("discern_conditional_density", class(fitted$proposal))
  new_chain_density(fitted, "discern_conditional_density")
}
