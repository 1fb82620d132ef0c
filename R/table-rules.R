#' Rules between the columns of a table
#'
#' [fit_gan()] and [fit_classifier_density()] find rules that the rows keep, take more from their
#' argument `rules`, and keep them all in every draw. `rules()` lists them.
#'
#' # Rules that are found
#'
#' * `"lookup"`: one or two columns settle another, as a city does its state, an age its band, a
#'   date its weekday, or a route its distance.
#' * `"formula"`: a column, or its logarithm, is linear in others and then rounded. Such are totals,
#'   changes of units and the body mass index.
#' * `"shares"`: parts that are often 0 have a fixed sum.
#' * `"ordering"`: one column is never above another, as a start and its end, or a time and its due
#'   date.
#' * `"condition"`: two classes never meet, where a class is a label, a point mass, `NA` or one end
#'   of a number. There is no job under age 16, and there are no hours without a job.
#' * `"gaps"`: a time never falls on some days or hours, or a number is written as HHMM, YYYYMM or
#'   YYYYMMDD.
#'
#' A rule is taken only if chance would hardly ever give it, so a small table has few. About 1% of
#' the rows may break it, and rows in which one of its columns is `NA` do not count against it. The
#' calendar is followed by the hour over about 18 years, and by the day over 500. It knows no
#' holidays. If the found rules together would leave under 2% of a generator's draws, the costliest
#' are given up, and are not listed.
#'
#' # Rules that you declare
#'
#' `rules` is a list of formulas. `~ age >= 20 | is.na(degree)` must hold in every draw, where `NA`
#' counts as holding. `bmi ~ round(kg / m^2, 1)` defines a column. Each must work row by row. If
#' some rows break a rule, a message says how many. One that most rows break, or that leaves under
#' 2% of the draws, is an error. A fit stores the expression and the values and functions that it
#' uses, but not its environment.
#'
#' # What few rows hold
#'
#' With `min_count = 3`, nothing that only one or two rows hold is stored or drawn. With a `cluster`
#' it is clusters that are counted, and the repeats of a row count once. `min_count = 1` turns all
#' of this off, and a table with fewer rows or clusters than `min_count` is an error.
#'
#' * A number far from all others is moved in among them (top-coding), and a rare code becomes the
#'   nearest common one. Each bin of a margin holds `min_count` rows, and its outer ends tell of
#'   their bins' means.
#' * A look-up lists no rare key, and a column that is `NA` in all but a few rows is drawn as `NA`.
#' * The rare levels of a factor are modelled as one, and which of them a draw gets is chance. If
#'   under 10 rows hold them, nothing is learned of those rows.
#' * Rare text is never stored: in a column of characters, or a factor with over 20 rare levels. It
#'   is drawn as `"(other)"` if 10 rows or more hold it, and otherwise not at all. Labels that are
#'   nearly all distinct are refused as identifiers.
#' * Keys are not modelled, and draws get new, distinct values. A key is the column named by
#'   `cluster`, or one of whole numbers that never repeat and either are named like `id` or run
#'   densely with no bearing on the other columns. Mention the latter in `rules` to keep it.
#' * A column that fixes precise values in each of 60 or more small groups, or 30 if it is named
#'   like `id`, is taken as the `cluster`, with a message. `cluster = FALSE` prevents that. Each
#'   draw is one row of a new cluster.
#'
#' This is a threshold rule of statistical disclosure control, **not differential privacy**. A model
#' depends on every row, so release draws and never the fit.
#'
#' @param fit The result of [fit_gan()] or [fit_classifier_density()].
#' @return A data frame with a row for each rule: the `rule` in words, its `kind`, whether it was
#'   `declared`, and how many of the training rows have `broken` it.
#' @examples
#' set.seed(1)
#' x <- data.frame(age = sample(90, 500, TRUE), kg = round(rnorm(500, 70, 9)))
#' x$m <- runif(500, 1.5, 2)
#' x$bmi <- round(x$kg / x$m^2, 1)
#' x$job <- ifelse(x$age < 16, NA, sample(c("farm", "office"), 500, TRUE))
#' rules(fit_gan(x, steps = 100, rules = list(~ bmi < 50)))
#' @export
rules <- function(fit) {
  if (!inherits(fit, c("discern_gan", "discern_classifier_density"))) {
    abort_expected("fit", "the result of fit_gan() or fit_classifier_density()", fit)
  }
  fit <- check_fit(fit)
  tabulate_rules(Filter(Negate(is_residual), fit$layer$rules), fit$schema)
}

tabulate_rules <- function(rules, schema) {
  kinds <- vapply(rules, .subset2, "", "kind")
  declared <- kinds == "declared"
  defining <- vapply(rules[declared], function(rule) !is.null(rule$column), NA)
  data.frame(
    rule = vapply(rules, describe_rule, "", schema),
    kind = replace(kinds, declared, c("condition", "formula")[1 + defining]),
    declared = declared, broken = vapply(rules, function(rule) as.integer(rule$broken), 0L)
  )
}

describe_rule <- function(rule, schema) {
  parents <- code(schema$names[rule$parents])
  column <- code(schema$names[rule$column])
  switch(rule$kind,
    declared = rule$text,
    lookup = if (length(rule$parents) == 0) {
      paste(column, "is constant")
    } else {
      paste(column, "follows from", enumerate(parents))
    },
    formula = describe_formula(rule, schema),
    shares = paste(paste(c(column, parents), collapse = " + "), "=", format_number(rule$intercept)),
    ordering = paste(parents[1], if (rule$strict) "<" else "<=", parents[2]),
    condition = describe_forbidden(rule, schema),
    gaps = if (schema$kinds[rule$parents] == "number") {
      paste(parents, "is written as a time or a date")
    } else {
      paste(parents, "skips some days or hours")
    }
  )
}
