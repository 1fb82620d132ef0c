# TV is at least P(A) - Q(A) for the set A that is called real. This is an exact lower confidence
# bound on that difference, from two binomial `counts`: the least difference under which the
# observed one is not too large, whatever Q(A) is within an interval that takes a hundredth of the
# error rate (the method of Berger and Boos).
difference_lower_bound <- function(counts, sizes, conf.level) {
  alpha <- 1 - conf.level
  spent <- alpha / 100
  observed <- counts[1] / sizes[1] - counts[2] / sizes[2]
  ends <- stats::qbeta(c(spent / 2, 1 - spent / 2), counts[2] + 0:1, sizes[2] - counts[2] + 1:0)
  real <- binomial_chances(sizes[1])
  fake <- binomial_chances(sizes[2])
  chance_at <- function(q, difference) {
    a <- real(min(1, max(0, q + difference)))
    b <- fake(q)
    needed <- ceiling((observed + b$counts / sizes[2]) * sizes[1] - 1e-7)
    tails <- c(rev(cumsum(rev(a$chances))), 0)
    sum(b$chances * tails[pmin.int(pmax.int(needed - a$counts[1] + 1, 1), length(tails))])
  }
  excess <- function(difference) {
    if (ends[1] > 1 - difference) {
      return(40)
    }
    grid <- seq(ends[1], min(ends[2], 1 - difference), length.out = 16)
    chance <- min(1, max(vapply(grid, chance_at, 0, difference)))
    clamp(stats::qnorm(chance), 30) - stats::qnorm(alpha - spent)
  }
  at_zero <- if (observed > 0) excess(0) else 0
  if (at_zero >= 0) {
    return(0)
  }
  tolerance <- 1e-5
  # On the normal scale the chance is nearly linear in the difference, so few steps find the root.
  found <- stats::uniroot(
    excess, c(0, observed),
    f.lower = at_zero, extendInt = "upX", tol = tolerance
  )
  max(0, found$root - tolerance)
}

# A function of p that gives the likely `counts` out of `size`, and their binomial `chances`.
# It is several times as fast as dbinom().
binomial_chances <- function(size) {
  ways <- cumsum(c(0, log((size:1) / (1:size))))
  function(p) {
    p <- min(max(p, 1e-300), 1 - 1e-16)
    reach <- 8 * sqrt(size * p * (1 - p)) + 20
    counts <- max(0, floor(size * p - reach)):min(size, ceiling(size * p + reach))
    chances <- exp(ways[counts + 1] + counts * log(p) + (size - counts) * log1p(-p))
    list(counts = counts, chances = chances)
  }
}
