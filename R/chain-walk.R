# Densities, draws and CDFs of a chain (see chain-fit.R), all from one walk down its links.

# What a walk does with a cell; see Task in src/chain/chain.h.
tasks <- list(read = 0L, score = 1L, draw = 2L, draw_present = 3L, below = 4L)

chain_of <- function(object) {
  proposal <- .subset2(object, "proposal")
  if (is.null(proposal)) object else proposal
}

# `values` are the links', and `task` is one for each link or for each cell.
walk_links <- function(object, values, task, seed = 0, common = FALSE) {
  task <- if (length(task) == 1) rep.int(task, ncol(values)) else task
  job <- new_job("Walking the chain")
  core_walk_chain(chain_of(object), object$factors, values, task, seed, common, job)
}

# Rows as the generator of the table layer, before the rules.
draw_coded <- function(object, n) {
  links <- chain_of(object)$links
  walked <- walk_links(object, matrix(0, n, length(links)), tasks$draw, new_seed())
  from_links(links, walked$values, dimension(object))
}

#' @export
draw.discern_chain <- function(object, n, ...) {
  layer <- object$layer
  generator <- list(
    draw = function(n) draw_lawful(layer, n, function(count) draw_coded(object, count)),
    width = dimension(object), view = function(x) pool_labels(layer, x)
  )
  draw_corrected(layer$correction, generator, n)
}

# `x` may hold NA and Inf.
#' @export
log_density.discern_chain <- function(object, x) {
  links <- chain_of(object)$links
  layer <- object$layer
  x <- as_recorded_rows(layer, x)
  coded <- remove_rules(layer, x)
  result <- walk_links(object, to_links(links, coded), tasks$score)$result
  if (length(layer$rules) > 0) {
    result <- result + reduced_log_prob(layer, coded) + raking_log_ratio(layer, x)
  }
  result <- result + rules_log_prob(layer, x)
  if (!core_all_finite(x)) {
    result[rowSums(is.infinite(x)) > 0] <- -Inf
    result[rowSums(is.na(x[, !allows_missing(links, ncol(x)), drop = FALSE])) > 0] <- NA
  }
  result
}

# Rules speak of recorded values, so each number goes to the nearest point of its grid.
as_recorded_rows <- function(layer, x) {
  closed <- unlist(lapply(Filter(closes_gaps, layer$rules), .subset2, "parents"))
  for (j in if (length(layer$rules) > 0) setdiff(which(lengths(layer$profiles) > 0), closed)) {
    x[, j] <- snap_values(x[, j], layer$profiles[[j]]$grid)
  }
  x
}

# P(last column <= `at` | it is not NA, and the earlier links' `values`).
last_cdf <- function(object, values, at) {
  links <- chain_of(object)$links
  last <- length(links)
  link <- links[[last]]
  below <- function(j, value, gate = NULL) {
    values[, j] <- value
    values[, j - 1] <- if (is.null(gate)) values[, j - 1] else gate
    task <- replace(rep(tasks$read, last), j, tasks$below)
    exp(walk_links(object, values, task)$result)
  }
  if (link$is_label) {
    abort("This fit is on labels, and has no CDF. predict() gives probabilities.")
  }
  step <- link$grid[["step"]]
  edge <- at
  if (step > 0) {
    edge <- snap_values(at, link$grid)
    edge <- edge + ifelse(edge > at + 1e-9 * step, -step, step) / 2
  }
  if (!is_gated(link)) {
    return(below(last, edge))
  }
  states <- link$states[!is.na(link$states)]
  open <- below(last - 1, 1.5)
  reached <- below(last - 1, 1.5 + findInterval(edge, states))
  present <- if (links[[last - 1]]$has_missing) below(last - 1, 1.5 + length(states)) else 1
  pmin((open * below(last, edge, 1) + reached - open) / present, 1)
}

# The least recorded value at which last_cdf() reaches each row's `probs`, by bisection of the
# straight score's asinh.
last_quantiles <- function(object, values, probs) {
  links <- chain_of(object)$links
  link <- links[[length(links)]]
  states <- link$states[is.finite(link$states)]
  if (link$is_label) last_cdf(object, values, probs)
  ends <- range(link$axes[[length(link$axes)]]$knots)
  half <- link$grid[["step"]] / 2
  support <- range(if (!link$shut) link$support, states)
  place <- function(t) mean(ends) + diff(ends) * sinh(t)
  reach <- pmin(pmax(asinh((support - mean(ends)) / diff(ends)) + c(-1e-3, 1e-3), -30), 30)
  lower <- rep(reach[1], length(probs))
  upper <- rep(reach[2], length(probs))
  open <- which(probs > 0 & probs < 1)
  while (length(open) > 0) {
    middle <- (lower[open] + upper[open]) / 2
    reached <- last_cdf(object, values[open, , drop = FALSE], place(middle)) >= probs[open]
    upper[open[reached]] <- middle[reached]
    lower[open[!reached]] <- middle[!reached]
    width <- place(upper[open]) - place(lower[open])
    open <- open[upper[open] - lower[open] > 1e-10 & width > half / 2]
  }
  result <- snap_values(place(upper), link$grid)
  if (length(states) > 0) {
    state <- c(NA, states)[findInterval(place(upper), states) + 1]
    on_state <- which(state > place(lower))
    result[on_state] <- state[on_state]
  }
  ifelse(probs == 0, support[1], ifelse(probs == 1, support[2], result))
}

# Whether a univariate chain's links are its column, with no rule between them.
is_plain_line <- function(object) {
  length(object$layer$rules) == 0
}

no_values <- function(object, rows) {
  matrix(1, rows, length(chain_of(object)$links))
}

#' @export
cdf.discern_chain <- function(object, x) {
  if (!is_plain_line(object)) {
    draws <- sorted_draws(object)
    return(findInterval(x, draws) / length(draws))
  }
  last_cdf(object, no_values(object, length(x)), x)
}

#' @export
inverse_cdf.discern_chain <- function(object, probs) {
  if (!is_plain_line(object)) {
    return(stats::quantile(sorted_draws(object), probs, names = FALSE, type = 1))
  }
  last_quantiles(object, no_values(object, length(probs)), probs)
}

# Only without a grid: on one, a point mass fills its cell, and is part of the density.
#' @export
point_masses.discern_chain <- function(object) {
  links <- chain_of(object)$links
  link <- links[[length(links)]]
  states <- link[["states"]][is.finite(link[["states"]])]
  if (dimension(object) == 1 && length(states) > 0 && link$grid[["step"]] == 0) {
    list(value = states, share = exp(log_density(object, matrix(states))))
  }
}

# The density steps at the edges of the cells, and at those of the grid.
#' @export
landmarks.discern_chain <- function(object) {
  links <- chain_of(object)$links
  link <- links[[length(links)]]
  breaks <- c(breaks_from_draws(object), link$edges, unlist(lapply(link$axes, .subset2, "knots")))
  breaks <- breaks[is.finite(breaks)]
  if (!link$is_label && link$grid[["step"]] > 0) {
    seen <- range(breaks_from_draws(object))
    points <- min(diff(seen) / link$grid[["step"]], 5000)
    breaks <- cell_ends(c(breaks, seq(seen[1], seen[2], length.out = points + 1)), link$grid)
  }
  list(breaks = sort(unique(breaks)), support = c(-Inf, Inf))
}

# Whether a distribution's log_density() takes NA and Inf, as values that it may have met.
scores_missing <- function(object) {
  inherits(object, "discern_chain") ||
    (isTRUE(object[["own_proposal"]]) && inherits(object$proposal, "discern_chain")) ||
    (inherits(object, "discern_derived") && scores_missing(object$parent))
}
