# Integration and inversion in one dimension. Every step works on whole vectors of points, so a
# density is called a few dozen times however many panels there are.

# The Clenshaw-Curtis rule on 17 points of [0, 1]. `tail` gives the last Chebyshev coefficients of
# the interpolant, which measure its error. The rule has nodes at the ends of a panel, so that,
# unlike a Gauss rule, it cannot overlook a jump or a kink near one.
quadrature_rule <- local({
  angles <- pi * (16:0) / 16
  coefficients <- solve(cos(outer(angles, 0:16)))
  integrals <- ifelse(0:16 %% 2 == 0, 1 / (1 - (0:16)^2), 0)
  list(
    nodes = (1 + cos(angles)) / 2, weights = drop(integrals %*% coefficients),
    tail = coefficients[15:17, ]
  )
})

# `f` maps a vector of points to a matrix with a column for each integrand. Returns the matrices
# `value` and `error`, with a row for each panel.
integrate_panels <- function(f, lower, upper) {
  width <- upper - lower
  x <- outer(quadrature_rule$nodes, width) + rep(lower, each = 17)
  # Just inside the ends, a density that jumps there has the value that belongs to the panel.
  inset <- pmin(width / 200, pmax(1e-14 * width, 4e-16 * pmax(abs(lower), abs(upper))))
  x[1, ] <- lower + inset
  x[17, ] <- upper - inset
  y <- matrix(f(as.vector(x)), 17) * rep(width, each = 17)
  # Only a pole, which has no mass, is not finite.
  y[!is.finite(y)] <- 0
  list(
    value = matrix(quadrature_rule$weights %*% y, length(lower)),
    error = matrix(colSums(abs(quadrature_rule$tail %*% y)), length(lower))
  )
}

# Halves the worst panels between `breaks` until every integral is within 1e-11 of its size, or
# within `noise`, a function of the sizes that gives what rounding allows. Returns the totals
# `value` and `error`, and the final panels.
integrate_adaptively <- function(f, breaks, noise = function(size) 1e-15) {
  lower <- breaks[-length(breaks)]
  upper <- breaks[-1]
  panels <- integrate_panels(f, lower, upper)
  most <- length(lower) + 20000
  repeat {
    size <- colSums(abs(panels$value))
    allowed <- pmax(1e-11 * size, noise(size))
    divisible <- upper - lower > pmax(1e-15 * abs(lower), 1e-300)
    shares <- divisible * panels$error / rep(allowed, each = length(lower))
    excess <- rowSums(shares[, colSums(shares) > 1, drop = FALSE])
    split <- excess > max(1 / length(lower), max(excess) / 1000)
    if (!any(split) || length(lower) > most) {
      break
    }
    middle <- lower[split] / 2 + upper[split] / 2
    halves <- integrate_panels(f, c(lower[split], middle), c(middle, upper[split]))
    panels <- Map(function(old, new) rbind(old[!split, , drop = FALSE], new), panels, halves)
    lower <- c(lower[!split], lower[split], middle)
    upper <- c(upper[!split], middle, upper[split])
  }
  list(
    value = colSums(panels$value), error = colSums(panels$error),
    lower = lower, upper = upper, pieces = panels$value
  )
}

# integrate_adaptively() over `support`, whose ends may be infinite. An integral that is still
# growing at the edge of the doubles' range is infinite.
integrate_line <- function(f, breaks, support, ...) {
  breaks <- sort(unique(c(breaks[breaks > support[1] & breaks < support[2]], support)))
  breaks <- breaks[is.finite(breaks)]
  ends <- range(breaks)
  step <- max(diff(ends) / 256, 1e-14 * abs(ends), 1e-300)
  left <- if (support[1] == -Inf) follow_tail(f, ends[1], -step)
  right <- if (support[2] == Inf) follow_tail(f, ends[2], step)
  result <- integrate_adaptively(f, unique(c(rev(left$breaks), breaks, right$breaks)), ...)
  diverging <- c(left$diverging, right$diverging)
  result$value[diverging] <- Inf * sign(result$value[diverging])
  result
}

# Panels that double in width outwards from `start`, until they add nothing.
follow_tail <- function(f, start, step) {
  breaks <- start
  total <- 0
  repeat {
    more <- start + step * 2^(length(breaks) - 1 + 0:7)
    inner <- c(breaks[length(breaks)], more[-8])
    pieces <- abs(integrate_panels(f, pmin(inner, more), pmax(inner, more))$value)
    breaks <- c(breaks, more)
    total <- total + colSums(pieces)
    if (all(pieces[8, ] <= 1e-17) || length(breaks) > 320 || abs(more[8]) > 1e300) {
      return(list(breaks = breaks, diverging = which(pieces[8, ] > 1e-3 * total + 1e-17)))
    }
  }
}

# Breaks that cover 10 widths either side of each centre, 1 to 2 widths apart. They lie on grids of
# powers of two, so that neighbouring bumps share them.
bump_breaks <- function(centres, widths) {
  spacing <- 2^ceiling(log2(rep_len(widths, length(centres))))
  cells <- unique(complex(real = round(centres / spacing), imaginary = spacing))
  sort(unique(as.vector(outer(Re(cells), -10:10, "+") * Im(cells))))
}

# The least x in [lower, upper] at which the non-decreasing `f` reaches each of `targets`.
bisect <- function(f, targets, lower, upper) {
  open <- seq_along(targets)
  repeat {
    middle <- lower[open] / 2 + upper[open] / 2
    # Halving alone would take a thousand steps to close in on 0.
    middle[lower[open] < 0 & upper[open] > 0] <- 0
    inside <- middle > lower[open] & middle < upper[open]
    open <- open[inside]
    if (length(open) == 0) {
      return(upper)
    }
    middle <- middle[inside]
    values <- f(middle)
    reached <- values >= targets[open]
    upper[open[reached]] <- middle[reached]
    lower[open[!reached]] <- middle[!reached]
    open <- open[!(middle == 0 & values == targets[open])]
  }
}
