# Integrals against one or two densities on the real line.

# The integral of m(x) * weight(x, log_densities), where m is the average of the densities of
# `sides` and `log_densities` has a column for each. Where the weight is infinite on any real mass,
# so is the result. A result that quadrature cannot vouch for is an estimate.
integrate_against <- function(sides, weight, territories, ...) {
  terms <- function(x, logs) {
    dim(logs) <- c(length(x), length(sides))
    densities <- exp(logs)
    # Only at a pole, which has no mass.
    densities[densities == Inf] <- 0
    average <- rowMeans(densities)
    values <- double(length(x))
    live <- average > 1e-305
    if (any(live)) {
      values[live] <- weight(x[live], logs[live, , drop = FALSE])
    }
    infinite <- is.infinite(values)
    cbind(replace(values, infinite, 0) * average, infinite * sign(values) * average, densities)
  }
  parts <- lapply(territories, function(territory) {
    integrand <- function(x) {
      terms(x, vapply(territory$sides, function(side) log_density(side, matrix(x)), x))
    }
    integrate_line(integrand, territory$breaks, territory$support, ...)
  })
  total <- function(name) Reduce(`+`, lapply(parts, `[[`, name))
  values <- total("value")
  atoms <- lapply(sides, function(side) point_masses(side))
  at <- unique(unlist(lapply(atoms, `[[`, "value"), use.names = FALSE))
  if (length(at) > 0) {
    shares <- vapply(atoms, function(atom) c(0, atom$share)[match(at, atom$value, 0) + 1], at)
    values <- values + unname(colSums(terms(at, log(shares))))
  }
  masses <- values[-(1:2)]
  Map(check_mass, masses, code(names(sides)))
  if (abs(values[2]) > 1e-12) {
    return(sign(values[2]) * Inf)
  }
  if (is.infinite(values[1])) {
    return(values[1])
  }
  # Mass goes missing beside a pole, where the weight is well above its average.
  doubt <- total("error")[1] + 10 * max(abs(masses - 1)) * abs(values[1])
  if (doubt > 1e-6 * abs(values[1]) + 1e-12) new_estimate(values[1], doubt) else values[1]
}

# One stretch that covers the supports of all `sides`.
whole_line <- function(sides, breaks = NULL) {
  marks <- lapply(sides, landmarks)
  support <- range(lapply(marks, `[[`, "support"))
  list(list(sides = lapply(sides, sharpen), breaks = c(breaks, unlist(marks)), support = support))
}

# A kernel estimate's shortcuts make its density rough at the scale of their error.
sharpen <- function(object) {
  if (inherits(object, "discern_kde")) {
    object$tolerance <- min(object$tolerance, 1e-12)
  }
  object
}

# For two results of as_mixture(): stretches of the line, each with its own origin. Doubles near
# 1e9 are too coarse to sample a narrow component there, so each such component is near an origin.
mixture_territories <- function(mixtures) {
  mixtures <- lapply(mixtures, live_components)
  means <- unlist(lapply(mixtures, `[[`, "mean"))
  sds <- unlist(lapply(mixtures, `[[`, "sd"))
  origins <- double()
  open <- order(sds)
  while (length(open) > 0) {
    origins <- c(origins, means[open[1]])
    open <- open[abs(means[open] - means[open[1]]) > 1e4 * sds[open]]
  }
  origins <- sort(origins)
  gaps <- c(Inf, diff(origins), Inf) / 2
  schema <- numeric_schema(1)
  lapply(seq_along(origins), function(i) {
    support <- c(-gaps[i], gaps[i + 1])
    moved <- means - origins[i]
    near <- moved + 40 * sds > support[1] & moved - 40 * sds < support[2]
    sides <- lapply(mixtures, function(mixture) {
      new_mixture(mixture$weights, matrix(mixture$mean - origins[i]), mixture$sd, schema = schema)
    })
    list(sides = sides, breaks = bump_breaks(moved[near], sds[near]), support = support)
  })
}

# A result of as_mixture(), with an sd for each component.
each_component <- function(mixture) {
  mixture$sd <- rep_len(mixture$sd, length(mixture$mean))
  mixture
}

live_components <- function(mixture) {
  lapply(each_component(mixture), `[`, mixture$weights > 0)
}
