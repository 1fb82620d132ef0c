# The variables of the chain, its links (see src/chain/link.h). A column of labels is one link. A
# column of numbers is one too, after a label, its gate, if it has states: NA, or point masses that
# the number's own model should not see. Every link has
#   column         of the table
#   is_label       and, if so, `values`: what each label stands for. NA is last, if `has_missing`.
#   edges, shares  the edges of its cells, and the margin's share below each
#   parents        the earlier links that it may depend on. The first `related` clearly do.
#   modelled       FALSE for a predictor of a conditional density
# A number also has its `grid`, `support` and `axes` (see chain-axes.R), and its gate's `states`, of
# which the first stands for "any other number". It is `shut` if no row has such a number.

# A point mass with this share of a column would distort a regression, and so becomes a state.
least_state_share <- 0.1
# A number has a cell for so many rows, up to `most_cells`, and one for each of its atoms.
rows_per_cell <- 3
most_cells <- 256
most_atom_cells <- 1000

# `x` holds the column's values. A logical can take both of its own, whatever `min_count` has
# hidden. `worth` is from row_worth().
column_links <- function(x, weights, profile, column, kind, worth) {
  links <- if (is.null(profile)) {
    list(label_link(sort(unique(c(x, if (kind == "logical") 0:1)), na.last = TRUE), x, weights))
  } else {
    number_links(x, weights, c(profile, worth = worth))
  }
  lapply(links, c, list(column = column, modelled = TRUE, worth = worth))
}

label_link <- function(values, codes, weights, places = match(codes, values)) {
  sums <- rowsum(c(weights, double(length(values))), c(places, seq_along(values)))
  shares <- cumsum(c(0, pmax(as.vector(sums) / sum(weights), unseen_share)))
  list(
    is_label = TRUE, values = values, has_missing = is.na(values[length(values)]),
    edges = seq(0.5, length(values) + 0.5), shares = shares / shares[length(shares)]
  )
}

number_links <- function(x, weights, profile) {
  grid <- profile$grid
  x <- snap_values(x, grid)
  parts <- if (profile$rows > 0) split_margin(profile$margin)
  atoms <- parts$atoms
  atoms$value <- snap_values(as.double(atoms$value), grid)
  is_state <- are_states(atoms, x[is.finite(x) & !x %in% profile$masses$value], profile)
  states <- c(sort(atoms$value[is_state]), if (anyNA(x)) NA)
  codes <- state_codes(x, states, grid)
  open <- codes == 1
  parts$atoms <- lapply(atoms, `[`, !is_state)
  number <- number_link(x[open], weights[open], profile, parts, atoms$value[is_state])
  if (length(states) == 0) {
    return(list(c(number, list(states = double()))))
  }
  gate <- label_link(c(NaN, states), NULL, weights, codes)
  list(gate, c(number, list(states = gate$values)))
}

# A gate's labels for the numbers `x`. Without a grid, rounding error must not hide a point mass.
state_codes <- function(x, states, grid) {
  if (grid[["step"]] > 0) {
    return(match(snap_values(x, grid), states, 0L) + 1L)
  }
  codes <- match(x, states, 0L)
  finite <- states[is.finite(states)]
  for (shift in if (length(finite) > 0) 0:1) {
    nearest <- finite[pmin(pmax(findInterval(x, finite) + shift, 1), length(finite))]
    near <- which(abs(x - nearest) <= 8 * .Machine$double.eps * abs(nearest))
    codes[near] <- match(nearest[near], states)
  }
  codes + 1L
}

# Other atoms stay among the numbers, where a regression knows their order. `rest` are the values
# that are no point mass.
are_states <- function(atoms, rest, profile) {
  if (profile$grid[["step"]] == 0 || (length(rest) == 0 && length(atoms$value) <= 2)) {
    return(rep(TRUE, length(atoms$value)))
  }
  if (profile$coded || length(rest) == 0) {
    # An end that is further from its neighbour than all the other codes are from each other.
    gaps <- diff(atoms$value)
    far <- length(gaps) > 2 & gaps > sum(gaps) / 2
    return(seq_along(atoms$value) %in% c(1[far[1]], length(atoms$value)[far[length(gaps)]]))
  }
  outside <- atoms$value < min(rest) | atoms$value > max(rest)
  atoms$value %in% profile$masses$value & (outside | atoms$share >= least_state_share)
}

# `holes` are the finite states.
number_link <- function(x, weights, profile, parts, holes) {
  grid <- profile$grid
  half <- grid[["step"]] / 2
  atoms <- parts$atoms
  rows <- max(1, profile$worth * length(x))
  bounds <- profile$bounds
  # Negative codes do not make a count signed.
  if (length(x) > 0 && min(x) >= 0 && is.null(profile$unbounded)) bounds[1] <- 0
  if (half > 0) {
    places <- (bounds - grid[["origin"]]) / grid[["step"]]
    places <- c(ceiling(places[1] - 1e-9) - 0.5, floor(places[2] + 1e-9) + 0.5)
    bounds <- grid[["origin"]] + grid[["step"]] * places
  }
  support <- NULL
  ends <- if (length(x) > 0) range(parts$rest$value, atoms$value) + c(-half, half)
  if (length(x) == 0 || diff(ends) == 0) {
    ends <- range(holes, ends, if (length(c(holes, ends)) == 0) 0)
    if (diff(ends) == 0) ends <- ends + c(-1, 1) * max(abs(ends), 1)
    axes <- list(list(knots = ends, scores = c(-1, 1), parameters = 0))
    bounds <- c(-Inf, Inf)
  } else if (length(parts$rest$value) == 0 || (profile$coded && length(atoms$value) > 0)) {
    # Other values than the codes keep a tiny density, as far again as a thousand times their range.
    knots <- if (parts$share > 0) range(parts$rest$value) else ends
    axis <- list(knots = knots, scores = c(-4, 4), parameters = 0)
    axis <- add_atoms(axis, parts$share, atoms, grid, rows)
    ends <- range(axis$knots)
    far <- ends + c(-1000, 1000) * diff(ends)
    axis$knots <- c(far[1], axis$knots, far[2])
    axis$scores <- c(axis$scores[1] - 1e-6, axis$scores, max(axis$scores) + 1e-6)
    axes <- list(axis)
    support <- snap_values(ends + c(half, -half) / 2, grid)
    bounds <- c(max(far[1], bounds[1]), min(far[2], bounds[2]))
  } else {
    axes <- number_axes(x, weights, rows, profile, parts, ends)
  }
  axes <- lapply(axes, cut_holes, holes, grid)
  c(
    list(is_label = FALSE, shut = length(x) == 0, grid = grid),
    list(support = if (is.null(support)) bounds + c(half, -half) else support),
    list(axes = lapply(axes, `[`, c("knots", "scores"))),
    number_cells(axes[[1]], parts, grid, bounds, profile$worth * length(x)),
    list(costs = vapply(axes, .subset2, 0, "parameters") / rows)
  )
}

number_axes <- function(x, weights, rows, profile, parts, ends) {
  some <- seq_len(min(length(x), 2000))
  spread <- spread_values(x[some], profile)
  # An atom's rows speak for the smooth part as much as they are not the atom's own.
  atom <- match(x[some], parts$atoms$value)
  own <- parts$atoms$share[atom] * profile$rows / tabulate(match(x, parts$atoms$value))[atom]
  weights <- weights[some] * ifelse(is.na(atom), 1, pmax(1 - own, 1e-3))
  share <- parts$share / (parts$share + sum(parts$atoms$share))
  axis <- smooth_margin(parts$rest, spread, weights, max(4, rows * share))
  if (length(parts$atoms$value) > 0) {
    axis <- add_atoms(axis, parts$share, parts$atoms, profile$grid, rows)
  }
  straight <- straight_axis(ends, spread)
  if (length(axis$knots) == 2) list(straight) else list(axis, straight)
}

# Cells of equal share, with one of its own for each of the larger atoms. They are also cut where
# the margin's bins are, so that the classifier can restore a narrow peak or a gap.
number_cells <- function(axis, parts, grid, bounds, rows) {
  atoms <- parts$atoms
  count <- min(most_cells, rows %/% rows_per_cell)
  rising <- c(TRUE, diff(axis$scores) > 0)
  scores <- stats::qnorm(seq_len(max(count - 1, 0)) / count)
  cuts <- extend_line(axis$scores[rising], axis$knots[rising], scores)
  cuts <- c(cuts, if (rows > 0) parts$rest$value)
  if (grid[["step"]] > 0) {
    large <- utils::head(atoms$value[order(-atoms$share)], most_atom_cells)
    cuts <- c(floor((cuts - grid[["origin"]]) / grid[["step"]]) + 0.5, round(
      2 * (cell_ends(large, grid) - grid[["origin"]]) / grid[["step"]]
    ) / 2)
    cuts <- grid[["origin"]] + grid[["step"]] * cuts
  }
  cuts <- sort(unique(cuts[cuts > bounds[1] & cuts < bounds[2]]))
  shares <- stats::pnorm(axis_scores(axis, c(bounds[1], cuts, bounds[2])))
  # A cell that the axis gives no room joins its neighbour.
  inner <- seq_along(cuts) + 1
  kept <- shares[inner] > shares[inner - 1] + 1e-12 & shares[inner] < shares[length(shares)] - 1e-12
  list(edges = c(bounds[1], cuts[kept], bounds[2]), shares = shares[c(TRUE, kept, TRUE)])
}

is_gated <- function(link) {
  length(link[["states"]]) > 0
}

# Whether a link is a gate. Its first value is NaN, which no table holds.
is_gate <- function(link) {
  link$is_label && is.nan(link$values[1])
}

link_columns <- function(links) {
  vapply(links, .subset2, 0L, "column")
}

# Encoded rows as the values of the links. A label that a link lacks is 0, or its `stand_in`.
to_links <- function(links, x) {
  values <- x[, link_columns(links), drop = FALSE]
  if (anyNA(values)) values[is.na(values)] <- NA
  for (j in seq_along(links)) {
    link <- links[[j]]
    if (is_gate(link)) {
      values[, j] <- state_codes(values[, j], link$values[-1], links[[j + 1]]$grid)
    } else if (link$is_label) {
      values[, j] <- match(values[, j], link$values, max(0L, which(link$values == link$stand_in)))
    } else if (link$grid[["step"]] > 0) {
      values[, j] <- snap_values(values[, j], link$grid)
    }
  }
  values
}

# The reverse, for a table of `width` columns. Those without a link are NA.
from_links <- function(links, values, width) {
  x <- matrix(NA_real_, nrow(values), width)
  for (j in which(!vapply(links, is_gate, NA))) {
    link <- links[[j]]
    x[, link$column] <- if (link$is_label) c(0, link$values)[values[, j] + 1] else values[, j]
  }
  x
}

# Whether the fit has seen NA in each column of a table of `width` columns.
allows_missing <- function(links, width) {
  allowed <- rep(TRUE, width)
  allowed[link_columns(links)] <- FALSE
  replace(allowed, link_columns(Filter(function(link) isTRUE(link$has_missing), links)), TRUE)
}
