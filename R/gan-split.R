# The three parts of a GAN's table. The networks and trees learn from `train`; `tune` chooses among
# what they learn; and `test` chooses nothing, so that it can judge the result. A part has the
# `values`, `coded` values, `weights` and `units` of its rows, which are in random order. A unit is
# in one part.

# More held-out rows would not change a choice, and more training rows would hardly be seen.
most_held_rows <- 3000
most_training_rows <- 200000
# As a share of the rows. To hold out a larger unit could leave little to train on.
largest_held_unit <- 0.2

# With under 10 units, or no `holdout`, there is only `train`. `fitted` is the numbers of the
# table's rows that are not test rows.
split_table <- function(table, holdout) {
  count <- max(table$units)
  large <- tabulate(table$units) > largest_held_unit * length(table$units)
  place <- rank(sample.int(count) + count * large)[table$units]
  share <- min(holdout, most_held_rows / length(place))
  held <- if (count >= 10 && holdout > 0) pmax(round(share * count * c(1, 2) / 3), 2) else c(0, 0)
  part <- findInterval(place, cumsum(held), left.open = TRUE)
  rows <- split(seq_along(place), factor(part, 0:2, c("test", "tune", "train")), drop = TRUE)
  parts <- lapply(rows, function(rows) {
    table_rows(table, rows[sample.int(length(rows), min(length(rows), most_training_rows))])
  })
  c(parts, list(fitted = which(part > 0)))
}

# A few numbers that tell one split from another, and nothing of any row: the sizes of the parts,
# and how the ranks of the first training rows' sums go with their random order.
mark_split <- function(parts) {
  sums <- rowSums(head_rows(parts$train, 1000)$values, na.rm = TRUE)
  sizes <- c(length(parts$test$units), length(parts$tune$units), length(parts$fitted))
  c(sizes, sum(sin(seq_along(sums)) * rank(sums)))
}

table_rows <- function(table, rows) {
  list(
    values = table$values[rows, , drop = FALSE], coded = table$coded[rows, , drop = FALSE],
    weights = table$weights[rows], units = table$units[rows]
  )
}

head_rows <- function(part, n) {
  table_rows(part, seq_len(min(n, nrow(part$values))))
}

join_rows <- function(parts) {
  field <- function(name) lapply(parts, .subset2, name)
  list(
    values = core_stack_rows(field("values")), weights = unlist(field("weights")),
    units = unlist(field("units"))
  )
}
