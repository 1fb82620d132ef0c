# The automatic rule, but for one column without clusters (see src/kde/bandwidth_line.h).

# The plug-in rule is the steadiest in two dimensions. In more, its asymptotics need more rows than
# there are, and the likelihood does better. The ridge holds the kernel near the shape of the data
# until the rows have something to say. Both that shape and the plug-in rule's pilot come from the
# columns' spreads, which for far clusters measure only the distance between them.
choose_automatically <- function(sample, shapes) {
  if (sample$split == 1) {
    return(choose_by_likelihood(sample, shapes))
  }
  # Between two bounds a column can be flat. The plug-in rule then sees no curvature along it, and
  # trades width there for a kernel that is far too narrow along the other.
  boxed <- any(is.finite(sample$bounds[, 2] - sample$bounds[, 1]))
  choice <- if (ncol(sample$x) != 2 || boxed || !is.null(c(sample$fault, sample$cluster))) {
    choose_by_likelihood(sample, shapes, ridge = 20)
  } else {
    choose_by_plugin(sample, shapes[1])
  }
  if (sample$split > 0) {
    choice$root <- blend_roots(
      choice$root, choose_by_likelihood(sample, choice$shape)$root, sample$split
    )
  }
  choice
}

# From one root at `share` 0 to the other at 1: geometrically in their diagonals, and linearly in
# the regressions of each column on the earlier ones.
blend_roots <- function(first, second, share) {
  sizes <- root_diagonal(first)^(1 - share) * root_diagonal(second)^share
  if (!is.matrix(first)) {
    return(sizes)
  }
  sizes * ((1 - share) * first / diag(first) + share * second / diag(second))
}

# Rows that nearly repeat each other draw the kernel in to their own scatter. They show as a jump in
# the distances from a row to its nearest 32. For a smooth density, k p log(d[k + 1] / d[k]) is
# standard exponential, and the largest of 31 is about 4.
mention_near_copies <- function(sample, choice) {
  p <- ncol(sample$x)
  n <- nrow(sample$x)
  if (n < 100 || exp(root_log_det(choice$root) / p) > 0.35 * reference_factor(p, n)) {
    return()
  }
  x <- t(core_kde_smooth(sample$x, sample$weights, new_job("Choosing a bandwidth"))$x)
  jumps <- vapply(spaced_rows(n, 21), function(i) {
    distances <- sort(sort.int(colSums((x - x[, i])^2), partial = 33)[1:33])[-1]
    ratios <- diff(log(distances + 1e-300)) / 2
    max(0, (seq_along(ratios) * p * ratios)[ratios > log(3)])
  }, 0)
  if (stats::median(jumps) > 6) {
    inform(
      "The rows of `x` come in small groups of near copies, so the kernel is about as narrow as a ",
      "group and will miss new ones. If they are repeated measurements, give `cluster`."
    )
  }
}
