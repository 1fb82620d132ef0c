# fit_classifier_density() with a proposal or a classifier of the user's: rounds that correct the
# density of whole rows. See chain-tilted.R for the result.

# A random sample of a larger table is used.
most_corrected_rows <- 250000
most_corrected_cells <- 1e7

# The `real` rows of fit_correction(), and their places in the table.
deal_real_rows <- function(table) {
  size <- nrow(table$values)
  most <- min(most_corrected_rows, most_corrected_cells %/% ncol(table$values))
  rows <- if (size > most) sample.int(size, most) else seq_len(size)
  units <- number_groups(table$units[rows])
  list(
    values = unname(table$values[rows, , drop = FALSE]), schema = table$schema,
    min_count = table$min_count, weights = table$weights[rows], units = units, rows = rows,
    held = deal_units(units, if (max(units) > 20000) 10 else 5) == 1
  )
}

# `level` is the confidence with which a round must gain.
add_rounds <- function(fit, real, classifier, rounds, level) {
  fit$held_out <- sum(real$held)
  fit$proposal_score <- held_out_score(real, function(x) proposal_log_density(fit, x))
  rounds <- if (fit$held_out >= 3 && !all(real$held)) rounds else 0
  real$values <- as_classified(fit, real$values)
  correction <- fit_correction(base_generator(fit), real, classifier, rounds, level)
  replace(fit, names(correction), correction)
}

held_out_score <- function(real, log_density) {
  heights <- log_density(real$values[real$held, , drop = FALSE])
  weights <- real$weights[real$held]
  if (is.null(weights)) mean(heights) else stats::weighted.mean(heights, weights)
}

finish_rounds <- function(fit) {
  if (length(fit$rounds) > 0) normalise(fit, base_generator(fit)) else `[[<-`(fit, "guide", NULL)
}

# The rounds correct a chain that has not seen the held-out rows. It then takes them in, and so is
# the harder to beat.
fit_from_chain <- function(table, classifier, rounds, min_count) {
  table$min_count <- min_count
  real <- deal_real_rows(table)
  trial <- table
  kept <- if (all(real$held)) real$rows else real$rows[!real$held]
  trial[c("coded", "values", "weights", "units")] <- list(
    table$coded[kept, , drop = FALSE], table$values[kept, , drop = FALSE], table$weights[kept],
    table$units[kept]
  )
  fit <- new_classifier_density(
    fit_lawful_chain(trial, FALSE)$proposal, table$schema, classifier, nrow(table$values),
    list(own_proposal = TRUE)
  )
  fit <- add_rounds(fit, real, classifier, rounds, level = 0.99)
  fit$proposal <- fit_lawful_chain(table, FALSE)$proposal
  fit$layer <- fit$proposal$layer
  finish_rounds(fit)
}

fit_from_proposal <- function(x, proposal, classifier, na.rm, rounds, weights, cluster) {
  if (describes_distribution(proposal)) {
    proposal <- read_distribution(proposal, "proposal")
  }
  design <- read_design(x, weights, if (!isFALSE(cluster)) cluster)
  table <- read_complete_table(design$x, "x", na.rm, min_rows = 5, discrete = TRUE)
  table$weights <- design$weights[table$rows]
  table$units <- row_units(table$values, table$schema, design$cluster[table$rows])
  real <- deal_real_rows(table)
  fit <- new_classifier_density(
    proposal, table$schema, classifier, nrow(table$values), list(own_proposal = FALSE)
  )
  fit$lattice <- has_point_masses(check_proposal(fit, real$values))
  if (!fit$lattice) {
    real$values <- spread_within_proposal(fit, real$values)
    if (rounds > 0) fit$guide <- fit_guide(real)
  }
  fit <- add_rounds(fit, real, classifier, rounds, level = 0.95)
  if (!is.null(fit$guide)) warn_if_behind(fit, real)
  finish_rounds(fit)
}

# A chain for the spread rows that are not held out. It must have a density wherever the user's
# proposal has one, so it gets no grid, point masses, bounds or rules.
fit_guide <- function(real) {
  kept <- !real$held | all(real$held)
  x <- real$values[kept, , drop = FALSE]
  profiles <- lapply(profile_table(x, real$schema), function(profile) {
    if (!is.null(profile)) {
      profile$grid[] <- 0
      profile$bounds <- c(-Inf, Inf)
      # Any tie that is left gets a sliver of width.
      knots <- profile$margin$value
      profile$margin$value <- knots + 1e-6 * max(diff(range(knots)), 1e-6) * seq_along(knots)
      profile$unbounded <- TRUE
    }
    profile
  })
  layer <- list(rules = list(), free = seq_len(ncol(x)), profiles = profiles, lawful = 1)
  table <- list(
    schema = real$schema, coded = x, weights = real$weights[kept], units = real$units[kept],
    layer = layer
  )
  fit_chain(table, classify = FALSE)$proposal
}

# Tied numbers have no density, so each is spread over its cell of the grid. A row that this would
# carry out of the user's proposal goes the other way, or else stays put.
spread_within_proposal <- function(fit, x) {
  spread <- x
  for (j in which(!is_discrete(fit$schema))) {
    if (diff(range(x[, j])) <= 8 * .Machine$double.eps * abs(x[1, j])) {
      name <- code(fit$schema$names[j])
      abort("Column ", name, " of `x` is constant, so it has no density. Drop it.")
    }
    spread[, j] <- spread_values(x[, j], profile_column(x[, j], margin = FALSE))
  }
  for (instead in list(x + (x - spread), x)) {
    outside <- !is.finite(proposal_log_density(fit, spread))
    spread[outside, ] <- instead[outside, ]
  }
  spread
}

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

warn_if_behind <- function(fit, real) {
  shortfall <- held_out_score(real, function(x) log_density(fit$guide, x)) - glance(fit)$log_density
  if (shortfall > dimension(fit)) {
    warn(
      "The rounds could not carry `proposal` to the data: the log density of a held-out row is ",
      format_number(shortfall), " below that of the default proposal. Choose a closer or wider ",
      "one, or leave it NULL."
    )
  }
}
