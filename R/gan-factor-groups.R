# Long factors. A step of training costs in proportion to the levels, so the networks see groups of
# values whose rows are alike. A value is then drawn within its group, given one other factor, and
# has its own effects on the numbers. Such a factor has its `values` in order of group, and
#   sizes   the number of values in each group
#   guide   the other factor, or 0
#   within  the cumulative chances of the values in their groups, with a column for each level of
#           the guide

# At this many, a step on a narrow table takes about 1.5 times as long as with ten levels.
most_levels <- 32L

# Splits the heaviest group in two, in turn, along the first principal component of its values'
# traits.
group_values <- function(f, factors, rows) {
  factor <- factors[[f]]
  shares <- factor$shares
  if (length(shares) <= most_levels) {
    return(factor)
  }
  traits <- value_traits(f, factors, rows)
  groups <- list(seq_along(shares))
  while (length(groups) < most_levels) {
    k <- which.max(vapply(groups, function(group) sum(shares[group]) * (length(group) > 1), 0))
    group <- groups[[k]]
    halves <- split_by_traits(traits[group, , drop = FALSE], shares[group] / sum(shares[group]))
    groups <- append(groups[-k], lapply(halves, function(half) sort(group[half])), k - 1)
  }
  factor$values <- factor$values[unlist(groups)]
  factor$shares <- vapply(groups, function(group) sum(shares[group]), 0)
  c(factor, list(sizes = lengths(groups), guide = 0L, within = shares[unlist(groups)]))
}

# The traits that vary most are enough to group by.
most_traits <- 50

# A row for each value: the means over its rows of the normal scores and of the other factors'
# common levels, shrunk towards 0 as if by three average rows. A value that too few units hold has
# none.
value_traits <- function(f, factors, rows) {
  count <- length(factors[[f]]$values)
  own <- rows$places[, f]
  sizes <- as.vector(group_sums(rows$weights, own, count))
  sums <- lapply(seq_along(factors)[-f], function(g) {
    shares <- factors[[g]]$shares
    common <- utils::head(order(-shares), most_levels)
    other <- match(rows$places[, g], common, length(common) + 1L)
    joint <- group_sums(rows$weights, own + count * (other - 1L), count * (length(common) + 1))
    matrix(joint, count)[, seq_along(common)] - outer(sizes, shares[common])
  })
  scores <- if (!is.null(rows$scores)) {
    group_sums(replace(rows$scores, is.na(rows$scores), 0) * rows$weights, own, count)
  }
  traits <- do.call(cbind, c(list(double(count), scores), sums))
  traits <- traits * is_well_held(own, count, rows) / (sizes + 3)
  traits[, utils::head(order(-colSums(sizes * traits^2)), most_traits), drop = FALSE]
}

# The two sets of rows, cut along the first principal component, that leave the least variance. Rows
# that are all alike are cut into equal shares.
split_by_traits <- function(points, shares) {
  centred <- sweep(points, 2, colSums(points * shares))
  axis <- eigen(cross_products(centred * sqrt(shares)), symmetric = TRUE)$vectors[, 1]
  along <- drop(centred %*% axis)
  sorted <- order(along)
  below <- utils::head(cumsum(shares[sorted]), -1)
  balance <- pmax(below * (1 - below), 1e-12)
  between <- utils::head(cumsum((shares * along)[sorted]), -1)^2 / balance
  first <- seq_len(which.max(between + 1e-9 * balance))
  list(sorted[first], sorted[-first])
}

# Gives each long factor the guide that tells most of its values within their groups, if any does.
guide_groups <- function(coding, rows) {
  levels <- levels_at(rows$places, coding)
  counts <- coded_layout(coding)$levels
  for (f in which(lengths(lapply(coding$factors, `[[`, "values")) > counts)) {
    factor <- coding$factors[[f]]
    group <- rep.int(seq_along(factor$sizes), factor$sizes)
    best <- list(gain = least_link(coding), chances = cbind(factor$within))
    for (g in seq_along(counts)[-f]) {
      link <- fit_link(rows$places[, f], levels[, g], factor$within, counts[g], rows, group)
      if (link$gain > best$gain) {
        best <- link
        factor$guide <- g
      }
    }
    chances <- best$chances / rowsum(best$chances, group)[group, , drop = FALSE]
    factor$within <- pmin(apply(chances, 2, cumsum) - (group - 1), 1)
    coding$factors[[f]] <- factor
  }
  coding
}
