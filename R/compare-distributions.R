# Two distributions on the same space.

# Checks that the densities of `p` and `q` can be compared, and returns the schema of their space.
common_schema <- function(p, q, args = c("p", "q")) {
  if (is_categorical_distribution(p) || is_categorical_distribution(q)) {
    return(pair_categories(p, q)$schema)
  }
  if (identical(p$schema, q$schema)) {
    return(p$schema)
  }
  if (dimension(p) != dimension(q)) {
    abort(
      code(args[2]), " must have ", count_of(dimension(p), "dimension"), ", as ", code(args[1]),
      " has, not ", dimension(q), "."
    )
  }
  places <- column_places(q$schema, p$schema, args[2], args[1])
  measures <- function(schema) {
    vapply(schema$columns, function(column) {
      paste(c(kind_words[[column$kind]], column$attributes$units[column$kind == "duration"]),
            collapse = " in ")
    }, "")
  }
  own <- measures(p$schema)
  other <- measures(q$schema)[places]
  j <- which(own != other)[1]
  if (!is.na(j)) {
    abort(
      "Column ", code(p$schema$names[j]), " holds ", own[j], " in ", code(args[1]), ", but ",
      other[j], " in ", code(args[2]), "."
    )
  }
  schema <- if (is.null(p$schema$given)) q$schema else p$schema
  # A label on one side only is a difference between them, so the space has both sides' labels.
  for (j in which(own == "labels")) {
    labels <- union(p$schema$columns[[j]]$labels, q$schema$columns[[places[j]]]$labels)
    schema$columns[[j]]$labels <- labels
  }
  schema
}

# Where among the columns of `schema` those of `wanted` are.
column_places <- function(schema, wanted, arg, wanted_arg) {
  header <- matrix(0, 0, length(schema$names), dimnames = list(NULL, schema$given))
  match_same_columns(header, wanted, arg, wanted_arg)
}

# The probabilities `p` and `q` of the values of two categorical distributions, and their `schema`.
pair_categories <- function(p, q) {
  if (!is_categorical_distribution(p) || !is_categorical_distribution(q)) {
    abort("`p` and `q` must both be categorical, or neither: their densities have no common scale.")
  }
  values <- list(category_values(p), category_values(q))
  named <- vapply(values, is.character, NA)
  if (!all(named) && length(p$prob) != length(q$prob)) {
    abort(
      "Without names to match by, `q` must have ", count_of(length(p$prob), "value"),
      ", as `p` has, not ", length(q$prob), "."
    )
  }
  if (!all(named)) {
    first <- if (named[2]) q else p
    return(list(
      values = category_values(first), codes = category_codes(first), schema = first$schema,
      p = unname(p$prob), q = unname(q$prob)
    ))
  }
  values <- union(values[[1]], values[[2]])
  spread <- function(prob) c(unname(prob), 0)[match(values, names(prob), length(prob) + 1)]
  schema <- describe_table(factor(values, levels = values), "p", dates = FALSE)
  list(
    values = values, codes = match(values, schema$columns[[1]]$labels), schema = schema,
    p = spread(p$prob), q = spread(q$prob)
  )
}

# log(p / q) from the two log densities. Where neither has mass, neither wins.
subtract_logs <- function(log_p, log_q) {
  ratio <- log_p - log_q
  ratio[is.nan(ratio)] <- 0
  ratio
}

# log(p / q) at rows encoded under `schema`, the result of common_schema().
pair_log_ratio <- function(p, q, x, schema) {
  if (is_categorical_distribution(p)) {
    pair <- pair_categories(p, q)
    ratio <- c(subtract_logs(log(pair$p), log(pair$q)), NA, 0)
    return(ratio[match(x, c(pair$codes, NA), length(ratio))])
  }
  at <- function(side) log_density_anywhere(side, recode_table(x, schema, side$schema, "newdata"))
  subtract_logs(at(p), at(q))
}

draw_in <- function(object, n, schema) {
  recode_table(draw(object, n), object$schema, schema, "draws")
}

# Monte Carlo takes this many draws from each side: fewer where rows are wide.
monte_carlo_size <- function(object) {
  min(1e5, ceiling(2e7 / dimension(object)))
}

# The sum of two results, which is an estimate if either is.
add_estimates <- function(a, b) {
  value <- drop_estimate(a) + drop_estimate(b)
  errors <- c(attr(a, "se"), attr(b, "se"))
  if (length(errors) == 0) value else new_estimate(value, is.finite(value) * sqrt(sum(errors^2)))
}
