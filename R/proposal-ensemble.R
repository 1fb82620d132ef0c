# The model of one block of columns: an average of latent class models.
#
# Models with ever more classes are fitted to each fold's training rows, under straight and under
# bent margins. Stacking on the held-out rows weighs the candidates, and the folds count equally.

# `splits` is a list of list(train, valid) matrices, and `bent` has the bent margins of each.
# Returns the members of each fold.
fit_ensemble <- function(block, splits, bent) {
  straight <- lapply(splits, function(split) fit_margins(split$train, block, bent = FALSE))
  views <- if (identical(straight, bent)) list(bent) else list(bent, straight)
  candidates <- climb_classes(block, splits, views)
  stack <- stack_candidates(candidates)
  kept <- which(stack$weights > 0)
  view_of <- vapply(candidates, .subset2, 0L, "view")
  lapply(seq_along(splits), function(fold) {
    lapply(unname(split(kept, view_of[kept])), function(chosen) {
      models <- lapply(candidates[chosen], function(candidate) candidate$models[[fold]])
      c(views[[view_of[chosen[1]]]][[fold]], join_classes(models, stack$weights[chosen]))
    })
  })
}

join_classes <- function(models, weights) {
  do.call(Map, c(list(f = c), weigh_members(models, weights)))
}

weigh_members <- function(members, weights) {
  Map(function(member, weight) {
    member$weights <- weight * member$weights
    member
  }, members, weights)
}

# More classes are tried while they improve the stack, and while rows, time and memory allow. Each
# view carries its best shrinkage from one size to the next.
climb_classes <- function(block, splits, views) {
  rows <- nrow(splits[[1]]$train)
  work <- length(splits) * rows * (20 + length(block$numbers)^2 + 3 * length(block$labels))
  sizes <- c(1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135)
  memory <- length(splits) * (length(block$numbers)^2 + sum(block$levels))
  sizes <- sizes[sizes <= max(1, min(rows / 4, 3e8 / work, 5e5 / memory))]
  # See Shrinkage in src/density/latent_classes.h.
  start <- c(
    correlations = 2 + 2 * length(block$numbers), pooled = 1e-3, labels = 2, widening = 2,
    variances = 1, sliver = 1
  )
  shrinkages <- rep(list(start), length(views))
  candidates <- list()
  scores <- double()
  for (classes in sizes) {
    fitted <- fit_candidates(block, splits, views, classes, shrinkages)
    shrinkages <- lapply(fitted, .subset2, "shrinkage")
    candidates <- c(candidates, fitted)
    scores <- c(stack_candidates(candidates)$score, scores)
    if (length(scores) > 3 && scores[1] - scores[3] < 0.002) {
      break
    }
  }
  candidates
}

# A row for each shrinkage to try, the current one first. One class settles the pooled correlations.
nearby_shrinkages <- function(current, block, classes) {
  dim <- length(block$numbers)
  factors <- c(
    if (dim > 1 && classes == 1) list(pooled = dim * 4^(-2:4) / current[["pooled"]]),
    if (dim > 1 && classes > 1) list(correlations = c(1 / 4, 4, 16)),
    if (dim > 0 && classes > 1) {
      list(widening = c(1 / 3, 3), variances = c(1 / 3, 3), sliver = c(1 / 6, 3))
    },
    if (length(block$labels) > 0) list(labels = c(1 / 3, 3))
  )
  grid <- t(replicate(1 + sum(lengths(factors)), current))
  changed <- rep(match(names(factors), names(current)), lengths(factors))
  cells <- cbind(seq_along(changed) + 1, changed)
  grid[cells] <- grid[cells] * unlist(factors)
  grid
}

# For each view, a model of each fold and the log densities of all held-out rows.
fit_candidates <- function(block, splits, views, classes, shrinkages) {
  grids <- lapply(shrinkages, nearby_shrinkages, block, classes)
  view_of <- rep(seq_along(views), each = length(splits))
  trials <- Map(
    function(split, margins, grid) c(split, list(margins = margins, shrinkages = grid)),
    splits, unlist(views, recursive = FALSE), grids[view_of]
  )
  results <- core_fit_classes(block, trials, classes, new_seed(), new_job("Fitting the proposal"))
  lapply(seq_along(views), function(view) {
    folds <- results[view_of == view]
    held_out <- do.call(rbind, lapply(folds, function(fold) {
      matrix(fold$log_densities, ncol = length(fold$models))
    }))
    # Other candidates will cover a row that all of these miss, so it must not decide among them.
    floor <- stats::quantile(held_out, 0.05, names = FALSE) - 10 - length(block$numbers)
    best <- which.max(colMeans(pmax(held_out, floor)))
    list(
      view = view, shrinkage = grids[[view]][best, ], held_out = held_out[, best],
      models = lapply(folds, function(fold) fold$models[[best]])
    )
  })
}

# EM for the weights of a mixture of the candidates. Stopping early keeps them spread, and slight
# ones are dropped on the way.
stack_candidates <- function(candidates) {
  held_out <- do.call(cbind, lapply(candidates, .subset2, "held_out"))
  held_out <- pmax(held_out, -1e100)
  top <- held_out[cbind(seq_len(nrow(held_out)), max.col(held_out, "first"))]
  densities <- exp(held_out - top) + 1e-30
  weights <- rep(1, ncol(densities))
  for (step in 1:60) {
    weights <- weights * drop(crossprod(densities, 1 / (densities %*% weights))) / nrow(densities)
    if (step == 55) weights[weights < 0.02] <- 0
  }
  list(weights = weights, score = mean(top + log(densities %*% weights)))
}
