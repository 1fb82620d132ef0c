# A margin or conditional that its family has no closed form for: the `columns` of a `parent`
# distribution under a one-row condition `given` (see table-given.R). With F the fixed cells and T
# the sets and tests, its density is p(x, F) P(T | x, F) / (p(F) P(T | F)).

# Draws for a probability, a quantile or a mean, and for P(T | x, F) at each point.
reference_count <- 1e5
point_count <- 1000

new_derived <- function(parent, columns, given = NULL) {
  if (is.null(given)) {
    given <- new_condition(matrix(NA_real_, 1, dimension(parent)), parent$schema)
  }
  fields <- list(parent = parent, columns = columns, given = given)
  # A condition that cannot be met is refused here, and not at its first use.
  with_seed(1, draw_given(parent, 20, given))
  if (has_density(parent)) {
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
  span <- range_probs(parent, given)
  if (!is.null(span)) {
    return(list(log_normaliser = total + log(diff(span)), exact = TRUE))
  }
  loose <- given
  loose$sets <- Filter(function(set) !is_discrete(given$schema)[set$column], given$sets)
  loose$tests <- loose$ranges <- list()
  if (!identical(loose, given)) {
    met <- meets_terms(given, with_seed(1, draw_given(parent, reference_count, loose)))
    total <- total + log(max(sum(rowSums(met) == ncol(met)), 1) / reference_count)
  }
  list(log_normaliser = total, exact = FALSE)
}

# If the condition is a range of one continuous column whose margin is exact, the CDF at its ends.
range_probs <- function(parent, given) {
  column <- term_columns(given)
  is_range <- length(column) == 1 && length(given$ranges) == length(given$tests) &&
    length(given$sets) == 0 && !any(given$fixed) && !draws_na(parent)
  margin <- if (is_range) if (dimension(parent) == 1) parent else exact_margin(parent, column)
  if (!is.null(margin) && is_on_line(margin) && is.null(point_masses(margin))) {
    cdf_anywhere(margin, range_ends(given))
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

#' @export
has_density.discern_derived <- function(object) has_density(object$parent)

#' @export
log_density.discern_derived <- function(object, x) {
  if (!has_density(object)) {
    return(log_density(object$parent, x))
  }
  given <- object$given
  rows <- given$values[rep(1, nrow(x)), , drop = FALSE]
  rows[, object$columns] <- x
  known <- sort(c(object$columns, fixed_columns(given)))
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
  object$columns <- object$columns[columns]
  log_density_anywhere(object, x)
}

#' @export
cdf.discern_derived <- function(object, x) {
  span <- if (dimension(object$parent) == 1) range_probs(object$parent, object$given)
  if (!is.null(span)) {
    return(pmin(pmax((cdf(object$parent, x) - span[1]) / diff(span), 0), 1))
  }
  draws <- sorted_draws(object)
  findInterval(x, draws) / length(draws)
}

#' @export
inverse_cdf.discern_derived <- function(object, probs) {
  span <- if (dimension(object$parent) == 1) range_probs(object$parent, object$given)
  if (!is.null(span)) {
    return(inverse_cdf(object$parent, span[1] + probs * diff(span)))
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
  exact <- c(if (about$exact) "density", if (about$exact && dimension(x$parent) == 1) "quantiles")
  print_fields(paste(kind, "distribution in", count_of(dimension(x), "dimension")), c(
    Columns = enumerate(x$schema$names), Given = if (nzchar(about$given)) about$given,
    Method = paste0(if (about$exact) paste0("exact ", enumerate(exact), "; else "), "Monte Carlo")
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
    exact = isTRUE(x$exact)
  )
}
