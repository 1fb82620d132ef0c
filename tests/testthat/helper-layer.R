# The poorest of generators: each free column on its own, from its margin.
independent_rows <- function(table, n) {
  layer <- table$layer
  values <- matrix(NA_real_, n, ncol(table$coded))
  for (j in layer$free) {
    knots <- layer$profiles[[j]]$margin
    values[, j] <- sample(table$coded[, j], n, TRUE)
    if (!is.null(knots)) {
      drawn <- approx(knots$prob, knots$value, runif(n), ties = "ordered")$y
      values[, j] <- snap_values(drawn, layer$profiles[[j]]$grid) + 0 * values[, j]
    }
  }
  values
}

# What the layer alone makes of such draws.
layer_draws <- function(x, n = 4000, ...) {
  table <- read_fit_table(x, residuals = TRUE, ...)
  layer <- settle_rules(table$layer, independent_rows(table, 4000))
  values <- draw_lawful(layer, n, function(n) independent_rows(table, n))
  add_keys(decode_table(values, table$schema), layer$keys)
}

found_rules <- function(x, ...) {
  table <- read_fit_table(x, ...)
  tabulate_rules(table$layer$rules, table$schema)
}
