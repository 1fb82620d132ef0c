# Ways to pick some of a table's rows that leave R's random stream alone.

# At most `most` row numbers, evenly spaced.
spaced_rows <- function(rows, most) {
  if (rows <= most) seq_len(rows) else round(seq(1, rows, length.out = most))
}

# The same uniform numbers on every call, so that a result is a function of the data alone.
fixed_uniforms <- function(count, stream) {
  stats::pnorm(core_normal_draws(count, stream, new_job("Drawing")))
}

# Priority sampling: takes `size` items, heavy ones surely, with weights that keep sums unbiased.
priority_sample <- function(weights, size) {
  if (length(weights) <= size) {
    return(list(items = seq_along(weights), weights = weights))
  }
  # Thinning twice must not meet the same numbers twice.
  priority <- weights / fixed_uniforms(length(weights), 1e5 + length(weights))
  place <- length(weights) - size
  threshold <- sort.int(priority, partial = place)[place]
  items <- which(priority > threshold)
  kept <- pmax(weights[items], threshold)
  list(items = items, weights = kept / sum(kept))
}
