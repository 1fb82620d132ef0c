# Conditions: classes of two columns that never meet. A class is a label, a point mass, NA, or one
# end of a number, so this covers a job that is NA under age 16, hours that are 0 without a job, and
# a carrier that never flies from an airport. A condition has two `sides`, and forbidden `cells`.

# A column's commonest values get classes of their own, and the rest share one.
most_label_classes <- 100
most_number_classes <- 12
# Each condition costs every draw some time. The best attested are kept.
most_conditions <- 100

find_condition_rules <- function(search) {
  columns <- setdiff(which(!search$constant), echoed_columns(search))
  sides <- Filter(Negate(is.null), lapply(columns, class_side, search = search))
  numbers <- columns[!search$labelled[columns] & search$distinct[columns] > 2]
  if (length(sides) == 0 || length(columns) < 2) {
    return(search)
  }
  # Every pair is looked at, so a wide table shows fewer rows, and all are read only to confirm.
  work <- length(sides) * (length(sides) / 2 + 6 * length(numbers))
  rows <- spaced_rows(nrow(search$values), min(max(3e7 / work, 300), 50000))
  some <- search$values[rows, , drop = FALSE]
  classes <- vapply(sides, function(side) rule_cells(some, list(side)), integer(length(rows)))
  sizes <- vapply(sides, function(side) max(side$classes) - 1, 0)
  # One table in 100 gets a rule by chance.
  least <- (log(100) + log(max(sum(sizes)^2 - sum(sizes^2), 2) / 2)) * search$crowding
  allowed <- max(search$min_count - 1, 2)
  job <- new_job("Looking for rules")
  # An edge could have been anywhere along its number.
  least_edge <- least + least_rule_evidence * search$crowding
  edges <- core_find_edges(some[, numbers, drop = FALSE], classes, least_edge, job)
  found <- c(
    cell_conditions(core_find_empty_cells(classes, allowed, least, job), sides),
    edge_conditions(edges, numbers, sides, search)
  )
  keep_conditions(search, Filter(function(rule) !is_linked(search, rule$parents), found))
}

# Whether two columns are one, or a total definition holds them both.
is_linked <- function(search, pair) {
  holds_both <- function(rule) isTRUE(rule$total) && all(pair %in% c(rule$column, rule$parents))
  pair[1] == pair[2] || any(vapply(search$rules, holds_both, NA))
}

# Columns that only repeat what a column of codes says, whose own conditions cover them.
echoed_columns <- function(search) {
  unlist(lapply(search$rules, function(rule) {
    single <- rule$kind == "lookup" && length(rule$parents) == 1 && is.null(rule$part)
    if (single && rule$total && search$coded[rule$parents]) rule$column
  }))
}

class_side <- function(search, column) {
  x <- search$values[, column]
  if (search$labelled[column]) {
    points <- sort(unique(x))
    counts <- count_holders(match(x, points, 0L), search$units, length(points))
  } else {
    masses <- search$profiles[[column]]$masses
    points <- masses$value
    few <- search$coded[column] && length(points) <= most_number_classes
    # Other masses are mostly round numbers, which no rule is about.
    special <- few | points %in% c(0, search$codes[[column]]) | masses$share > 0.25
    counts <- masses$share * length(x) * special
  }
  commonest <- rank(-counts, ties.method = "first") <= most_label_classes
  points <- points[commonest & counts >= max(search$min_count, 5)]
  if (length(points) == 0 && !anyNA(x)) {
    return(NULL)
  }
  side <- point_side(column, points)
  present <- which(tabulate(rule_cells(search$values, list(side))) > 0)
  c(new_side(column, side$breaks, match(side$classes, present, 0L)), list(points = points))
}

new_forbidden <- function(sides, cells, evidence) {
  parents <- vapply(sides, .subset2, 0, "column")
  list(kind = "condition", parents = parents, sides = sides, cells = cells, evidence = evidence)
}

cell_conditions <- function(found, sides) {
  pairs <- split(seq_len(ncol(found)), found[1, ] * length(sides) + found[2, ])
  lapply(unname(pairs), function(k) {
    own <- sides[found[1:2, k[1]]]
    new_forbidden(own, found[3, k] + max(own[[1]]$classes) * (found[4, k] - 1), found[5, k])
  })
}

# The edges of one number and one column of classes make one condition.
edge_conditions <- function(found, numbers, sides, search) {
  pairs <- split(seq_len(ncol(found)), found[1, ] * length(sides) + found[2, ])
  lapply(unname(pairs), function(k) {
    column <- numbers[found[1, k[1]]]
    side <- sides[[found[2, k[1]]]]
    inside <- found[5, k]
    outside <- found[6, k]
    cuts <- roundest_between(pmin(inside, outside), pmax(inside, outside))
    shared <- found[7, k] >= max(search$min_count, 3)
    step <- pmax(search$profiles[[column]]$grid[["step"]], 1e-9 * abs(inside - outside))
    cuts[shared] <- (inside + sign(outside - inside) * step / 2)[shared]
    number <- new_side(column, sort(unique(cuts)))
    height <- max(number$classes)
    cells <- lapply(seq_along(k), function(e) {
      below <- seq_len(height - 1) <= match(cuts[e], number$breaks)
      levels <- which((seq_len(max(side$classes)) == found[3, k[e]]) != found[4, k[e]])
      c(outer(which(below == (outside[e] < inside[e])), height * (levels - 1), "+"))
    })
    evidence <- rep(found[8, k], lengths(cells))
    rule <- new_forbidden(list(number, side), unlist(cells), evidence)
    # The next row may well pass an edge that few rows mark.
    c(rule, list(risk = sum(!shared)))
  })
}

# Takes the forbidden cells in order of evidence, while the rows that they rule out stay few. By
# the argument of Good and Turing, about as many new rows would be ruled out.
keep_conditions <- function(search, found) {
  strength <- vapply(found, function(rule) max(rule$evidence), 0)
  found <- found[utils::head(order(-strength), 3 * most_conditions)]
  most <- length(search$rules) + most_conditions
  allowed <- dirty_rows(nrow(search$values)) / 2 + 1
  out <- logical(nrow(search$values))
  mixed <- shuffle_columns(search$values[spaced_rows(nrow(search$values), 2000), , drop = FALSE])
  for (rule in found) {
    if (length(search$rules) == most) break
    cells <- unique(rule$cells[order(-rule$evidence)])
    cells <- cells[!are_implied(cells, rule, search$rules, mixed)]
    if (length(cells) == 0) next
    places <- match(rule_cells(search$values, rule$sides), cells)
    costs <- tabulate(places[!out], length(cells))
    risk <- sum(rule$risk) / 2
    kept <- cumsum(costs) + risk <= allowed
    # A cell that has dirty rows must be one in which many were due.
    due <- rule$evidence[match(cells, rule$cells)]
    kept <- kept & tabulate(places, length(cells)) <= pmin(due / 20, 5 + due / 400)
    if (any(kept)) {
      out <- out | places %in% which(kept)
      allowed <- allowed - sum(costs[kept]) - risk
      rule <- c(rule[c("kind", "parents", "sides")], list(cells = as.integer(cells[kept])))
      search <- add_rule(search, rule)
    }
  }
  search
}

# Each column in an order of its own.
shuffle_columns <- function(values) {
  for (j in seq_len(ncol(values))) {
    values[, j] <- values[order(fixed_uniforms(nrow(values), j)), j]
  }
  values
}

# For each of a condition's `cells`, whether the `rules` on the same two columns already reject
# nearly all of the `mixed` rows in it.
are_implied <- function(cells, rule, rules, mixed) {
  same <- Filter(function(other) setequal(c(other$column, other$parents), rule$parents), rules)
  if (length(same) == 0) {
    return(FALSE)
  }
  places <- match(rule_cells(mixed, rule$sides), cells)
  passing <- Reduce(`&`, lapply(same, keeps_rule, mixed))
  tabulate(places[passing], length(cells)) <= 0.02 * tabulate(places, length(cells))
}

keeps_condition <- function(rule, values) {
  lawful <- replace(rep(TRUE, 1 + prod(side_sizes(rule$sides))), 1 + rule$cells, FALSE)
  lawful[1L + rule_cells(values, rule$sides)]
}

# "never `age` below 15.5 with `job` other than NA", for each set of classes that go together.
describe_forbidden <- function(rule, schema) {
  classes <- arrayInd(sort(rule$cells), side_sizes(rule$sides))
  firsts <- split(classes[, 1], classes[, 2])
  blocks <- unique(firsts)
  parts <- vapply(utils::head(blocks, 3), function(first) {
    second <- as.integer(names(firsts))[vapply(firsts, identical, NA, first)]
    paste(
      unlist(Map(describe_classes, rule$sides, list(first, second), list(schema))),
      collapse = " with "
    )
  }, "")
  more <- if (length(blocks) > 3) paste(length(blocks) - 3, "more such")
  paste("never", paste(c(parts, more), collapse = "; nor "))
}

describe_classes <- function(side, set, schema) {
  show <- function(x) vapply(x, format_value, "", schema$columns[[side$column]])
  name <- code(schema$names[side$column])
  if (!is.null(side$points)) {
    own <- side$classes[c(2 * seq_along(side$points), length(side$classes))]
    negated <- side$classes[1] %in% set
    listed <- c(show(side$points), "NA")[own > 0 & own %in% set != negated]
    return(paste(c(name, if (negated) "other than", enumerate(listed, "or")), collapse = " "))
  }
  low <- c(NA, side$breaks)[set[c(TRUE, diff(set) > 1)]]
  high <- c(side$breaks, NA)[set[c(diff(set) > 1, TRUE)]]
  paste(name, enumerate(paste0(
    ifelse(is.na(low), "", paste("from", show(low))), ifelse(is.na(low + high), "", " and "),
    ifelse(is.na(high), "", paste("below", show(high)))
  ), "or"))
}
