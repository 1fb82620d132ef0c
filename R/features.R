# The bounded, standardised numbers that the logistic and network learners read in place of a
# table's columns (see src/classify/features.h). They never depend on which sample a row is from.
# A set of features is four matrices with a column for each feature:
#   columns, weights  the weighted sum of the table's columns that it reads, padded with 0
#   knots, values     its curve, padded with NA. One knot makes it an indicator of that value.
feature_parts <- 4L
feature_knots <- 17L

new_features <- function(features) {
  gather <- function(name, size, fill) {
    padded <- lapply(features, function(f) c(f[[name]], rep(fill, size - length(f[[name]]))))
    matrix(c(fill[0], unlist(padded)), nrow = size)
  }
  list(
    columns = gather("columns", feature_parts, 0L), weights = gather("weights", feature_parts, 0),
    knots = gather("knots", feature_knots, NA_real_),
    values = gather("values", feature_knots, NA_real_)
  )
}

design_features <- function(x, rows, schema) {
  if (length(rows) > 20000) {
    rows <- sort(sample(rows, 20000))
  }
  labelled <- schema$kinds == "label"
  most_labels <- max(4, min(64, 600 %/% max(1, sum(labelled))))
  by_column <- lapply(seq_len(ncol(x)), function(j) {
    ordered <- !labelled[j] || schema$columns[[j]]$ordered
    features <- column_features(x[rows, j], ordered, if (labelled[j]) most_labels else 0)
    lapply(features, c, list(columns = j, weights = 1))
  })
  lines <- lapply(by_column, .subset2, "line")
  contrasts <- contrast_features(x, rows, utils::head(lines[lengths(lines) > 0], 150))
  new_features(c(unlist(by_column, recursive = FALSE, use.names = FALSE), contrasts))
}

# Numbers get a line, and normal scores too if they are far from normal. Labels, the values of a
# column that has few, point masses and NA get indicators.
column_features <- function(values, ordered, most_labels) {
  sorted <- sort.int(values, method = "radix")
  runs <- rle(sorted)
  distinct <- length(runs$values)
  features <- list()
  if (ordered && distinct > 2) {
    features$line <- line_feature(sorted)
    if (distinct > 12 && !is.null(features$line)) {
      features$scores <- score_feature(sorted, features$line)
    }
  }
  marked <- marked_values(runs$lengths, most_labels)
  missing <- length(values) - length(sorted)
  flagged <- missing > 0 && distinct > 0
  shares <- c(runs$lengths[marked], if (flagged) missing) / length(values)
  c(features, Map(indicator_feature, c(runs$values[marked], if (flagged) NA_real_), shares))
}

# Which of a column's distinct values, with these counts, get an indicator.
marked_values <- function(counts, most_labels) {
  if (length(counts) <= 2) {
    return(if (length(counts) == 2) 2L else integer())
  }
  common <- order(counts, decreasing = TRUE)[seq_len(min(length(counts), max(8, most_labels)))]
  if (most_labels > 0 || length(counts) <= 8) {
    return(common[counts[common] >= 3])
  }
  common[counts[common] >= max(4, 0.03 * sum(counts), 2 * counts[common[4]])]
}

# A rare value is not scaled up to a standard deviation of 1, since it would swamp the rest.
indicator_feature <- function(value, share) {
  list(knots = value, values = (c(1, 0) - share) / max(sqrt(share * (1 - share)), 0.3))
}

sorted_quantiles <- function(sorted, probs) {
  sorted[round(1 + probs * (length(sorted) - 1))]
}

typical_values <- function(sorted) {
  sorted_quantiles(sorted, (1:200 - 0.5) / 200)
}

# The values themselves, held within six robust standard deviations of their median.
line_feature <- function(sorted) {
  q <- sorted_quantiles(sorted, c(0, 0.05, 0.25, 0.5, 0.75, 0.95, 1))
  spread <- max((q[5] - q[3]) / 1.35, (q[6] - q[2]) / 3.29)
  reach <- if (spread > 0) 6 * spread else Inf
  knots <- c(max(q[1], q[4] - reach), min(q[7], q[4] + reach))
  width <- knots[2] - knots[1]
  if (is.finite(width) && width > max(8 * .Machine$double.eps * abs(knots), 1e-300)) {
    standardise_curve(knots, c(0, 1), sorted)
  }
}

# The knots and values of the map from a column to its normal scores, unless ties leave too few.
normal_score_curve <- function(sorted) {
  scores <- seq.int(-3.2, 3.2, length.out = feature_knots)
  ties <- rle(sorted_quantiles(sorted, stats::pnorm(scores)))
  gaps <- diff(ties$values)
  if (length(gaps) >= 2 && all(is.finite(gaps + 1 / gaps))) {
    last <- cumsum(ties$lengths)
    list(knots = ties$values, values = (scores[last] + scores[last - ties$lengths + 1]) / 2)
  }
}

score_feature <- function(sorted, line) {
  scores <- normal_score_curve(sorted)
  if (is.null(scores)) {
    return(NULL)
  }
  curve <- standardise_curve(scores$knots, scores$values, sorted)
  points <- typical_values(sorted)
  both <- cbind(follow_curve(curve, points), follow_curve(line, points))
  covariance <- stats::cov(both)
  if (covariance[1, 2]^2 < 0.94 * covariance[1, 1] * covariance[2, 2]) curve
}

standardise_curve <- function(knots, values, sorted) {
  points <- typical_values(sorted)
  heights <- follow_curve(list(knots = knots, values = values), points)
  scale <- max(stats::sd(heights), (values[length(values)] - values[1]) / 15)
  list(knots = knots, values = (values - mean(heights)) / scale)
}

# Linear between the knots, and constant past them.
follow_curve <- function(curve, x) {
  knots <- curve$knots
  piece <- findInterval(x, knots, all.inside = TRUE)
  along <- pmin.int(pmax.int((x - knots[piece]) / (knots[piece + 1] - knots[piece]), 0), 1)
  (1 - along) * curve$values[piece] + along * curve$values[piece + 1]
}

# Where a column nearly follows from a few others, as a total does from its parts, what is left of
# it is a feature: a difference in that thin direction is invisible in the columns themselves.
contrast_features <- function(x, rows, lines) {
  if (length(lines) < 2 || length(rows) < 30) {
    return(list())
  }
  # Real rows come first, and features must be blind to the sample for shuffling to be a fair test.
  some <- if (length(rows) > 5000) sort(sample(rows, 5000)) else rows
  covariance <- stats::cov(core_feature_matrix(new_features(lines), x, some))
  sets <- lapply(seq_along(lines), explaining_set, covariance)
  sets <- sets[lengths(sets) > 1 & !duplicated(lapply(sets, sort))]
  contrasts <- lapply(sets, function(set) {
    slopes <- vapply(lines[set], function(line) diff(line$values) / diff(line$knots), 0)
    others <- set[-1]
    weights <- slopes * c(1, -solve(covariance[others, others], covariance[others, set[1]]))
    columns <- vapply(lines[set], .subset2, 0L, "columns")
    sorted <- sort.int(drop(x[rows, columns] %*% weights), method = "radix")
    line <- if (length(sorted) > 2) line_feature(sorted)
    # An exact relation leaves only rounding error.
    if (!is.null(line) && diff(line$knots) > 1e-5) {
      c(line, list(columns = columns, weights = weights))
    }
  })
  contrasts[lengths(contrasts) > 0]
}

# Variable j, then the few others that leave under a fifth of its variance, if there are such.
explaining_set <- function(j, covariance) {
  set <- j
  total <- covariance[j, j]
  while (length(set) < feature_parts && covariance[j, j] > 1e-10) {
    gains <- covariance[, j]^2 / pmax(diag(covariance), 1e-6)
    gains[set] <- 0
    best <- which.max(gains)
    if (gains[best] < 0.2 * covariance[j, j]) {
      break
    }
    set <- c(set, best)
    covariance <- covariance - tcrossprod(covariance[, best]) / covariance[best, best]
  }
  if (covariance[j, j] < 0.2 * total) set else j
}

feature_count <- function(features) {
  ncol(features$columns)
}

# Which features are a line in one column.
is_line <- function(features) {
  features$columns[2, ] == 0 & colSums(!is.na(features$knots)) == 2
}

select_features <- function(features, which) {
  lapply(features, function(part) part[, which, drop = FALSE])
}

# The features that read nothing but `columns`.
features_of <- function(features, columns) {
  outside <- matrix(!features$columns %in% c(0L, columns), feature_parts)
  select_features(features, colSums(outside) == 0)
}

columns_read <- function(features) {
  setdiff(features$columns, 0L)
}
