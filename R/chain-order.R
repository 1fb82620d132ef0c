# The order of the chain, and what each link may depend on. Both are functions of the values, so the
# order of the table's columns changes nothing.

# Rows for the search among columns, at most.
ordering_rows <- 4000
# A number with more distinct values than this is placed by the direction of its dependences.
least_directed_values <- 50

# Labels first, and then numbers, each from the fewest distinct values to the most. Among the fine
# numbers, a column goes before those that it explains better than they explain it.
order_columns <- function(x, labelled, names) {
  x <- utils::head(x, ordering_rows)
  counts <- apply(x, 2, function(column) length(unique(column)))
  sorted <- order(!labelled, counts, names, method = "radix")
  fine <- sorted[!labelled[sorted] & counts[sorted] > least_directed_values]
  if (length(fine) < 2 || length(fine) > 100) {
    return(sorted)
  }
  gains <- explained_nats(x[, fine])
  strength <- pmax(gains, t(gains), 0)
  noise <- sqrt((pmin(strength, 0.5) + 2 * most_order_bins / nrow(x)) / nrow(x))
  lead <- pmax(gains - t(gains) - 2 * noise, 0)
  # Among columns with about as many values, those that explain most go first.
  left <- order(round(4 * log(counts[fine])), -rowSums(strength))
  placed <- integer()
  while (length(left) > 0) {
    placed <- c(placed, left[which.min(colSums(lead[left, left, drop = FALSE]))])
    left <- setdiff(left, placed)
  }
  c(setdiff(sorted, fine), fine[placed])
}

most_order_bins <- 20

# The nats a row that column i explains of column j, as a normal with a mean and a variance in each
# bin of i: for the normal scores of j or, if that is better, for its values.
explained_nats <- function(x) {
  rows <- nrow(x)
  ranks <- apply(x, 2, rank, ties.method = "random")
  z <- stats::qnorm(ranks / (rows + 1))
  straight <- scale(t(t(x) / apply(abs(x), 2, max)))
  # Vasicek's estimate of the entropy, less that of a standard normal.
  lag <- ceiling(sqrt(rows))
  spacing <- function(column) mean(log(diff(sort(column), lag)))
  entropy <- apply(straight, 2, function(column) if (anyNA(column)) -Inf else spacing(column))
  z <- cbind(z, replace(straight, is.na(straight), 0))
  entropy <- c(double(ncol(x)), entropy - spacing(z[, 1]))
  bins <- max(2, min(most_order_bins, rows %/% 50))
  moments <- cbind(z, z^2)
  own <- seq_len(ncol(z))
  gains <- vapply(seq_len(ncol(x)), function(i) {
    bin <- ceiling(ranks[, i] * bins / rows)
    means <- rowsum(moments, bin) / tabulate(bin)
    both <- entropy - colMeans(log(pmax(means[, -own] - means[, own]^2, 1e-12))) / 2
    replace(pmax(both[seq_len(ncol(x))], both[-seq_len(ncol(x))]), i, 0)
  }, double(ncol(x)))
  t(replace(gains, !is.finite(gains), 0))
}

# For each pair of links, a test statistic over its critical value; see src/chain/dependence.h.
# Independent links are all under 1 with a chance of 95% for each of its three tests.
link_evidence <- function(links, values) {
  width <- length(links)
  values <- utils::head(values, max(2000, min(10000, 2e8 / width^2)))
  levels <- lengths(lapply(links, .subset2, "values"))
  for (j in which(levels == 0)) {
    shut <- if (is_gated(links[[j]])) values[, j - 1] != 1 else FALSE
    values[, j] <- rank(replace(values[, j], shut, NA), na.last = "keep", ties.method = "random")
    values[shut, j] <- stats::runif(sum(shut), 0, sum(!shut))
  }
  used <- !vapply(links, is_shut, NA)
  critical <- stats::qchisq(0.05 / max(1, choose(sum(used), 2)), 1:144, lower.tail = FALSE)
  evidence <- matrix(0, width, width)
  evidence[used, used] <- core_weigh_dependence(
    values[, used, drop = FALSE], levels[used], critical, new_job("Looking for dependence")
  )
  evidence
}

# Whether a link tells nothing: a number whose gate no row opens, or a label with one value.
is_shut <- function(link) {
  if (link$is_label) sum(diff(link$shares) > 10 * unseen_share) < 2 else link$shut
}

# With more links than this, one that shows no dependence on any earlier link gets no parents.
most_searched_links <- 60

# The `most` earlier links with the most evidence, the strongest first.
choose_parents <- function(links, evidence, most) {
  used <- !vapply(links, is_shut, NA)
  columns <- link_columns(links)
  lapply(seq_along(links), function(j) {
    earlier <- which(used & seq_along(links) < j & columns != columns[j] & used[j])
    idle <- sum(used) > most_searched_links && !any(evidence[j, earlier] > 1)
    utils::head(earlier[order(-evidence[j, earlier])], most * (links[[j]]$modelled && !idle))
  })
}

# The connected sets of links that are worth a joint model.
find_blocks <- function(links, evidence, rows) {
  used <- which(!vapply(links, is_shut, NA))
  group <- seq_along(links)
  for (j in used) {
    joined <- group %in% group[c(j, which(evidence[, j] > 1))]
    group[joined] <- min(group[joined])
  }
  blocks <- unname(split(used, group[used]))
  # Few rows can hide many weak links, which together are worth a joint model.
  if (rows <= 1000 && length(used) <= 30 && length(used) > 0) blocks <- list(used)
  lone <- lengths(blocks) == 1
  Filter(function(block) {
    any(vapply(links[block], .subset2, NA, "modelled")) &&
      (length(block) > 1 || (sum(lone) <= 3 && !links[[block]]$is_label))
  }, blocks)
}

# Puts a link's labels in the order of the first principal component of their parents' means, so
# that the labels on each side of a cut are alike. Returns the new order.
arrange_labels <- function(link, codes, parents) {
  size <- length(link$values) - link$has_missing
  features <- lapply(parents, function(parent) {
    if (parent$is_label) {
      outer(parent$codes, utils::head(order(-tabulate(parent$codes)), 30), "==")
    } else {
      rank(parent$codes) / length(codes) * 2
    }
  })
  features <- scale(do.call(cbind, features) + 0, scale = FALSE)
  counts <- tabulate(codes, length(link$values))
  means <- matrix(0, length(counts), ncol(features))
  means[counts > 0, ] <- rowsum(features, codes) / (counts[counts > 0] + 1)
  places <- means %*% svd(means * sqrt(counts), 0, 1)$v
  c(order(places[seq_len(size)]), if (link$has_missing) size + 1)
}
