#' Train a generative adversarial network on a table
#'
#' A generator \eqn{g} turns noise \eqn{Z} into rows, a discriminator \eqn{d} learns to tell them
#' from real ones, and the generator learns to stop it:
#' \deqn{\min_g \max_d E \log d(X) + E \log(1 - d(g(Z))).}
#' `simulate(fit_gan(x), n)` then gives `n` more rows like those of `x`. A GAN has no density.
#'
#' @section Method:
#' 1. Columns that follow from others are set aside and rebuilt after each draw: constants, look-ups
#'    (a state from its city, a weekday from the date), nearly exact sums, products and ratios,
#'    and columns that often equal another. The generator sees only what such a relation leaves
#'    unexplained. Shares of a whole that are often 0 are drawn, and then scaled to that whole.
#' 2. Numbers become normal scores, with ties spread at random. The factors' effects are taken out,
#'    and the rest is whitened. Factors, logicals and the pattern of `NA` are drawn by straight-
#'    through Gumbel-softmax. Their noise draws each given the one that it depends on most. A
#'    factor's values past its 99 most common share a level.
#' 3. The generator is noise plus a network of that noise. Both networks train on nine tenths of the
#'    rows, under a gradient penalty; see [gan_control()].
#' 4. Eight generators are saved on the way and judged on the held-out rows. The score is the TV
#'    plus the excess of copying, `2 * copy_share - 1`, and the latest within a standard error of
#'    the best is kept.
#' 5. Its outputs are mapped to the data's margins, which restores their range, precision and point
#'    masses. Draws that break a rule that every row keeps are drawn again: an end before its start,
#'    a Sunday among working days, or two common levels that never meet. Where the calendar would
#'    leave too few draws, as with monthly dates, they move to a nearby time that can occur.
#' 6. Boosted trees learn to tell its draws from real rows. If that works on the held-out rows too,
#'    [simulate()][gan_methods] keeps each draw with a chance proportional to their odds. The
#'    lowest odds count for less still, which removes impossible rows but thins the tails a little.
#'
#' @section What a fit reveals:
#' A fit holds no training rows, no call and no environment. It does hold the column names and
#' labels with their shares, two-way tables of some factors, look-up tables between columns, and
#' each numeric column's margin: its recurring values with their shares, and quantiles that lie
#' between the other values, close to the extremes included. Continuous values are never replayed.
#' Rounded values and labels can be, and in a table of few, coarse columns so can whole rows. The
#' networks and trees depend on every row, and an unusual row can leave a trace. Where a person has
#' several rows, their fixed measurements recur, and a column that identifies the person yields a
#' look-up table of them: drop it first.
#' **This is not differential privacy.**
#'
#' @section Limits:
#' `x` needs 2 rows, and 10 for any to be held out. The networks train on at most 200,000, drawn at
#' random. A column of labels that are nearly all distinct is refused as an identifier. The calendar
#' is followed by the hour over up to 22 years, and by the day over up to 500. It knows no
#' holidays. See [discern_limits] for the largest tables and networks.
#'
#' @param x A vector, matrix or data frame. Columns may hold numbers, factors, characters, logicals,
#'   dates, times and `NA`.
#' @param steps `NULL`, or a whole number of training steps, all of which are run. The default grows
#'   with the rows, from 2,000 to 6,000.
#' @param hidden `NULL`, a numeric vector of the widths of both networks' hidden layers, or a list
#'   of two such vectors named `generator` and `discriminator`. An empty vector gives a linear map.
#'   The default is three layers of 64 to 256 units, wider for tables that are both wide and long.
#' @param control The result of [gan_control()]. With `init`, the default is that fit's.
#' @param init `NULL`, or a GAN whose training is to go on, on a table with the same columns. Given
#'   the same table, the same rows stay held out.
#' @return A GAN, for [simulate()][gan_methods] and the other [gan_methods]. Its element
#'   `discriminator` is the trained network as a [discriminator][discriminator_verbs]. A Wasserstein
#'   critic's output is first calibrated to log odds by logistic regression.
#' @examples
#' gan <- fit_gan(iris, steps = 1000)
#' gan
#' simulate(gan, 3)
#' simulate(gan, 3, given = list(Species = "virginica"))
#' @export
fit_gan <- function(x, steps = NULL, hidden = NULL, control = gan_control(), init = NULL,
                    weights = NULL, cluster = NULL, rules = NULL, min_count = 3) {
  if (!is.null(init)) {
    init <- check_init(init, hidden)
    control <- if (missing(control)) init$control else control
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
    schema = table$schema, layer = table$layer, coding = coding, design = new_design(coding, control)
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
    test_rows = length(parts$test$units), control = control, seed = seed
  )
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
      "`x` and `init` must have the same columns, but `init` has ", enumerate(code(init$schema$names)),
      ". Give the same `weights` and `cluster` as before."
    )
  }
  labels <- function(schema) lapply(schema$columns, .subset2, "labels")
  changed <- !mapply(identical, labels(schema), labels(init$schema))
  if (any(changed)) {
    abort("`x` has other labels than `init` saw, in ", name_columns(schema$names[changed]), ".")
  }
}
