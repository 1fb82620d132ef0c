# Ties in the sample from which a bandwidth is chosen (see kde-bandwidth-sample.R).

# Whether rounding, and not the copying of continuous values, explains a column's ties.
looks_rounded <- function(levels, counts) {
  length(levels) <= 2 || ties_match_neighbours(levels, counts) || ties_are_even(levels[counts > 1])
}

# On a lattice, chance makes about as many pairs of equal values as of values one step apart.
# Counts are capped so that a point mass does not decide.
ties_match_neighbours <- function(levels, counts) {
  gaps <- diff(levels)
  steps <- which(gaps < 1.01 * min(gaps))
  counts <- pmin(counts, 10)
  length(steps) >= 2 && sum(counts * (counts - 1)) <= 3 * sum(counts[steps] * counts[steps + 1])
}

# Values may have been rounded to several steps, or transformed since, and still be evenly spaced
# locally. Of random gaps only 18% are this close to the next.
ties_are_even <- function(tied) {
  even <- abs(diff(log(diff(tied)))) < log(1.45)
  length(even) > 0 && mean(even) > max(0.35, 0.18 + 1.2 / sqrt(length(even)))
}

# The rows in sorted order, which makes the result independent of theirs, with one of each set of
# copies. Rows that rounding made equal are not copies. They are known by their neighbours: the next
# cell along the finest column is usually occupied too.
distinct_rows <- function(columns) {
  ranks <- columns$ranks
  untied <- which(lengths(columns$levels) == 0)
  all_rows <- function(order) list(kept = order, pool = function(weights) weights[order])
  if (length(untied) > 0) {
    return(all_rows(order(ranks[, untied[1]])))
  }
  finest <- which.max(lengths(columns$levels))
  others <- lapply(seq_len(ncol(ranks))[-finest], function(j) ranks[, j])
  order <- do.call(base::order, c(others, list(ranks[, finest]), method = "radix"))
  steps <- diff(ranks[order, finest])
  for (column in others) {
    near <- which(abs(steps) < 2)
    steps[near[column[order[near]] != column[order[near + 1]]]] <- 2L
  }
  if (all(steps != 0)) {
    return(all_rows(order))
  }
  firsts <- which(c(TRUE, steps != 0))
  sizes <- diff(c(firsts, length(order) + 1L))
  touching <- c(steps, 2L)[firsts + sizes - 1L] == 1
  has_neighbour <- touching | c(FALSE, touching[-length(touching)])
  rounded <- looks_rounded(columns$levels[[finest]], tabulate(ranks[, finest]))
  if (length(firsts) == 1 || rounded && mean(has_neighbour[sizes > 1]) >= 0.5) {
    return(all_rows(order))
  }
  # A set of copies weighs what its rows did, up to a cap that stops one point mass from making the
  # whole sample worth a row or two.
  shares <- pmin(1, stats::quantile(sizes, 0.95, names = FALSE, type = 1) / sizes)
  list(kept = order[firsts], pool = function(weights) {
    totals <- weights[order[firsts]]
    sets <- which(sizes > 1)
    copies <- order[sequence(sizes[sets], firsts[sets])]
    totals[sets] <- rowsum(weights[copies], rep.int(sets, sizes[sets]))
    shares * totals
  })
}

# Offsets that spread each tied value evenly over the gap to its neighbours. A point mass, such as
# the zeros in a column of costs, is spread further, until its density is about that of a column
# whose spread is `scale`.
tie_offsets <- function(levels, ranks, weights, scale, stream) {
  counts <- tabulate(ranks, length(levels))
  if (all(counts <= 1)) {
    return(list(offsets = 0, least = 0))
  }
  gaps <- diff(levels)
  below <- c(gaps[1], gaps)
  above <- c(gaps, gaps[length(gaps)])
  cells <- if (length(gaps) == 0) 0 else pmin((below + above) / 2, 2 * pmin(below, above))
  # Shuffling within each tie keeps the offsets of different columns unrelated.
  shuffled <- order(ranks, fixed_uniforms(length(ranks), stream), method = "radix")
  places <- integer(length(ranks))
  places[shuffled] <- sequence(counts)
  mass <- diff(c(0, cumsum(weights[shuffled]))[cumsum(c(1, counts))])
  shares <- counts / sum(counts)
  excess <- pmin(mass, shares - 2 * pmax(c(0, shares[-length(shares)]), c(shares[-1], 0)))
  widths <- pmax(cells, scale * excess) * (counts > 1)
  # At half a step the ripple left by a lattice is 1.4%. A handful of values is no lattice.
  is_coarse <- length(levels) >= 5 && sum(counts[counts > 1]) > length(ranks) / 2
  list(
    offsets = widths[ranks] * ((places - 0.5) / counts[ranks] - 0.5),
    least = if (is_coarse) core_quantiles(cells, shares, 0.5) / 2 else 0
  )
}
