# The default proposal of fit_classifier_density(): a product over blocks of columns, each with an
# ensemble of latent class models. It works in its own coordinates; see proposal-coordinates.R.

# `folds` gives each row's fold. Returns two distributions: `trial` has not been fitted to fold 1,
# and `final` averages over the folds that time allowed.
fit_proposal <- function(x, schema, folds) {
  levels <- label_counts(schema) + 2 * (schema$kinds == "logical")
  fit_in <- function(coordinates, z, groups) {
    splits <- make_splits(z, folds)
    blocks <- fit_blocks(groups, levels, splits)
    versions <- list(
      trial = lapply(blocks, average_folds, 1), final = lapply(blocks, finish_block, z)
    )
    lapply(versions, function(blocks) {
      new_distribution(c(coordinates, list(blocks = blocks)), schema, "discern_proposal")
    })
  }
  coordinates <- standard_coordinates(x, schema)
  z <- to_coordinates(x, coordinates)
  groups <- find_blocks(z, levels)
  plain <- fit_in(coordinates, z, groups)

  # Other axes are worth a second fit if they set many columns free.
  numbers <- which(levels == 0)
  apart <- numbers %in% unlist(groups[lengths(groups) <= 6])
  coordinates$rotation <- find_rotation(z[folds != 1, numbers, drop = FALSE], numbers, apart)
  if (is.null(coordinates$rotation)) {
    return(plain)
  }
  z <- to_coordinates(x, coordinates)
  groups <- find_blocks(z, levels)
  if (length(groups) < length(numbers) / 3) {
    return(plain)
  }
  fits <- list(plain, fit_in(coordinates, z, groups))
  scores <- lapply(fits, function(fit) mean(log_density(fit$trial, x[folds == 1, , drop = FALSE])))
  fits[[which.max(scores)]]
}

# A small table holds out each fold in turn, and a large one only the first.
make_splits <- function(x, folds) {
  some <- function(rows, most) {
    x[if (length(rows) > most) sample(rows, most) else rows, , drop = FALSE]
  }
  small <- nrow(x) <= 5000 && length(x) <= 250000 && ncol(x) <= 200
  lapply(if (small) seq_len(max(folds)) else 1, function(fold) {
    list(train = some(which(folds != fold), 50000), valid = some(which(folds == fold), 10000))
  })
}

fit_blocks <- function(groups, levels, splits) {
  few_lone <- sum(lengths(groups) == 1) <= 3
  blocks <- lapply(groups, function(columns) {
    ensemble <- length(columns) > 1 || (few_lone && levels[columns] == 0)
    fit_block(columns, levels, splits, ensemble)
  })
  # Few rows can hide many weak links, which together are worth a joint model.
  if (length(groups) == 1 || nrow(splits[[1]]$train) > 2000 || length(levels) > 100) {
    return(blocks)
  }
  whole <- list(fit_block(seq_along(levels), levels, splits, TRUE))
  if (held_out_score(whole, splits) > held_out_score(blocks, splits)) whole else blocks
}

held_out_score <- function(blocks, splits) {
  job <- new_job("Evaluating")
  sum(vapply(seq_along(splits), function(fold) {
    model <- list(blocks = lapply(blocks, average_folds, fold))
    sum(core_proposal_log_density(model, splits[[fold]]$valid, job))
  }, 0))
}

# The block's `columns`, and its `members` for each fold. Independent columns always keep a small
# share, so that a row far from every class still has the margins' heavy tails.
fit_block <- function(columns, levels, splits, ensemble) {
  labels <- columns[levels[columns] > 0]
  block <- list(numbers = setdiff(columns, labels), labels = labels, levels = levels[labels])
  bent <- lapply(splits, function(split) fit_margins(split$train, block, bent = TRUE))
  members <- Map(function(split, margins) {
    list(c(margins, independent_class(block, split$train)))
  }, splits, bent)
  if (ensemble) {
    share <- 1 / (nrow(splits[[1]]$train) + 10)
    members <- Map(function(joint, independent) {
      c(weigh_members(joint, 1 - share), weigh_members(independent, share))
    }, fit_ensemble(block, splits, bent), members)
  }
  list(columns = block, members = members)
}

fit_margins <- function(x, block, bent) {
  scores <- if (bent && length(block$numbers) > 0) stats::qnorm((seq_len(nrow(x)) - 0.5) / nrow(x))
  core_fit_margins(x, block, as.double(scores), new_job("Fitting margins"))
}

independent_class <- function(block, x) {
  dim <- length(block$numbers)
  tables <- Map(function(j, levels) {
    log((tabulate(x[, j], levels) + 0.5) / (nrow(x) + levels / 2))
  }, block$labels, block$levels)
  list(
    weights = 1, means = double(dim), factors = c(diag(dim)), log_tables = as.double(unlist(tables))
  )
}

average_folds <- function(block, used) {
  members <- unlist(block$members[used], recursive = FALSE)
  c(block$columns, list(members = weigh_members(members, 1 / length(used))))
}

# Averaging over folds smooths a block, unless it is only a Gaussian or a table of labels. One of
# those is quicker to evaluate when it is fitted once, to all rows.
finish_block <- function(block, x) {
  simple <- function(members) length(members) == 1 && all(members[[1]]$knot_counts == 2)
  if (!all(vapply(block$members, simple, NA))) {
    return(average_folds(block, seq_along(block$members)))
  }
  columns <- block$columns
  member <- c(fit_margins(x, columns, bent = FALSE), independent_class(columns, x))
  c(columns, list(members = list(member)))
}

#' @export
log_density.discern_proposal <- function(object, x) {
  z <- to_coordinates(x, check_coordinates(object))
  core_proposal_log_density(object, z, new_job("Evaluating")) + log_jacobian(object)
}

#' @export
draw.discern_proposal <- function(object, n, ...) {
  z <- core_proposal_draws(object, n, dimension(object), new_seed(), new_job("Drawing"))
  from_coordinates(z, check_coordinates(object))
}
