#' Report, tabulate and draw a comparison
#'
#' @param x,object The result of [discern()].
#' @param columns For `plot()`, the names of the columns to draw, or `NULL` for up to three of
#'   the most important.
#' @param conf.level `NULL`, or the level that was given to [discern()]; any other is an error.
#' @param ... For `plot()`, graphical parameters of the panel of scores; otherwise unused.
#' @return
#' * `tidy()`: a data frame with a row for each `measure`, with its `estimate` and `std.error`, and
#'   for TV the bounds `conf.low` and `conf.high`.
#' * `glance()`: one row, with the estimates, `conf.low`, `p.value`, the `classifier` and the
#'   sample sizes.
#' * `augment()`: the real rows and then the fake ones, with their `.sample`, their `.row` in it,
#'   and `.prob` and `.log_ratio` from the models that did not see them. A fake row with a small
#'   `.prob` gives the game away; a real row with a large one is of a kind that the fake rows lack.
#' * `nobs()`: the number of rows in both samples, without any drawn from a model.
#' * `summary()`: a list of the comparison and its `glance()` and `tidy()` tables.
#' * `plot()` draws the scores of both samples, the importance of the columns, the most telling
#'   ones and any [subgroups()], under the samples' own names. It and `print()` return `x`
#'   invisibly.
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
  shown <- sprintf("%s (SE %s)", format_measure(x$estimate), format_measure(x$se))
  names(shown) <- names(x$estimate)
  if (x$separated) {
    shown[c("kl", "kl_reverse")] <- sprintf("about %.1f or more", x$estimate[c("kl", "kl_reverse")])
  }
  verdict <- paste0(
    if (differ) "the samples differ" else "no difference found",
    " (", format_p_value(x$p.value), ")",
    if (!is.null(x$doubt)) paste0(", but ", x$doubt)
  )
  lower <- floor(1000 * x$conf.int[1]) / 1000
  reach <- if (differ) {
    bound <- if (lower > 0) sprintf("at least %.3f", lower) else "above 0"
    paste0(bound, " with ", format_number(100 * level, 6), "% confidence")
  } else if (x$hidden == 1) {
    "with so few independent units, a shift of any size could have gone unseen"
  } else {
    sprintf("a shift of up to %.3f in one column could have gone unseen", x$hidden)
  }
  telling <- telling_columns(x$importance)
  rules <- if (differ && is.null(x$doubt) && !is.null(x$design)) find_subgroups(x, most = 1)
  print_fields(x$method, c(
    Samples = format_samples(x$discriminator),
    Verdict = verdict,
    "Total variation" = paste0(shown[["tv"]], "; ", reach),
    "Jensen-Shannon" = shown[["js"]],
    "Kullback-Leibler" = paste0(shown[["kl"]], "; reversed, ", shown[["kl_reverse"]]),
    AUC = shown[["auc"]],
    "Telling columns" = if (differ && length(telling) > 0) enumerate(telling),
    Where = if (NROW(rules) > 0) format_subgroup(rules, x$discriminator$names),
    Classifier = format_classifier(x$discriminator)
  ))
  print_notes(x$notes)
  invisible(x)
}

# Three decimals, or one digit of a smaller number that is not 0.
format_measure <- function(x) {
  ifelse(x > 1e-8 & x < 5e-4, formatC(x, 1, format = "fg"), sprintf("%.3f", x))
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
tidy.discern <- function(x, conf.level = NULL, ...) {
  x <- check_fit(x)
  level <- attr(x$conf.int, "conf.level")
  if (!is.null(conf.level) && !isTRUE(all.equal(conf.level, level))) {
    abort("This bound has `conf.level = ", level, "`. The level is set in the call to discern().")
  }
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
  rows <- lapply(1:2, function(k) {
    if (is.null(x$design$given_rows[[k]])) seq_len(sizes[k]) else x$design$given_rows[[k]]
  })
  append_columns(
    list2DF(stats::setNames(columns, schema$names)), schema,
    .sample = factor(rep(names(sizes), sizes), names(sizes)), .row = unlist(rows),
    .prob = stats::plogis(x$log_ratios), .log_ratio = x$log_ratios
  )
}

#' @rdname discern_methods
#' @export
nobs.discern <- function(object, ...) {
  stats::nobs(check_fit(object)$discriminator)
}
