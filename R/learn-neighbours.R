# A learner (see learn-learners.R) for clumps and thin curves, which no few columns show: the log of
# the distance to the nearest fake row over that to the nearest real one. The stack sets its scale.
#
# The distance is Gower's on ranks: each column adds the share of rows between the two values, up to
# 1/2, and two labels that differ add that much. The model holds its rows, so it is only for
# comparisons, and never for a fit that is to be released.
learn_neighbours <- function(samples, splits) {
  # The splits of one plan, which come together and have the same features, share their ranks.
  plans <- lapply(splits, .subset2, "features")
  starts <- c(TRUE, !as.logical(Map(identical, plans[-1], plans[-length(plans)])))
  ranks <- lapply(splits[starts], function(split) rank_features(samples, split$rows))
  Map(splits, ranks[cumsum(starts)], f = function(split, ranks) {
    features <- plain_features(ranks, split$columns)
    rows <- split$rows
    if (!is.null(samples$weights)) {
      weights <- samples$weights[rows]
      rows <- rows[stats::runif(length(rows)) < weights / stats::ave(weights, samples$y[rows])]
    }
    sides <- lapply(1:0, function(y) {
      core_feature_matrix(features, samples$x, rows[samples$y[rows] == y])
    })
    if (feature_count(features) > 1 && min(lengths(sides)) > 0) {
      list(
        kind = "neighbours", columns = columns_read(features), features = features,
        real = sides[[1]], fake = sides[[2]],
        # A final model may be asked about its own rows, which must not be their own neighbours.
        leave_one_out = is.null(split$valid)
      )
    }
  })
}

# Whether all pairs of so many rows can be compared in about a tenth of a second.
affords_neighbours <- function(samples, rows) {
  isTRUE(samples$keeps_rows) & ncol(samples$x) %in% 2:30 & rows^2 * ncol(samples$x) <= 1e9
}

# A feature (see learn-features.R) for each column that varies: 1 plus twice its rank, or its
# label's number. NA is 0, so it is as far from any value as can count.
rank_features <- function(samples, rows) {
  rows <- utils::head(shuffle_rows(rows), 1000)
  probs <- 0:16 / 16
  curves <- lapply(seq_len(ncol(samples$x)), function(j) {
    values <- samples$x[rows, j]
    values <- sort.int(values[is.finite(values)], method = "quick")
    if (is_discrete(samples$schema)[j]) {
      knots <- c(0, max(1, length(samples$schema$columns[[j]]$labels)))
      return(list(knots = knots, values = 1 + knots))
    }
    knots <- unique(values[round(1 + probs * max(0, length(values) - 1))])
    below <- findInterval(knots[!is.na(knots)], values) + match(knots, values) - 1
    if (length(knots) > 1) list(knots = knots, values = 1 + below / length(values))
  })
  columns <- which(lengths(curves) > 0)
  part <- function(name, fill) {
    vapply(curves[columns], function(curve) c(curve[[name]], rep(fill, 17))[1:17], probs)
  }
  list(
    columns = rbind(columns, deparse.level = 0), weights = matrix(1, 1, length(columns)),
    knots = part("knots", NA), values = part("values", 0), shape = matrix(0L, 1, length(columns))
  )
}
