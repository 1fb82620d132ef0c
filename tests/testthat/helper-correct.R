normal_generator <- function(width, sd = 1) {
  list(draw = function(n) matrix(rnorm(n * width, sd = sd), n), width = width)
}

# A table as the corrector takes it, with every fifth row held out.
real_rows <- function(x, ...) {
  table <- read_table(x, "x")
  list(values = table$values, schema = table$schema, held = seq_len(NROW(x)) %% 5 == 0, ...)
}
