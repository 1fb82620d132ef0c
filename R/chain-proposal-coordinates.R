# The coordinates in which the default proposal is fitted (see src/chain/coordinates.h):
#   centre, scale  each column is (x - centre) / scale, which numbers labels and logicals from 1
#   rotation       if present, from find_rotation()
#   trends         if present, from find_trends()
#
# A frame is a table in some `coordinates`: its values `z`, and the `groups` of columns that show no
# dependence on each other there.

new_frame <- function(x, coordinates, levels) {
  z <- core_to_coordinates(coordinates, x, new_job("Standardising"))
  list(coordinates = coordinates, z = z, groups = find_blocks(z, levels))
}

standard_coordinates <- function(x, schema) {
  x <- random_slice(x, 20000)
  centre <- -as.double(schema$kinds == "logical")
  scale <- rep(1, ncol(x))
  for (j in which(!is_discrete(schema))) {
    centre[j] <- stats::median(x[, j])
    distances <- abs(x[, j] - centre[j])
    scale[j] <- max(stats::median(distances), 1e-50 * max(distances))
  }
  list(centre = centre, scale = scale)
}

some_rows <- function(rows, most) {
  if (length(rows) > most) sample(rows, most) else rows
}

# At random, since a table may be sorted.
random_slice <- function(x, most) {
  x[some_rows(seq_len(nrow(x)), most), , drop = FALSE]
}

# The frames that are worth a fit: the plain one, and any other that sets many columns free. Only
# the `train` rows shape the others.
candidate_frames <- function(x, schema, levels, train) {
  plain <- new_frame(x, standard_coordinates(x, schema), levels)
  z <- plain$z[some_rows(train, 20000), , drop = FALSE]
  numbers <- which(levels == 0)
  among_fewer <- function(size) numbers %in% unlist(plain$groups[lengths(plain$groups) < size])
  changes <- list(
    rotation = find_rotation(z[, numbers, drop = FALSE], numbers, among_fewer(7)),
    trends = find_trends(z, numbers[!among_fewer(3)])
  )
  frames <- lapply(names(changes)[lengths(changes) > 0], function(name) {
    frame <- new_frame(x, c(plain$coordinates, changes[name]), levels)
    freed <- switch(name,
      rotation = length(frame$groups) >= length(numbers) / 3,
      trends = sum(lengths(frame$groups)^2) <= 0.7 * sum(lengths(plain$groups)^2)
    )
    if (freed) frame
  })
  c(list(plain), frames[lengths(frames) > 0])
}

# The columns of each block; see src/chain/dependence.h. Independent columns are all kept apart
# with a chance of 95% for each of its three tests.
find_blocks <- function(z, levels) {
  width <- ncol(z)
  rows <- sample.int(nrow(z), min(nrow(z), max(2000, min(20000, 2e8 / width^2))))
  critical <- stats::qchisq(0.05 / max(1, choose(width, 2)), 1:144, lower.tail = FALSE)
  job <- new_job("Looking for dependence")
  unname(split(seq_len(width), core_find_blocks(z[rows, , drop = FALSE], levels, critical, job)))
}

# Curves by which some of `columns` shift or scale others (see src/chain/trends.h), or NULL.
find_trends <- function(z, columns) {
  if (length(columns) < 2 || length(columns) > 100 || nrow(z) < 100) {
    return(NULL)
  }
  z <- random_slice(z, max(2000, 8e4 %/% length(columns)))
  trends <- core_fit_trends(z, columns, new_job("Looking for trends"))
  if (length(trends$columns) > 0) trends
}
