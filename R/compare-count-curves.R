# Curves through the counts that two samples have of neighbouring values, at `steps` of a grid.

# Fits the logs of each sample's `counts` with a smooth curve, and with those patterns that stand
# out from the rest of the scatter in either. Both have the same terms, so that lumps which they
# share leave the same residuals. Returns what count_residuals() does for each, with the `rate` of a
# curve through the counts above 0.
fit_count_curves <- function(counts, steps) {
  patterns <- lump_patterns(steps)
  design <- smooth_curves(counts)
  rates <- apply(counts, 2, function(own) fit_poisson(design, own, own > 0))
  repeat {
    fits <- lapply(1:2, function(side) count_residuals(counts[, side], design))
    standing <- unlist(lapply(fits, standing_pattern, patterns, design))
    if (is.null(standing) || ncol(design) >= min(nrow(design) / 2, 30)) {
      return(lapply(1:2, function(side) cbind(fits[[side]], rate = rates[, side])))
    }
    design <- cbind(design, patterns[, standing[1]])
  }
}

# A quadratic, and slow waves where both samples have counts. Large counts show more detail.
smooth_curves <- function(counts) {
  both <- pmin(counts[, 1], counts[, 2])
  ends <- range(which(both >= min(1, max(both)))) + c(-0.5, 0.5)
  places <- (seq_along(both) - ends[1]) / diff(ends)
  waves <- ceiling(diff(ends) / if (sum(both) > 200 * diff(ends)) 3 else 8)
  line <- seq(-1, 1, length.out = length(both))
  cbind(1, line, line^2, cosines(pmin(pmax(places, 0), 1), 1 + seq_len(waves)))
}

# A column for each way in which true lumps might fall: at one value, past one value, at every few
# steps, at weekends, or in waves.
lump_patterns <- function(steps) {
  size <- length(steps)
  periods <- c(2:7, 10, 12, 25)
  periods <- periods[periods <= size / 2]
  periodic <- outer(steps, rep(periods, periods), "%%") == rep(sequence(periods) - 1, each = size)
  weekends <- outer(steps, 0:6, "+") %% 7 < 2
  waves <- cosines((seq_len(size) - 0.5) / size, seq_len(size / 2))
  cbind(diag(size), lower.tri(diag(size))[, -size], periodic, weekends, waves)
}

# A column for each order, at places from 0 to 1.
cosines <- function(places, orders) {
  cos(outer(places, pi * orders))
}

# For each `count`, its fitted `mean`, deviance `residual` and `leverage`, and the share of a degree
# of `freedom` that it gives. One that is expected less than once says little of the variance.
count_residuals <- function(count, design) {
  mean <- fit_poisson(design, count)
  gap <- ifelse(count > 0, count * log(count / mean), 0) - (count - mean)
  residual <- sign(count - mean) * sqrt(2 * pmax(gap, 0)) * (mean >= 1)
  leverage <- rowSums(qr.Q(qr(design * sqrt(mean)))^2)
  cbind(count, mean, residual, leverage, freedom = (1 - leverage) * (mean >= 1))
}

# The pattern, if any, whose F test against the residuals is significant among them all.
standing_pattern <- function(fit, patterns, design) {
  residual <- fit[, "residual"]
  freedom <- sum(fit[, "freedom"])
  basis <- qr.Q(qr(design * sqrt(fit[, "mean"])))
  patterns <- patterns * sqrt(fit[, "mean"])
  patterns <- patterns - basis %*% crossprod(basis, patterns)
  gains <- drop(residual %*% patterns)^2 / pmax(colSums(patterns^2), 0.5)
  rest <- max(1, (sum(residual^2) - max(gains)) / (freedom - 1))
  chance <- if (freedom > 2) stats::pf(max(gains) / rest, 1, freedom - 1, lower.tail = FALSE) else 1
  if (chance < 0.03 / length(residual)) which.max(gains)
}

# The means of a Poisson regression. A slight ridge keeps runs of zeros from sending it to infinity.
fit_poisson <- function(design, counts, weights = 1) {
  ridge <- diag(1e-3 + 1e-9 * sum(counts), ncol(design))
  mean <- counts + 0.5
  for (step in 1:8) {
    working <- weights * (mean * log(mean) + counts - mean)
    information <- crossprod(design, design * (weights * mean)) + ridge
    logs <- drop(design %*% solve(information, crossprod(design, working)))
    mean <- exp(pmin.int(pmax.int(logs, -10), log(max(counts) + 1) + 1))
  }
  mean
}
