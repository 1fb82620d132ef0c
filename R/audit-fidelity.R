# How like the real rows the synthetic ones are, as a whole and for the user's models. `tables` is
# from read_audit_tables(). Each function returns a `check`, perhaps with a `table` of its details.

audit_distance <- function(tables) {
  compare <- function(real, fake) {
    sides <- lapply(list(real, fake), function(table) decode_frame(table$values, tables$schema))
    clustered <- anyDuplicated(real$units) || anyDuplicated(fake$units)
    discern(
      sides[[1]], sides[[2]], weights = list(real$weights, fake$weights),
      cluster = if (clustered) list(real$units, max(real$units) + fake$units)
    )
  }
  result <- compare(if (is.null(tables$test)) tables$train else tables$test, tables$synthetic)
  fresh <- if (!is.null(tables$test)) compare(tables$test, tables$train)
  tv <- result$estimate[["tv"]]
  # Fresh rows differ only if the split was not at random, or by chance.
  apart <- !is.null(fresh) && fresh$p.value < 0.01
  excess <- tv - if (apart) fresh$estimate[["tv"]] else 0
  se <- if (apart) sqrt(result$se[["tv"]]^2 + fresh$se[["tv"]]^2) else 0
  if (result$p.value > 2 * stats::pnorm(-3)) {
    excess <- 0
  }
  check <- new_check("fidelity", "tv", tv, fresh$estimate[["tv"]], excess, se)
  list(check = check, table = subgroups(result))
}

audit_columns <- function(tables) {
  train <- tables$train
  labelled <- is_discrete(tables$schema)
  gaps <- function(other) {
    if (is.null(other)) {
      return(matrix(NA_real_, 5, length(labelled)))
    }
    vapply(seq_along(labelled), function(j) column_gap(train, other, j, labelled[j]), double(5))
  }
  own <- gaps(tables$synthetic)
  fresh <- gaps(tables$test)
  stretch <- worst_of(length(labelled))
  check <- function(measure, k) {
    worst <- which.max(own[k, ] - pmax(3 * stretch * own[k + 1, ], 0.02))
    new_check(
      "fidelity", measure, max(own[k, ]), max(fresh[k, ]), own[k, worst],
      stretch * own[k + 1, worst]
    )
  }
  list(
    check = rbind(check("margins", 1), check("missing", 3)),
    table = data.frame(
      variable = tables$schema$names, distance = own[1, ], fresh = fresh[1, ],
      missing_train = colMeans(is.na(train$values) * train$weights),
      missing_synthetic = own[5, ], missing_test = fresh[5, ]
    )
  )
}

# For column j of two tables: their distance and a third of what chance allows; the same for their
# shares of NA; and the second's share of NA.
column_gap <- function(a, b, j, labelled) {
  levels <- sort(unique(c(a$values[, j], b$values[, j])))
  masses <- lapply(list(a, b), function(table) {
    weights <- table$weights
    places <- c(match(table$values[, j], levels, length(levels) + 1L), seq_len(length(levels) + 1))
    as.vector(rowsum(c(weights / sum(weights), double(length(levels) + 1)), places))
  })
  absent <- vapply(masses, function(mass) mass[length(mass)], 0)
  shares <- Map(function(mass, gone) mass[seq_along(levels)] / max(1 - gone, 1e-12), masses, absent)
  noise <- sqrt(sum(1 / pmax(c(a$size, b$size) * (1 - absent), 1)))
  gap <- shares[[1]] - shares[[2]]
  spreads <- sqrt((shares[[1]] + shares[[2]]) / 2)
  c(
    if (labelled) {
      c(sum(abs(gap)) / 2, noise * (0.4 * sum(spreads) / 3 + 0.4))
    } else {
      c(max(abs(cumsum(gap)), 0), 0.6 * noise)
    },
    abs(diff(absent)), sqrt(max(mean(absent) * (1 - mean(absent)), 0) * (1 / a$size + 1 / b$size)),
    absent[2]
  )
}

audit_rules <- function(tables) {
  train <- tables$train
  profiles <- profile_table(train$values, tables$schema, units = train$units)
  found <- find_table_rules(train$values, tables$schema, train$units, profiles, NULL, 3)
  layer <- count_broken_rows(list(rules = Filter(Negate(is_residual), found)), train$values)
  broken <- lapply(tables[c("synthetic", "train", "test")], function(table) {
    if (!is.null(table)) broken_rows(layer, table$values)
  })
  flags <- function(name) seq_len(nrow(tables[[name]]$values)) %in% unlist(broken[[name]])
  shares <- function(name) {
    lengths(broken[[name]])[seq_along(layer$rules)] / NROW(tables[[name]]$values)
  }
  # The training rows chose the rules, so new rows break each about once more.
  expected <- mean(flags("train")) + length(layer$rules) / train$size
  fresh <- if (is.null(tables$test)) expected else mean(flags("test"))
  check <- share_check(
    "fidelity", "rules", flags("synthetic"), min(fresh, 1), c(tables$test$size, train$size)[1]
  )
  table <- cbind(
    tabulate_rules(layer$rules, tables$schema)[1:2], synthetic = shares("synthetic"),
    fresh = shares("test")
  )
  list(
    check = replace(check, "fresh", if (is.null(tables$test)) NA_real_ else fresh),
    table = `rownames<-`(table[order(-table$synthetic), ], NULL)
  )
}

first_equal_rows <- function(...) {
  core_first_equal_rows(core_stack_rows(list(...)), new_job("Looking for equal rows"))
}

audit_distinct <- function(tables) {
  real <- first_equal_rows(rbind(tables$train$values, tables$test$values))
  own <- first_equal_rows(tables$synthetic$values)
  size <- min(length(real), length(own))
  # The expected share of distinct rows among `size` of them (rarefaction).
  rarefied <- function(first) {
    counts <- tabulate(first)
    sum(1 - stats::dhyper(0, counts, length(first) - counts, size)) / size
  }
  fresh <- rarefied(real)
  se <- sqrt(2 * fresh * max(1 - fresh, 0) / size)
  new_check("fidelity", "distinct", mean(!duplicated(own)), fresh, fresh - rarefied(own), se, 0.01)
}

audit_coverage <- function(tables, space) {
  # Real rows are thinned by their weights, to the population that the synthetic rows stand for.
  space <- Map(space, names(space), f = function(points, name) {
    weights <- tables[[name]]$weights[attr(points, "rows")]
    chances <- weights / stats::quantile(weights, 0.95)
    kept <- stats::runif(nrow(points)) <= chances | rank(-chances, ties.method = "first") <= 10
    points[kept, , drop = FALSE]
  })
  size <- min(vapply(space, nrow, 0L), most_queries)
  some <- lapply(space, random_rows, size)
  radii <- nearest_rows(some$train, some$train, 6)$distance
  covered <- lapply(
    some[-2], function(points) mean(nearest_rows(some$train, points)$distance <= radii)
  )
  # A fresh row is among the five nearest with a chance of 1 - 2^-5. Neighbours share their luck.
  fresh <- c(covered$test, 1 - 2^-5)[1]
  se <- sqrt(8 * max(fresh * (1 - fresh), 0.03) / size)
  new_check("fidelity", "coverage", covered$synthetic, covered$test, fresh - covered$synthetic, se)
}

audit_models <- function(tables, models) {
  models <- if (inherits(models, "formula") || is.function(models)) list(models) else models
  usable <- function(model) is.function(model) || (inherits(model, "formula") && length(model) == 3)
  if (!is.null(models) && (!is.list(models) || !all(vapply(models, usable, NA)))) {
    abort_expected("models", "a list of two-sided formulas and functions", models)
  }
  if (length(models) == 0) {
    return(NULL)
  }
  names <- fill_model_names(models)
  table <- do.call(rbind, unname(Map(models, names, f = function(model, name) {
    fits <- lapply(c("train", "synthetic", "test"), fit_audited_model, model, name, tables)
    terms <- rownames(fits[[1]])
    own <- lapply(fits, function(fit) fit[match(terms, rownames(fit)), , drop = FALSE])
    data.frame(
      model = name, term = terms, real = own[[1]][, 1], real_se = own[[1]][, 2],
      synthetic = own[[2]][, 1], synthetic_se = own[[2]][, 2],
      overlap = interval_overlap(own[[1]], own[[2]]), fresh = interval_overlap(own[[1]], own[[3]]),
      row.names = NULL
    )
  })))
  z <- abs(table$synthetic - table$real) / sqrt(table$real_se^2 + table$synthetic_se^2)
  # A coefficient that the synthetic rows cannot give is as bad as a wrong one.
  z[is.na(table$synthetic) & !is.na(table$real)] <- Inf
  average <- function(x) if (!all(is.na(x))) mean(x, na.rm = TRUE)
  check <- new_check(
    "utility", "overlap", average(table$overlap), average(table$fresh), max(z, 0, na.rm = TRUE),
    worst_of(length(z))
  )
  list(check = check, table = table)
}

fill_model_names <- function(models) {
  texts <- vapply(seq_along(models), function(k) {
    if (is.function(models[[k]])) paste("model", k) else deparse1(models[[k]])
  }, "")
  if (is.null(names(models))) texts else ifelse(nzchar(names(models)), names(models), texts)
}

# A matrix of estimates and standard errors, with no rows if there is no such table.
fit_audited_model <- function(arg, model, name, tables) {
  table <- tables[[arg]]
  if (is.null(table)) {
    return(matrix(NA_real_, 0, 2))
  }
  data <- decode_frame(table$values, tables$schema)
  withCallingHandlers(
    {
      fit <- if (is.function(model)) model(data) else fit_formula_model(model, data, table$weights)
      estimates <- stats::coef(fit)
      cbind(estimates, sqrt(diag(as.matrix(stats::vcov(fit))))[names(estimates)])
    },
    error = function(error) {
      abort("The model ", code(name), " failed on ", code(arg), ": ", conditionMessage(error))
    }
  )
}

fit_formula_model <- function(formula, data, weights) {
  data[] <- lapply(data, function(column) if (is.character(column)) factor(column) else column)
  response <- eval(formula[[2]], data, environment(formula))
  binary <- length(unique(stats::na.omit(response))) == 2 &&
    (!is.numeric(response) || all(response %in% c(0, 1, NA)))
  family <- if (!binary) "gaussian" else if (all(weights == 1)) "binomial" else "quasibinomial"
  do.call(stats::glm, list(formula, family, data, weights))
}

interval_overlap <- function(a, b) {
  halves <- stats::qnorm(0.975) * cbind(a[, 2], b[, 2])
  shared <- pmin(a[, 1] + halves[, 1], b[, 1] + halves[, 2]) -
    pmax(a[, 1] - halves[, 1], b[, 1] - halves[, 2])
  unname(shared * rowSums(1 / halves) / 4)
}
