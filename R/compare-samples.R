# The two sides of a comparison as users give them, read into samples (see learn-samples.R).

min_sample_rows <- 5L

# Each half of the test needs two units of each sample: one to learn from and one to be scored.
min_sample_units <- 4L

# The arguments that say how the rows were sampled.
new_sampling <- function(weights = NULL, cluster = NULL, serial = NULL, repeats = "count") {
  list(
    weights = weights, cluster = cluster, serial = if (!is.null(serial)) check_flag(serial),
    repeats = check_choice(repeats, c("count", "weight"))
  )
}

# Besides what stack_samples() gives:
#   args        what messages call the two samples
#   given_rows  for each sample, which of the user's rows it holds, and `given_sizes`, of how many
#   model       NULL, or the distribution whose draws stand for one sample, and its class, `model_y`
#   steps       NULL, or the step to which each column of those draws was rounded, or 0
#   declared    for each sample, whether the user said how its rows depend on each other
#   repeated    for each, the share of its rows that repeat another and yet count in full
#   captured    the share of a mean's variance that the units show; see serial_blocks()
#   keeps_rows  TRUE: models may hold the rows themselves
#   notes       for print()
read_samples <- function(real, fake, args = c("real", "fake"), sampling = new_sampling()) {
  sides <- Map(as_side, list(real, fake), args)
  drawn <- vapply(sides, is_distribution, NA)
  serial <- if (is.null(sampling$serial)) vapply(sides, is_series, NA) else sampling$serial & !drawn
  designs <- read_designs(sides, drawn, sampling, args)
  tables <- draw_sides(lapply(designs, .subset2, "x"), args)
  # A fit's draws get new ids, which are no difference.
  keys <- do.call(c, lapply(sides[drawn], function(fit) fit[["layer"]]$keys))
  tables <- lapply(tables, drop_keys, keys)
  pair <- read_table_pair(tables[[1]], tables[[2]], args, min_sample_rows)
  pair <- round_draws(pair, drawn)
  samples <- stack_samples(pair$values[[1]], pair$values[[2]], pair$schema)
  samples$steps <- pair$steps
  samples$args <- args
  samples$keeps_rows <- TRUE
  samples$notes <- c(pair$notes, if (all(drawn)) "Both sides are draws from distributions.")
  samples$given_rows <- lapply(designs, .subset2, "rows")
  samples$given_sizes <- lapply(designs, .subset2, "size")
  if (sum(drawn) == 1) {
    samples[c("model", "model_y")] <- list(sides[drawn][[1]], as.integer(drawn[1]))
  }
  apply_sampling(samples, designs, serial, drawn, sampling$repeats)
}

# read_samples() for discern() and fit_discriminator(), whose first argument may be a formula.
# `calls` are the expressions of the first two. Adds the samples' `names` and a `caption`.
read_arguments <- function(real, fake, data, sampling, calls) {
  if (inherits(real, "formula")) {
    groups <- split_by_formula(real, if (is.null(data) && !missing(fake)) fake else data, sampling)
    samples <- read_samples(groups$real, groups$fake, groups$names, groups$sampling)
    return(c(samples, list(names = groups$names, grouped = TRUE, caption = deparse1(real))))
  }
  if (missing(fake) || !is.null(data)) {
    abort("Give two samples as `real` and `fake`, or a formula such as `group ~ .` and `data`.")
  }
  texts <- vapply(calls, deparse, "", nlines = 1)
  readable <- all(nchar(texts) <= 24) && texts[1] != texts[2]
  sides <- Map(counted_rows, list(real, fake), c("real", "fake"))
  c(read_samples(sides[[1]], sides[[2]], sampling = sampling), list(
    names = if (readable) texts else c("real", "fake"), caption = paste(texts, collapse = " and ")
  ))
}

# To a test, a table of counts is the sample that it counts. Its shares are not known exactly.
counted_rows <- function(x, arg) {
  if (!inherits(x, "table")) {
    return(x)
  }
  labelled <- is_discrete(read_distribution(x, arg)$schema)
  if (any(x != round(x))) {
    return(x)
  }
  check_limit(sum(as.double(x)), limits$cells, paste(code(arg), "counts"), "rows")
  shuffle_rows(rep(if (labelled) names(x) else text_as_numbers(names(x)), x))
}

as_side <- function(x, arg) {
  if (describes_distribution(x)) read_distribution(x, arg) else x
}

is_series <- function(x) {
  inherits(x, c("ts", "zoo", "mcmc", "mcmc.list", "draws"))
}

# The output of a sampler as a plain table, with its chains one after another.
chains_as_table <- function(x) {
  if (inherits(x, "draws")) {
    check_installed("posterior", "Reading draws")
    x <- as.data.frame(posterior::as_draws_df(x))
    x[order(x$.chain, x$.iteration), ]
  } else if (inherits(x, "mcmc.list")) {
    do.call(rbind, lapply(x, function(chain) as.matrix(chains_as_table(chain))))
  } else if (inherits(x, "mcmc")) {
    `attr<-`(unclass(x), "mcpar", NULL)
  } else {
    x
  }
}

# For each side, the result of read_design(), with its `size` before that and its clusters as text.
read_designs <- function(sides, drawn, sampling, args) {
  tables <- lapply(sides, chains_as_table)
  weights <- split_argument(sampling$weights, "weights", tables, drawn, args)
  cluster <- split_argument(sampling$cluster, "cluster", tables, drawn, args)
  Map(1:2, tables, weights, f = function(k, x, weights) {
    if (drawn[k]) {
      return(list(x = x))
    }
    is_draws <- inherits(sides[[k]], "draws")
    if (is_draws && is.null(weights) && !is.null(x$.log_weight)) {
      weights <- exp(x$.log_weight - max(x$.log_weight))
    }
    design <- read_design(x, weights, cluster[[k]], args[k])
    design$size <- table_height(x)
    design$cluster <- cluster_text(design_column(x, cluster[[k]], "cluster", args[k]))[design$rows]
    if (is_draws) {
      design$x[c(".chain", ".iteration", ".draw", ".log_weight")] <- NULL
    }
    design
  })
}

cluster_text <- function(cluster) {
  if (is.numeric(cluster) && !is.object(cluster)) {
    sprintf("%.17g", cluster)
  } else if (!is.null(cluster)) {
    as.character(cluster)
  }
}

# An argument's value for each of the two tables. A column's name serves those that have it.
split_argument <- function(value, name, tables, drawn, args) {
  if (is.null(value)) {
    return(list(NULL, NULL))
  }
  if (all(drawn)) {
    abort(code(name), " is for samples, but both sides are distributions.")
  }
  if (is_column_name(value)) {
    has <- !drawn & vapply(tables, function(x) value %in% given_names(x), NA)
    return(lapply(if (any(has)) has else !drawn, function(own) if (own) value))
  }
  if (is.atomic(value) && any(drawn)) {
    return(lapply(drawn, function(own) if (!own) value))
  }
  if (is.list(value) && !is.null(names(value))) {
    if (!all(names(value) %in% args) || anyDuplicated(names(value)) > 0) {
      abort(
        "The names in ", code(name), " must be ", enumerate(code(args)), ", not ",
        enumerate(code(names(value))), ". An unnamed list is read in that order."
      )
    }
    return(unname(as.list(value)[args]))
  }
  if (!is.list(value) || length(value) != 2) {
    abort_expected(name, "a column's name, or a list with a vector or NULL for each sample", value)
  }
  unname(value)
}

# Puts draws in place of each distribution: enough that they add a tenth to a sample's variance.
draw_sides <- function(sides, args) {
  given <- Filter(Negate(is_distribution), sides)
  rows <- if (length(given) > 0) table_height(given[[1]]) else 500
  lapply(1:2, function(k) {
    if (is_distribution(sides[[k]])) {
      return(simulate(sides[[k]], max(rows, min(max(10 * rows, 2000), 50000))))
    }
    check_category_values(sides[[k]], sides[[3 - k]], args[k])
    as_values_of(sides[[k]], sides[[3 - k]])
  })
}

check_category_values <- function(x, other, arg) {
  if (is_categorical_distribution(other) && is.null(names(other$prob)) && !is.list(x) &&
        is.numeric(x) && 0 %in% x && identical(min(category_values(other)), 1L)) {
    warn(
      code(arg), " holds 0, but the values of an unnamed categorical() start at 1. ",
      "Name its probabilities by their values, as in `setNames(prob, 0:30)`."
    )
  }
}

# Sets the units and weights. A cluster that is in both samples is one unit, and so is a shared row.
apply_sampling <- function(samples, designs, serial, drawn, repeats) {
  count <- length(samples$y)
  sides <- list(which(samples$y == 1), which(samples$y == 0))
  found <- sample_repeats(samples, sides, drawn)
  clusters <- lapply(designs, .subset2, "cluster")
  units <- if (repeats == "weight") found$twin[found$original] else samples$rows
  weights <- NULL
  samples$captured <- 1
  for (k in 1:2) {
    rows <- sides[[k]]
    if (!is.null(clusters[[k]])) {
      units[rows] <- count + match(clusters[[k]], unlist(clusters))
    } else if (serial[k]) {
      blocks <- serial_blocks(samples$x[rows, , drop = FALSE])
      units[rows] <- (1 + k) * count + blocks
      samples$captured <- min(samples$captured, attr(blocks, "captured"))
    }
    if (!is.null(designs[[k]]$weights)) {
      weights <- if (is.null(weights)) rep(1, count) else weights
      weights[rows] <- designs[[k]]$weights
    }
  }
  samples$declared <- drawn | serial | lengths(clusters) > 0
  samples$repeated <- found$shares * (!samples$declared & repeats == "count")
  samples$notes <- c(samples$notes, shared_note(sum(found$twin != samples$rows)))
  if (!is.null(weights) || any(samples$declared & !drawn) || repeats == "weight") {
    samples <- with_design(samples, weights, units)
  }
  if (is.null(samples$units) && any(found$twin != samples$rows)) {
    # One twin in a training fold would give the wrong answer for the other.
    samples$units <- number_groups(found$twin)
  }
  Map(check_unit_count, unit_counts(samples, samples$rows), samples$args)
  samples
}

# For each row, the `original` that it repeats in its own sample, and the real `twin` of a fake
# original; otherwise itself. `shares` says how much of each sample is repeats.
sample_repeats <- function(samples, sides, drawn) {
  found <- list(original = samples$rows, twin = samples$rows, shares = c(0, 0))
  first <- core_first_equal_rows(samples$x, new_job("Looking for repeats"))
  if (identical(first, samples$rows) || tied_by_chance(first, samples$y)) {
    return(found)
  }
  among <- function(rows) rows[find_repeats(samples$x[rows, , drop = FALSE], samples$schema)]
  for (k in which(!drawn)) {
    found$original[sides[[k]]] <- among(sides[[k]])
    found$shares[k] <- mean(found$original[sides[[k]]] != sides[[k]])
  }
  originals <- which(found$original == samples$rows)
  firsts <- if (pair_off(first, samples$y)) first[originals] else among(originals)
  across <- samples$y[firsts] != samples$y[originals]
  across[across] <- !duplicated(firsts[across])
  found$twin[originals[across]] <- firsts[across]
  found
}

# Whether two rows are about as often equal between the samples as within each, as draws from one
# coarse distribution are. Repeats raise only the rates within, and shared rows only that between.
tied_by_chance <- function(first, y) {
  counts <- cbind(tabulate(first[y == 1], length(y)), tabulate(first[y == 0], length(y))) + 0
  sizes <- colSums(counts)
  # A common row, such as one of zeros, would outweigh all the others.
  counts <- counts[rowSums(counts) %in% 2:4, , drop = FALSE]
  pairs <- colSums(choose(counts, 2))
  rates <- c(pairs / choose(sizes, 2), sum(counts[, 1] * counts[, 2]) / prod(sizes))
  # Fewer pairs than this give no rate to speak of.
  min(pairs) >= 10 && max(rates) < 2 * min(rates)
}

# Whether rows that occur twice are split between the samples far more often than by chance, which
# shows that they are shared even where the values are coarse.
pair_off <- function(first, y) {
  twice <- tabulate(first, length(y)) == 2
  split <- sum(tabulate(first[y == 1], length(y))[twice] == 1)
  stats::pbinom(split - 1, sum(twice), 2 * mean(y) * mean(1 - y), lower.tail = FALSE) < 1e-6
}

shared_note <- function(count) {
  if (count > 0) {
    paste0(
      "The samples share ", count_of(count, "row"),
      ". Shared rows make samples look alike; compare with rows that were held out."
    )
  }
}

check_unit_count <- function(count, arg) {
  if (count < min_sample_units) {
    abort(
      code(arg), " must have at least ", min_sample_units, " clusters, not ", count,
      ". With fewer, a real difference cannot be told from one between clusters."
    )
  }
}
