#' Mutual information, and a test of independence
#'
#' Estimates \eqn{I(X; Y) = E \log [p(x, y) / (p(x) p(y))]}, in nats: the Kullback-Leibler
#' divergence of the rows as they are from the same rows with `y` shuffled. It is 0 only if `x` and
#' `y` are independent, and no invertible map of either changes it.
#'
#' @section Method:
#' Numbers become normal scores of their ranks. A Gaussian mixture fitted to those has exact
#' margins, and so gives a first log ratio at rows that it has not seen. The classifier of
#' [discern()] then tells real rows from shuffled ones, with that log ratio and the two margins' log
#' densities as further columns. The estimate is the classifier's, unless the rows have no weights
#' and the mixture's is larger by half a standard error. Dependence that neither learns is missed,
#' and is not in the standard error, so estimates tend to be low, most of all past 2 nats.
#'
#' The p-value is from 999 permutations of the rows of `y`, so its least value is 0.001. It joins
#' the largest and the summed squared correlations between terms of `x` and terms of `y`: first the
#' columns, then also their squares and products, then the eigenfunctions of a kernel. It is exact
#' for independent rows. With `weights`, `cluster`, `serial` or `repeats = "weight"` it is from the
#' wild cluster bootstrap, which is right in large samples. A dependence that may rest on repeated
#' rows or on their order comes with a warning.
#'
#' @param x,y Vectors, matrices or data frames with the same number of rows, at least 10. Columns
#'   may be of any kind that [discern()] takes.
#' @param weights,cluster `NULL`, a vector with a value for each row, or the name of a column of `x`
#'   or `y`: sampling weights, and which rows belong to one person or site.
#' @inheritParams fit_discriminator
#' @return An [estimate][discern_estimate], with the attributes `"se"` and `"p.value"`.
#' @examples
#' x <- rnorm(500)
#' mutual_information(x, x^2 + rnorm(500))
#' mutual_information(iris[1:2], iris$Species)
#' @export
mutual_information <- function(x, y, weights = NULL, cluster = NULL, serial = NULL,
                               repeats = c("count", "weight")) {
  joint <- read_joint(x, y, new_sampling(weights, cluster, serial, repeats))
  fold <- deal_units(joint$units, 3)
  # Partners are drawn by weight, since a product of two weights would leave few effective rows.
  weights <- joint$weights
  pool <- list(weights = if (!is.null(weights)) weights / stats::ave(weights, fold))
  partners <- function(rows) shuffle_rows(resample_rows(pool, rows))
  partner <- unsplit(lapply(split(seq_along(fold), fold), partners), fold)
  fake <- joint$x
  fake[, !joint$in_x] <- fake[partner, !joint$in_x]
  first <- mixture_log_ratios(joint, fake, fold)
  samples <- stack_samples(cbind(joint$x, first$real), cbind(fake, first$fake), joint$schema)
  if (!is.null(first)) {
    samples$schema$columns <- c(joint$schema$columns, numeric_schema(3)$columns)
    samples$schema$kinds <- c(joint$schema$kinds, rep("number", 3))
  }
  # A row and its shuffled twin have the same `x`, so they are one unit.
  samples <- with_design(samples, rep(weights, 2), rep(joint$units, 2))
  samples$captured <- joint$captured
  result <- cross_fit_divergences(samples, cross_fit_all(samples), "kl")[1, ]
  # The mixture's own estimate is no lower bound, and a few heavy rows can carry it far off.
  if (!is.null(first) && is.null(weights)) {
    direct <- unit_mean(first$information, NULL, joint$units)
    # The correction for the fit's error is itself only roughly right.
    correction <- mean(first$information - first$real[, 1])
    direct[["se"]] <- sqrt(direct[["se"]]^2 + (correction / 2)^2)
    if (direct[["estimate"]] > result[["estimate"]] + result[["se"]] / 2) {
      result <- direct
    }
  }
  estimate <- new_estimate(result[["estimate"]], result[["se"]])
  p_value <- independence_p_value(joint)
  doubt <- if (p_value <= 0.05 && anyDuplicated(joint$units) == 0) joint_doubt(joint)
  if (!is.null(doubt)) {
    warn("`x` and `y` look dependent, but ", doubt, ".")
  }
  for_caller(structure(estimate, p.value = p_value))
}

# As find_doubt(). Neighbours raise a false alarm only if they are alike on both sides.
joint_doubt <- function(joint) {
  rows <- seq_len(nrow(joint$x))
  if (joint$repeated >= doubtful_repeats) {
    return(paste0("rows repeat", repeats_advice(joint$x, list(rows))))
  }
  alike <- function(own) neighbours_alike(rows, joint$x[, own, drop = FALSE])
  if (alike(joint$in_x) && alike(!joint$in_x)) {
    blocks <- serial_blocks(joint$x)
    joint[c("units", "captured")] <- list(c(blocks), attr(blocks, "captured"))
    if (independence_p_value(joint) > 0.05) serial_doubt
  }
}

# Both tables side by side as `x`, with numbers as normal scores, and its `schema`; which columns
# are `in_x`; and the rows' `weights`, `units`, `repeated` and `captured` (see read_samples()).
read_joint <- function(x, y, sampling) {
  given <- list(x = x, y = y)
  plain <- lapply(given, chains_as_table)
  Map(table_container, plain, names(plain))
  heights <- vapply(plain, table_height, 0L)
  if (heights[1] != heights[2]) {
    abort("`y` must have ", count_of(heights[1], "row"), ", as `x` has, not ", heights[2], ".")
  }
  named <- unlist(Filter(is_column_name, sampling[c("weights", "cluster")]))
  for (name in names(named)) {
    arg <- if (named[[name]] %in% given_names(y)) "y" else "x"
    sampling[[name]] <- design_column(given[[arg]], named[[name]], name, arg)
  }
  sampling[c("weights", "cluster")] <- lapply(sampling[c("weights", "cluster")], function(values) {
    if (!is.null(values)) list(values, values)
  })
  tables <- lapply(given, function(x) {
    if (any(given_names(x) %in% named)) take_columns(x, !given_names(x) %in% named) else x
  })
  designs <- read_designs(tables, c(FALSE, FALSE), sampling, names(given))
  parts <- Map(designs, names(given), f = function(design, arg) {
    schema <- describe_table(design$x, arg)
    list(schema = schema, values = encode_table(design$x, schema, arg))
  })
  values <- cbind(parts[[1]]$values, parts[[2]]$values)
  check_row_count(nrow(values), 2 * min_sample_rows, "x")
  join <- function(field) c(parts[[1]]$schema[[field]], parts[[2]]$schema[[field]])
  schema <- list(names = join("names"), columns = join("columns"), kinds = join("kinds"))
  serial <- isTRUE(sampling$serial) || is.null(sampling$serial) && any(vapply(given, is_series, NA))
  originals <- find_repeats(values, schema)
  units <- if (!is.null(designs[[1]]$cluster)) {
    designs[[1]]$cluster
  } else if (serial) {
    serial_blocks(values)
  } else if (sampling$repeats == "weight") {
    originals
  } else {
    seq_len(nrow(values))
  }
  check_unit_count(length(unique(units)), "x")
  for (j in which(!is_discrete(schema))) {
    values[, j] <- stats::qnorm((rank(values[, j], "keep") - 0.5) / sum(!is.na(values[, j])))
  }
  list(
    x = values, schema = schema, in_x = seq_len(ncol(values)) <= ncol(parts[[1]]$values),
    weights = designs[[1]]$weights, units = number_groups(units),
    repeated = mean(duplicated(originals)), captured = min(attr(units, "captured"), 1)
  )
}

# log p(x, y) - log p(x) - log p(y), log p(x) and log p(y) at the `real` and the `fake` rows, under
# a mixture for the complete, continuous columns that is fitted to the other folds. NULL if a side
# has no such column.
#
# At held-out rows the fit's error lowers the mean, and at its own rows it raises the mean by as
# much, so each row's `information` is the average of the two.
mixture_log_ratios <- function(joint, fake, fold) {
  used <- which(!is_discrete(joint$schema) & apply(joint$x, 2, is_continuous))
  in_x <- joint$in_x[used]
  if (all(in_x) || !any(in_x) || length(fold) < max(50, 10 * length(used))) {
    return(NULL)
  }
  real <- joint$x[, used]
  ratios <- list(real = matrix(0, length(fold), 3), fake = matrix(0, length(fold), 3))
  seen <- double(length(fold))
  for (k in 1:3) {
    out <- fold == k
    sizes <- seq_len(if (length(used) <= 10) 24 else 4)
    mixture <- fit_mixture(real[!out, ], k = sizes, weights = joint$weights[!out])
    margins <- lapply(list(which(in_x), which(!in_x)), exact_margin, object = mixture)
    logs_at <- function(x) {
      sides <- cbind(
        log_density(margins[[1]], x[, in_x, drop = FALSE]),
        log_density(margins[[2]], x[, !in_x, drop = FALSE])
      )
      cbind(clamp(log_density(mixture, x) - rowSums(sides), max_log_ratio), sides)
    }
    all <- logs_at(real)
    ratios$real[out, ] <- all[out, ]
    seen[!out] <- seen[!out] + all[!out, 1] / 2
    ratios$fake[out, ] <- logs_at(fake[out, used, drop = FALSE])
  }
  c(ratios, list(information = (ratios$real[, 1] + seen) / 2))
}

independence_p_value <- function(joint) {
  # This keeps all the permutations to about 1e10 multiplications.
  width <- sum(joint$in_x) * sum(!joint$in_x)
  rows <- utils::head(shuffle_rows(seq_len(nrow(joint$x))), max(500, min(4000, 4e6 %/% width)))
  terms <- lapply(list(joint$in_x, !joint$in_x), function(own) {
    side_terms(joint$x[rows, own, drop = FALSE], lapply(joint$schema, `[`, own))
  })
  # One seed gives every kind of term the same permutations.
  seed <- new_seed()
  shares <- c(first = 4, second = 1, kernel = 1)
  evidence <- double(shuffle_count + 1)
  for (kind in names(shares)) {
    pair <- lapply(terms, .subset2, kind)
    if (all(lengths(pair) > 0)) {
      squares <- relabelled_products(pair[[1]], pair[[2]], joint, rows, seed)^2
      statistics <- list(row_maxima(squares), rowSums(squares))
      evidence <- evidence + joint_evidence(statistics, rep(shares[[kind]], 2))
    }
  }
  tail_shares(evidence)[1]
}

# The terms of one side, of each kind.
side_terms <- function(x, schema) {
  rows <- seq_len(nrow(x))
  first <- core_feature_matrix(plain_features(design_features(x, rows, schema)), x, rows)
  first <- first[, seq_len(min(ncol(first), 100)), drop = FALSE]
  second <- cbind(first, second_order(first, most_cells = 18 * nrow(x)))
  kernel <- if (ncol(first) %in% seq_len(local_features)) kernel_terms(first)
  list(
    first = first, second = if (ncol(second) <= 40) second,
    kernel = kernel[, seq_len(min(8, ncol(kernel))), drop = FALSE]
  )
}

# The z of each product of a term of `x` and one of `y`, in a row for each relabelling.
relabelled_products <- function(x, y, joint, rows, seed) {
  job <- new_job("Shuffling rows")
  if (is.null(joint$weights) && anyDuplicated(joint$units) == 0) {
    x <- standardise_columns(x)
    return(t(core_permuted_products(x, standardise_columns(y), shuffle_count, seed, job)))
  }
  shares <- proportions(if (is.null(joint$weights)) rep(1, length(rows)) else joint$weights[rows])
  centred <- function(values) centre_columns(values, drop(crossprod(values, shares)))
  products <- centred(x)[, rep(seq_len(ncol(x)), ncol(y)), drop = FALSE] *
    centred(y)[, rep(seq_len(ncol(y)), each = ncol(x)), drop = FALSE]
  parts <- rowsum(shares * products, joint$units[rows], FALSE)
  parts <- parts * rep(1 / (sqrt(colSums(parts^2)) + 1e-12), each = nrow(parts))
  # As in term_contrast(), the variance under independence is a floor.
  expected <- outer(drop(shares %*% centred(x)^2), drop(shares %*% centred(y)^2)) * sum(shares^2)
  seen <- pmin(1, colSums((shares * products)^2) / (expected + 1e-24))
  trust <- sqrt(seen * joint$captured * (1 - 1 / nrow(parts)))
  observed <- shrink_z(colSums(parts), trust, nrow(parts))
  rbind(observed, t(core_flipped_sums(parts, shuffle_count, seed, job)))
}
