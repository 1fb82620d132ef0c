#' Report, tabulate and draw a comparison
#'
#' @param x,object The result of [discern()].
#' @param columns For `plot()`, the names of the columns to draw, or `NULL` for up to three of
#'   the most important.
#' @param ... For `plot()`, graphical parameters of the panel of scores; otherwise unused.
#' @return
#' * `tidy()`: a data frame with a row for each `measure`, with its `estimate` and `std.error`, and
#'   for TV the bounds `conf.low` and `conf.high`.
#' * `glance()`: one row, with the estimates, `conf.low`, `p.value`, the `classifier` and the
#'   sample sizes.
#' * `augment()`: the real rows and then the fake ones, with their `.sample`, their `.row` in it,
#'   and `.prob` and `.log_ratio` from the models that did not see them. A fake row with a small
#'   `.prob` gives the game away; a real row with a large one is of a kind that the fake rows lack.
#' * `summary()`: a list of the comparison and its `glance()` and `tidy()` tables.
#' * `plot()` draws the scores of both samples, the importance of the columns, and the most telling
#'   ones. It and `print()` return `x` invisibly.
#' @examples
#' result <- discern(iris[51:100, 1:4], iris[101:150, 1:4])
#' glance(result)
#' rows <- augment(result)
#' head(rows[order(rows$.prob), ])
#' plot(result, columns = c("Petal.Width", "Petal.Length"))
#' @name discern_methods
NULL

#' @rdname discern_methods
#' @export
print.discern <- function(x, ...) {
  x <- check_fit(x)
  level <- attr(x$conf.int, "conf.level")
  differ <- x$p.value <= 1 - level
  shown <- sprintf("%.3f (SE %.3f)", x$estimate, x$se)
  names(shown) <- names(x$estimate)
  if (x$separated) {
    shown[c("kl", "kl_reverse")] <- sprintf("about %.1f or more", x$estimate[c("kl", "kl_reverse")])
  }
  p_value <- if (x$p.value < 1e-15) "p < 1e-15" else paste("p =", format_number(x$p.value, 2))
  verdict <- if (differ) "the samples differ" else "no difference found"
  telling <- telling_columns(x$importance)
  print_fields(x$method, c(
    Samples = format_samples(x$discriminator),
    Verdict = paste0(verdict, " (", p_value, ")"),
    "Total variation" = sprintf(
      "%s; at least %.3f with %s%% confidence",
      shown[["tv"]], floor(1000 * x$conf.int[1]) / 1000, format_number(100 * level, 6)
    ),
    "Jensen-Shannon" = shown[["js"]],
    "Kullback-Leibler" = paste0(shown[["kl"]], "; reversed, ", shown[["kl_reverse"]]),
    AUC = shown[["auc"]],
    "Telling columns" = if (differ && length(telling) > 0) enumerate(telling),
    Classifier = format_classifier(x$discriminator)
  ))
  print_notes(x$notes)
  invisible(x)
}

telling_columns <- function(importance) {
  importance$variable[importance$importance > 0.1 * max(importance$importance, 0)]
}

#' @rdname discern_methods
#' @export
summary.discern <- function(object, ...) {
  new_summary(check_fit(object))
}

#' @rdname discern_methods
#' @export
tidy.discern <- function(x, ...) {
  x <- check_fit(x)
  others <- rep(NA, length(x$estimate) - 1)
  data.frame(
    measure = names(x$estimate), estimate = unname(x$estimate), std.error = unname(x$se),
    conf.low = c(x$conf.int[1], others), conf.high = c(x$conf.int[2], others)
  )
}

#' @rdname discern_methods
#' @export
glance.discern <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    as.list(x$estimate),
    conf.low = x$conf.int[1], p.value = x$p.value,
    glance(x$discriminator)[c("classifier", "n_real", "n_fake")]
  )
}

#' @rdname discern_methods
#' @export
augment.discern <- function(x, ...) {
  check_dots_empty(...)
  x <- check_fit(x)
  sizes <- x$discriminator$sizes
  schema <- x$discriminator$schema
  # A column of integers in one sample may hold fractions in the other.
  columns <- lapply(seq_along(schema$names), function(j) {
    values <- x$values[, j]
    fits <- if (schema$columns[[j]]$kind == "logical") 0:1 else round(clamp(values, 2^31 - 1))
    decode_column(values, schema$columns[[j]], round = all(values %in% c(fits, NA)))
  })
  append_columns(
    list2DF(stats::setNames(columns, schema$names)), schema,
    .sample = factor(rep(names(sizes), sizes), names(sizes)), .row = sequence(unname(sizes)),
    .prob = stats::plogis(x$log_ratios), .log_ratio = x$log_ratios
  )
}
