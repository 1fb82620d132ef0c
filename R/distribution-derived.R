# A margin or conditional that its family has no closed form for: the `columns` of a `parent`
# distribution under a one-row condition `given` (see table-given.R). With F the fixed cells and T
# the sets and tests, its density is p(x, F) P(T | x, F) / (p(F) P(T | F)).

# Draws for a probability, a quantile or a mean, and for P(T | x, F) at each point.
reference_count <- 20000
point_count <- 1000
# P(T | F) takes batches of draws until so many meet it, for an error of 2%, or until this many.
met_count <- 2500
most_batches <- 20

new_derived <- function(parent, columns, given = NULL) {
  if (is.null(given) && inherits(parent, "discern_derived")) {
    parent$schema <- marginal_schema(parent$schema, columns)
    parent$columns <- parent$columns[columns]
    return(parent)
  }
  if (is.null(given)) {
    given <- new_condition(matrix(NA_real_, 1, dimension(parent)), parent$schema)
  }
  fields <- list(parent = parent, columns = columns, given = given)
  # A condition that cannot be met is refused here, and not at its first use.
  with_seed(1, draw_given(parent, 20, given))
  if (can_score(parent)) {
    fields <- c(fields, condition_log_prob(parent, given))
  }
  new_distribution(fields, marginal_schema(parent$schema, columns), "discern_derived")
}

# `log_normaliser`, which is log p(F) P(T | F), and whether it is `exact`.
condition_log_prob <- function(parent, given) {
  fixed <- fixed_columns(given)
  total <- fixed_choices(parent, given)$log_total
  if (is.null(total)) {
    total <- 0
    if (length(fixed) > 0) total <- log_margin(parent, given$values[, fixed, drop = FALSE], fixed)
  }
  range <- range_margin(parent, given)
  if (!is.null(range)) {
    return(list(log_normaliser = total + log(diff(range$span)), exact = TRUE))
  }
  loose <- given
  loose$sets <- Filter(function(set) !is_discrete(given$schema)[set$column], given$sets)
  loose$tests <- loose$ranges <- list()
  if (!identical(loose, given)) {
    met <- 0
    for (batch in seq_len(most_batches)) {
      draws <- with_seed(batch, draw_given(parent, reference_count, loose))
      met <- met + sum(rowSums(!meets_terms(given, draws)) == 0)
      if (met >= met_count) break
    }
    total <- total + log(max(met, 1) / (batch * reference_count))
  }
  list(log_normaliser = total, exact = FALSE)
}

# If the condition is a range of one continuous column whose margin is exact: that `margin`, and the
# `span` of its CDF over the range.
range_margin <- function(parent, given) {
  column <- term_columns(given)
  is_range <- is_one_range(given) && !draws_na(parent)
  margin <- if (is_range) if (dimension(parent) == 1) parent else exact_margin(parent, column)
  if (!is.null(margin) && has_plain_density(margin)) {
    list(margin = margin, span = cdf_anywhere(margin, range_ends(given)))
  }
}

# Where a column of whole numbers is in range once it is rounded.
range_ends <- function(given) {
  ends <- vapply(given$ranges, function(range) c(range$lower, range$upper), double(2))
  ends <- c(max(ends[1, ]), min(ends[2, ]))
  column <- term_columns(given)
  if (!is_rounded(given$schema$columns[[column]])) {
    return(ends)
  }
  ends <- c(ceiling(ends[1]), floor(ends[2]))
  inside <- function(end) {
    !is.finite(end) || all(meets_terms(given, replace(given$values, column, end)))
  }
  ends + c(0.5 - inside(ends[1]), inside(ends[2]) - 0.5)
}

# Whether log_density() answers at all.
can_score <- function(object) {
  if (inherits(object, "discern_derived")) can_score(object$parent) else has_density(object)
}

# A density that takes a simulation at every point is too slow and rough for plots, regions and
# comparisons, so they go by the draws.
#' @export
has_density.discern_derived <- function(object) {
  known <- known_columns(object)
  parent <- object$parent
  has_density(parent) && (
    length(known) == dimension(parent) || has_mixture_range(object) ||
      (all(term_columns(object$given) %in% known) && !is.null(exact_margin(parent, known)))
  )
}

known_columns <- function(object) {
  sort(c(object$columns, fixed_columns(object$given)))
}

has_mixture_range <- function(object) {
  inherits(object$parent, "discern_mixture") && is_one_range(object$given)
}

is_one_range <- function(given) {
  length(term_columns(given)) == 1 && length(given$ranges) == length(given$tests) &&
    length(given$sets) == 0 && !any(given$fixed)
}

#' @export
exact_margin.discern_derived <- function(object, columns) {
  margin <- new_derived(object, columns)
  if (has_density(margin)) margin
}

#' @export
log_density.discern_derived <- function(object, x) {
  if (!can_score(object)) {
    return(log_density(object$parent, x))
  }
  given <- object$given
  rows <- given$values[rep(1, nrow(x)), , drop = FALSE]
  rows[, object$columns] <- x
  known <- known_columns(object)
  heights <- log_margin(object$parent, rows[, known, drop = FALSE], known)
  live <- which(heights > -Inf)
  if (length(live) > 0) {
    heights[live] <- heights[live] + log(term_probs(object, rows[live, , drop = FALSE], known))
  }
  heights - object$log_normaliser
}

# P(T | the `known` columns of each row).
term_probs <- function(object, rows, known) {
  given <- object$given
  all_met <- function(x) rowSums(!meets_terms(given, x)) == 0
  if (all(term_columns(given) %in% known)) {
    return(as.double(all_met(rows)))
  }
  if (has_mixture_range(object)) {
    margin <- exact_margin(object$parent, c(known, term_columns(given)))
    return(last_column_probs(margin, rows[, known, drop = FALSE], range_ends(given)))
  }
  batches <- (seq_len(nrow(rows)) * point_count * ncol(rows)) %/% batch_cells
  shares <- with_seed(1, lapply(split(seq_len(nrow(rows)), batches), function(batch) {
    x <- rows[rep(batch, each = point_count), , drop = FALSE]
    each <- new_condition(x, given$schema, array(col(x) %in% known, dim(x)), by_row = TRUE)
    colMeans(matrix(all_met(draw_given(object$parent, nrow(x), each)), point_count))
  }))
  unlist(shares, use.names = FALSE)
}

#' @export
draw.discern_derived <- function(object, n, ...) {
  draw_given(object$parent, n, object$given)[, object$columns, drop = FALSE]
}

# The two conditions are joined, in the parent's columns.
#' @export
draw_given.discern_derived <- function(object, n, given, ...) {
  both <- join_conditions(object$given, free_missing_cells(given, object), object$columns)
  draw_given(object$parent, n, both)[, object$columns, drop = FALSE]
}

#' @export
log_margin.discern_derived <- function(object, x, columns) {
  log_density_anywhere(new_derived(object, columns), x)
}

#' @export
point_masses.discern_derived <- function(object) {
  if (dimension(object) > 1 || !has_density(object)) {
    return(NULL)
  }
  parent <- object$parent
  margin <- if (dimension(parent) == 1) parent else exact_margin(parent, object$columns)
  values <- point_masses(margin)$value
  shares <- if (length(values) > 0) pmin(exp(log_density(object, matrix(values))), 1)
  if (any(shares > 0)) list(value = values[shares > 0], share = shares[shares > 0])
}

#' @export
landmarks.discern_derived <- function(object) {
  is_cut <- is_one_range(object$given) && object$columns == term_columns(object$given)
  ends <- if (is_cut) range_ends(object$given) else c(-Inf, Inf)
  list(breaks = breaks_from_draws(object), support = ends)
}

#' @export
cdf.discern_derived <- function(object, x) {
  if (has_plain_density(object)) {
    return(cdf_from_table(tabulate_cdf(object), x))
  }
  draws <- sorted_draws(object)
  findInterval(x, draws) / length(draws)
}

#' @export
inverse_cdf.discern_derived <- function(object, probs) {
  if (has_plain_density(object)) {
    inner <- probs > 0 & probs < 1
    ends <- landmarks(object)$support[1 + (probs == 1)]
    return(replace(ends, inner, quantiles_from_table(tabulate_cdf(object), probs[inner])))
  }
  stats::quantile(sorted_draws(object), probs, names = FALSE, type = 1)
}

sorted_draws <- function(object) {
  sort(with_seed(1, draw(object, reference_count)))
}

#' @export
print.discern_derived <- function(x, ...) {
  about <- glance(x)
  kind <- if (nzchar(about$given)) "Conditional" else "Marginal"
  exact <- if (dimension(x) == 1) "exact" else "exact density; means and regions by Monte Carlo"
  print_fields(paste(kind, "distribution in", count_of(dimension(x), "dimension")), c(
    Columns = enumerate(x$schema$names), Given = if (nzchar(about$given)) about$given,
    Method = if (about$exact) exact else "Monte Carlo"
  ))
  invisible(x)
}

#' @export
tidy.discern_derived <- function(x, ...) {
  data.frame(variable = check_fit(x)$schema$names, mean = as.vector(column_means(x)))
}

#' @export
glance.discern_derived <- function(x, ...) {
  x <- check_fit(x)
  data.frame(
    dimensions = dimension(x), given = paste(describe_terms(x$given), collapse = " & "),
    exact = isTRUE(x$exact) && has_density(x)
  )
}
