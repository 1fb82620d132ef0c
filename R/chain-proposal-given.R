# A proposal that the user gives to fit_classifier_density().

# Returns draws from the user's proposal.
check_proposal <- function(fit, x) {
  proposal <- fit$proposal
  if (!is_distribution(proposal)) {
    abort_expected("proposal", "NULL or a distribution, such as gaussian_mixture()", proposal)
  }
  if (!has_density(proposal)) {
    abort("`proposal` must have a density as well as a sampler, but this one has none.")
  }
  if (dimension(proposal) != dimension(fit)) {
    abort(
      "`proposal` must have ", count_of(dimension(fit), "column"), ", as `x` has, not ",
      dimension(proposal), "."
    )
  }
  draws <- draw_from_proposal(fit, 1000)
  logical <- fit$schema$kinds == "logical"
  if (!all(draws[, logical] %in% 0:1)) {
    columns <- name_columns(fit$schema$names[logical])
    abort("`proposal` must draw only TRUE and FALSE in ", columns, ".")
  }
  impossible <- sum(!is.finite(proposal_log_density(fit, x)))
  if (impossible > 0) {
    abort(
      "`proposal` must have a positive, finite density at every row of `x`, but fails at ",
      count_of(impossible, "row"), ". Choose a wider one, or leave it NULL."
    )
  }
  draws[, !is_discrete(fit$schema), drop = FALSE]
}

# Numbers that repeat come from a distribution on a lattice, whose density is a probability.
has_point_masses <- function(draws) {
  any(apply(draws, 2, function(column) sum(duplicated(column))) > 10)
}

warn_if_behind <- function(fit, valid) {
  shortfall <- mean(log_density(fit$guide, valid)) - glance(fit)$log_density
  if (shortfall > dimension(fit)) {
    warn(
      "The rounds could not carry `proposal` to the data: the log density of a held-out row is ",
      format_number(shortfall), " below that of the default proposal. Choose a closer or wider ",
      "one, or leave it NULL."
    )
  }
}
