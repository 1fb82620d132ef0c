# The plug-in rule is the steadiest in one or two dimensions. In more, its asymptotics need more
# rows than there are, and the likelihood does better. The ridge holds the kernel near the shape of
# the data until the rows have something to say. Both that shape and the plug-in rule's pilot come
# from the columns' spreads, which for far clusters measure only the distance between them.
choose_automatically <- function(sample, shapes) {
  p <- ncol(sample$x)
  if (sample$split) {
    return(choose_by_likelihood(sample, shapes))
  }
  # Between two bounds a column can be flat. The plug-in rule then sees no curvature along it, and
  # trades width there for a kernel that is far too narrow along the other.
  boxed <- p == 2 && any(is.finite(sample$bounds[, 2] - sample$bounds[, 1]))
  if (p > 2 || boxed || !is.null(sample$fault)) {
    return(choose_by_likelihood(sample, shapes, ridge = 20))
  }
  choice <- choose_by_plugin(sample, shapes[1])
  if (p == 1) overrule_plugin(choice, sample) else choice
}

# The plug-in rule smooths over fine structure that its pilot cannot see. Least-squares
# cross-validation sees it but is noisy, so it is followed as far as its gain stands clear of that.
overrule_plugin <- function(choice, sample) {
  plugin <- choice$root / surplus_factor(sample)
  rival <- cross_validate(sample, squared_error_criterion, plugin, "scalar", plugin / 4)
  # The standard deviation of a degenerate U-statistic, sqrt(R(f) R(K_h)) / n, up to a constant.
  noise <- sqrt(abs(rival$value) / (sqrt(2) * min(plugin, rival$root))) /
    effective_count(sample$weights)
  # Where the plug-in rule is right, the gain is below half the noise about nine times in ten.
  trust <- min(max((rival$gain / max(noise, 1e-300) - 0.5) / 5, 0), 1)
  # Among tied values, what it sees is mostly how they were recorded: heaps at round numbers.
  trust <- trust * (1 - sample$tied)
  choice$root <- choice$root * (rival$root / plugin)^trust
  choice$method <- if (trust > 0.5) "lscv" else "plugin"
  choice
}
