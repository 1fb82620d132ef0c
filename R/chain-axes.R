# The axes of a number (see src/chain/link.h): rising, piecewise linear maps to scores, each with
# the `cost` in nats by which fitting it flatters a row. The first gives normal scores, from the
# margin of the column's profile, smoothed. The second, if it differs, only standardises.

# The resolutions at which a margin is smoothed: so many knots, evenly spaced in the normal score.
margin_resolutions <- c(2, 3, 5, 8, 13, 21, 34)
# Nats for each knot: between Akaike's 1 and Schwarz's log(n) / 2.
knot_cost <- 1.5
# The smooth map is stored at this many knots, at which its density steps by about 1%.
axis_knots <- 96
# The share of what no row holds. The core knows such shares by their being under 1e-8.
unseen_share <- 1e-9

# A profile's margin as its `atoms` (value, share), and the `rest` (prob, value), which has `share`.
split_margin <- function(margin) {
  rises <- diff(margin$prob)
  level <- diff(margin$value) == 0
  value <- margin$value[-1][level & rises > 0]
  share <- as.vector(rowsum(rises[level & rises > 0], match(value, value)))
  below <- cumsum(c(0, rises * !level))
  rest <- below[length(below)]
  used <- which(rises > 0 & !level)
  used <- sort(union(used, used + 1))
  list(
    atoms = list(value = unique(value), share = share), share = rest,
    rest = list(prob = below[used] / rest, value = margin$value[used])
  )
}

# Scales on which a skewed or heavy-tailed column is nearer to normal. Each is asinh((x - a) / b),
# which is straight near `a` and logarithmic far from it.
unbending_scales <- function(quantile) {
  at <- quantile(c(0, 0.02, 0.25, 0.5, 0.75))
  spread <- at[5] - at[3]
  scales <- list(c(at[4], 1e4 * spread), c(at[4], spread), c(at[1], (at[2] - at[1]) / 4))
  Filter(function(scale) scale[2] > 0, c(scales, list(c(at[1], at[4] - at[1]))))
}

# The monotone spline (Fritsch and Carlson) through some of the margin's quantiles under which the
# values `x` are likeliest. Returns its axis, with its number of `parameters`.
smooth_margin <- function(rest, x, weights, rows) {
  quantile <- function(p) stats::approx(rest$prob, rest$value, p, ties = "ordered")$y
  reach <- stats::qnorm(min(0.25, 3 / rows), lower.tail = FALSE)
  # The error law will have heavier tails than the normal, so far rows count for less.
  score_of <- function(z, slopes, size) {
    rows * sum(weights * (log(slopes) - 25 * log1p(z^2 / 50))) / sum(weights) - knot_cost * size
  }
  fit <- function(scale, size) {
    z <- seq(-1, 1, length.out = size) * reach * min(1, size / 4)
    t <- asinh((quantile(stats::pnorm(z)) - scale[1]) / scale[2])
    if (!all(diff(t) > 0)) {
      return(list(score = -Inf))
    }
    curve <- stats::splinefun(t, z, method = "monoH.FC")
    u <- (x - scale[1]) / scale[2]
    slopes <- pmax(curve(asinh(u), 1), 1e-3 * reach / (t[size] - t[1])) / scale[2] / sqrt(1 + u^2)
    score <- score_of(curve(asinh(u)), slopes, size)
    list(score = score, scale = scale, curve = curve, t = t, z = z)
  }
  best_of <- function(fits) fits[[which.max(vapply(fits, .subset2, 0, "score"))]]
  scales <- unbending_scales(quantile)
  best <- best_of(c(list(list(score = -Inf)), lapply(scales, fit, 2)))
  if (best$score == -Inf) {
    return(list(knots = range(rest$value), scores = c(-2, 2), parameters = 0))
  }
  sizes <- margin_resolutions[margin_resolutions <= sqrt(rows)][-1]
  best <- best_of(c(list(best), lapply(sizes, fit, scale = best$scale)))
  size <- length(best$z)
  straight <- size == 2 && identical(best$scale, scales[[1]])
  spline_axis(best, reach, straight)
}

spline_axis <- function(best, reach, straight) {
  size <- length(best$z)
  unbend <- function(t) best$scale[1] + best$scale[2] * sinh(t)
  if (straight) {
    return(list(knots = unbend(best$t), scores = best$z, parameters = 0))
  }
  # Past its knots the map goes on with the slope of its last piece.
  z <- seq(-1, 1, length.out = axis_knots) * (reach + 1)
  slopes <- (diff(best$t) / diff(best$z))[c(1, size - 1)]
  past <- best$t[c(1, size)] + c(1, -1) * slopes * (z[1] - best$z[1])
  t <- stats::approx(c(z[1], best$z, -z[1]), c(past[1], best$t, past[2]), z)$y
  inside <- z > best$z[1] & z < best$z[size]
  # A tenth of the straight pieces keeps the map rising where the spline is level.
  z[inside] <- (9 * best$curve(t[inside]) + z[inside]) / 10
  knots <- unbend(t)
  kept <- c(TRUE, diff(knots) > 0)
  list(knots = knots[kept], scores = z[kept], parameters = size - 1)
}

# The scores of `x` on an axis.
axis_scores <- function(axis, x) {
  extend_line(axis$knots, axis$scores, x)
}

extend_line <- function(from, to, x) {
  piece <- findInterval(x, from, all.inside = TRUE)
  to[piece] + (x - from[piece]) / diff(from)[piece] * diff(to)[piece]
}

# The knots at the ends of the cells of the grid that hold `values`. Neighbours share theirs.
cell_ends <- function(values, grid) {
  places <- round((values - grid[["origin"]]) / grid[["step"]])
  grid[["origin"]] + unique(c(places - 0.5, places + 0.5)) * grid[["step"]]
}

# Normal scores of a mixture of the `smooth` axis, with its `share`, and of `atoms` that fill their
# cells of the grid. The tails beyond its knots hold a tenth of a row each.
add_atoms <- function(smooth, share, atoms, grid, rows) {
  step <- grid[["step"]]
  own <- smooth$knots
  if (length(own) == 2) own <- extend_line(smooth$scores, own, seq(-4, 4, by = 0.25))
  own <- own[abs(stats::pnorm(axis_scores(smooth, own)) - 0.5) < 0.5 - 0.01 / rows]
  own <- own[!snap_values(own, grid) %in% atoms$value]
  # Within a large atom's cell the scores are far from linear.
  inner <- outer(atoms$value[atoms$share > 0.01], step * c(-15, -12, -6, 0, 6, 12, 15) / 32, `+`)
  knots <- sort(c(own, inner, cell_ends(atoms$value, grid)))
  knots <- knots[c(TRUE, diff(knots) > 1e-6 * step)]
  last <- pmax(findInterval(knots, atoms$value - step / 2), 1)
  unfilled <- pmin(pmax((atoms$value[last] - knots) / step + 0.5, 0), 1)
  below <- share * stats::pnorm(axis_scores(smooth, knots)) +
    cummax(cumsum(atoms$share)[last] - unfilled * atoms$share[last])
  below <- below / (share + sum(atoms$share)) + unseen_share * seq_along(knots) / length(knots)
  scores <- stats::qnorm((below * rows + 0.1) / (rows * (1 + unseen_share) + 0.2))
  list(knots = knots, scores = scores, parameters = smooth$parameters + length(atoms$value) / 2)
}

# Makes an axis level over the cells of the values that the number's gate stands for.
cut_holes <- function(axis, holes, grid) {
  if (length(holes) == 0 || grid[["step"]] == 0) {
    return(axis)
  }
  ends <- cell_ends(holes, grid)
  knots <- c(axis$knots[!snap_values(axis$knots, grid) %in% holes], ends)
  knots <- sort(c(knots, range(knots) + c(-1, 1) * grid[["step"]]))
  knots <- knots[c(TRUE, diff(knots) > 1e-6 * grid[["step"]])]
  scores <- axis_scores(axis, knots)
  open <- !snap_values(knots[-1] / 2 + knots[-length(knots)] / 2, grid) %in% holes
  levelled <- cumsum(c(0, diff(scores) * open))
  middle <- which.min(abs(scores))
  axis[c("knots", "scores")] <- list(knots, levelled - levelled[middle] + scores[middle])
  axis
}

straight_axis <- function(ends, x) {
  centre <- stats::median(x)
  spread <- mean(abs(x - centre)) * sqrt(pi / 2)
  list(knots = ends, scores = (ends - centre) / max(spread, 1e-6 * diff(ends)), parameters = 0)
}
