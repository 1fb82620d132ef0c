# Copies among coarse values, where equal rows prove nothing. The counts of independent rows scatter
# about a smooth curve with a variance equal to their mean. If each row appears k times on average,
# as in a resample, the variance is 1 + k times the mean, whatever the size of the count.
#
# True lumps in a distribution differ from that in one of four ways, and each is a rival to it: they
# follow a pattern, such as round numbers; the other sample has them too; they are in proportion to
# the counts, so that the variance grows with the square of the mean; or some values never occur.

least_dispersion <- 1.3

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
  fits <- lapply(1:2, function(side) {
    do.call(rbind, lapply(windows, function(w) count_residuals(w$counts[, side], w$patterns)))
  })
  found <- rbind(
    fit_dispersion(fits[[1]], fits[[2]], most[1]), fit_dispersion(fits[[2]], fits[[1]], most[2])
  )
  # Two samples with lumps of their own are more often two lumpy distributions than two resamples.
  needed <- if (all(found[, "dispersion"] > 1)) 3 else 0.5
  ifelse(found[, "evidence"] > needed, found[, "dispersion"], 1)
}

# Runs of neighbouring values of a column that lies on a grid: all, or some from its middle and its
# tails. Each has the `counts` of both samples, and its lump_patterns().
value_windows <- function(values, counts) {
  levels <- sort(unique(values))
  steps <- if (length(levels) >= 7) grid_steps(levels)
  if (is.null(steps)) {
    return(NULL)
  }
  known <- !is.na(values)
  sums <- rowsum(counts[known, , drop = FALSE], match(values[known], levels))
  kept <- which(within_cliffs(sums[, 1]) & within_cliffs(sums[, 2]))
  # Where one sample is rounded more than the other, its counts are lumps of several of the other's.
  places <- cumsum(c(0, steps))
  finest <- function(side) min(diff(places[sums[, side] > 0]), Inf)
  if (length(kept) < 7 || max(finest(1), finest(2)) > 1) {
    return(NULL)
  }
  window <- ceiling(seq_along(kept) / length(kept) * ceiling(length(kept) / 80))
  shares <- cumsum(rowSums(sums)[kept]) / sum(sums[kept, ])
  lapply(unique(window[findInterval(c(0.02, 0.2, 0.5, 0.8, 0.98), shares) + 1]), function(k) {
    run <- kept[window == k]
    list(counts = sums[run, ], patterns = lump_patterns(places[run]))
  })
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

# A column for each way in which true lumps might fall on values at these `steps` of a grid: at one
# value, past one value, at every few steps, at weekends, or in waves.
lump_patterns <- function(steps) {
  size <- length(steps)
  periods <- c(2:7, 10, 12, 25)
  periods <- periods[periods <= size / 2]
  periodic <- outer(steps, rep(periods, periods), "%%") == rep(sequence(periods) - 1, each = size)
  weekends <- outer(steps, 0:6, "+") %% 7 < 2
  past <- lower.tri(diag(size))[, -size]
  cbind(
    diag(size), past, periodic, weekends, cosines((seq_len(size) - 0.5) / size, seq_len(size / 2))
  )
}

# A column for each order, at places from 0 to 1.
cosines <- function(places, orders) {
  cos(outer(places, pi * orders))
}

# A quadratic, and slow waves over the stretch that holds the counts. Large counts show more detail.
smooth_curves <- function(counts) {
  ends <- range(which(counts >= min(2, max(counts)))) + c(-0.5, 0.5)
  places <- (seq_along(counts) - ends[1]) / diff(ends)
  waves <- ceiling(diff(ends) / if (sum(counts) > 200 * diff(ends)) 3 else 8)
  line <- seq(-1, 1, length.out = length(counts))
  cbind(1, line, line^2, cosines(pmin(pmax(places, 0), 1), 1 + seq_len(waves)))
}

# Fits the logs of the `counts` with a smooth curve, and with those `patterns` that stand out from
# the rest of their scatter. Returns, for each `count`, its fitted `mean`, the `rate` that a curve
# through the counts above 0 gives it, its deviance `residual`, its `leverage`, and the share of a
# degree of `freedom` that it gives.
count_residuals <- function(counts, patterns) {
  design <- smooth_curves(counts)
  rate <- fit_poisson(design, counts, counts > 0)
  repeat {
    mean <- fit_poisson(design, counts)
    gap <- ifelse(counts > 0, counts * log(counts / mean), 0) - (counts - mean)
    residual <- sign(counts - mean) * sqrt(2 * pmax(gap, 0))
    basis <- qr.Q(qr(design * sqrt(mean)))
    leverage <- rowSums(basis^2)
    # A count that is expected less than once says little of the variance.
    freedom <- (1 - leverage) * (mean >= 1)
    residual <- residual * (mean >= 1)
    best <- standing_pattern(patterns * sqrt(mean), basis, residual, sum(freedom))
    if (is.null(best) || ncol(design) >= min(length(counts) / 2, 30)) {
      return(cbind(count = counts, mean, rate, residual, freedom, leverage))
    }
    design <- cbind(design, patterns[, best])
  }
}

# The pattern, if any, whose F test against the residuals is significant among them all.
standing_pattern <- function(patterns, basis, residual, freedom) {
  patterns <- patterns - basis %*% crossprod(basis, patterns)
  gains <- drop(residual %*% patterns)^2 / pmax(colSums(patterns^2), 0.5)
  rest <- max(1, (sum(residual^2) - max(gains)) / (freedom - 1))
  chance <- if (freedom > 2) stats::pf(max(gains) / rest, 1, freedom - 1, lower.tail = FALSE) else 1
  if (chance < 0.03 / length(residual)) which.max(gains)
}

# The means of a Poisson regression. A slight ridge keeps runs of zeros from sending it to infinity.
fit_poisson <- function(design, counts, weights = 1) {
  mean <- counts + 0.5
  for (step in 1:8) {
    working <- weights * (mean * log(mean) + counts - mean)
    ridge <- diag(1e-3 + 1e-9 * sum(counts), ncol(design))
    information <- crossprod(design, design * (weights * mean)) + ridge
    logs <- drop(design %*% solve(information, crossprod(design, working)))
    mean <- exp(pmin.int(pmax.int(logs, -10), log(max(counts) + 1) + 1))
  }
  mean
}

# The `dispersion`, up to `most`, that fits one sample's counts best, or 1 unless that clearly beats
# none at all; and the `evidence` for it, in nats, against holes and lumps in proportion.
fit_dispersion <- function(own, other, most) {
  none <- c(dispersion = 1, evidence = 0)
  if (most < least_dispersion || !is_scattered(own[, "residual"], sum(own[, "freedom"]))) {
    return(none)
  }
  excesses <- exp(seq(log(least_dispersion - 1), log(most - 1), length.out = 20))
  relative <- own[, "mean"] / stats::weighted.mean(own[, "mean"], own[, "freedom"])
  copies <- scatter_likelihoods(own, other, outer(rep(1, nrow(own)), c(0, excesses)))
  # Where values are so fine that few originals tie, copies and holes look alike, and copies win.
  holes <- if (mean(other[, "count"]) >= 2) hole_likelihood(own, other)
  rival <- max(scatter_likelihoods(own, other, outer(relative, excesses)), holes)
  if (max(copies) - copies[1] < 2) {
    return(none)
  }
  # Among small counts the likeliest value runs high, and the mean deviance low.
  likeliest <- 1 + excesses[which.max(copies[-1])]
  deviance <- sum(own[, "residual"]^2) / sum(own[, "freedom"])
  # People seldom resample more than a few times over.
  doubt <- 2 * log(max(1, likeliest / 8))
  c(
    dispersion = sqrt(likeliest * min(likeliest, deviance)),
    evidence = max(copies) - rival - doubt
  )
}

# Whether residuals are large, and not because the curve misses a run of them.
is_scattered <- function(residuals, freedom) {
  squares <- sum(residuals^2)
  correlation <- sum(residuals[-1] * residuals[-length(residuals)]) / squares
  freedom >= 2 && stats::pchisq(squares, freedom) > 0.9 && correlation * sqrt(freedom) < 1
}

# The negative binomial log likelihood of `own` counts given the `other` sample's, for each column
# of `excess` variances, at its best over the relative variance of lumps that both samples share.
scatter_likelihoods <- function(own, other, excess) {
  sizes <- c(0, 2^(-3:12) / mean(own[, "mean"]))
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
