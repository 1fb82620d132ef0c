# How the factors depend on one another. A network is slow to learn that some levels never meet,
# so its noise already draws each factor given one other, along the tree that explains most
# (Chow and Liu's). Pairs of levels that never meet although they should have are ruled out.

# Gives each factor a `parent`, or 0, and `chances`, with a column for each of the parent's levels.
# Adds the `sequence` in which to draw them, and the `exclusions`: a column for each pair of levels,
# counted across all the factors.
link_factors <- function(coding, values) {
  sizes <- coded_layout(coding)$levels
  if (length(sizes) < 2) {
    return(coding)
  }
  levels <- encode_levels(values, coding) + 1
  some <- levels[spaced_rows(nrow(levels), min(4e6 / sum(sizes), 1e10 / sum(sizes)^2)), ]
  owner <- rep(seq_along(sizes), sizes)
  counts <- cross_products(level_indicators(some, sizes))
  expected <- tcrossprod(diag(counts)) / nrow(some)
  # The nats that each pair of factors tells of one another, less what chance would give.
  terms <- counts * log(pmax(counts, 1) / pmax(expected, 1e-9))
  information <- rowsum(t(rowsum(terms, owner)), owner)
  tree <- heaviest_tree(information - 0.6 * tcrossprod(sizes - 1))
  for (f in which(tree$parents > 0)) {
    parent <- tree$parents[f]
    joint <- tabulate(levels[, f] + sizes[f] * (levels[, parent] - 1), sizes[f] * sizes[parent])
    chances <- shrunken_chances(matrix(joint, sizes[f]), least_gain = 2 + log(length(sizes)))
    if (!is.null(chances)) {
      coding$factors[[f]][c("parent", "chances")] <- list(parent, chances)
    }
  }
  coding$sequence <- tree$sequence
  coding$exclusions <- find_exclusions(counts, expected * outer(owner, owner, "<"), levels, sizes)
  coding
}

level_indicators <- function(levels, sizes) {
  indicators <- matrix(0, nrow(levels), sum(sizes))
  indicators[cbind(seq_len(nrow(levels)), c(t(t(levels) + cumsum(sizes) - sizes)))] <- 1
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

# Each column's shares, pulled towards the overall ones by as many rows as predict a left-out row
# best. NULL unless that gains `least_gain` nats over the overall shares.
shrunken_chances <- function(joint, least_gain) {
  shares <- rowSums(joint) / sum(joint)
  totals <- rep(colSums(joint), each = nrow(joint))
  left_out <- function(prior) {
    sum(joint * log((pmax(joint - 1, 0) + prior * shares) / (totals - 1 + prior) / shares))
  }
  priors <- 2^seq(-2, 14, by = 0.5)
  gains <- vapply(priors, left_out, 0)
  prior <- priors[which.max(gains)]
  if (max(gains) > least_gain) (joint + prior * shares) / (totals + prior)
}

# Independent levels would meet a Poisson number of times, so they miss each other with chance
# exp(-expected). Pairs that met just once tell how many new rows would be ruled out wrongly.
find_exclusions <- function(counts, expected, levels, sizes) {
  telling <- expected > 2 + log(sum(expected > 2) + 1)
  while (sum(telling & counts == 1) > 0.01 * max(diag(counts)) + 1) {
    telling <- telling & expected > 1.5 * min(expected[telling])
  }
  pairs <- which(telling & counts == 0, arr.ind = TRUE)
  pairs <- pairs[utils::head(order(-expected[pairs]), 2000), , drop = FALSE]
  # Only some rows were counted.
  owner <- rep(seq_along(sizes), sizes)
  level <- sequence(sizes)
  meet <- logical(nrow(pairs))
  for (same in split(seq_along(meet), pairs[, 1])) {
    first <- pairs[same[1], 1]
    rows <- which(levels[, owner[first]] == level[first])
    meet[same] <- vapply(pairs[same, 2], function(b) level[b] %in% levels[rows, owner[b]], TRUE)
  }
  unname(t(pairs[!meet, , drop = FALSE]))
}
