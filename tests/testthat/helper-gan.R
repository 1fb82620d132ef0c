bare_control <- function(...) {
  settings <- list(
    loss = "minimax", updates = "simultaneous", optimizer = "sgd", penalty = 0,
    transform = "none", keep = "last", refine = FALSE
  )
  do.call(gan_control, modifyList(settings, list(...)))
}

# A short run, for tests of what any fit must do.
quick_gan <- function(x, steps = 150, ..., seed = 1) {
  withr::with_seed(seed, fit_gan(x, steps = steps, hidden = 16, control = gan_control(...)))
}

quick_draws <- function(x, n = 4000, ...) {
  draws <- simulate(quick_gan(x, refine = FALSE, keep = "last", ...), n, seed = 1)
  `attr<-`(draws, "seed", NULL)
}

coding_of <- function(x, min_count = 3) {
  table <- c(read_fit_table(x, min_count = min_count, search = FALSE), min_count = min_count)
  fit_coding(table, seq_along(table$units), "auto")
}
