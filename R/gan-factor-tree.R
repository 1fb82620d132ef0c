# How the factors depend on one another. A network is slow to learn that some levels seldom meet, so
# its noise already draws each factor given one other, along a Chow-Liu tree.

# Gives each factor a `parent`, or 0, and with a parent its `chances`: a column for each of the
# parent's levels. Adds the `sequence` in which to draw them.
link_factors <- function(coding, rows) {
  sizes <- coded_layout(coding)$levels
  if (length(sizes) < 2) {
    return(coding)
  }
  levels <- levels_at(rows$places, coding)
  # The cross products are held to four million cells and ten billion operations.
  some <- spaced_rows(nrow(levels), min(4e6 / sum(sizes), 1e10 / sum(sizes)^2))
  owner <- rep(seq_along(sizes), sizes)
  indicators <- level_indicators(levels[some, , drop = FALSE], sizes)
  counts <- cross_products(indicators * sqrt(rows$weights[some]))
  expected <- tcrossprod(diag(counts)) / sum(rows$weights[some])
  # The nats that each pair of factors tells of one another, less what chance would give.
  terms <- counts * log(pmax(counts, 1e-9) / pmax(expected, 1e-9))
  information <- rowsum(t(rowsum(terms, owner)), owner)
  tree <- heaviest_tree(information - 0.6 * tcrossprod(sizes - 1))
  for (f in which(tree$parents > 0)) {
    parent <- tree$parents[f]
    link <- fit_link(levels[, f], levels[, parent], coding$factors[[f]]$shares, sizes[parent], rows)
    if (link$gain > least_link(coding)) {
      coding$factors[[f]][c("parent", "chances")] <- list(parent, link$chances)
    }
  }
  coding$sequence <- tree$sequence
  coding
}

# The nats that a link must gain: the best of many would gain about their log by chance.
least_link <- function(coding) {
  2 + log(length(coding$factors))
}

# Level 0 has no indicator.
level_indicators <- function(levels, sizes) {
  indicators <- matrix(0, nrow(levels), sum(sizes))
  columns <- t(t(levels) + cumsum(sizes) - sizes) * (levels > 0)
  indicators[cbind(c(row(levels)), c(columns))] <- 1
  indicators
}

# Prim's algorithm. A node that no positive weight links to those before it starts a new tree.
heaviest_tree <- function(weights) {
  parents <- integer(nrow(weights))
  best <- double(nrow(weights))
  sequence <- integer()
  for (step in seq_along(parents)) {
    node <- which.max(replace(best, sequence, -1))
    sequence <- c(sequence, node)
    better <- setdiff(which(weights[, node] > best), sequence)
    best[better] <- weights[better, node]
    parents[better] <- node
  }
  list(parents = parents, sequence = sequence)
}

# The `chances` of a child's values given each of `count` levels of a parent, and within each
# `group` of the values. They are pulled towards the overall `shares` by as many rows as predict a
# left-out row best, which `gain`s so many nats over the shares.
fit_link <- function(child, parent, shares, count, rows, group = rep(1L, length(shares))) {
  cell <- child + length(shares) * (parent - 1L)
  joint <- matrix(group_sums(rows$weights, cell, length(shares) * count), ncol = count)
  shares <- shares / rowsum(shares, group)[group]
  in_group <- function(joint) rowsum(joint, group)[group, , drop = FALSE]
  others <- pmax(joint[cell] - rows$weights, 0)
  totals <- pmax(in_group(joint)[cell] - rows$weights, 0)
  some <- spaced_rows(length(cell), 10000)
  priors <- 2^seq(-2, 14)
  gains <- vapply(priors, function(prior) {
    ratios <- (others[some] / shares[child[some]] + prior) / (totals[some] + prior)
    sum(rows$weights[some] * log(ratios))
  }, 0)
  thin <- !is_well_held(cell, length(joint), rows)
  joint <- blur_thin_cells(joint, thin, shares * in_group(joint))
  prior <- priors[which.max(gains)]
  list(
    gain = max(gains) * length(cell) / length(some),
    chances = unname((joint + prior * shares) / (in_group(joint) + prior))
  )
}

# Cells that too few units hold, empty ones included, share their rows in proportion to the counts
# `expected` under independence. So a cell with one row cannot be told from one with none.
blur_thin_cells <- function(joint, thin, expected) {
  replace(joint, thin, expected[thin] * sum(joint[thin]) / max(sum(expected[thin]), 1e-9))
}
