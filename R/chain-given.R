# Conditions and margins of a chain, by importance sampling. A particle is a walk that draws the
# free links and is weighed by the factors of the fixed ones. Fixed links that come before every
# free one weigh all particles alike, so conditioning on the start of the chain is exact.

# A lone draw is chosen among particles that are worth this many, and no more are tried than
# `most_particles`, or `particles_per_draw` for each of many draws.
wanted_particles <- 12
most_particles <- 1500
particles_per_draw <- 40
# A condition that all the draws share is one search, and so may take this many.
most_shared_particles <- 50000
# A marginal density takes blocks of particles until they are worth `margin_worth`, for an error of
# about 10%, or up to `most_margin_blocks`. A block is one of the core's, so that every row meets
# the same random numbers.
margin_particles <- 256
margin_worth <- 100
most_margin_blocks <- 32
# In nats. An imputation breaks a rule only if no particle keeps it, and is NA only to keep one.
broken_rule_cost <- 1000
missing_cost <- 50

#' @export
draw_given.discern_chain <- function(object, n, given, ...) {
  draw_by_particles(object, n, given, function(x) 0)
}

# `log_weight` is a function of rows that multiplies the chain's density.
draw_by_particles <- function(object, n, given, log_weight) {
  links <- chain_of(object)$links
  if (given$by_row && is.null(object$response)) {
    given$fixed <- given$fixed &
      (!is.na(given$values) | allows_missing(links, dimension(object))[col(given$values)])
  }
  pattern <- if (given$by_row) first_equal_conditions(given) else rep(1L, n)
  result <- matrix(NA_real_, n, dimension(object))
  # So many patterns at a time that their particles fit in memory.
  batch <- number_groups(pattern) %/% max(1, batch_cells %/% (200 * length(links)))
  for (draws in split(seq_len(n), batch)) {
    rows <- unique(pattern[draws])
    group <- match(pattern[draws], rows)
    chosen <- choose_particles(given, rows, tabulate(group), function(rows) {
      particles <- weigh_particles(object, given, rows)
      particles$log_weight <- particles$log_weight + log_weight(particles$x)
      particles
    })
    result[draws[order(group)], ] <- chosen
  }
  result
}

# A particle for each of these `rows` of a condition: its row `x`, and its `log_weight`. That is the
# log density of the fixed cells, less the part that is the same for all if the rest is not `whole`.
weigh_particles <- function(object, given, rows, whole = FALSE) {
  links <- chain_of(object)$links
  layer <- object$layer
  wanted <- given$values[rows, , drop = FALSE]
  fixed <- given$fixed[rows, , drop = FALSE]
  for (set in Filter(function(set) !is_discrete(given$schema)[set$column], given$sets)) {
    wanted[, set$column] <- set$allowed[sample.int(length(set$allowed), length(rows), TRUE)]
    fixed[, set$column] <- TRUE
  }
  solved <- solve_formulas(layer, wanted, fixed)
  values <- to_links(links, remove_rules(layer, as_recorded_rows(layer, solved$values)))
  known <- solved$fixed[, link_columns(links), drop = FALSE]
  impossible <- known & impossible_cells(links, values)
  if (!given$complete && !whole) refuse_impossible(given, rows, impossible, link_columns(links))
  known[impossible] <- FALSE
  # A rule may call for NA, so every other particle is free to draw it where a rule reads.
  ruled <- link_columns(links) %in% unlist(lapply(layer$rules, `[`, c("column", "parents")))
  present <- given$complete & !outer(seq_along(rows) %% 2 == 0, ruled, `&`)
  task <- ifelse(known, tasks$score, ifelse(present, tasks$draw_present, tasks$draw))
  leading <- !whole & !vapply(seq_along(links), function(j) {
    any(vapply(given$sets, function(set) set$column == links[[j]]$column, NA))
  }, NA)
  start <- rep(TRUE, length(rows))
  for (j in seq_along(links)) {
    start <- start & known[, j] & fixed[, links[[j]]$column] & leading[j]
    task[start, j] <- tasks$read
  }
  walked <- walk_links(object, values, task, new_seed(), common = whole)
  again <- solve_last_parents(layer, links, solved, walked$values, task)
  if (!is.null(again)) {
    task <- again$task
    walked <- walk_links(object, again$values, task, new_seed(), common = whole)
    walked$result <- walked$result + again$log_width
  }
  applied <- apply_rules(layer, from_links(links, walked$values, ncol(wanted)))
  x <- applied$values
  # What the chain took as given is kept as it came; what a rule defines must come out right.
  defined <- unlist(lapply(Filter(function(rule) !is.null(rule$column), layer$rules), rule_targets))
  kept <- fixed & !col(fixed) %in% defined
  # Without a grid to round to, a formula comes out right only to rounding error.
  for (rule in Filter(function(rule) rule$grid[["step"]] == 0, exact_formulas(layer))) {
    j <- rule$column
    kept[, j] <- fixed[, j] & differ(x[, j], wanted[, j], rule) %in% FALSE
  }
  x[kept] <- wanted[kept]
  met <- cbind(meets_cells(given, x, rows), meets_terms(given, x))
  faults <- rowSums(!met) + tabulate(as.integer(unlist(applied$broken)), nrow(x))
  x[fixed] <- wanted[fixed]
  cost <- if (given$complete) {
    broken_rule_cost * faults + missing_cost * rowSums(is.na(x) & !fixed)
  } else {
    ifelse(faults > 0 | rowSums(impossible) > 0, Inf, 0)
  }
  list(
    x = x, log_weight = walked$result + solved$log_width + raking_log_ratio(layer, x) - cost,
    sound = faults == 0,
    weighed = rowSums(task == tasks$score) > 0 | (given$complete & rowSums(is.na(x)) > 0) |
      !is.null(layer$correction)
  )
}

# No particle need be tried for a cell that is `impossible` by itself.
refuse_impossible <- function(given, rows, impossible, columns) {
  cells <- which(impossible & given$fixed[rows, columns, drop = FALSE], arr.ind = TRUE)
  if (nrow(cells) > 0) {
    terms <- describe_terms(given, rows[cells[1, 1]])
    abort_unmet(code(terms[match(columns[cells[1, 2]], fixed_columns(given))]))
  }
}

# The cells to which the chain gives no probability, or next to none.
impossible_cells <- function(links, values) {
  impossible <- array(FALSE, dim(values))
  for (j in which(vapply(links, .subset2, NA, "modelled"))) {
    link <- links[[j]]
    x <- values[, j]
    if (link$is_label) {
      impossible[, j] <- c(0, diff(link$shares))[x + 1] < 10 * unseen_share
    } else {
      open <- if (is_gated(link)) values[, j - 1] == 1 else TRUE
      outside <- open & !(is.finite(x) & x >= link$edges[1] & x <= link$edges[length(link$edges)])
      own <- c(j, if (is_gated(link)) j - 1)
      impossible[, own] <- outside | impossible[, own[length(own)]]
    }
  }
  impossible
}

# `counts` draws for each of these `rows` of a condition, one row's after another's.
choose_particles <- function(given, rows, counts, generate) {
  x <- list()
  group <- log_weight <- NULL
  tried <- found <- sound <- double(length(rows))
  weighed <- logical(length(rows))
  sizes <- counts
  patience <- if (given$by_row) most_particles else most_shared_particles
  while (any(sizes > 0)) {
    own <- rep.int(seq_along(rows), sizes)
    particles <- generate(rows[own])
    live <- which(particles$log_weight > -Inf)
    x <- c(x, list(particles$x[live, , drop = FALSE]))
    group <- c(group, own[live])
    log_weight <- c(log_weight, particles$log_weight[live])
    weighed[own[particles$weighed]] <- TRUE
    tried <- tried + sizes
    found <- tabulate(group, length(rows))
    sound <- sound + tabulate(own[particles$sound], length(rows))
    by_group <- split(log_weight, factor(group, seq_along(rows)))
    worth <- vapply(by_group, function(logs) effective_count(exp(logs - max(logs, -Inf))), 0)
    worth[found == 0 | sound == 0] <- 0
    weighed <- weighed | (worth > 0 & worth < found * (1 - 1e-9))
    wanted <- ifelse(weighed, pmax(wanted_particles, 2 * counts), counts)
    enough <- worth >= wanted * (1 - 1e-9) |
      (found >= counts & tried >= pmax(patience, particles_per_draw * counts))
    rare <- which(!enough & tried >= patient_draws & found * rarest_condition < tried)
    if (length(rare) > 0) {
      abort_unmet(
        code(paste(describe_terms(given, rows[rare[1]]), collapse = " & ")),
        paste("under 1 draw in", format_count(rarest_condition), "meets it")
      )
    }
    more <- pmin(1.2 * tried * (wanted / pmax(worth, 0.5) - 1) + 4, 3 * tried + 2 * wanted)
    sizes <- ifelse(enough, 0, ceiling(more))
    # The first rows go first, so that one that cannot be met is soon found out.
    most <- batch_cells %/% ncol(given$values) %/% 4
    sizes <- pmin(sizes, pmax(most - cumsum(sizes) + sizes, 0))
  }
  places <- split(seq_along(group), factor(group, seq_along(rows)))
  chosen <- Map(`[`, places, Map(resample_logs, by_group, counts))
  core_stack_rows(x)[unlist(chosen, use.names = FALSE), , drop = FALSE]
}

# Systematic resampling in random order, which repeats no particle of less than its share.
resample_logs <- function(logs, count) {
  steps <- cumsum(exp(logs - max(logs)))
  points <- (sample.int(count) - stats::runif(1)) / count * steps[length(steps)]
  findInterval(points, steps) + 1
}

#' @export
log_margin.discern_chain <- function(object, x, columns) {
  if (length(columns) == dimension(object)) {
    return(log_density(object, x[, order(columns), drop = FALSE]))
  }
  values <- matrix(NA_real_, nrow(x), dimension(object))
  values[, columns] <- x
  given <- new_condition(values, object$schema, array(col(values) %in% columns, dim(values)), TRUE)
  links <- chain_of(object)$links
  size <- margin_particles
  batches <- (seq_len(nrow(x)) * size * length(links)) %/% batch_cells
  heights <- lapply(split(seq_len(nrow(x)), batches), function(rows) {
    log_mean_weights(length(rows), function(open, block) {
      own <- rep(rows[open], each = size)
      matrix(with_seed(block, weigh_particles(object, given, own, TRUE))$log_weight, size)
    })
  })
  # Without all of its parents, a formula's column is a number like any other, and has a density.
  loose <- Filter(function(rule) {
    rule$column %in% columns && !all(rule$parents %in% columns) && rule$grid[["step"]] > 0 &&
      (rule$total || !is.null(rule[["stand_in"]]))
  }, exact_formulas(object$layer))
  heights <- unlist(heights, use.names = FALSE) - log(object$layer$lawful) +
    pools_log_prob(object$layer$pools, values)
  for (rule in loose) {
    heights <- heights - log(rule$grid[["step"]]) * holds_number(rule, values)
  }
  unknown <- is.na(x[, !allows_missing(links, dimension(object))[columns], drop = FALSE])
  replace(heights, rowSums(unknown) > 0, NA)
}

# The log of the mean weight for each of `n` rows. `weigh(open, block)` gives a column of log
# weights for each of the rows that are still `open`.
log_mean_weights <- function(n, weigh) {
  top <- rep(-.Machine$double.xmax, n)
  sums <- squares <- tried <- double(n)
  open <- seq_len(n)
  for (block in seq_len(most_margin_blocks)) {
    logs <- weigh(open, block)
    highest <- pmax(top[open], apply(logs, 2, max))
    weights <- exp(logs - rep(highest, each = nrow(logs)))
    kept <- exp(top[open] - highest)
    sums[open] <- sums[open] * kept + colSums(weights)
    squares[open] <- squares[open] * kept^2 + colSums(weights^2)
    top[open] <- highest
    tried[open] <- tried[open] + nrow(logs)
    open <- open[which(sums[open]^2 <= margin_worth * squares[open])]
    if (length(open) == 0) break
  }
  top + log(sums / tried)
}
