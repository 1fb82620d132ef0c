# What synthetic rows give away of the training rows. `tables` is from read_audit_tables().

# Distances are taken from at most this many rows of a table. Their standard error is then 0.008.
most_queries <- 4000
# A column's commonest labels get an axis each, and the rest share one.
most_label_axes <- 30

# Each table's rows as points, in some `columns`. A large table gives a random sample of its rows.
distance_space <- function(tables, columns = seq_along(tables$schema$names)) {
  present <- Filter(Negate(is.null), tables[c("synthetic", "train", "test")])
  real <- rbind(tables$train$values, tables$test$values)[, columns, drop = FALSE]
  axes <- lapply(seq_along(columns), function(k) {
    column_axes(real[, k], is_discrete(tables$schema)[columns[k]])
  })
  width <- sum(vapply(axes, function(axis) ncol(axis(NA_real_)), 0L))
  lapply(present, function(table) {
    rows <- sample.int(nrow(table$values), min(nrow(table$values), 2e5, 2e7 %/% width))
    points <- Map(function(axis, j) axis(table$values[rows, j]), axes, columns)
    structure(do.call(cbind, points), rows = rows)
  })
}

# A function from a column's values to their coordinates. Two labels are as far apart as two
# typical numbers.
column_axes <- function(real, labelled) {
  sorted <- sort(real)
  if (labelled) {
    runs <- rle(sorted)
    common <- c(utils::head(runs$values[order(-runs$lengths)], most_label_axes), NA)
    return(function(x) {
      places <- match(x, common, length(common) + 1L)
      diag(length(common) + 1)[places, , drop = FALSE]
    })
  }
  function(x) {
    ranks <- findInterval(x, sorted) + findInterval(x, sorted, left.open = TRUE)
    scores <- sqrt(12) * (ranks / max(2 * length(sorted), 1) - 0.5)
    cbind(replace(scores, is.na(x), 0), if (anyNA(real)) is.na(x))
  }
}

random_rows <- function(points, most) {
  points[seq_len(min(nrow(points), most)), , drop = FALSE]
}

# The `row` of each query's `rank`-th nearest point, and its `distance`. Rounding lets equal
# distances tie.
nearest_rows <- function(queries, points, rank = 1) {
  found <- core_nearest_rows(queries, points, rank, new_job("Measuring distances"))
  list(row = found$row, distance = round(sqrt(found$square_distance), 9))
}

# The distinct `points` of two sets of shuffled rows, and the share of the rows at each that are
# `held`. The sets are interleaved, since the first of equally near points counts as the nearest.
merge_points <- function(held, train) {
  turn <- order(c(stats::ppoints(nrow(held), 0.5), stats::ppoints(nrow(train), 0.5)))
  points <- rbind(held, train)[turn, , drop = FALSE]
  point <- number_groups(first_equal_rows(points))
  list(
    points = points[!duplicated(point), , drop = FALSE],
    held = tabulate(point[turn <= nrow(held)], max(point)) / tabulate(point)
  )
}

audit_replays <- function(tables) {
  train <- tables$train
  n <- nrow(train$values)
  replays <- function(table) first_equal_rows(train$values, table$values)[-seq_len(n)] <= n
  holders <- function(x) count_holders(match(x, x), train$units, n)[match(x, x)]
  counts <- lapply(seq_len(ncol(train$whole)), function(j) holders(train$whole[, j]))
  # For each column, which rows of a table have a value that so many training units hold.
  held_by <- function(table, sizes) {
    vapply(seq_along(counts), function(j) {
      table$whole[, j] %in% stats::na.omit(train$whole[counts[[j]] %in% sizes, j])
    }, logical(nrow(table$whole)))
  }
  rare <- held_by(tables$synthetic, 1:2)
  # Without fresh rows, each training row stands in for one, against the others.
  fresh <- if (is.null(tables$test)) {
    list(rows = holders(first_equal_rows(train$values)) > 1, rare = held_by(train, 2:3))
  } else {
    list(rows = replays(tables$test), rare = held_by(tables$test, 1:2))
  }
  size <- c(tables$test$size, train$size / 2)[1]
  worst <- which.max(colMeans(rare) / (colMeans(fresh$rare) + 1 / size))
  checks <- rbind(
    share_check("disclosure", "replayed", replays(tables$synthetic), mean(fresh$rows), size),
    share_check(
      "disclosure", "rare_values", rare[, worst], mean(fresh$rare[, worst]),
      size / worst_of(ncol(rare))^2
    )
  )
  # Some rows and values are too fine to recur by chance, and then one replay is a fault.
  never_recur <- function(x, labelled) {
    x <- x[stats::complete.cases(x) | ncol(x) > 1, , drop = FALSE]
    chances <- if (nrow(x) > 0) chances_of_rows(x, labelled, codes = FALSE, rounded = TRUE) else 1
    sum(chances) * nrow(rare) < 0.05
  }
  fine <- Filter(function(j) {
    never_recur(train$whole[counts[[j]] < 3, j, drop = FALSE], tables$labelled[j])
  }, which(colSums(rare) > 0 & colSums(fresh$rare) == 0))
  exact <- checks$value[1] > 0 && !any(fresh$rows) && never_recur(
    train$values, is_discrete(tables$schema)
  )
  checks$passed <- checks$passed & !c(exact, length(fine) > 0)
  if (is.null(tables$test)) replace(checks, "fresh", NA_real_) else checks
}

audit_nearness <- function(tables, space) {
  copying <- membership <- NULL
  if (!is.null(tables$test)) {
    sizes <- vapply(space, nrow, 0L)
    units <- pmin(c(tables$train$size, tables$test$size), sizes[-1])
    draws <- random_rows(space$synthetic, most_queries)
    real <- merge_points(space$test, space$train)
    held <- mean(real$held[nearest_rows(draws, real$points)$row])
    pulls <- c(1 - held, held) / sizes[-1]
    # Without copying, the share of draws that are nearest to one row varies by about its mean.
    variance <- sum(1 / units) + sum(sum(sizes[-1]) / sizes[-1]) / nrow(draws)
    copying <- c(pulls[[1]] / sum(pulls), sqrt(variance) / 4)
    from <- lapply(space[-1], function(points) {
      nearest_rows(random_rows(points, most_queries), space$synthetic)$distance
    })
    ranks <- rank(c(from$test, from$train))[seq_along(from$test)]
    auc <- (mean(ranks) - (length(ranks) + 1) / 2) / length(from$train)
    membership <- c(auc, sqrt(sum(1 / pmin(units, most_queries)) / 12))
  }
  check <- function(measure, found) {
    new_check("disclosure", measure, found[1], if (!is.null(found)) 0.5, found[1] - 0.5, found[2])
  }
  rbind(check("copy_share", copying), check("membership_auc", membership))
}

audit_inference <- function(tables, keys, sensitive) {
  if (is.null(keys)) {
    return(NULL)
  }
  if (is.null(tables$test)) {
    return(new_check("disclosure", "inference", NULL, NULL, NULL, NULL))
  }
  j <- match(sensitive, tables$schema$names)
  space <- distance_space(tables, match(keys, tables$schema$names))
  secrets <- Map(
    function(points, name) tables[[name]]$values[attr(points, "rows"), j], space, names(space)
  )
  place <- function(x) findInterval(x, sort(secrets$train)) / sum(!is.na(secrets$train))
  hits <- lapply(c("train", "test"), function(name) {
    known <- random_rows(space[[name]], most_queries)
    guesses <- secrets$synthetic[nearest_rows(known, space$synthetic)$row]
    truths <- secrets[[name]][seq_along(guesses)]
    near <- abs(place(guesses) - place(truths)) <= 0.05
    right <- if (is_discrete(tables$schema)[j]) guesses == truths else near
    right[!is.na(truths)] %in% TRUE
  })
  rates <- vapply(hits, mean, 0)
  sizes <- pmin(lengths(hits), c(tables$train$size, tables$test$size))
  se <- sqrt(mean(rates) * (1 - mean(rates)) * sum(1 / sizes))
  new_check("disclosure", "inference", rates[1] - rates[2], 0, rates[1] - rates[2], se)
}
