# Look-ups: columns that are constant, or that one or two others settle, as a state by its city, an
# age band by the age, or a distance by both ends of the route. A look-up has `sides`, and the
# `values` of its `cells`.

# Nats by which a rule must beat chance: once in 3 million, since many are tried.
least_rule_evidence <- 15
# The share of rows in cells too rare to be stored, past which a look-up does not stand in for its
# column.
most_unlisted <- 0.05

find_lookup_rules <- function(search) {
  for (j in setdiff(which(search$constant), written_columns(search$rules))) {
    rule <- list(
      kind = "lookup", column = j, parents = integer(), sides = list(), cells = 1L,
      values = search$values[1, j], shares = 1, total = TRUE
    )
    search <- add_rule(search, rule)
  }
  parents <- which(!search$constant)
  # The fullest parents go first, and the finest, so that a city settles its state.
  absent <- round(colMeans(search$ranks == 0), 1)[parents]
  parents <- parents[order(absent, -search$distinct[parents], !search$labelled[parents])]
  search <- add_lookups(search, search$ranks, parents, parents, function(j) list(column = j))
  codes <- setdiff(which(search$coded & !search$constant), written_columns(search$rules))
  pairs <- all_pairs(utils::head(codes[order(-search$distinct[codes])], 60))
  # The pairs with the fewest cells go first, so that a route settles its distance.
  pairs <- pairs[order(search$distinct[pairs[, 1]] * search$distinct[pairs[, 2]]), , drop = FALSE]
  ranks <- search$ranks[spaced_rows(nrow(search$ranks), 3000), , drop = FALSE]
  search <- add_lookups(search, ranks, pairs[, 1], pairs[, 2], function(j) list(column = j))
  add_tiled_lookups(search)
}

all_pairs <- function(items) {
  matrix(items[which(upper.tri(diag(length(items))), arr.ind = TRUE)], ncol = 2)
}

open_children <- function(search) {
  setdiff(which(search$recurring & !search$constant), written_columns(search$rules))
}

# Keys are pairs of columns of `ranks`, equal for a single parent. `side_of` gives such a column's
# side, or just its `column` if the look-up is to choose the breaks.
add_lookups <- function(search, ranks, first, second, side_of) {
  keys <- list(first = first, second = second, children = open_children(search))
  found <- core_find_followers(ranks, keys, new_job("Looking for rules"))
  for (k in seq_len(ncol(found))) {
    sides <- lapply(unique(c(first[found[1, k]], second[found[1, k]])), side_of)
    parents <- vapply(sides, .subset2, 0, "column")
    # A pair need not be tried where one of the two came close alone.
    pairs <- paste(found[2, k], parents)
    fresh <- length(parents) == 1 || !any(pairs %in% search$followed)
    search$followed <- c(search$followed, if (length(parents) == 1) pairs)
    if (fresh && can_define(search, found[2, k], parents)) {
      # A number may settle a column by its size, as an age does, or as a code, as a postcode does.
      rule <- fit_lookup_rule(search, found[2, k], sides)
      as_code <- length(sides) == 1 && search$recurring[parents] && !search$labelled[parents]
      if (is.null(rule) && as_code) {
        rule <- fit_lookup_rule(search, found[2, k], sides, by_size = FALSE)
      }
      search <- add_rule(search, rule)
    }
  }
  search
}

# Labels that tile the plane of two numbers, such as the squares of a map. Each number is cut where
# no label lies on both sides.
add_tiled_lookups <- function(search) {
  numbers <- utils::head(which(!search$coded), 20)
  children <- Filter(function(j) search$distinct[j] %in% 4:1000, which(search$coded))
  rows <- spaced_rows(nrow(search$values), 5000)
  children <- if (length(numbers) > 1) intersect(children, open_children(search))
  for (child in utils::head(children, 10)) {
    sides <- lapply(numbers, function(j) {
      new_side(j, parting_cuts(search$values[rows, j], search$values[rows, child]))
    })
    cuts <- lengths(lapply(sides, .subset2, "breaks"))
    best <- order(-cuts)[1:2]
    if (cuts[best[2]] > 0 && can_define(search, child, numbers[best])) {
      search <- add_rule(search, fit_lookup_rule(search, child, sides[best]))
    }
  }
  search
}

parting_cuts <- function(x, labels) {
  rows <- order(x + 0 * labels, na.last = NA)
  x <- x[rows]
  labels <- number_groups(labels[rows])
  sizes <- tabulate(labels)
  turns <- replace(labels, order(labels), sequence(sizes))
  # At each place, the rows that a cut would part from most of their label.
  parted <- cumsum(sign(sizes[labels] + 1 - 2 * turns))
  low <- parted <= min(dirty_rows(length(x)), max(parted, 0) / 10)
  valley <- cumsum(c(TRUE, diff(low) != 0))
  places <- which(low & c(diff(x) > 0, FALSE) & valley > 1 & valley < max(valley))
  places <- places[order(parted[places])]
  places <- sort(places[!duplicated(valley[places])])
  roundest_between(x[places], x[places + 1])
}

# NULL unless the look-up holds in nearly all rows, and that is no chance.
fit_lookup_rule <- function(search, child, sides, by_size = TRUE) {
  y <- search$values[, child]
  free <- vapply(sides, function(side) is.null(side$breaks), NA)
  parents <- vapply(sides, .subset2, 0, "column")
  stepped <- by_size && length(sides) == 1 && free && !search$labelled[parents]
  sides[free] <- lapply(parents[free], function(j) {
    x <- search$values[, j]
    points <- sort(setdiff(x, other_code(search$schema, j)))
    if (stepped) step_side(search, j, y) else point_side(j, points, rest = 0L)
  })
  cells <- rule_cells(search$values, sides)
  keyed <- stats::complete.cases(search$values[, parents])
  judged <- keyed & !is.na(y)
  table <- tabulate_majorities(cells, y, keyed, search)
  listed <- cells %in% table$cells
  unlisted <- mean(!listed[judged])
  # A step that was put where it fits is no evidence.
  evidence <- table$evidence - if (stepped) length(table$cells) * log(length(y)) else 0
  if (evidence < least_rule_evidence * search$crowding || !isTRUE(unlisted < 0.5)) {
    return(NULL)
  }
  rule <- c(
    list(kind = "lookup", column = child, parents = parents, sides = sides),
    table[c("cells", "values", "shares")]
  )
  predicted <- look_up(rule, search$values)
  wrong <- sum(differ(predicted, y), na.rm = TRUE)
  if (wrong > min(dirty_rows(sum(judged)), 2 + 0.02 * table$minority, 0.1 * table$minority)) {
    return(NULL)
  }
  # A second parent must do what the first could not.
  for (side in sides[length(sides) > 1]) {
    alone <- majorities(rule_cells(search$values, list(side))[judged], y[judged])
    if (sum(!alone$agree) < 10 + 10 * wrong) {
      return(NULL)
    }
  }
  # Rare codes are never drawn, and pairs that are not listed are ruled out.
  codes <- all(search$coded[parents] & !search$labelled[parents])
  leeway <- if (length(sides) == 2) 1 / 4 else 1 + 2 * codes
  holes <- sum(is.na(predicted) != is.na(y) & (listed | !judged))
  rule$total <- holes <= most_holes && unlisted <= most_unlisted * leeway
  if (length(sides) == 1 || unlisted < most_unlisted) forget_unlisted(rule)
}

# The stretches of a number over which `y` keeps one value, in all but a few rows. NA is such a
# value only over ten rows or more.
step_side <- function(search, column, y) {
  rows <- which(!is.na(search$values[, column]))
  x <- search$values[rows, column]
  y <- y[rows]
  ranks <- rank_values(x)
  levels <- x[match(seq_len(max(ranks)), ranks)]
  votes <- majorities(ranks[!is.na(y)], y[!is.na(y)])
  values <- replace(rep(Inf, length(levels)), votes$groups, votes$values)
  sound <- rep(TRUE, length(levels))
  for (absent in c(TRUE, FALSE)) {
    own <- values[sound]
    runs <- replace(integer(length(sound)), sound, cumsum(c(TRUE, own[-1] != own[-length(own)])))
    holders <- c(0, count_holders(runs[ranks], search$units[rows]))[runs + 1]
    sound <- sound & holders >= if (absent) 10 * (values == Inf) else max(search$min_count, 2)
  }
  own <- values[sound]
  ends <- which(own[-1] != own[-length(own)])
  new_side(column, roundest_between(levels[sound][ends], levels[sound][ends + 1]))
}

# For each of the `groups` in order, its commonest value of `y`, and the rows that have that.
majorities <- function(groups, y) {
  levels <- unique(y)
  pairs <- groups + (max(groups, 0) + 1) * as.double(match(y, levels))
  first <- match(pairs, pairs)
  counts <- tabulate(first, length(y))
  best <- which(counts > 0)
  best <- best[order(groups[best], -counts[best], y[best])]
  best <- best[!duplicated(groups[best])]
  list(groups = groups[best], values = y[best], counts = counts[best], agree = first %in% best)
}

# The `cells` whose value enough units hold. NA is a cell's value only where nearly all agree on it.
# Rows that are not `keyed` have NA in a parent. They are no evidence, and need not agree.
tabulate_majorities <- function(cells, y, keyed, search) {
  rows <- which(cells > 0 & !is.na(y))
  votes <- majorities(cells[rows], y[rows])
  group <- match(cells[rows], votes$groups)[votes$agree]
  holders <- count_holders(group, search$units[rows][votes$agree], length(votes$groups))
  proper <- votes$groups %in% cells[keyed]
  value <- number_groups(votes$values)
  shares <- rowsum(votes$counts * proper, value)[value] / max(sum(keyed[rows]), 1)
  sizes <- tabulate(match(cells, votes$groups), length(holders))
  kept <- holders >= search$min_count & (proper | votes$counts >= sizes - most_holes)
  # Where a cell has more NA than a few strays of its value could be, the value is the stray.
  absent <- tabulate(match(cells[is.na(y)], votes$groups), length(kept))
  kept <- kept & absent < 20 * votes$counts
  empty <- setdiff(cells[is.na(y)], c(0L, votes$groups[kept]))
  enough <- count_holders(match(cells, empty, 0L), search$units, length(empty)) >= search$min_count
  absent <- tabulate(match(cells[is.na(y)], empty), length(empty))
  empty <- empty[enough & absent >= pmax(10, 0.95 * tabulate(match(cells, empty), length(empty)))]
  list(
    cells = c(votes$groups[kept], empty), values = c(votes$values[kept], rep(NA, length(empty))),
    shares = c(votes$counts[kept], double(length(empty))) / max(sum(votes$counts[kept]), 1),
    # A cell's first row is no evidence.
    evidence = -sum(((votes$counts - 1) * log(shares))[proper]),
    minority = sum(keyed[rows]) * (1 - max(shares, 0))
  )
}

# A side must not hold the points of cells that were too rare to store.
forget_unlisted <- function(rule) {
  sizes <- side_sizes(rule$sides)
  classes <- arrayInd(rule$cells, sizes)
  for (k in seq_along(sizes)) {
    used <- sort(unique(classes[, k]))
    side <- rule$sides[[k]]
    own <- match(side$classes, used, 0L)
    changes <- diff(own[-length(own)]) != 0
    rule$sides[[k]] <- new_side(side$column, side$breaks[changes], own[c(TRUE, changes, TRUE)])
    classes[, k] <- match(classes[, k], used)
    sizes[k] <- length(used)
  }
  rule$cells <- as.integer(1 + (classes - 1) %*% cumprod(c(1, sizes))[seq_along(sizes)])
  rule
}

# The table's value at each row, or NA.
look_up <- function(rule, values) {
  rule$values[match(rule_cells(values, rule$sides), rule$cells)]
}

# A row in no listed cell breaks a look-up with two sides, such as a route that does not exist. With
# one side it has a rare key, and gets the value of a key drawn at random.
restore_lookup <- function(rule, values) {
  places <- match(rule_cells(values, rule$sides), rule$cells)
  unlisted <- which(is.na(places))
  unlisted <- unlisted[stats::complete.cases(values[unlisted, rule$parents, drop = FALSE])]
  rare <- length(rule$sides) == 1 && is.null(rule$part)
  if (rare && rule$total) {
    places[unlisted] <- sample.int(length(rule$cells), length(unlisted), TRUE, rule$shares)
  }
  list(column = rule$values[places], broken = if (!rare && rule$total) unlisted)
}
