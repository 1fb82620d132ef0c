random_network <- function(widths) {
  count <- sum((head(widths, -1) + 1) * widths[-1])
  list(widths = as.integer(widths), parameters = rnorm(count, sd = 1 / sqrt(max(widths))))
}

# Each layer as a matrix with a row for each input, and the biases last.
reference_layers <- function(network) {
  sizes <- (head(network$widths, -1) + 1) * network$widths[-1]
  cells <- split(network$parameters, rep(seq_along(sizes), sizes))
  Map(function(layer, width) matrix(layer, ncol = width, byrow = TRUE), cells, network$widths[-1])
}

reference_output <- function(network, x) {
  layers <- reference_layers(network)
  for (l in seq_along(layers)) {
    x <- cbind(x, 1) %*% layers[[l]]
    if (l < length(layers)) x <- pmax(x, 0.2 * x)
  }
  x
}
