#' Where two samples differ
#'
#' Finds rules, such as `carrier == "UA" & hour >= 18`, that pick out the rows in which the samples
#' differ. They are found on one half of the rows and confirmed on the other.
#'
#' A rule joins up to four conditions, by a beam search. There are two kinds:
#' * `"share"`: one sample has more rows that meet the rule. The search maximises the chi-squared
#'   statistic of the two shares, and Fisher's exact test confirms it.
#' * `"within"`: the shares may be equal, but the rows that meet the rule differ in other columns.
#'   The search finds where the first half's classifier is most sure, and Fisher's exact test of its
#'   verdicts there confirms it. This kind is chosen only if it explains clearly more.
#'
#' The rows that meet a rule are set aside before the next is sought, which must be confirmed both
#' with and without them. The p-values are exact for independent rows, and otherwise use effective
#' counts, as the bound of [discern()] does.
#'
#' @param result The result of [discern()].
#' @return A data frame with a row for each of up to three rules that were confirmed at the result's
#'   level, and none if it found no difference:
#' * `rule`: a string of R code, in the samples' columns.
#' * `real`, `fake`: the shares of each sample's held-out rows that meet it.
#' * `p.value`: on those rows, doubled for the first rule that was tried, and times 4 for the
#'   others.
#' * `kind`: `"share"` or `"within"`.
#' @examples
#' lost <- quakes$depth > 500 & quakes$lat < -20
#' half <- seq_len(1000) %% 2 == 0
#' subgroups(discern(quakes[half, ], quakes[!half & !lost, ]))
#' @export
subgroups <- function(result) {
  if (!inherits(result, "discern")) {
    abort_expected("result", "the result of discern()", result)
  }
  result <- check_fit(result)
  if (is.null(result$design)) {
    abort("This comparison was saved without its halves. Run discern() again.")
  }
  find_subgroups(result, if (result$p.value <= 1 - attr(result$conf.int, "conf.level")) 3 else 0)
}

# The search reads at most so many rows, and so many of the most important columns.
subgroup_rows <- 20000
subgroup_columns <- 40

# The first `most` confirmed rules. It uses no random numbers.
find_subgroups <- function(result, most = 3) {
  design <- result$design
  samples <- c(design, list(x = result$values, y = rep(1:0, result$discriminator$sizes)))
  schema <- result$discriminator$schema
  columns <- match(utils::head(result$importance$variable, subgroup_columns), schema$names)
  taught <- design$taught[spaced_rows(length(design$taught), subgroup_rows)]
  scales <- lapply(columns, function(j) rule_scale(samples$x[taught, j], schema, j))
  teaching <- rule_table(samples, taught, scales)
  judging <- rule_table(samples, design$judged, scales)
  rules <- data.frame(rule = "", real = 0, fake = 0, p.value = 0, kind = "")[0, ]
  # The Jensen-Shannon divergence that the classifier claims for each row, whatever its label.
  claims <- divergence_weights$js(design$scores)
  for (turn in 1:3) {
    found <- if (nrow(rules) < most) next_subgroup(teaching, judging, claims, scales)
    if (is.null(found)) {
      break
    }
    inside <- meets_conditions(judging$codes, found$conditions)
    # The first rule has half of the error rate, and the others share the rest.
    p_value <- c(2, 4, 4)[turn] * max(
      confirm_subgroup(samples, judging, inside, found),
      # The shares that are shown are of all rows, so they must bear the rule out too.
      confirm_subgroup(samples, judging, inside, found, left = rep(TRUE, length(inside)))
    )
    if (p_value <= 1 - attr(result$conf.int, "conf.level")) {
      shares <- count_rows(samples, judging$rows, inside)$shares
      rules[nrow(rules) + 1, ] <- list(
        format_conditions(found$conditions, scales), shares[1], shares[2],
        max(p_value, .Machine$double.xmin), found$kind
      )
    }
    teaching$left <- teaching$left & !meets_conditions(teaching$codes, found$conditions)
    judging$left <- judging$left & !inside
  }
  `rownames<-`(rules, NULL)
}

# How a column is coded for the search: by its `labels`, or by how many of its `cuts` a value
# reaches. Cuts are values of the column if it has few, and otherwise round numbers near quantiles.
rule_scale <- function(values, schema, column) {
  scale <- list(
    column = column, name = schema$names[column], description = schema$columns[[column]]
  )
  values <- sort(values)
  distinct <- unique(values)
  if (is_discrete(schema)[column]) {
    return(c(scale, list(labels = distinct)))
  }
  cuts <- distinct[-1]
  if (length(distinct) > 64) {
    cuts <- unique(values[ceiling(length(values) * c(1:3 / 200, 1:49 / 50, 197:199 / 200))])
    finite <- cuts[is.finite(cuts)]
    if (any(finite != round(finite)) && length(finite) > 1) {
      cuts <- unique(round(cuts, -floor(log10(stats::median(diff(finite))))))
    }
  }
  c(scale, list(cuts = cuts))
}

# Some `rows` with their `codes` (0 for NA), their labels `y`, `weights` that give the samples equal
# shares, and which are `left` to be explained.
rule_table <- function(samples, rows, scales) {
  codes <- vapply(scales, function(scale) {
    values <- samples$x[rows, scale$column]
    codes <- if (is.null(scale$cuts)) {
      match(values, scale$labels, length(scale$labels) + 1L)
    } else {
      findInterval(values, scale$cuts) + 1L
    }
    replace(codes, is.na(values), 0L)
  }, integer(length(rows)))
  y <- samples$y[rows]
  list(
    rows = rows, codes = codes, y = y, weights = balancing_weights(y, samples$weights[rows]),
    left = rep(TRUE, length(rows))
  )
}

# The `kind` and `conditions` of the next rule, or NULL. Both kinds are scored by the part of the
# Jensen-Shannon divergence that they explain.
next_subgroup <- function(teaching, judging, claims, scales) {
  ordered <- vapply(scales, function(scale) !is.null(scale$cuts), NA)
  search <- function(table, target, signed) {
    options <- list(ordered = ordered, weights = table$weights * table$left, signed = signed)
    core_find_box(table$codes, as.double(target), options, new_job("Searching for rules"))
  }
  share <- search(teaching, teaching$y, TRUE)
  within <- search(judging, claims, FALSE)
  inside <- teaching$left & meets_conditions(teaching$codes, share)
  shares <- class_sizes(teaching$y, teaching$weights * inside) / sum(teaching$weights) * 2
  share_gain <- categorical_divergence(
    list(p = c(shares[1], 1 - min(1, shares[1])), q = c(shares[2], 1 - min(1, shares[2]))), "js"
  ) * (nrow(share) > 0)
  there <- judging$left & meets_conditions(judging$codes, within)
  within_gain <- sum((judging$weights * claims)[there]) / sum(judging$weights) * (nrow(within) > 0)
  # A difference that is everywhere has no place.
  stands_out <- isTRUE(mean(claims[there]) > 3 * mean(claims[judging$left & !there]))
  if (stands_out && within_gain > 1.25 * share_gain) {
    list(kind = "within", conditions = within)
  } else if (nrow(share) > 0) {
    list(kind = "share", conditions = share, more_real = shares[1] > shares[2])
  }
}

# `conditions` has a row for each: a column of `codes`, the lowest and highest code of a range, and
# whether the range is excluded. NA meets no exclusion.
meets_conditions <- function(codes, conditions) {
  meets <- rep(TRUE, nrow(codes))
  for (k in seq_len(nrow(conditions))) {
    code <- codes[, conditions[k, 1]]
    in_range <- code >= conditions[k, 2] & code <= conditions[k, 3]
    meets <- meets & if (conditions[k, 4] == 1) !in_range & code > 0 else in_range
  }
  meets
}

# The p-value on the held-out rows that are `left`, by default those that no earlier rule has taken.
confirm_subgroup <- function(samples, judging, inside, found, left = judging$left) {
  within <- found$kind == "within"
  used <- left & (inside | !within)
  if (min(class_sizes(judging$y[used])) == 0) {
    return(1)
  }
  marked <- if (within) samples$scores > 0 else inside == found$more_real
  counted <- count_rows(samples, judging$rows[used], marked[used])
  fisher_p_value(counted$counts, counted$sizes)
}

format_conditions <- function(conditions, scales) {
  columns <- vapply(scales, .subset2, 0L, "column")[conditions[, 1]]
  texts <- vapply(order(columns, -conditions[, 2]), function(k) {
    scale <- scales[[conditions[k, 1]]]
    name <- deparse(as.name(scale$name), backtick = TRUE)
    low <- conditions[k, 2]
    excluded <- conditions[k, 4] == 1
    if (low == 0) {
      paste0(if (excluded) "!", "is.na(", name, ")")
    } else if (is.null(scale$cuts)) {
      paste(name, if (excluded) "!=" else "==", format_rule_value(scale$labels[low], scale))
    } else {
      cut <- scale$cuts[conditions[k, 3]]
      paste(name, if (excluded) ">=" else "<", format_rule_value(cut, scale))
    }
  }, "")
  paste(texts, collapse = " & ")
}

format_rule_value <- function(value, scale) {
  decoded <- decode_column(value, scale$description, round = FALSE)
  text <- encodeString(as.character(decoded), quote = "\"")
  zone <- scale$description$attributes$tzone[1]
  if (scale$description$kind == "datetime" && is.null(scale$description$format) &&
        isTRUE(nzchar(zone))) {
    # Bare text would be read in the session's zone.
    paste0("as.POSIXct(", text, ", \"", zone, "\")")
  } else if (scale$description$kind %in% c("label", "date", "datetime")) {
    text
  } else if (scale$description$kind == "logical") {
    format(value == 1)
  } else {
    format(value, digits = 15, scientific = 8)
  }
}

# The first of the `rules`, for print().
format_subgroup <- function(rules, samples) {
  shares <- format_percent(c(rules$real[1], rules$fake[1]))
  paste0(
    rules$rule[1], " (", paste(shares, "of", samples, collapse = ", "),
    if (rules$kind[1] == "within") "; these rows differ in other columns", ")"
  )
}
