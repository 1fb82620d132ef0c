#' Train a generative adversarial network on a table
#'
#' A generator \eqn{g} turns noise \eqn{Z} into rows, a discriminator \eqn{d} learns to tell them
#' from real ones, and the generator learns to stop it:
#' \deqn{\min_g \max_d E \log d(X) + E \log(1 - d(g(Z))).}
#' `simulate(fit_gan(x), n)` then gives `n` more rows like those of `x`. A GAN has no density.
#'
#' @section Method:
#' 1. Columns that follow from others are set aside, and rebuilt after each draw; see [rules()]. Of
#'    a column that a formula nearly gives, the generator sees only the residual.
#' 2. Numbers become normal scores, with ties spread at random. The factors' additive effects are
#'    taken out, and the rest is whitened. Factors, logicals and the pattern of `NA` are drawn by
#'    straight-through Gumbel-softmax, starting from a Chow-Liu tree. From 5,000 rows, so are
#'    columns of up to 12 codes, and point masses that hold a tenth of a column.
#' 3. A factor with over 32 values reaches the networks as 32 groups of values whose rows are alike.
#'    A value is drawn within its group, given one other factor, and keeps its own effects.
#' 4. The generator is noise plus a network of that noise, so it starts as a Gaussian copula. Both
#'    networks train on 85% of the rows, under a gradient penalty; see [gan_control()].
#' 5. Eight generators are saved on the way and scored on 10% of the rows, the tuning rows. The
#'    score is the TV plus the excess of copying, `2 * copy_share - 1`, and the latest within a
#'    standard error of the best is kept. Its outputs are mapped to the data's margins, which
#'    restores their range, precision and point masses. Draws that break a rule are drawn again.
#' 6. Refinement is rejection sampling by a classifier's odds. In up to four rounds, boosted trees
#'    learn to tell the draws from real rows, are calibrated on the tuning rows, and are kept if
#'    they gain there. Raking (iterative proportional fitting) then adds a factor for each column,
#'    so that the draws that pass have the data's shares, means and rates of `NA`.
#' 7. The other 5% of the rows choose nothing, and give the figures of [print()][gan_methods].
#'
#' @section What a fit reveals:
#' **Release the draws, never the fit.** A fit holds no training rows, no call and no environment.
#' It does hold the column names, the labels with their shares, each numeric column's margin, the
#' rules, two-way tables of some factors and their effects on the numbers. None of these holds what
#' fewer than `min_count` rows or clusters do; see [rules()]. But the networks and trees depend on
#' every row, and an unusual row can leave a trace. Rounded values and labels recur in the draws,
#' and in a table of few, coarse columns so can whole rows. **This is not differential privacy.**
#'
#' @section Limits:
#' `x` needs `min_count` rows or clusters, and 10 for any to be held out; with fewer there is no
#' refinement. The networks train on at most 200,000 rows and the trees on 30,000, drawn at random.
#' Each draw is independent, so rows of one cluster are not drawn together. See [discern_limits] for
#' the largest tables and networks.
#'
#' @param x A vector, matrix or data frame. Columns may hold numbers, factors, characters, logicals,
#'   dates, times and `NA`.
#' @param steps `NULL`, or a whole number of training steps, all of which are run. The default grows
#'   with the rows, from 2,000 to 6,000.
#' @param hidden `NULL`, a numeric vector of the widths of both networks' hidden layers, or a list
#'   of two such vectors named `generator` and `discriminator`. An empty vector gives a linear map.
#'   The default is three layers of 64 to 256 units, wider for tables that are both wide and long.
#' @param control The result of [gan_control()]. With `init`, the default is that fit's.
#' @param init `NULL`, or a GAN whose training is to go on, on a table with the same columns. Any
#'   `weights`, `cluster` and `rules` must be given again. With the same rows in the same order, the
#'   same ones stay held out; otherwise `print()` says that its test rows may have been trained on.
#' @param weights `NULL`, a numeric vector with a sampling weight for each row, or the name of such
#'   a column, which is then not drawn. The draws are of the weighted population.
#' @param cluster `NULL`, a vector that says which rows belong to one person or site, or the name of
#'   such a column, which then gets new values. A cluster counts once towards `min_count`, and is
#'   held out whole, or never if it has over a fifth of the rows.
#'   With `NULL` one may be detected, with a message; `FALSE` prevents that.
#' @param rules `NULL`, or a list of formulas that every draw must keep, such as
#'   `~ age >= 20 | is.na(degree)` or `bmi ~ round(kg / m^2, 1)`; see [rules()]. Refinement aims
#'   at the rows that keep the conditions.
#' @param min_count A whole number: what fewer rows or clusters than this hold is neither stored nor
#'   replayed. 1 turns that off. With `init`, the default is that fit's.
#' @return A GAN, for [simulate()][gan_methods] and the other [gan_methods]. Its element
#'   `discriminator` is the trained network as a [discriminator][discriminator_verbs]. A Wasserstein
#'   critic's output is first calibrated to log odds by logistic regression.
#' @seealso [fit_classifier_density()] for a sampler that has a density too.
#' @examples
#' gan <- fit_gan(iris, steps = 1000)
#' gan
#' simulate(gan, 3)
#' simulate(gan, 3, given = list(Species = "virginica"))
#' simulate(gan, given = data.frame(Petal.Length = c(1.5, 4, 6)))
#' @export
fit_gan <- function(x, steps = NULL, hidden = NULL, control = gan_control(), init = NULL,
                    weights = NULL, cluster = NULL, rules = NULL, min_count = 3) {
  if (!is.null(init)) {
    init <- check_init(init, hidden)
    control <- if (missing(control)) init$control else control
    min_count <- if (missing(min_count)) c(init$min_count, min_count)[1] else min_count
    check_repeated(init, c("weights", "cluster", "rules")[
      c(missing(weights), missing(cluster), missing(rules))
    ])
  }
  if (!inherits(control, "discern_gan_control")) {
    abort_expected("control", "the result of gan_control()", control)
  }
  control <- do.call(gan_control, unclass(control))
  steps <- if (!is.null(steps)) check_count(steps, 1)
  hidden <- check_hidden(hidden)
  table_container(x, "x")
  check_limit(table_width(x), limits$gan_columns, "`x` has", "columns")

  # The seed of the preparation is kept, so that resumed training finds the same split and coding.
  seed <- if (is.null(init)) sample.int(.Machine$integer.max, 1) else init$seed
  prepared <- control$transform == "auto"
  table <- with_seed(seed, read_fit_table(
    order_as_before(x, init), weights, cluster, rules, min_count,
    residuals = prepared, search = prepared
  ))
  check_same_columns(table$schema, init)
  table$min_count <- min_count
  table$values <- pool_labels(table$layer, table$values)
  parts <- with_seed(seed, split_table(table, control$holdout))
  coding <- with_seed(seed, fit_coding(table, parts$fitted, control$transform))
  model <- list(
    schema = table$schema, layer = table$layer, coding = coding,
    design = new_design(coding, control)
  )
  rows <- nrow(parts$train$values)
  networks <- if (is.null(init)) new_networks(model$design, hidden, rows) else resume(init, model)
  check_network_size(networks, control$batch_size)
  steps <- if (is.null(steps)) default_steps(rows) else steps
  run <- train_networks(networks, model, parts$train, steps, control)

  checks <- judge_checkpoints(run, model, parts)
  kept <- if (control$keep == "best") best_checkpoint(checks, parts$tune) else nrow(checks)
  model <- calibrate_generator(model, run$checkpoints[[kept]]$generator, 30000, passes = 2)
  model$correction <- refine_generator(model, table, parts, control)
  before <- if (is.null(init)) 0L else init$steps
  run$trace$step <- run$trace$step + before
  checks$step <- checks$step + before
  fields <- list(
    discriminator = new_gan_discriminator(
      run$checkpoints[[kept]]$discriminator, model, parts, control
    ),
    quality = judge_model(model, parts),
    trace = rbind(init$trace, run$trace), checks = rbind(init$checks, checks),
    steps = max(checks$step), kept_step = checks$step[kept], nobs = nrow(table$values),
    held_out = length(parts$tune$units) + length(parts$test$units),
    test_rows = length(parts$test$units), control = control, seed = seed, min_count = min_count,
    arguments = c("weights", "cluster", "rules")[lengths(list(weights, cluster, rules)) > 0],
    split_mark = mark_split(parts)
  )
  fields$test_unseen <- is.null(init) ||
    (isTRUE(init$test_unseen) && isTRUE(all.equal(init$split_mark, fields$split_mark)))
  new_distribution(c(model[names(model) != "schema"], fields), model$schema, "discern_gan")
}

check_init <- function(init, hidden) {
  if (!inherits(init, "discern_gan")) {
    abort_expected("init", "NULL or the result of fit_gan()", init)
  }
  if (!is.null(hidden)) {
    abort("`hidden` must be NULL when `init` is given, since the networks come from `init`.")
  }
  check_fit(init)
}

# A fit cannot keep these arguments, and to lose one unawares would change what the draws reveal.
check_repeated <- function(init, absent) {
  lost <- intersect(init$arguments, absent)
  if (length(lost) > 0) {
    abort(
      "`init` was fitted with ", enumerate(code(lost)), ". Give the same again, or NULL to go on ",
      "without."
    )
  }
}

check_hidden <- function(hidden) {
  if (is.null(hidden)) {
    return(NULL)
  }
  roles <- c("generator", "discriminator")
  apart <- is.list(hidden) && length(hidden) > 0
  both <- if (apart) hidden else list(generator = hidden, discriminator = hidden)
  valid <- function(widths) {
    length(widths) == 0 || (is.numeric(widths) && all(widths %in% seq_len(limits$gan_layer)))
  }
  if (length(both) != 2 || !setequal(names(both), roles) || !all(vapply(both, valid, TRUE))) {
    expected <- paste("widths from 1 to", format_count(limits$gan_layer))
    abort_expected(
      "hidden", paste0(expected, ", or a list of them named `generator` and `discriminator`"),
      hidden
    )
  }
  check_limit(max(lengths(both)), limits$gan_depth, "`hidden` has", "layers")
  lapply(both, as.integer)
}

# `x` with the columns that `init` models in the order that they had then.
order_as_before <- function(x, init) {
  places <- match(init$schema$given, given_names(x))
  if (anyNA(places) || !is.unsorted(places)) {
    return(x)
  }
  take_columns(x, replace(seq_len(table_width(x)), sort(places), places))
}

check_same_columns <- function(schema, init) {
  if (is.null(init)) {
    return()
  }
  if (!identical(schema$names, init$schema$names) || !identical(schema$kinds, init$schema$kinds)) {
    abort(
      "`x` and `init` must have the same columns, but `init` has ",
      enumerate(code(init$schema$names)), ". Give the same `weights` and `cluster` as before."
    )
  }
  labels <- function(schema) lapply(schema$columns, .subset2, "labels")
  changed <- !mapply(identical, labels(schema), labels(init$schema))
  if (any(changed)) {
    abort("`x` has other labels than `init` saw, in ", name_columns(schema$names[changed]), ".")
  }
}
