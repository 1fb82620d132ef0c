# Applies a named rule. See ?bandwidth for what each does.
select_bandwidth <- function(values, names, rule, shape, kernel, weights, bounds) {
  check_selectable(values, names, rule)
  p <- ncol(values)
  if (p == 1) {
    shape <- "scalar"
  }
  if (rule %in% c("silverman", "scott")) {
    return(rule_of_thumb(values, names, rule, shape, weights, bounds))
  }
  sample <- selection_sample(values, names, weights, bounds)
  # These rules do not promise the exact optimum of a criterion, so they pool sooner.
  if (rule %in% c("auto", "plugin") && is.null(sample$fault) && !sample$split) {
    sample$paired <- sample$paired / 4
  }
  shapes <- allowed_shapes(shape, sample$fault, bounds)
  choice <- switch(rule,
    auto = choose_automatically(sample, shapes),
    plugin = choose_by_plugin(sample, shapes[1]),
    cv = choose_by_likelihood(sample, shapes),
    lscv = choose_by_least_squares(sample, shapes[1])
  )
  root <- choice$root * kernel_bandwidth_factor(kernel, p)
  kernel <- hide_rounding(root, sample$least, choice$shape)
  new_bandwidth(
    within_bounds(kernel$sd * sample$spread, bounds), kernel$mix, rule, choice$shape,
    method = if (rule == "auto") choice$method else rule
  )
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
  n <- effective_count(few$weights)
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
