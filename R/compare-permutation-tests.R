# Tests on all rows, with nothing to learn, joined by one set of relabellings.

shuffle_count <- 999L

# The z of each term (see term_contrast()) in a row for each labelling, the given one first.
# Exchangeable rows are permuted. Otherwise each unit's part gets a random sign, which is the wild
# cluster bootstrap.
relabelled_z <- function(samples, rows, values) {
  job <- new_job("Shuffling labels")
  if (is.null(samples$weights)) {
    y <- samples$y[rows]
    sums <- core_permuted_sums(standardise_columns(values), y, shuffle_count, new_seed(), job)
    return(t(sums) / sqrt(prod(class_sizes(y)) / length(y)))
  }
  contrast <- term_contrast(samples, rows, values)
  rbind(contrast$z, t(core_flipped_sums(contrast$parts, shuffle_count, new_seed(), job)))
}

# For each labelling, the share of all whose statistic is as large, up to rounding.
tail_shares <- function(statistics) {
  slack <- 1e-9 * max(abs(statistics))
  1 - findInterval(statistics - slack, sort.int(statistics, method = "quick"), left.open = TRUE) /
    length(statistics)
}

# For each labelling, the weighted sum of 1 / p over a list of statistics. Its own tail share is a
# p-value that pays for no overlap among them.
joint_evidence <- function(statistics, weights) {
  drop((1 / vapply(statistics, tail_shares, double(shuffle_count + 1))) %*% weights)
}

row_maxima <- function(x) {
  x[cbind(seq_len(nrow(x)), max.col(x, "first"))]
}

# The p-value of all the families of terms together. `terms` is from moment_terms().
terms_p_value <- function(samples, terms) {
  if (terms$means == 0) {
    return(1)
  }
  families <- Filter(length, list(
    moment_family(terms), shape_family(samples, terms), kernel_family(terms), cluster_family(terms),
    model_family(samples, terms$rows)
  ))
  values <- lapply(families, .subset2, "values")
  z <- relabelled_z(samples, terms$rows, do.call(cbind, values))
  family <- rep(seq_along(values), vapply(values, ncol, 0L))
  evidence <- lapply(seq_along(families), function(k) {
    families[[k]]$evidence(z[, family == k, drop = FALSE])
  })
  tail_shares(Reduce(`+`, evidence))[1]
}

# A family is NULL, or the `values` of its terms and a function that turns their z into `evidence`.
# The weights are shares of the error rate, set on the power cases of bench/discern.R.

# The largest z finds a difference in one place, and the sum of squares one that is spread out. The
# plain sum over the lines finds columns that are all higher, or all wider, in one sample.
moment_family <- function(terms) {
  means <- seq_len(terms$means)
  evidence <- function(z, weights) {
    lean <- abs(rowSums(z[, terms$lines, drop = FALSE]))
    joint_evidence(list(row_maxima(z^2), rowSums(z^2), lean), weights)
  }
  list(values = terms$values, evidence = function(z) {
    evidence(z[, means, drop = FALSE], c(0.8, 2, 0.3)) +
      evidence(z[, -means, drop = FALSE], c(1.2, 0.7, 0.3))
  })
}

# The column whose shape differs most.
shape_family <- function(samples, terms) {
  shapes <- select_features(terms$features, terms$features$shape > 0)
  if (feature_count(shapes) == 0 || feature_count(shapes) * length(terms$rows) > 2e6) {
    return(NULL)
  }
  list(values = core_feature_matrix(shapes, samples$x, terms$rows), evidence = function(z) {
    joint_evidence(list(row_maxima(t(rowsum(t(z^2), shapes$columns[1, ])))), 0.3)
  })
}

# Kernels and clusters cost more than they find past so many features or rows.
local_features <- 8
local_rows <- 10000

# The maximum mean discrepancy, whitened and cut off after more and more eigenfunctions. Kernels
# lose their power as columns are added, and their share with it.
kernel_family <- function(terms) {
  if (terms$means > local_features || !length(terms$rows) %in% 20:local_rows) {
    return(NULL)
  }
  values <- kernel_terms(terms$values[, seq_len(terms$means), drop = FALSE])
  if (ncol(values) < 2) {
    return(NULL)
  }
  cuts <- unique(pmin(c(6, 12, 28, 48), ncol(values)))
  shares <- if (terms$means == 1) c(8, 2, 0.5, 0.5) else c(1, 1, 8, 3) * (2 / terms$means)^2
  list(values = values, evidence = function(z) {
    sums <- lapply(cuts, function(cut) rowSums(z[, seq_len(cut), drop = FALSE]^2))
    joint_evidence(sums, shares[seq_along(cuts)])
  })
}

# Moments within clusters: the cluster that differs most, and all of them together.
cluster_family <- function(terms) {
  if (!length(terms$lines) %in% 2:local_features || !length(terms$rows) %in% 100:local_rows) {
    return(NULL)
  }
  x <- terms$values[, terms$lines]
  values <- cluster_terms(`colnames<-`(x, seq_len(ncol(x))))
  if (!is.null(values)) {
    list(values = values, evidence = function(z) {
      by_cluster <- t(rowsum(t(z^2), attr(values, "cluster")))
      joint_evidence(list(row_maxima(by_cluster), rowSums(by_cluster)), c(1, 1))
    })
  }
}
