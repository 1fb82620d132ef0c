# Copies among coarse values, where equal rows prove nothing. The counts of independent rows scatter
# about a smooth curve with a variance equal to their mean. If each row appears k times on average,
# as in a resample, the variance is 1 + k times the mean, whatever the size of the count.
#
# True lumps in a distribution differ from that in one of four ways, and each is a rival to it: they
# follow a pattern, such as round numbers; the other sample has them too; they are in proportion to
# the counts, so that the variance grows with the square of the mean; or some values never occur.

least_dispersion <- 1.3
# People seldom resample more than a few times over.
most_dispersion <- 16
# Thinning true lumps hides a real difference, so copies must beat every rival by this many nats.
least_evidence <- 4

# For each sample, the factor by which copies have raised the variance of its counts, or 1.
# `counts` has the real and the fake rows that equal each of the `distinct` rows of `x`.
copy_dispersions <- function(x, distinct, counts, schema) {
  # The factor cannot pass the mean number of rows that equal a row.
  most <- colSums(counts^2) / colSums(counts)
  if (all(most < least_dispersion)) {
    return(c(1, 1))
  }
  ordered <- utils::head(which(!is_discrete(schema)), 10)
  windows <- unlist(lapply(ordered, function(j) value_windows(x[distinct, j], counts)), FALSE)
  curves <- lapply(utils::head(windows, 12), function(w) fit_count_curves(w$counts, w$steps))
  fits <- lapply(1:2, function(side) do.call(rbind, lapply(curves, .subset2, side)))
  found <- rbind(
    fit_dispersion(fits[[1]], fits[[2]], most[1]), fit_dispersion(fits[[2]], fits[[1]], most[2])
  )
  ifelse(found[, "evidence"] > least_evidence, found[, "dispersion"], 1)
}

# Runs of neighbouring values of a column that lies on a grid: all, or some from its middle and its
# tails. Each has the `counts` of both samples, and the `steps` of the grid at which they lie.
value_windows <- function(values, counts) {
  levels <- sort(unique(values))
  gaps <- if (length(levels) >= 7) grid_steps(levels)
  if (is.null(gaps)) {
    return(NULL)
  }
  steps <- cumsum(c(0, gaps))
  known <- !is.na(values)
  sums <- rowsum(counts[known, , drop = FALSE], match(values[known], levels))
  kept <- which(within_cliffs(sums[, 1]) & within_cliffs(sums[, 2]))
  # Where one sample is rounded more than the other, its counts are lumps of several of the other's.
  finest <- function(side) min(diff(steps[sums[, side] > 0]), Inf)
  if (length(kept) < 7 || max(finest(1), finest(2)) > 1) {
    return(NULL)
  }
  window <- ceiling(seq_along(kept) / length(kept) * ceiling(length(kept) / 80))
  shares <- cumsum(rowSums(sums)[kept]) / sum(sums[kept, ])
  chosen <- unique(window[findInterval(c(0.02, 0.2, 0.5, 0.8, 0.98), shares) + 1])
  windows <- lapply(chosen, function(k) {
    list(counts = sums[kept[window == k], ], steps = steps[kept[window == k]])
  })
  # Whole numbers may be codes or days, of which a sample can truly lack any.
  whole <- all(levels == round(levels))
  Filter(function(w) !whole || !any(apply(w$counts, 2, is_sparse)), windows)
}

# Among counts so small that few originals tie, copies and values that never occur look alike.
is_sparse <- function(counts) {
  mean(counts) < 2
}

# Leaves out an end at which a sample stops short or piles up, as it does at a cap, and all beyond.
within_cliffs <- function(counts) {
  present <- which(counts > 0)
  if (length(present) == 0) {
    return(logical(length(counts)))
  }
  ends <- range(present)
  cliff <- counts[ends] > max(10, max(counts) / 4)
  (!cliff[1] | seq_along(counts) > ends[1]) & (!cliff[2] | seq_along(counts) < ends[2])
}

# The `dispersion`, up to `most`, that fits one sample's counts best, or 1 unless that clearly beats
# none at all; and the `evidence` for it, in nats, against holes and lumps in proportion. `own` and
# `other` are from fit_count_curves().
fit_dispersion <- function(own, other, most) {
  none <- c(dispersion = 1, evidence = 0)
  if (most < least_dispersion || !is_scattered(own[, "residual"], sum(own[, "freedom"]))) {
    return(none)
  }
  excesses <- exp(seq(log(least_dispersion - 1), log(min(most, 100) - 1), length.out = 20))
  copies <- scatter_likelihoods(own, other, outer(rep(1, nrow(own)), c(0, excesses)))
  likeliest <- 1 + excesses[which.max(copies[-1])]
  # Among small counts the likeliest value runs high, and the mean deviance low.
  deviance <- sum(own[, "residual"]^2) / sum(own[, "freedom"])
  dispersion <- sqrt(likeliest * min(likeliest, deviance))
  if (max(copies) - copies[1] < 2 || likeliest > most_dispersion) {
    return(none)
  }
  if (!samples_disagree(own, other, dispersion) || too_many_singles(own[, "count"], dispersion)) {
    return(none)
  }
  relative <- own[, "mean"] / stats::weighted.mean(own[, "mean"], own[, "freedom"])
  # A measurement on a sparse grid has no reason to skip values, so there copies win over holes.
  holes <- if (!is_sparse(other[, "count"])) hole_likelihood(own, other)
  rival <- max(scatter_likelihoods(own, other, outer(relative, excesses)), holes)
  # Thinning too little would leave false alarms, so the higher value is taken.
  c(dispersion = likeliest, evidence = max(copies) - rival)
}

# Whether residuals are large, and not because the curve misses a run of them.
is_scattered <- function(residuals, freedom) {
  squares <- sum(residuals^2)
  correlation <- sum(residuals[-1] * residuals[-length(residuals)]) / squares
  freedom >= 2 && stats::pchisq(squares, freedom) > 0.9 && correlation * sqrt(freedom) < 1
}

# Whether the samples' shares of each count scatter about as much as a `dispersion` of `own` would
# make them. Lumps that both have cancel there, whatever their sizes.
samples_disagree <- function(own, other, dispersion) {
  used <- pmin(own[, "freedom"], other[, "freedom"]) > 0
  total <- own[, "count"] + other[, "count"]
  scatter <- function(share) {
    variance <- total * share * (1 - share) * (1 + (dispersion - 1) * (1 - share)) + 0.1
    sum(((own[, "count"] - share * total)^2 / variance)[used])
  }
  # Curves through very uneven counts are unsure, so a constant share is tried too.
  fitted <- own[, "mean"] / (own[, "mean"] + other[, "mean"])
  least <- min(scatter(fitted), scatter(sum(own[, "count"]) / sum(total)))
  sum(used) < 3 || stats::pchisq(least, sum(own[used, "freedom"])) > 0.02
}

# Even a value with one original has a Poisson number of copies, so it seldom appears just once.
too_many_singles <- function(counts, dispersion) {
  rate <- 0.8 * (dispersion - 1)
  stats::pbinom(sum(counts == 1) - 1, sum(counts > 0), rate / expm1(rate)) > 0.99
}

# The negative binomial log likelihood of `own` counts given the `other` sample's, for each column
# of `excess` variances, at its best over the relative variance of lumps that both samples share.
scatter_likelihoods <- function(own, other, excess) {
  sizes <- c(0, 2^(-3:16) / mean(own[, "mean"]))
  likelihoods <- vapply(sizes, function(shared) {
    learned <- 1 + shared * other[, "count"]
    mean <- own[, "mean"] * learned / (1 + shared * other[, "mean"])
    extra <- excess + mean * shared / learned + 1e-6
    # A value that neither sample holds is not among the counts.
    seen <- 1 - (other[, "count"] == 0) * exp(-mean / extra * log1p(extra))
    logs <- stats::dnbinom(own[, "count"], mean / extra, mu = mean, log = TRUE) - log(seen)
    # Cox and Reid's adjustment, for the scatter that the fitted curve has taken up.
    colSums(logs + own[, "leverage"] * log1p(extra) / 2)
  }, double(ncol(excess)))
  apply(likelihoods, 1, max)
}

# The same, at its best, if a share of the values never occur and the rest have Poisson counts.
hole_likelihood <- function(own, other) {
  max(vapply(1:18 / 20, function(share) {
    chance <- function(count) {
      share * (count == 0) + (1 - share) * stats::dpois(count, own[, "rate"])
    }
    sum(log(chance(own[, "count"]) / (1 - (other[, "count"] == 0) * chance(0))))
  }, 0))
}
