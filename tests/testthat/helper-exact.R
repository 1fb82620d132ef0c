# Pairs of mixtures with their crossings, TV, KL and JS, computed at 50 digits.
read_mixture_pairs <- function(path = testthat::test_path("fixtures", "mixture_pairs.csv")) {
  table <- utils::read.csv(path, colClasses = "character")
  lapply(split(table, table$name), function(row) {
    numbers <- function(...) scan(text = row[[paste0(...)]], quiet = TRUE)
    side <- function(name) {
      gaussian_mixture(numbers(name, "_mean"), numbers(name, "_sd"), numbers(name, "_weight"))
    }
    list(
      p = side("p"), q = side("q"), crossings = numbers("crossings"),
      p_wins_leftmost = as.logical(row$p_wins_leftmost),
      tv = numbers("tv"), kl = numbers("kl"), js = numbers("js")
    )
  })
}

random_mixture <- function(k, spread = 3, equal_sd = FALSE) {
  sd <- if (equal_sd) 1 else exp(stats::rnorm(k, sd = 0.7))
  gaussian_mixture(stats::rnorm(k, sd = spread), sd, stats::runif(k, 0.1, 1))
}

# The log density of a univariate mixture in plain R.
reference_log_density <- function(mixture, x) {
  terms <- vapply(seq_along(mixture$mean), function(j) {
    log(mixture$weights[j]) + stats::dnorm(x, mixture$mean[j], mixture$sd[j], log = TRUE)
  }, x)
  dim(terms) <- c(length(x), length(mixture$mean))
  top <- terms[cbind(seq_along(x), max.col(terms, "first"))]
  top + log(rowSums(exp(terms - top)))
}

# One of R's own families as a distribution(), known only by its log density.
named_distribution <- function(name, ..., support = NULL) {
  density <- match.fun(paste0("d", name))
  distribution(function(x) density(x, ..., log = TRUE), support = support)
}
