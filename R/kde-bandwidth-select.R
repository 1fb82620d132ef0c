# Applies a named rule to a table, of which `sample` is the distinct_sample(). See ?bandwidth.
select_bandwidth <- function(table, sample, setting, rule, shape, kernel) {
  names <- table$schema$names
  p <- length(names)
  if (p == 1) {
    shape <- "scalar"
  } else if (any(setting$natural)) {
    # Natural bounds are added afterwards, so that they do not cost the kernel its correlation.
    setting$bounds[setting$natural, ] <- rep(c(-Inf, Inf), each = sum(setting$natural))
  }
  if (rule %in% c("silverman", "scott")) {
    whole <- smoothed_sample(list(x = table$values, weights = table$weights), setting)
    return(rule_of_thumb(whole$x, names, rule, shape, whole$weights, whole$bounds))
  }
  sample <- smoothed_sample(sample, setting)
  bounds <- sample$bounds
  check_bounded_columns(bounds, kernel == "gaussian" && shape != "full")
  if (rule == "plugin" || length(unique(sample$cluster)) < least_clusters) {
    sample$cluster <- NULL
  }
  choice <- if (p == 1 && is.null(sample$cluster) && rule %in% c("auto", "plugin")) {
    choose_on_line(sample, rule)
  } else {
    choose_from_pairs(selection_sample(sample, names), rule, shape)
  }
  if (rule == "auto" && is.null(table$cluster)) {
    mention_near_copies(sample, choice)
  }
  root <- choice$root * kernel_bandwidth_factor(kernel, p)
  kernel <- hide_rounding(root, choice$least, choice$shape)
  new_bandwidth(
    within_bounds(kernel$sd * choice$spread, bounds), kernel$mix, rule, choice$shape,
    method = if (rule == "auto") choice$method else rule
  )
}

# Leaving out one of fewer clusters measures how they differ, and says nothing of the smoothing.
least_clusters <- 5

# Each of these two returns the `root` and `least` bandwidth in units of each column's `spread`, the
# `shape`, and the `method` that prevailed.
choose_on_line <- function(sample, rule) {
  column <- line_column(sample, 1, sample$bounds, wraps = sample$wraps)
  found <- core_kde_line_bandwidth(column, rule == "auto")
  if (found$spread == 0) {
    found$spread <- sample$whole_spread
    found$bandwidth <- found$spread * reference_factor(1, length(column$x))
  }
  list(
    root = found$bandwidth / found$spread * surplus_factor(sample), spread = found$spread,
    least = found$least / found$spread, shape = "scalar",
    method = if (found$trust > 0.5) "lscv" else "plugin"
  )
}

choose_from_pairs <- function(sample, rule, shape) {
  shapes <- allowed_shapes(shape, sample$fault, sample$bounds)
  choice <- switch(rule,
    auto = choose_automatically(sample, shapes),
    plugin = choose_by_plugin(sample, shapes[1]),
    cv = choose_by_likelihood(sample, shapes),
    lscv = choose_by_least_squares(sample, shapes[1])
  )
  c(choice, sample[c("spread", "least")])
}

check_selectable <- function(values, names, rule) {
  advice <- " Give `bandwidth` as a number"
  if (nrow(values) < 2) {
    abort("`x` must have at least 2 rows for a rule to choose a bandwidth, not 1.", advice, ".")
  }
  ends <- core_column_ranges(values)
  widths <- ends[2, ] - ends[1, ]
  constant <- widths <= pmax(2 * rounding_error * abs(ends[1, ]), 1e-290)
  if (any(constant)) {
    abort(
      "No bandwidth can be chosen, since `x` is constant in ", name_columns(names[constant]), ".",
      advice, if (length(names) > 1) ", or drop what is constant", "."
    )
  }
  if (any(widths > 1e305)) {
    abort("`x` spans more than 1e305 in ", name_columns(names[widths > 1e305]), ". Rescale it.")
  }
  if (rule == "plugin") {
    check_limit(
      length(names), limits$plugin_columns, "For `bandwidth = \"plugin\"`, `x` has", "columns",
      "Use \"cv\"."
    )
  }
}

# The shapes to consider, the richest first. Reflection corrects a boundary only for a kernel that
# is symmetric about it, so bounds rule out correlation unless it is asked for.
allowed_shapes <- function(shape, fault, bounds) {
  if (shape == "full" && !is.null(fault)) {
    abort("No full bandwidth matrix can be chosen for `x`: ", fault, ". Change `shape`.")
  }
  if (shape != "auto") shape else c(if (is.null(fault) && is.null(bounds)) "full", "diagonal")
}

# A reflected estimate is flat long before its bandwidth reaches the distance between the bounds.
within_bounds <- function(sd, bounds) {
  if (is.null(bounds)) sd else pmin(sd, bounds[, 2] - bounds[, 1])
}

# Widens the kernel along each column to at least `least`. Returns its `sd` and `mix`.
hide_rounding <- function(root, least, shape) {
  if (shape == "scalar") {
    return(list(sd = root * max(1, least / root)))
  }
  sd <- pmax(root_sd(root), least)
  if (shape == "diagonal") {
    return(list(sd = sd))
  }
  # Stacking the rows of two roots adds their covariances.
  stacked <- rbind(root, diag(sqrt(pmax(sd^2 - root_sd(root)^2, 0))))
  list(sd = sd, mix = marginal_factor(stacked / rep(sd, each = nrow(stacked))))
}

rule_of_thumb <- function(values, names, rule, shape, weights, bounds) {
  p <- ncol(values)
  n <- effective_count(weights, nrow(values))
  spread <- core_column_sds(values, weights)
  mix <- NULL
  if (p == 1) {
    from_quartiles <- weighted_iqr(values, weights) / 1.34
    if (from_quartiles > rounding_error * abs(values[1])) spread <- min(spread, from_quartiles)
    factor <- c(silverman = 0.9, scott = 1.06)[[rule]] * n^(-1 / 5)
  } else {
    factor <- if (rule == "silverman") reference_factor(p, n) else n^(-1 / (p + 4))
    x <- vapply(seq_len(p), function(j) (values[, j] - values[1, j]) / spread[j], values[, 1])
    shape <- allowed_shapes(shape, full_matrix_fault(x, weights, names), bounds)[1]
    if (shape == "full") mix <- chol(weighted_covariance(x, weights))
  }
  new_bandwidth(within_bounds(factor * spread, bounds), mix, rule, shape)
}

# The best bandwidth for standard normal data.
reference_factor <- function(p, n) {
  (4 / ((p + 2) * n))^(1 / (p + 4))
}

# The root of the sample's own covariance, as far as `shape` can follow it.
reference_outline <- function(sample, shape) {
  p <- ncol(sample$x)
  if (shape != "full") {
    return(rep(1, p))
  }
  chol(weighted_covariance(sample$x, sample$weights * sample$typical) + diag(1e-12, p))
}

# The best bandwidth shrinks as n^(-1 / (p + 4)), which carries it from a sample to all the data.
surplus_factor <- function(sample) {
  sample$surplus^(-1 / (ncol(sample$x) + 4))
}

choose_by_plugin <- function(sample, shape) {
  p <- ncol(sample$x)
  # This rule does not promise the exact optimum of a criterion, so it pools sooner.
  if (is.null(sample$fault) && sample$split == 0) {
    sample$paired <- sample$paired / 4
  }
  if (p > 2) {
    sample <- thin_sample(sample, min(all_pairs_size(p), round(12000 / p)))
  }
  list(root = plugin_root(sample, shape) * surplus_factor(sample), shape = shape, method = "plugin")
}

# Above two dimensions the kernel's shape comes from as many rows as can all be paired, and its
# size from many more. Several `shapes` are for the likelihood, where Akaike's criterion decides:
# each correlation must earn one unit of it, and more in many dimensions, where chance alone earns
# about that much.
choose_by_search <- function(sample, new_criterion, shapes, ridge = 0) {
  p <- ncol(sample$x)
  few <- if (p > 2) thin_sample(sample, all_pairs_size(p)) else sample
  n <- effective_count(if (is.null(few$cluster)) few$weights else rowsum(few$weights, few$cluster))
  # Only the automatic rule has a ridge, and it does not promise the exact optimum. The sample
  # cannot tell apart kernels that differ by a small part of one unit of its log-likelihood.
  negligible <- if (ridge > 0) 0.05 / n else 0
  rivals <- lapply(shapes, function(shape) {
    start <- reference_outline(sample, shape) * reference_factor(p, n)
    cross_validate(few, new_criterion, start, shape, ridge = ridge / n, negligible = negligible)
  })
  charge <- choose(p, 2) * max(1, log(p) / 2) / n
  best <- which.min(vapply(rivals, `[[`, 0, "value") + charge * (shapes == "full"))
  root <- rivals[[best]]$root * surplus_factor(few) / surplus_factor(sample)
  if (nrow(sample$x) > 1.5 * nrow(few$x)) {
    criterion <- new_criterion(new_pairs(sample, root, effort = 8))
    root <- descend(criterion, root, "scalar", steps = 3, negligible = negligible)$root
  }
  list(root = root * surplus_factor(sample), shape = shapes[best])
}

# In one dimension the noise in this rule's choice falls only as n^(-1 / 10), so a large sample
# gives a far steadier answer as the average over random parts of it.
choose_by_least_squares <- function(sample, shape) {
  n <- nrow(sample$x)
  count <- floor(effective_count(sample$weights) / 30000)
  if (ncol(sample$x) > 1 || count < 2) {
    return(choose_by_search(sample, squared_error_criterion, shape))
  }
  part_of <- ceiling(count * fixed_uniforms(n, 1e4))
  roots <- vapply(seq_len(count), function(k) {
    part <- keep_rows(sample, which(part_of == k), sample$weights[part_of == k])
    choose_by_search(part, squared_error_criterion, shape)$root
  }, 0)
  list(root = mean(roots), shape = shape)
}

choose_by_likelihood <- function(sample, shapes, ridge = 0) {
  c(choose_by_search(without_outliers(sample), likelihood_criterion, shapes, ridge), method = "cv")
}
