# Conditional draws. A generator cannot be conditioned, so labels, sets and formulas are met by
# rejection, which is exact. A number is seldom drawn exactly, so a row that fixes one takes its
# free cells from the nearest of many draws, as in hot-deck imputation. No draw serves twice.

#' @export
draw_given.discern_gan <- function(object, n, given, refine = TRUE, ...) {
  if (given$by_row || any(given$fixed & !is.na(given$values) & !is_discrete(object$schema))) {
    return(draw_matched(object, n, given, refine))
  }
  draw_until_met(given, n, function(rows) draw(object, length(rows), refine))
}

# About 1 draw in 30 is near enough to a typical number; see match_donors() in the core.
donors_per_row <- 30

# A condition that fails with so many donors, and is met with none, is taken as impossible.
hopeless_donors <- 500

draw_matched <- function(object, n, given, refine) {
  pattern <- if (given$by_row) first_equal_conditions(given) else rep(1L, n)
  result <- matrix(NA_real_, n, dimension(object))
  open <- order(pattern)
  tried <- found <- double(nrow(given$values))
  most <- ceiling(1e6 / max(dimension(object), 50))
  while (length(open) > 0) {
    donors <- draw(object, min(max(donors_per_row * length(open), 5000), most), refine)
    # The first row goes many times once it has failed, so that a hopeless one is soon found out.
    first <- pattern[open[1]]
    turn <- c(rep(open[1], 3 * tried[first] * (found[first] == 0)), utils::head(open, most / 5))
    taken <- match_donors(given, pattern[turn], donors)
    turn <- turn[taken > 0]
    rows <- pattern[turn]
    ruled <- join_donors(object$layer, given, rows, donors[taken, , drop = FALSE])
    met <- cbind(meets_cells(given, ruled$values, rows), meets_terms(given, ruled$values))
    met <- ruled$lawful & rowSums(met) == ncol(met)
    result[turn[met], ] <- ruled$values[met, ]
    open <- setdiff(open, turn[met])
    tried <- tried + tabulate(rows, length(tried))
    found <- found + tabulate(rows[met], length(found))
    if (found[first] == 0 && tried[first] >= hopeless_donors) {
      abort_hopeless(given, first)
    }
  }
  result
}

# The donors with the fixed cells of those `rows` of the condition, and with the columns that follow
# from them made anew. A row that is being completed may keep a fault of its own.
join_donors <- function(layer, given, rows, donors) {
  fixed <- given$fixed[rows, , drop = FALSE]
  wanted <- given$values[rows, , drop = FALSE][fixed]
  own <- code_rows(layer, replace(donors, fixed, wanted))
  finished <- finish_rows(layer, replace(code_rows(layer, donors), fixed, own[fixed]))
  finished$values[fixed] <- wanted
  broken <- broken_rows(layer, finished$values)
  broken <- Map(layer$rules, finished$broken, broken, f = function(rule, ...) {
    rows <- union(...)
    rows[!given$complete | rowSums(!fixed[rows, c(rule$column, rule$parents), drop = FALSE]) > 0]
  })
  finished$lawful[unlist(finished$broken)] <- TRUE
  finished$lawful[unlist(broken)] <- FALSE
  finished
}

# For each of those `rows` of the condition, its row of `donors`, or 0 if it must wait for others.
# Numbers are compared by their normal scores among the donors, up to 0.2% from either end.
match_donors <- function(given, rows, donors) {
  # Labels and NA are this far from anything else, which is more than any column counts for.
  apart <- 10
  labelled <- is_discrete(given$schema)
  points <- lapply(fixed_columns(given), function(j) {
    x <- c(given$values[rows, j], donors[, j])
    if (!labelled[j]) {
      sorted <- sort(donors[, j])
      ranks <- findInterval(x, sorted) + findInterval(x, sorted, left.open = TRUE)
      x <- stats::qnorm(pmin(pmax(ranks / max(2 * length(sorted), 1), 0.002), 0.998)) / apart
    }
    replace(replace(x, is.na(x), -2) * apart, which(!given$fixed[rows, j]), NA)
  })
  if (given$complete) {
    points <- c(points, lapply(which(is.na(colSums(donors))), function(j) {
      c(ifelse(given$fixed[rows, j], NA, 0), apart * is.na(donors[, j]))
    }))
  }
  points <- matrix(as.double(unlist(points)), length(rows) + nrow(donors))
  own <- seq_along(rows)
  core_gan_donors(points[own, , drop = FALSE], points[-own, , drop = FALSE], new_job("Matching"))
}

abort_hopeless <- function(given, row) {
  terms <- describe_terms(given, row)
  asked <- c(given$fixed[row, fixed_columns(given)], rep(TRUE, length(terms)))[seq_along(terms)]
  place <- if (given$by_row) paste(" of row", c(given$row_numbers[row], row)[1])
  abort_unmet(
    paste0(code(paste(terms[asked], collapse = " & ")), place),
    paste("none of", hopeless_donors, "draws could both meet it and keep the fit's rules")
  )
}
