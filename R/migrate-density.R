# Classifier densities of format 1. Their default proposal, of class `discern_proposal`, is no
# longer fitted, and is evaluated here in plain R.
#
# Its coordinates are (x - centre) / scale, then a `rotation` of some columns, then `trends`: curves
# in a parent that shift or scale a column. In those it is a product over `blocks` of columns. A
# block is a mixture of `members`, each a latent class model for the scores of its own `margins`.

#' @export
migrate_layout.discern_classifier_density <- function(fit) {
  fit$rounds <- lapply(fit$rounds, function(round) {
    round$model <- migrate_classifier(round$model)
    round
  })
  fit
}

#' @export
migrate_layout.discern_proposal <- function(fit) {
  stored <- fit$blocks
  taken <- lapply(stored, function(part) 0)
  take <- function(name, count = 1) {
    check_intact(is_number(count) && taken[[name]] + count <= length(stored[[name]]), name)
    taken[[name]] <<- taken[[name]] + count
    stored[[name]][taken[[name]] - count + seq_len(count)]
  }
  read_member <- function(numbers, labels) {
    margins <- lapply(take("knot_counts", numbers), function(size) {
      list(knots = take("knots", size), scores = take("scores", size))
    })
    size <- take("class_counts")
    diagonal <- take("diagonal") == 1
    # Each label's row was padded to a multiple of 8 classes.
    padded <- 8 * ceiling(size / 8)
    list(
      margins = margins, weights = take("weights", size), diagonal = diagonal,
      means = matrix(take("means", size * numbers), numbers, size),
      factors = matrix(take("factors", size * numbers^(2 - diagonal)), ncol = size),
      log_table = matrix(take("log_tables", padded * labels), padded)[seq_len(size), , drop = FALSE]
    )
  }
  fit$blocks <- lapply(stored$sizes, function(size) {
    columns <- take("columns", size)
    levels <- take("levels", size)
    members <- lapply(seq_len(take("member_counts")), function(m) {
      read_member(sum(levels == 0), sum(levels))
    })
    list(
      numbers = columns[levels == 0], labels = columns[levels > 0], levels = levels[levels > 0],
      members = members
    )
  })
  fit
}

# A trend's curve has 25 knots. Past them a shift goes straight on, and a log scale is constant.
old_trend <- function(trends, t, z) {
  own <- (t - 1) * 25 + 1:25
  ends <- range(trends$knots[own]) + c(-1, 1) * if (trends$scales[t] == 1) 0 else 1e50
  parent <- pmin(pmax(z[, trends$parents[t]], ends[1]), ends[2])
  extend_line(trends$knots[own], trends$values[own], parent)
}

# Past a margin's end knots, the squared score grows with the logarithm of the distance.
old_tail <- function(margin, above) {
  size <- length(margin$knots)
  edge <- margin$scores[ifelse(above, size, 1)]
  list(
    knot = margin$knots[ifelse(above, size, 1)], edge = edge, index = if (size == 2) edge^2 else 4,
    slope = (diff(margin$scores) / diff(margin$knots))[ifelse(above, size - 1, 1)]
  )
}

old_scores <- function(margin, x) {
  z <- axis_scores(margin, x)
  slopes <- diff(margin$scores) / diff(margin$knots)
  log_slope <- log(slopes[findInterval(x, margin$knots, all.inside = TRUE)])
  far <- which(x < min(margin$knots) | x > max(margin$knots))
  tail <- old_tail(margin, x[far] > max(margin$knots))
  scaled <- (x[far] - tail$knot) * tail$slope * tail$edge / tail$index
  growth <- log1p(pmin(scaled, .Machine$double.xmax))
  z[far] <- sign(tail$edge) * sqrt(tail$edge^2 + 2 * tail$index * growth)
  log_slope[far] <- log_slope[far] + log(tail$edge / z[far]) - growth
  list(z = z, log_slope = log_slope)
}

old_values <- function(margin, z) {
  x <- extend_line(margin$scores, margin$knots, z)
  far <- which(z < min(margin$scores) | z > max(margin$scores))
  tail <- old_tail(margin, z[far] > 0)
  growth <- pmin((z[far]^2 - tail$edge^2) / (2 * tail$index), 100)
  replace(x, far, tail$knot + expm1(growth) * tail$index / tail$slope / tail$edge)
}

# The upper triangular R of a class's covariance R'R.
old_factor <- function(member, k) {
  size <- nrow(member$means)
  stored <- member$factors[, k]
  factor <- if (member$diagonal) diag(stored, size) else matrix(stored, size)
  factor * !lower.tri(factor)
}

# A row for each row of `z`, and a column for each class.
old_class_terms <- function(member, block, z) {
  terms <- matrix(log(member$weights), nrow(z), length(member$weights), byrow = TRUE)
  starts <- cumsum(block$levels) - block$levels
  for (c in seq_along(block$labels)) {
    label <- match(z[, block$labels[c]], seq_len(block$levels[c]))
    terms <- terms + t(member$log_table[, starts[c] + label, drop = FALSE])
  }
  terms[is.na(terms)] <- -Inf
  if (length(block$numbers) == 0) {
    return(terms)
  }
  scored <- Map(function(margin, j) old_scores(margin, z[, j]), member$margins, block$numbers)
  scores <- do.call(rbind, lapply(scored, .subset2, "z"))
  for (k in seq_along(member$weights)) {
    factor <- old_factor(member, k)
    white <- backsolve(factor, scores - member$means[, k], transpose = TRUE)
    terms[, k] <- terms[, k] + colSums(stats::dnorm(white, log = TRUE)) - sum(log(diag(factor)))
  }
  terms + Reduce(`+`, lapply(scored, .subset2, "log_slope"))
}

#' @export
log_density.discern_proposal <- function(object, x) {
  z <- t((t(x) - object$centre) / object$scale)
  total <- rep(sum(object$rotation$log_determinant) - sum(log(object$scale)), nrow(x))
  turned <- object$rotation$columns
  if (length(turned) > 0) {
    z[, turned] <- pmin(pmax(z[, turned, drop = FALSE], -1e200), 1e200) %*% object$rotation$forward
  }
  trends <- object$trends
  for (t in seq_along(trends$columns)) {
    j <- trends$columns[t]
    value <- old_trend(trends, t, z)
    z[, j] <- if (trends$scales[t] == 1) z[, j] * exp(-value) else z[, j] - value
    total <- total - value * trends$scales[t]
  }
  for (block in object$blocks) {
    terms <- do.call(cbind, lapply(block$members, old_class_terms, block, z))
    top <- pmax(terms[cbind(seq_len(nrow(z)), max.col(terms, "first"))], -.Machine$double.xmax)
    total <- total + top + log(rowSums(exp(terms - top)))
  }
  total
}

draw_old_block <- function(block, z) {
  weights <- lapply(block$members, .subset2, "weights")
  owner <- rep(seq_along(weights), lengths(weights))
  place <- sequence(lengths(weights))
  classes <- sample.int(length(owner), nrow(z), TRUE, unlist(weights))
  starts <- cumsum(block$levels) - block$levels
  for (rows in split(seq_len(nrow(z)), classes)) {
    member <- block$members[[owner[classes[rows[1]]]]]
    k <- place[classes[rows[1]]]
    noise <- matrix(stats::rnorm(length(rows) * length(block$numbers)), length(rows))
    scores <- if (ncol(noise) > 0) noise %*% old_factor(member, k)
    for (a in seq_along(block$numbers)) {
      z[rows, block$numbers[a]] <- old_values(member$margins[[a]], scores[, a] + member$means[a, k])
    }
    for (c in seq_along(block$labels)) {
      probs <- exp(member$log_table[k, starts[c] + seq_len(block$levels[c])])
      z[rows, block$labels[c]] <- sample.int(length(probs), length(rows), TRUE, probs)
    }
  }
  z
}

#' @export
draw.discern_proposal <- function(object, n, ...) {
  z <- matrix(0, n, dimension(object))
  for (block in object$blocks) z <- draw_old_block(block, z)
  trends <- object$trends
  for (t in rev(seq_along(trends$columns))) {
    j <- trends$columns[t]
    value <- old_trend(trends, t, z)
    z[, j] <- if (trends$scales[t] == 1) z[, j] * exp(value) else z[, j] + value
  }
  turned <- object$rotation$columns
  if (length(turned) > 0) z[, turned] <- z[, turned, drop = FALSE] %*% object$rotation$backward
  t(t(z) * object$scale + object$centre)
}

#' @export
print.discern_proposal <- function(x, ...) {
  blocks <- tidy(x)
  joint <- blocks$variables[blocks$columns > 1]
  print_fields(paste("Proposal in", count_of(dimension(x), "dimension")), c(
    Model = paste("latent classes in", count_of(nrow(blocks), "block")),
    Dependent = if (length(joint) > 0) enumerate(paste0("(", joint, ")"))
  ))
  invisible(x)
}

#' @export
tidy.discern_proposal <- function(x, ...) {
  x <- check_fit(x)
  columns <- lapply(x$blocks, function(block) sort(c(block$numbers, block$labels)))
  data.frame(
    block = seq_along(columns),
    variables = vapply(columns, function(j) enumerate(x$schema$names[j], most = 8), ""),
    columns = lengths(columns),
    classes = vapply(x$blocks, function(block) {
      sum(lengths(lapply(block$members, .subset2, "weights")))
    }, 0L)
  )
}

#' @export
glance.discern_proposal <- function(x, ...) {
  blocks <- tidy(x)
  data.frame(dimensions = dimension(x), blocks = nrow(blocks), classes = sum(blocks$classes))
}

#' @export
cdf.discern_proposal <- function(object, x) {
  numeric_cdf(object, x)
}

#' @export
inverse_cdf.discern_proposal <- function(object, probs) {
  numeric_quantiles(object, probs)
}

# The density jumps at the knots of its margins.
#' @export
landmarks.discern_proposal <- function(object) {
  margins <- unlist(lapply(object$blocks[[1]]$members, .subset2, "margins"), recursive = FALSE)
  knots <- object$centre + object$scale * unlist(lapply(margins, .subset2, "knots"))
  list(breaks = sort(unique(c(breaks_from_draws(object), knots))), support = c(-Inf, Inf))
}
