# Learners (see learn-learners.R) that wrap glmnet, ranger and the user's own functions.

# Models that only R can evaluate.
is_foreign <- function(model) {
  !is.null(model) && model$kind %in% c("forest", "user", "function")
}

foreign_log_ratio <- function(model, x, rows) {
  if (is.null(model) || length(rows) == 0) {
    return(double(length(rows)))
  }
  evaluate <- switch(model$kind, forest = forest_log_ratio, user = user_log_ratio, model$evaluate)
  evaluate(model, x, rows)
}

learn_lasso <- function(samples, splits) {
  lapply(splits, function(split) {
    features <- plain_features(split$features)
    if (feature_count(features) > 0 && can_stop_early(samples, split)) {
      fit_lasso(samples, split, features)
    }
  })
}

# The lasso on the features and on the products of pairs of the first 40, with the penalty that
# does best on the watched rows.
fit_lasso <- function(samples, split, features) {
  paired <- seq_len(min(40, feature_count(features)))
  pairs <- rbind(sequence(paired), rep(paired, paired))
  terms <- rbind(cbind(rbind(seq_len(feature_count(features)), 0L), pairs), 0L)
  expand <- function(rows) {
    values <- core_feature_matrix(features, samples$x, rows)
    cbind(values, values[, pairs[1, ], drop = FALSE] * values[, pairs[2, ], drop = FALSE])
  }
  most <- max(2000, 2e7 %/% ncol(terms))
  train <- thin_rows(samples, split$train, most)
  valid <- thin_rows(samples, split$valid, most)
  design <- expand(train)
  if (all(design == rep(design[1, ], each = nrow(design)))) {
    return(NULL)
  }
  y <- samples$y[train]
  path <- glmnet::glmnet(
    design, cbind(1 - y, y), "binomial",
    weights = samples$weights[train], nlambda = 40, lambda.min.ratio = 0.003
  )
  prior <- prior_log_odds(samples, train)
  coefficients <- rbind(path$a0 - prior, as.matrix(path$beta), deparse.level = 0)
  scores <- cbind(1, expand(valid)) %*% coefficients
  losses <- balanced_loss(scores, samples$y[valid], samples$weights[valid])
  best <- unname(coefficients[, which.min(losses)])
  new_polynomial(cbind(0L, terms)[, best != 0, drop = FALSE], best[best != 0], features)
}

forest_input <- function(features, x, rows) {
  values <- core_feature_matrix(features, x, rows)
  colnames(values) <- paste0("feature", seq_len(ncol(values)))
  values
}

learn_forest <- function(samples, splits) {
  lapply(splits, function(split) {
    features <- plain_features(split$features)
    if (feature_count(features) == 0) {
      return(NULL)
    }
    y <- samples$y[split$rows]
    forest <- ranger::ranger(
      x = forest_input(features, samples$x, split$rows), y = factor(y), probability = TRUE,
      case.weights = samples$weights[split$rows], num.trees = 300, oob.error = FALSE,
      num.threads = thread_count(), verbose = FALSE
    )
    list(
      kind = "forest", columns = columns_read(features), features = stored_features(features),
      forest = forest$forest, prior = prior_log_odds(samples, split$rows)
    )
  })
}

forest_log_ratio <- function(model, x, rows) {
  check_installed("ranger", "A discriminator made with `classifier = \"forest\"`")
  votes <- predict(
    model$forest, forest_input(model$features, x, rows),
    seed = 1, num.threads = thread_count(), verbose = FALSE
  )$predictions
  # Half a vote each way keeps a unanimous forest's odds finite.
  half_vote <- 0.5 / model$forest$num.trees
  unname(log(votes[, "1"] + half_vote) - log(votes[, "0"] + half_vote)) - model$prior
}

learn_user <- function(samples, splits, classifier) {
  lapply(splits, function(split) {
    rows <- split$rows
    weights <- balancing_weights(samples$y[rows], samples$weights[rows])
    frame <- user_input(samples$x, rows, samples$schema)
    list(
      kind = "user", columns = seq_len(ncol(samples$x)), schema = samples$schema,
      fit = call_user("fit", classifier$fit(frame, samples$y[rows], weights / mean(weights))),
      predict = classifier$predict
    )
  })
}

# Labels arrive as factors with the same levels in every call.
user_input <- function(x, rows, schema) {
  frame <- decode_frame(x[rows, , drop = FALSE], schema)
  for (j in which(vapply(frame, is.character, TRUE))) {
    frame[[j]] <- factor(frame[[j]], schema$columns[[j]]$labels)
  }
  frame
}

call_user <- function(name, expr) {
  withCallingHandlers(expr, error = function(error) {
    abort("The classifier's ", code(name), " function failed: ", conditionMessage(error))
  })
}

user_log_ratio <- function(model, x, rows) {
  probs <- call_user("predict", model$predict(model$fit, user_input(x, rows, model$schema)))
  fault <- if (!is.numeric(probs) || length(probs) != length(rows)) {
    describe(probs)
  } else if (anyNA(probs) || any(probs < 0 | probs > 1)) {
    describe(as.double(probs[is.na(probs) | probs < 0 | probs > 1][1]))
  }
  if (!is.null(fault)) {
    abort(
      "The classifier's `predict` function must return a probability from 0 to 1 for each of ",
      count_of(length(rows), "row"), ", not ", fault, "."
    )
  }
  clamp(stats::qlogis(as.double(probs)), 15)
}
