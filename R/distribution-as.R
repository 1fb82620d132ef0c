#' Turn other descriptions of a distribution into one of ours
#'
#' Every function that takes a distribution calls this, so it is seldom needed except to name one of
#' R's families with its parameters.
#'
#' | `x` | Result |
#' |---|---|
#' | A family's name, such as `"gamma"` | Its `d`, `p`, `q` and `r` functions, at the parameters |
#' | One distribution of the distributional package | Its density, CDF, quantiles and draws |
#' | The result of [stats::density()] | Straight lines between its points, scaled to a mass of 1 |
#' | A one-way [table()] | Its shares, on numbers if all its names are numbers |
#'
#' A normal becomes a [gaussian_mixture()], so its comparisons are exact. A family on the whole
#' numbers becomes a [categorical()] distribution on them, cut where a tail holds under 1e-300, or
#' under 1e-15 if that would leave over a million values. Other point masses are refused.
#'
#' @param x A string, one of the objects above, or a distribution, which is returned as it is. A
#'   family is any for which the caller can see the functions `d<name>` and `q<name>`.
#' @param ... For a family's name, its parameters: one number each.
#' @return A distribution that answers the [distribution verbs][distribution_verbs].
#' @examples
#' p <- as_distribution("gamma", shape = 3)
#' mean(p)
#' density_region(p, 0.9)
#' tv_distance(as_distribution("pois", lambda = 2), as_distribution("pois", lambda = 5))
#' quantile(as_distribution(density(faithful$eruptions)), 0.5)
#' @export
as_distribution <- function(x, ...) {
  if (is.character(x) && length(x) == 1) {
    return(family_distribution(x, list(...), parent.frame()))
  }
  check_dots_empty(...)
  read_distribution(x, "x")
}

# Whether an argument that may be a sample or a distribution is the latter.
describes_distribution <- function(x) {
  inherits(x, c("discern_distribution", "distribution", "density", "table")) ||
    (is.character(x) && length(x) == 1 && is_family(family_name(x), globalenv()))
}

# as_distribution() for the argument `arg` of another function.
read_distribution <- function(x, arg) {
  if (is_distribution(x)) {
    check_fit(x)
  } else if (inherits(x, "table")) {
    table_distribution(x, arg)
  } else if (inherits(x, "density")) {
    polygon_distribution(x$x, x$y, arg)
  } else if (inherits(x, "distribution")) {
    distributional_distribution(x, arg)
  } else if (is.character(x) && length(x) == 1) {
    family_distribution(x, list(), globalenv())
  } else {
    abort_expected(arg, "a distribution, or what as_distribution() takes", x)
  }
}

table_distribution <- function(x, arg) {
  if (length(dim(x)) != 1) {
    abort_expected(arg, "a one-way table", x)
  }
  values <- text_as_numbers(names(x))
  is_plain <- length(values) > 0 && all(is.finite(values)) && !anyDuplicated(values) &&
    !any(grepl("^0[0-9]", names(x)))
  if (is_plain) categorical_numbers(values, x) else categorical(x)
}

family_aliases <- c(
  normal = "norm", gaussian = "norm", lognormal = "lnorm", exponential = "exp", uniform = "unif",
  logistic = "logis", poisson = "pois", binomial = "binom", geometric = "geom"
)

family_name <- function(name) {
  if (name %in% names(family_aliases)) family_aliases[[name]] else name
}

# NULL if there is none.
family_function <- function(prefix, name, env) {
  get0(paste0(prefix, name), env, "function",
       ifnotfound = get0(paste0(prefix, name), asNamespace("stats"), "function", FALSE))
}

is_family <- function(name, env) {
  !is.null(family_function("d", name, env)) && !is.null(family_function("q", name, env))
}

family_distribution <- function(name, parameters, env) {
  name <- family_name(name)
  if (!is_family(name, env)) {
    abort(
      "`x` must name a family such as \"gamma\", but there is no ", code(paste0("d", name, "()")),
      " with a ", code(paste0("q", name, "()")), "."
    )
  }
  label <- deparse1(as.call(c(as.name(name), parameters)))
  functions <- lapply(c(d = "d", p = "p", q = "q", r = "r"), function(prefix) {
    with_parameters(family_function(prefix, name, env), parameters)
  })
  median <- probe_family(functions$q(0.5), label)
  if (!is_number(median)) {
    abort(code(label), " must have one number for each parameter.")
  }
  probe_family(functions$d(median), label)
  if (identical(family_function("d", name, env), stats::dnorm)) {
    return(do.call(function(mean = 0, sd = 1) gaussian_mixture(mean, sd), parameters))
  }
  functions_distribution(functions, label)
}

# The value of a call to a family's own functions, which must neither fail nor warn.
probe_family <- function(value, label) {
  value <- tryCatch(value, error = identity, warning = identity)
  if (inherits(value, "condition")) {
    abort(code(label), " is no distribution: ", conditionMessage(value))
  }
  value
}

with_parameters <- function(f, parameters) {
  force(parameters)
  if (!is.null(f)) function(x, ...) do.call(f, c(list(x), parameters, list(...)))
}

# Probabilities at which no continuous family has whole quantiles by design.
probe_probs <- 1 / c(exp(2), sqrt(3), 2^(1 / 7))

# A smaller gap between a probability and the CDF at its quantile may be a root finder's error.
least_jump <- 1e-3

abort_point_masses <- function(label) {
  abort(
    code(label), " has point masses, but is not a distribution on the whole numbers. ",
    "Use categorical(), or fit_kde() on its draws."
  )
}

# From a list of the functions `d`, `q` and perhaps `p` and `r`, with R's conventions.
functions_distribution <- function(functions, label) {
  probes <- probe_family(functions$q(probe_probs), label)
  excess <- if (is.null(functions$p)) NA else functions$p(probes) - probe_probs
  if (all(probes == round(probes)) && !isTRUE(all(abs(excess) <= 1e-9))) {
    return(lattice_distribution(functions, label))
  }
  # The CDF leaps over a probability at a point mass. R's own CDFs round their argument to 1e-7.
  just_below <- probes - 1e-6 * max(abs(probes), 1e-300)
  leaps <- which(excess > least_jump)
  if (length(leaps) > 0 && any(functions$p(just_below[leaps]) <= probe_probs[leaps])) {
    abort_point_masses(label)
  }
  # Where a numerical quantile function is lost between far modes, the CDF is inverted in its place.
  inverts <- !any(abs(excess[probes != 0]) > least_jump, na.rm = TRUE)
  fields <- list(
    log_density = with_parameters(functions$d, list(log = TRUE)), sampler = functions$r,
    cdf = functions$p, quantile = if (inverts) functions$q, label = label,
    support = check_support(functions$q(c(0, 1)), 1)
  )
  new_distribution(fields, numeric_schema(1), "discern_custom")
}

lattice_distribution <- function(functions, label) {
  ends <- functions$q(c(1e-15, 1 - 1e-15))
  check_limit(diff(ends) + 1, limits$components, paste(code(label), "has"), "likely values")
  support <- functions$q(c(0, 1))
  wide <- ends
  repeat {
    wide <- pmin(pmax(wide + c(-1, 1) * (diff(wide) + 1), support[1]), support[2])
    if (diff(wide) >= limits$components) break
    if (all(wide == support | functions$d(wide) < 1e-300)) {
      ends <- wide
      break
    }
  }
  values <- seq(ends[1], ends[2])
  prob <- functions$d(values)
  if (!isTRUE(abs(sum(prob) - 1) < 1e-6)) abort_point_masses(label)
  categorical_numbers(values[prob >= 1e-300], prob[prob >= 1e-300])
}

distributional_distribution <- function(x, arg) {
  check_installed("distributional", "Reading this distribution")
  if (length(x) != 1) {
    abort(code(arg), " must hold one distribution, not ", length(x), ".")
  }
  family <- probe_family(stats::family(x), format(x))
  parameters <- lapply(distributional::parameters(x), function(value) value[[1]])
  if (family == "normal") {
    return(gaussian_mixture(parameters$mu, parameters$sigma))
  }
  if (family == "mvnorm") {
    return(gaussian_mixture(rbind(mean(x)), cov = parameters$sigma))
  }
  if (family == "categorical") {
    return(categorical(stats::setNames(parameters$p, parameters$x)))
  }
  if (family == "sample") {
    abort(code(arg), " is a sample, not a distribution. Give its values, or a fit to them.")
  }
  functions_distribution(list(
    d = function(at, ...) as.double(unlist(stats::density(x, as.double(at), ...))),
    p = function(at) as.double(unlist(distributional::cdf(x, at))),
    q = function(probs) as.double(unlist(stats::quantile(x, probs))),
    r = function(n) as.double(distributional::generate(x, n)[[1]])
  ), format(x))
}

# The density that is linear between the points (x, y). Within a piece the CDF is a quadratic.
polygon_distribution <- function(x, y, arg) {
  sound <- length(x) > 1 && length(x) == length(y) && all(is.finite(c(x, y)))
  if (!sound || is.unsorted(x, strictly = TRUE) || max(y) <= 0) {
    abort(code(arg), " must have rising `x`, and a finite `y` for each that is not always 0.")
  }
  y <- pmax(y, 0)
  below <- c(0, cumsum(diff(x) * (y[-1] + y[-length(y)]) / 2))
  y <- y / max(below)
  below <- below / max(below)
  slope <- diff(y) / diff(x)
  cdf <- function(at) {
    i <- findInterval(at, x, all.inside = TRUE)
    below[i] + (at - x[i]) * (y[i] + slope[i] * (at - x[i]) / 2)
  }
  quantile <- function(probs) {
    i <- findInterval(probs, below, left.open = TRUE, all.inside = TRUE)
    rest <- probs - below[i]
    root <- sqrt(pmax(y[i]^2 + 2 * slope[i] * rest, 0))
    pmin(x[i] + ifelse(rest > 0, 2 * rest / (y[i] + root), 0), x[i + 1])
  }
  fields <- list(
    log_density = function(at) log(stats::approx(x, y, at)$y), cdf = cdf, quantile = quantile,
    corners = x, label = "density()", support = matrix(range(x))
  )
  new_distribution(fields, numeric_schema(1), "discern_custom")
}
