#' Estimate a density by classification
#'
#' Draws fake rows from a proposal \eqn{q}, trains a classifier \eqn{d} to tell the real rows from
#' them, and corrects the proposal by the classifier's odds:
#' \deqn{\hat p(x) = \frac{1}{Z} \, q(x) \, \frac{d(x)}{1 - d(x)}.}
#' It suits tables that are too wide for [fit_kde()], and takes factors, characters and logicals
#' beside numbers. `vignette("density-by-classification")` derives it.
#'
#' # The default proposal
#'
#' Columns are split into blocks that show no dependence on each other. Two changes of coordinates
#' are tried where they set columns free, and kept if held-out rows bear them out: a rotation, and
#' the removal of trends, which are curves by which up to three numbers shift or scale another.
#'
#' A block is an average of latent class models, in which a class is Gaussian in the numbers, or in
#' their normal scores, and has a table for each factor. The number of classes, their shrinkage and
#' the models' weights are chosen on held-out rows. The tails fall as a power, so every finite row
#' with known labels has a finite log density.
#'
#' # Rounds
#'
#' A fifth of the rows is held out (a tenth above 20,000 rows). Each round trains the classifier
#' against draws from the density so far, and is kept only if it raises the held-out log density by
#' clearly more than its standard error. If none does, the fit is its proposal. A round never lowers
#' the density by more than a factor of about the number of rows, so the proposal's tails survive.
#'
#' \eqn{Z} is estimated by importance sampling, to a relative standard error of 0.3% where 400,000
#' draws (ten million cells) allow. The corrected density is capped at 200 times the density of the
#' candidates, which makes `simulate()` exact rejection sampling. With a `proposal` of your own,
#' half of the candidates come from the default proposal, so yours need not overlap the data.
#'
#' A round adds at most 30 to the log density, and cannot widen tails where it sees no rows, so a
#' proposal that is too wide is safer than one that is too narrow. A fit from your own proposal
#' warns if it ends more than one nat for each column behind the default proposal.
#'
#' # Ties and labels
#'
#' Tied numbers are taken as rounded, and are spread over the gap to the nearest other value. One
#' that stands far apart, such as a code of 999, becomes a narrow peak. Numbers have no bounds, so
#' draws can pass the range of `x`, and a count can come out as -1. Make a column a factor to model
#' its values as categories.
#'
#' Copies of a row count once, unless their numbers vary as weights would. For labels the density is
#' a probability, and one that `x` does not have gets 0.
#'
#' # Limits
#'
#' `x` needs at least 5 rows and at most 1,000 columns, none of them a constant number. A random
#' 250,000 rows (or ten million cells) of a larger table are used. `type = "cdf"` and `quantile()`
#' work by quadrature, for one continuous column.
#'
#' @param x A vector, matrix or data frame of numbers, dates, factors, characters or logicals.
#' @param proposal `NULL` to fit one, or a distribution with a density and a sampler, such as the
#'   result of [gaussian_mixture()], [distribution()] or [fit_kde()]. It must be positive at every
#'   row of `x`. One that was fitted to these same rows looks better on them than it is.
#' @param classifier A string (`"auto"`, `"logistic"`, `"boost"`, `"mlp"`, `"lasso"` or `"forest"`),
#'   or the result of [classifier()].
#' @param na.rm A logical: drop incomplete rows? Otherwise they are an error.
#' @param rounds A whole number, at most 100: the most rounds to run. 0 gives the proposal.
#' @return A distribution of class `discern_classifier_density`, which answers the
#'   [distribution_verbs]. Its `$proposal` is a distribution too.
#' * `tidy()` has a row for the proposal and for each round: the `learners`, the number of `columns`
#'   that they read, the `step` (the power to which the odds are raised), the mean held-out
#'   `log_density`, and the round's `gain` with its `std.error`. The held-out rows also chose the
#'   model, so these are optimistic. The default proposal is scored before it takes in those rows;
#'   it then improves, and leaves the rounds less to gain.
#' * `glance()` has `nobs`, `dimensions`, `classifier`, `rounds`, the held-out `log_density` and
#'   `proposal_log_density`, the `normaliser` \eqn{Z} with its standard error `normaliser_se`, and
#'   the share of candidates that `simulate()` keeps, `acceptance`.
#' @seealso [fit_kde()] and [fit_mixture()] for few numeric columns; [fit_gan()] for draws alone.
#' @examples
#' set.seed(1)
#' fit <- fit_classifier_density(iris)
#' fit
#' predict(fit, iris[1:3, ], type = "log_density")
#' simulate(fit, 3)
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
      abort("`rules` cannot go with your own `proposal`. Give one that keeps them, or leave it NULL.")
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
