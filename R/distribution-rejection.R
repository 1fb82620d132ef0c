# Rejection sampling, for the part of a condition (see table-given.R) that a family cannot draw.

# A condition that fewer draws than 1 in this many meet is refused.
rarest_condition <- 1e4
# Draws in a row that must fail first: at the limit, all fail with a chance of exp(-20).
patient_draws <- 20 * rarest_condition
# Cells in one batch of draws: 32 MB.
batch_cells <- 4e6

# `n` draws that meet the condition. generate(rows) returns a draw for each of those rows of
# `given$values`, which may repeat, and honours as much of the condition as it can.
draw_until_met <- function(given, n, generate) {
  pattern <- if (given$by_row) first_equal_conditions(given) else rep(1L, n)
  result <- matrix(NA_real_, n, ncol(given$values))
  open <- seq_len(n)
  tried <- found <- double(nrow(given$values))
  most <- max(1, batch_cells %/% ncol(result))
  while (length(open) > 0) {
    needed <- tabulate(pattern[open], length(tried))
    sizes <- pmin(most, ceiling(needed * ifelse(tried > 0, 1.2 * (tried + 1) / (found + 0.5), 1)))
    # The first patterns go first, so that one that cannot be met is soon found out.
    sizes[cumsum(sizes) - sizes >= most] <- 0
    rows <- rep.int(seq_along(sizes), sizes)
    draws <- generate(rows)
    met <- cbind(meets_cells(given, draws, rows), meets_terms(given, draws))
    kept <- which(rowSums(met) == ncol(met))
    places <- match_in_turn(pattern[open], rows[kept])
    result[open[!is.na(places)], ] <- draws[kept[places[!is.na(places)]], ]
    open <- open[is.na(places)]
    tried <- tried + sizes
    found <- found + tabulate(rows[kept], length(tried))
    rare <- tried >= patient_draws & found * rarest_condition < tried & sizes > 0
    for (row in intersect(which(rare), pattern[open])) {
      abort_rare(given, row, met[rows == row, , drop = FALSE], found[row], tried[row])
    }
  }
  result
}

# For each row of a condition, the first that asks for the same.
first_equal_conditions <- function(given) {
  first <- rep(1L, nrow(given$values))
  for (j in fixed_columns(given)) {
    cell <- match(given$values[, j], given$values[, j]) * given$fixed[, j]
    pair <- complex(real = first, imaginary = cell)
    first <- match(pair, pair)
  }
  first
}

# match() that uses each element of the sorted `table` once.
match_in_turn <- function(x, table) {
  sorted <- order(x)
  turn <- integer(length(x))
  turn[sorted] <- seq_along(x) - match(x[sorted], x[sorted])
  places <- match(x, table) + turn
  replace(places, !(table[places] == x) %in% TRUE, NA)
}

# Names the terms that no draw met, or else all of them.
abort_rare <- function(given, row, met, found, tried) {
  terms <- describe_terms(given, row)
  asked <- c(given$fixed[row, fixed_columns(given)], rep(TRUE, length(terms)))[seq_along(terms)]
  blamed <- if (any(colSums(met) == 0)) colSums(met) == 0 else asked
  place <- if (given$by_row) paste(" of row", c(given$row_numbers[row], row)[1])
  abort_unmet(
    paste0(code(paste(terms[blamed], collapse = " & ")), place),
    paste0(
      "it is too rare. ", format_count(found), " of ", count_of(tried, "draw"),
      " met it, and the limit is 1 in ", format_count(rarest_condition)
    )
  )
}

# A range with less probability than the first is drawn by inverting the CDF, which costs about as
# much as 100 draws. Below the second, the CDF has too few digits left.
rare_range <- 0.01
least_range <- 1e-10

# Fixed cells go to draw_missing(), and so do sets of numbers, which rejection would never meet.
#' @export
draw_given.default <- function(object, n, given, ...) {
  given <- free_missing_cells(given, object)
  choices <- fixed_choices(object, given)
  range <- range_margin(object, given)
  inverts <- !is.null(range) && diff(range$span) > least_range && diff(range$span) < rare_range
  draw_until_met(given, n, function(rows) {
    if (!given$by_row) {
      rows <- sample.int(nrow(choices$values), length(rows), replace = TRUE, prob = choices$shares)
    }
    x <- choices$values[rows, , drop = FALSE]
    if (inverts) {
      probs <- stats::runif(length(rows), range$span[1], range$span[2])
      x[, term_columns(given)] <- inverse_cdf(range$margin, probs)
    }
    draw_missing(object, x, ...)
  })
}

# Whether a family's draws can hold NA.
draws_na <- function(object) {
  inherits(object, c("discern_gan", "discern_chain", "discern_classifier_density")) ||
    (inherits(object, "discern_derived") && draws_na(object$parent))
}

free_missing_cells <- function(given, object) {
  if (given$by_row && !draws_na(object)) {
    given$fixed <- given$fixed & !is.na(given$values)
  }
  given
}

# A row of `values` for each way to pick from a condition's sets of numbers, with its `shares` of
# their `log_total` density. Without such sets, just the condition's own values.
fixed_choices <- function(object, given) {
  sets <- Filter(function(set) !is_discrete(given$schema)[set$column], given$sets)
  if (length(sets) == 0 || given$by_row || !can_score(object)) {
    return(list(values = given$values))
  }
  allowed <- lapply(sets, `[[`, "allowed")
  check_limit(prod(lengths(allowed)), limits$components, "`given` allows", "sets of numbers")
  columns <- vapply(sets, function(set) as.double(set$column), 0)
  values <- given$values[rep(1, prod(lengths(allowed))), , drop = FALSE]
  values[, columns] <- as.matrix(expand.grid(allowed))
  columns <- sort(c(fixed_columns(given), columns))
  heights <- log_margin(object, values[, columns, drop = FALSE], columns)
  heights[is.na(heights)] <- -Inf
  if (max(heights) == -Inf) abort_unmet(describe_condition(given))
  shares <- exp(heights - max(heights))
  list(values = values, shares = shares, log_total = max(heights) + log(sum(shares)))
}

describe_condition <- function(given) {
  code(paste(describe_terms(given), collapse = " & "))
}
