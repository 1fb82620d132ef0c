# Conditional draws. A generator cannot be conditioned, so labels, sets and formulas are met by
# rejection, which is exact. A number is seldom drawn exactly, so a row that fixes one takes its
# free cells from the nearest of many draws, as in hot-deck imputation. No draw serves twice.

#' @export
draw_given.discern_gan <- function(object, n, given, refine = TRUE, ...) {
  if (any(is.infinite(given$values))) {
    abort_unmet(paste("on", name_columns(
      given$schema$names[colSums(is.infinite(given$values)) > 0]
    )), "draws are finite")
  }
  generate <- function(rows) draw(object, length(rows), refine)
  if (given$by_row) {
    return(draw_matched(object, given, first_equal_conditions(given), generate))
  }
  numbers <- given$fixed & !is.na(given$values) & !is_discrete(object$schema)
  fine <- vapply(given$sets, is_too_fine, NA, object)
  if (!any(numbers, fine)) {
    return(draw_until_met(given, n, generate))
  }
  sets <- given$sets[fine]
  given$sets <- given$sets[!fine]
  exact <- replace(given, "fixed", list(given$fixed & !numbers))
  pattern <- rep(1L, n)
  if (any(fine)) {
    given <- choose_members(given, sets, draw_given(object, 1000, given, refine))
    pattern <- sample.int(nrow(given$values), n, replace = TRUE, prob = given$shares)
  }
  draw_matched(object, given, pattern, function(rows) {
    x <- generate(rows)
    met <- cbind(meets_cells(exact, x, rep(1L, nrow(x))), meets_terms(exact, x))
    x <- x[rowSums(!met) == 0, , drop = FALSE]
    rbind(x, draw_until_met(exact, max(least_donors - nrow(x), 0), generate))
  })
}

# The nearest of this many is about 0.03 standard deviations from a typical number.
least_donors <- 50

# Whether a set is of numbers that rejection would hardly ever meet.
is_too_fine <- function(set, object) {
  x <- as_recorded(plain_rows(object, 2000), set$column, object$schema)
  !is_discrete(object$schema)[set$column] && length(unique(x)) > 500 &&
    !any(x %in% set$allowed) && all(is.finite(set$allowed))
}

# The condition with a row for each way to pick from those `sets`, and their `shares` by a kernel
# estimate from some `draws` that meet the rest of it.
choose_members <- function(given, sets, draws) {
  allowed <- lapply(sets, `[[`, "allowed")
  check_limit(prod(lengths(allowed)), limits$components, "`given` allows", "sets of numbers")
  columns <- vapply(sets, function(set) as.double(set$column), 0)
  picks <- as.matrix(expand.grid(allowed))
  draws <- stats::na.omit(draws[, columns, drop = FALSE])
  widths <- if (nrow(draws) > 1) apply(draws, 2, stats::bw.nrd0) else 1
  heights <- apply(picks, 1, function(pick) sum(exp(-colSums(((t(draws) - pick) / widths)^2) / 2)))
  for (part in c("values", "fixed")) {
    given[[part]] <- given[[part]][rep(1, nrow(picks)), , drop = FALSE]
  }
  given$values[, columns] <- picks
  given$fixed[, columns] <- TRUE
  c(given, list(shares = heights + .Machine$double.xmin))
}

# About 1 draw in 30 is near enough to a typical number; see match_donors() in the core.
donors_per_row <- 30

# A condition that fails with so many donors, and is met with none, is taken as impossible.
hopeless_donors <- 500

# A draw for each element of `pattern`, which numbers rows of the condition. generate(rows) gives
# donors, from as many draws as `rows` is long.
draw_matched <- function(object, given, pattern, generate) {
  result <- matrix(NA_real_, length(pattern), dimension(object))
  open <- order(pattern)
  tried <- found <- missed <- double(nrow(given$values))
  most <- ceiling(1e6 / max(dimension(object), 50))
  pooled <- replace(given, "values", list(pool_labels(object$layer, given$values)))
  while (length(open) > 0) {
    donors <- generate(seq_len(min(max(donors_per_row * length(open), 5000), most)))
    seen <- pool_labels(object$layer, donors)
    # A row waits for a donor with its rare label, until ten should have come.
    share <- absent_share(object$layer, pooled, seen)
    missed <- (missed + nrow(donors)) * (share < Inf)
    ready <- open[(share == Inf | missed >= pmin(10 / share, patient_draws))[pattern[open]]]
    if (length(ready) == 0) next
    # The first row goes many times once it has failed, so that a hopeless one is soon found out.
    first <- pattern[ready[1]]
    turn <- c(rep(ready[1], 3 * tried[first] * (found[first] == 0)), utils::head(ready, most / 5))
    taken <- match_donors(pooled, pattern[turn], seen, defined_by_free(object$layer, given))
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

# For each row of a condition, the training rows' share of the rarest label that it fixes and no
# donor has. Inf if there is none.
absent_share <- function(layer, given, donors) {
  least <- rep(Inf, nrow(given$values))
  for (j in intersect(fixed_columns(given), which(lengths(layer[["shares"]]) > 0))) {
    labels <- layer$shares[[j]]
    share <- replace(labels$share, labels$value %in% donors[, j], Inf)
    share <- share[match(given$values[, j], labels$value)]
    least <- pmin(least, replace(share, !given$fixed[, j], Inf), na.rm = TRUE)
  }
  least
}

# The donors with the fixed cells of those `rows` of the condition, and with the columns that follow
# from them made anew. A row that is being completed may keep a fault of its own.
join_donors <- function(layer, given, rows, donors) {
  fixed <- given$fixed[rows, , drop = FALSE]
  wanted <- given$values[rows, , drop = FALSE][fixed]
  own <- code_rows(layer, replace(donors, fixed, wanted))
  coded <- nudge_terms(layer, replace(code_rows(layer, donors), fixed, own[fixed]), fixed)
  finished <- finish_rows(layer, coded)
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

# The terms of an exact formula for which it can be solved: numbers that the generator draws.
solvable_terms <- function(layer, rule) {
  if (rule$kind == "formula" && rule$exact) {
    drawn <- setdiff(layer$free, unlist(lapply(layer$rules, `[[`, "column")))
    which(is.na(rule$levels) & rule$parents %in% drawn & rule$slopes != 0)
  }
}

# Where a formula's result is fixed, one free term moves to give it. Unless no other could, it stays
# within its margin and does not leave a point mass.
nudge_terms <- function(layer, coded, fixed) {
  for (rule in layer$rules) {
    for (j in rule$parents[solvable_terms(layer, rule)]) {
      profile <- layer$profiles[[j]]
      rows <- which(fixed[, rule$column] & !fixed[, j] & !keeps_rule(rule, coded))
      if (is.null(profile) || length(rows) == 0) next
      root <- solve_parent(layer, rule, j, coded[rows, , drop = FALSE])
      rows <- rows[root$rows]
      x <- root$values[, j]
      inside <- function(ends) x >= ends[1] & x <= ends[2]
      fits <- which(ifelse(
        rowSums(!fixed[rows, rule$parents, drop = FALSE]) == 1, inside(profile$bounds),
        inside(margin_ends(profile)) & !coded[rows, j] %in% profile$masses$value
      ))
      coded[rows[fits], j] <- x[fits]
    }
  }
  coded
}

# The columns that other rules define by free ones alone, so that a near value may break them.
defined_by_free <- function(layer, given) {
  unlist(lapply(layer$rules, function(rule) {
    yields <- is_residual(rule) || rule$kind == "shares" ||
      length(solvable_terms(layer, rule)) == length(rule$parents)
    if (!yields && !any(given$fixed[, rule$parents])) rule$column
  }))
}

# For each of those `rows` of the condition, its row of `donors`, or 0 if it must wait for others.
# Numbers are compared by their normal scores among the donors, up to 0.2% from either end,
# and those of the `exact` columns also as labels.
match_donors <- function(given, rows, donors, exact) {
  # Labels and NA are this far from anything else, which is more than any column counts for.
  apart <- 10
  labelled <- is_discrete(given$schema)
  points <- lapply(fixed_columns(given), function(j) {
    x <- c(given$values[rows, j], donors[, j])
    codes <- if (j %in% exact && !labelled[j]) number_groups(signif(x, 12))
    if (!labelled[j]) {
      sorted <- sort(donors[, j])
      ranks <- findInterval(x, sorted) + findInterval(x, sorted, left.open = TRUE)
      x <- stats::qnorm(pmin(pmax(ranks / max(2 * length(sorted), 1), 0.002), 0.998)) / apart
    }
    x <- cbind(replace(x, is.na(x), -2), codes) * apart
    x[which(!given$fixed[rows, j]), ] <- NA
    x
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
