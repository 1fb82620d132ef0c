# A learner takes the samples, a list of splits (see two-samples.R) and the features, and returns a
# model for each split. A model is a list with its `kind` and the `columns` that it reads, or NULL
# where nothing was learned. It gives log(p / q), whatever the sizes of the two samples.

model_log_ratio <- function(model, x, rows, job) {
  if (is.null(model)) {
    return(double(length(rows)))
  }
  check_intact(is.list(model) && is.character(model$kind) && length(model$kind) == 1, "models")
  switch(model$kind,
    polynomial = core_predict_logistic(model, x, rows, job),
    network = core_predict_mlp(model, x, rows, job),
    trees = bag_log_ratio(model$bag, x, rows),
    radial = model_log_ratio(
      model$inner, core_row_radii(model, x, rows, job), seq_along(rows), job
    ),
    forest = forest_log_ratio(model, x, rows),
    user = user_log_ratio(model, x, rows),
    check_intact(FALSE, "models")
  )
}

learn_logistic <- function(samples, splits, features) {
  shapes <- shape_features(samples$x, splits[[1]]$rows, features)
  orders <- c(integer(feature_count(features)), rep_len(shape_orders, feature_count(shapes)))
  features <- Map(cbind, features, shapes)
  most <- max(2000, min(50000, 5e6 %/% max(1, feature_count(features))))
  row_sets <- lapply(splits, function(split) thin_rows(samples, split$rows, most))
  release_memory(samples)
  job <- new_job("Picking terms")
  fits <- core_fit_logistic(samples$x, samples$y, features, orders, row_sets, job)
  lapply(fits, function(fit) new_polynomial(fit$terms, fit$coefficients, features))
}

# `terms` has three rows: the features whose product each term is, then zeros.
new_polynomial <- function(terms, coefficients, features) {
  used <- setdiff(terms, 0L)
  if (length(used) == 0) {
    return(NULL)
  }
  terms[] <- match(terms, used, 0L)
  features <- select_features(features, used)
  list(
    kind = "polynomial", columns = columns_read(features), features = features, terms = terms,
    coefficients = coefficients
  )
}

# `columns` lists, for each split, the columns to learn from.
learn_network <- function(samples, splits, features, columns = every_column(samples, splits)) {
  tasks <- Map(function(split, columns) {
    features <- features_of(features, columns)
    if (feature_count(features) > 0 && can_stop_early(samples, split)) {
      most <- max(2000, min(3e5, 1e7 %/% feature_count(features)))
      train <- thin_rows(samples, split$train, most)
      list(
        features = features, train = train, valid = thin_rows(samples, split$valid, most %/% 10),
        options = network_options(length(train), feature_count(features))
      )
    }
  }, splits, columns)
  wanted <- lengths(tasks) > 0
  release_memory(samples)
  networks <- core_fit_mlp(samples$x, samples$y, tasks[wanted], new_seed(), new_job("Training"))
  tasks[wanted] <- Map(function(task, network) {
    features <- task$features
    list(kind = "network", columns = columns_read(features), features = features, network = network)
  }, tasks[wanted], networks)
  tasks
}

# A few inputs are likely to matter, and get depth for fine detail. Of many, most are likely noise.
network_options <- function(rows, inputs) {
  few <- inputs <= 4
  batch_size <- if (rows < 10000) 64 else if (rows < 50000) 128 else 256
  check_every <- min(200, max(10, ceiling(rows / batch_size)))
  list(
    hidden = rep(if (rows < 10000) 32L else 64L, if (few) 4 else 3),
    batch_size = batch_size, check_every = check_every, max_steps = 120 * check_every,
    patience = 10, learning_rate = if (few || rows >= 10000) 0.007 else 0.01, weight_decay = 0.02,
    input_penalty = if (few) 0 else 0.35 / sqrt(rows) * min(1, inputs / 10)
  )
}

# With `start`, a model for each split, the trees learn only what those have missed. `...` goes to
# fit_boost(). Trees that find something are grown again on the split's spares, to be averaged.
learn_trees <- function(samples, splits, columns = every_column(samples, splits),
                        start = vector("list", length(splits)), ...) {
  y <- as.double(samples$y)
  levels <- label_counts(samples$schema)
  Map(function(split, columns, start) {
    if (!can_stop_early(samples, split)) {
      return(NULL)
    }
    release_memory(samples)
    offset <- prior_log_odds(y[split$rows]) +
      model_log_ratio(start, samples$x, seq_along(y), new_job("Predicting"))
    grow <- function(part) {
      fit_boost(samples$x, y, levels, part$train, part$valid, offset, columns, ...)
    }
    release_memory(samples)
    first <- grow(split)
    found <- first$rounds > 0 && (first$losses[1] - first$loss) * length(split$valid) > 1
    spares <- if (found || length(split$valid) < 200) split$spares
    bag <- c(list(first), lapply(spares, grow))
    gain <- Reduce(`+`, lapply(bag, .subset2, "gain"))
    if (any(gain > 0)) list(kind = "trees", columns = which(gain > 0), bag = bag)
  }, splits, columns, start)
}

bag_log_ratio <- function(bag, x, rows) {
  check_intact(is.list(bag) && length(bag) > 0, "bag")
  total <- 0
  for (trees in bag) {
    total <- total + predict_boost(trees, x, rows)
  }
  total / length(bag)
}

every_column <- function(samples, splits) {
  rep(list(seq_len(ncol(samples$x))), length(splits))
}

# The columns that a logistic model reads, and those in which it has left something to find.
screen_columns <- function(samples, split, logistic) {
  job <- new_job("Screening columns")
  rows <- thin_rows(samples, split$rows, 1e5)
  log_ratios <- model_log_ratio(logistic, samples$x, rows, job)
  margins <- core_screen_columns(samples$x, samples$y, rows, log_ratios, job)
  columns <- sort(union(logistic$columns, which(margins > 0)))
  # With nothing significant, the best lead is followed: held-out rows will judge it.
  if (length(columns) > 0) columns else which(margins == max(margins))
}

# The members of "auto", each a list with a model for each split. A member is left out where it
# has too few rows to learn from, or so many rows or columns that the others do its job for less.
learn_auto <- function(samples, splits, features) {
  logistic <- learn_logistic(samples, splits, features)
  screened <- Map(function(split, model) screen_columns(samples, split, model), splits, logistic)
  rows <- length(splits[[1]]$rows)
  narrowed <- mean(lengths(screened)) < 0.75 * ncol(samples$x)
  members <- list(
    logistic = logistic,
    logistic_radial = if (rows >= 100) learn_radial(samples, splits, features),
    boost_residual = if (rows >= 40) learn_trees(samples, splits, start = logistic),
    boost_screened = if (rows >= 40 && rows < 1e5) {
      learn_trees(samples, splits, screened, leaves = 24, min_leaf = 5, bins = 255)
    },
    mlp_screened = if (rows >= 60 && narrowed && max(lengths(screened)) <= 500) {
      learn_network(samples, splits, features, screened)
    },
    mlp = if (rows >= 60 && feature_count(features) <= (if (narrowed) 300 else 1000)) {
      learn_network(samples, splits, features)
    }
  )
  members[lengths(members) > 0]
}
