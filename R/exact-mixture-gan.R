#' GAN training on Gaussian mixtures, without sampling noise
#'
#' The dynamics of Li, Madry, Peebles and Schmidt (2018), "On the Limitations of First-Order
#' Approximation in GAN Dynamics". The generator \eqn{q} is a univariate Gaussian mixture whose
#' means \eqn{\mu} move, the discriminator is the indicator of intervals \eqn{[l_i, u_i]}, and they
#' play
#' \deqn{\min_\mu \max_{l, u} L, \qquad L = 1 + \sum_i \int_{l_i}^{u_i} (p - q) \, dx.}
#' Every gradient is exact, so any failure to converge is due to the dynamics alone.
#'
#' At each step the means descend \eqn{L} against a discriminator that is
#'
#' * `"optimal"`: the [optimal_discriminator()] for the present means, so that they descend TV;
#' * `"first_order"`: intervals whose ends take one ascent step at the same time;
#' * `"unrolled"`: the same, but the generator looks `unroll` ascent steps ahead, and
#'   differentiates through them.
#'
#' Ends that would pass each other meet at their average, so the intervals stay disjoint.
#'
#' @param target,start Univariate Gaussian mixtures, such as results of [gaussian_mixture()]. The
#'   weights and standard deviations of `start` stay fixed.
#' @param dynamics A string: `"optimal"`, `"first_order"` or `"unrolled"`.
#' @param steps A whole number: how many steps to take.
#' @param step_size A positive number. Both players' gradients are multiplied by it and by the
#'   average variance of the components of `start`, so that the paths do not depend on units.
#' @param intervals The starting intervals, unless the discriminator is optimal: an
#'   [interval_discriminator()], or a data frame or matrix with the columns `lower` and `upper`.
#'   `NULL` draws one interval for each component of `start`, with ends uniform over the range of
#'   all the means, widened by a standard deviation.
#' @param unroll A whole number: how many steps the unrolled generator looks ahead.
#' @return An object of class `discern_mixture_gan`. Its paths run from step 0, the start, to
#'   `steps`:
#'
#'   * `means`: a matrix with a row for each step and a column for each component;
#'   * `intervals`: a data frame of `step`, `interval`, `lower` and `upper`;
#'   * `tv`: the total variation distance from the target at each step;
#'   * `objective`: \eqn{L} at each step, which is `1 + tv` only if the discriminator is optimal;
#'   * `generator`: the final mixture.
#'
#'   `tidy()` gives each `step`, `component` and `mean` with that step's `tv` and `objective`, and
#'   `glance()` the settings with the first, last and least TV.
#' @section Limits:
#' A constant step cannot settle on the sharp minimum of TV, so even optimal dynamics end in a small
#' oscillation, which shrinks with `step_size`. The paths may hold at most 100 million numbers.
#' @examples
#' target <- gaussian_mixture(c(-0.5, 0.5))
#' start <- gaussian_mixture(c(-0.9, -0.2))
#' mixture_gan(target, start)
#'
#' intervals <- interval_discriminator(c(-1.2, 0.4), c(-0.3, 1.1))
#' stuck <- mixture_gan(target, start, "first_order", steps = 300, intervals = intervals)
#' plot(stuck)
#' @export
mixture_gan <- function(target, start, dynamics = c("optimal", "first_order", "unrolled"),
                        steps = 3000, step_size = 0.3, intervals = NULL, unroll = 5) {
  real <- require_mixture(target, "target")
  fake <- require_mixture(start, "start")
  target <- read_distribution(target, "target")
  start <- read_distribution(start, "start")
  common_schema(target, start, c("target", "start"))
  kinds <- c("optimal", "first_order", "unrolled")
  dynamics <- check_choice(dynamics, kinds)
  steps <- check_count(steps)
  step_size <- check_number(step_size, 0, open = TRUE)
  unroll <- check_count(unroll, max = limits$unroll)
  if (dynamics == "optimal" && !is.null(intervals)) {
    abort("`intervals` cannot go with optimal dynamics, which find their own. Set `dynamics`.")
  }
  # The core works in units of the generator's spread, where no square overflows.
  unit <- max(fake$sd) * sqrt(sum(fake$weights * (fake$sd / max(fake$sd))^2))
  ends <- if (dynamics != "optimal") starting_ends(intervals, real, fake, unit)
  width <- 5 * length(fake$mean) + 4 * if (is.null(ends)) length(real$mean) else length(ends)
  check_limit((steps + 1) * width, limits$path_cells, "`steps` asks for paths of", "numbers")

  in_units <- function(mixture) {
    list(mean = mixture$mean / unit, sd = mixture$sd / unit, weights = mixture$weights)
  }
  options <- list(
    dynamics = match(dynamics, kinds) - 1L, steps = steps, step_size = step_size, unroll = unroll
  )
  job <- new_job("Training")
  path <- core_train_mixture(in_units(real), in_units(fake), ends / unit, options, job)
  means <- matrix(path$means * unit, steps + 1, byrow = TRUE)
  ends <- matrix(path$ends * unit, 2)
  last <- matrix(means[steps + 1, ])
  fields <- list(
    means = means,
    intervals = list2DF(list(
      step = rep(0:steps, path$interval_counts), interval = sequence(path$interval_counts),
      lower = ends[1, ], upper = ends[2, ]
    )),
    tv = path$tv, objective = path$objective, target = target,
    generator = new_mixture(fake$weights, last, fake$sd, schema = start$schema),
    dynamics = dynamics, step_size = step_size, unroll = if (dynamics == "unrolled") unroll else 0L
  )
  new_fit(fields, "discern_mixture_gan")
}

require_mixture <- function(x, arg) {
  mixture <- if (describes_distribution(x)) as_mixture(read_distribution(x, arg))
  if (is.null(mixture)) {
    abort_expected(arg, "a univariate Gaussian mixture, such as gaussian_mixture(c(-1, 1))", x)
  }
  each_component(mixture)
}

starting_ends <- function(intervals, target, start, unit) {
  if (is.null(intervals)) {
    span <- range(target$mean, start$mean) + c(-1, 1) * unit
    return(sort(stats::runif(2 * length(start$mean), span[1], span[2])))
  }
  if (inherits(intervals, "discern_discriminator")) {
    intervals <- intervals$intervals
  }
  if (!is.data.frame(intervals) && !is.matrix(intervals)) {
    expected <- "an interval discriminator, or a table of `lower` and `upper`"
    abort_expected("intervals", expected, intervals)
  }
  ends <- encode_table(intervals, numeric_schema(2, c("lower", "upper")), "intervals")
  given <- check_intervals(ends[, 1], ends[, 2], c("intervals$lower", "intervals$upper"))
  interval_ends(merge_intervals(given))
}

#' @export
print.discern_mixture_gan <- function(x, ...) {
  about <- glance(x)
  listed <- function(values) enumerate(format_number(values))
  print_fields("GAN dynamics on a Gaussian mixture", c(
    Discriminator = paste0(
      sub("_", " ", x$dynamics), if (x$unroll > 0) paste0(" for ", count_of(x$unroll, "step"))
    ),
    Steps = paste(format_count(about$steps), "of size", format_number(x$step_size)),
    "Target means" = listed(as_mixture(x$target)$mean),
    "First means" = listed(x$means[1, ]), "Last means" = listed(x$means[nrow(x$means), ]),
    TV = paste(format_number(about$first_tv), "at first,", format_number(about$tv), "at last")
  ))
  invisible(x)
}

#' @export
summary.discern_mixture_gan <- function(object, ...) {
  result <- new_summary(object)
  steps <- round(seq(0, length(object$tv) - 1, length.out = 6))
  result$tidy <- result$tidy[result$tidy$step %in% steps, ]
  result
}

#' @export
tidy.discern_mixture_gan <- function(x, ...) {
  x <- check_fit(x)
  k <- ncol(x$means)
  data.frame(
    step = rep(seq_along(x$tv) - 1L, each = k), component = seq_len(k),
    mean = as.vector(t(x$means)), tv = rep(x$tv, each = k), objective = rep(x$objective, each = k)
  )
}

#' @export
glance.discern_mixture_gan <- function(x, ...) {
  x <- check_fit(x)
  last <- length(x$tv)
  data.frame(
    dynamics = x$dynamics, steps = last - 1L, step_size = x$step_size, unroll = x$unroll,
    first_tv = x$tv[1], least_tv = min(x$tv), tv = x$tv[last], objective = x$objective[last]
  )
}

#' @rdname mixture_gan
#' @param x A result of `mixture_gan()`.
#' @param type A string: `"paths"` draws the means and intervals by step, and `"tv"` the distance
#'   from the target beside the part of it that the discriminator sees, \eqn{L - 1}.
#' @param ... Graphical parameters, such as `main`.
#' @export
plot.discern_mixture_gan <- function(x, type = c("paths", "tv"), ...) {
  type <- check_choice(type, c("paths", "tv"))
  x <- check_fit(x)
  steps <- seq_along(x$tv) - 1
  local_par()
  if (type == "tv") {
    curves <- cbind(x$objective - 1, x$tv)
    span <- range(curves, 0)
    open_panel(steps, span + c(0, 0.13) * diff(span), list(xlab = "Step", ylab = "Distance"), ...)
    graphics::matlines(steps, curves, lty = 1, lwd = 2, col = colour(c("neutral", "accent")))
    pair_legend(c("TV", "L - 1"), c("accent", "neutral"))
    return(invisible(x))
  }
  target <- as_mixture(x$target)
  span <- range(x$means, target$mean) + c(-2.2, 2.2) * max(target$sd)
  defaults <- list(xlab = "Step", ylab = "Position", xaxs = "i")
  open_panel(steps, span + c(0, 0.1) * diff(span), defaults, ...)
  # An odd stride shows both phases of an oscillation.
  stride <- 2 * (length(steps) %/% 1200) + 1
  bands <- x$intervals[x$intervals$step %% stride == 0, ]
  if (nrow(bands) > 0) {
    clip <- function(y) pmin(pmax(y, span[1]), span[2])
    graphics::rect(
      bands$step - stride / 2, clip(bands$lower), bands$step + stride / 2, clip(bands$upper),
      col = "grey85", border = NA
    )
    # An interval that has shrunk to a point stays visible as a line.
    shut <- bands[bands$upper - bands$lower < 0.005 * diff(span), ]
    graphics::segments(
      shut$step - stride / 2, shut$lower, shut$step + stride / 2, col = colour("neutral")
    )
  }
  graphics::abline(h = target$mean, col = colour("real"), lwd = 2, lty = 2)
  graphics::matlines(steps, x$means, lty = 1, lwd = 2, col = colour("fake"))
  pair_legend(c("Target", "Generator", "Called real"), c("real", "fake", "neutral"))
  invisible(x)
}
