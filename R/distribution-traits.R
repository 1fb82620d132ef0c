# What the comparisons ask of a distribution, beyond the generics of distribution-verbs.R.

# Whether log_density() can be called.
has_density <- function(object) UseMethod("has_density")

#' @export
has_density.default <- function(object) TRUE

# list(mean, sd, weights) for anything that is a univariate Gaussian mixture, and otherwise NULL.
as_mixture <- function(object) UseMethod("as_mixture")

#' @export
as_mixture.default <- function(object) NULL

# In one dimension, where quadrature should start: list(breaks, support). The sorted `breaks` are
# close enough that no bump of the density hides between two. Outside `support` the density is 0.
landmarks <- function(object) UseMethod("landmarks")

#' @export
landmarks.default <- function(object) {
  list(breaks = breaks_from_draws(object), support = c(-Inf, Inf))
}

# A fixed seed keeps exact results free of the user's random stream.
breaks_from_draws <- function(object) {
  draws <- sort(with_seed(1, draw(object, 4096)))
  unique(draws[c(1:8, seq(16, 4080, by = 16), 4089:4096)])
}

# Whether the density is positive everywhere, or NA if that is not known.
has_full_support <- function(object) {
  if (inherits(object, "discern_mixture")) {
    TRUE
  } else if (inherits(object, "discern_kde")) {
    object$kernel == "gaussian" && all(is.infinite(support_ends(object)))
  } else if (inherits(object, "discern_custom") && any(is.finite(object$support))) {
    FALSE
  } else {
    NA
  }
}

# Whether it has an exact density on the line and no point masses, so that quadrature gives it all.
has_plain_density <- function(object) {
  exact <- inherits(object, c("discern_mixture", "discern_kde", "discern_custom")) ||
    isTRUE(object[["exact"]])
  exact && is_on_line(object) && length(point_masses(object)$value) == 0
}

# Whether draw() can be called.
has_sampler <- function(object) {
  !inherits(object, "discern_custom") || !is.null(object$sampler) || dimension(object) == 1
}

# Whether the distribution has a density on the real line, for quadrature.
is_on_line <- function(object) {
  dimension(object) == 1 && has_density(object) && !is_categorical_distribution(object) &&
    !is_discrete(object$schema)
}
