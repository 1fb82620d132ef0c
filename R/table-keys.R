# Columns that name rows or clusters. They are left out of the schema, and draws get new values. A
# key has its `name`, its `place` among the columns, an empty `prototype`, and the number after
# which new ones `start`.

# A cluster is one of many groups, each small.
least_groups <- 30
most_group_rows <- 25

# Reads the user's table and design. Returns its `schema`, `values`, `weights`, `units` and `keys`.
read_keyed_table <- function(x, weights, cluster, declared, min_count, min_rows, na.rm) {
  seek <- is.null(cluster) && min_count > 1
  cluster <- if (!isFALSE(cluster)) cluster
  design <- read_design(x, weights, cluster)
  table <- read_table(design$x, "x", min_rows, most_labels = Inf)
  # Dates are drawn whole, and a date with a fraction falls on the day of its whole part.
  for (j in which(table$schema$kinds == "date")) {
    table$values[, j] <- floor(table$values[, j])
  }
  if (check_flag(na.rm) && anyNA(table$values)) {
    rows <- stats::complete.cases(table$values)
    check_row_count(sum(rows), min_rows, "x", "complete row")
    design <- read_design(take_rows(design$x, rows), design$weights[rows], design$cluster[rows])
    table$values <- table$values[rows, , drop = FALSE]
  }
  names <- table$schema$names
  eligible <- is.data.frame(x) & !names %in% unlist(lapply(declared, all.vars))
  keys <- which(eligible & min_count > 1)
  keys <- Filter(function(j) is_row_key(table, j), keys)
  table$units <- row_units(table$values, table$schema, design$cluster)
  group <- if (seek) c(find_named_cluster(table, keys), find_cluster(table, keys))[1]
  if (!is.null(group)) {
    named <- eligible[group] && names_groups(table, group)
    inform(
      "Column ", code(names[group]), " tells apart many small groups of rows that share precise ",
      "values, so it was taken as the `cluster`", if (named) " and gets new values",
      ". Use `cluster = FALSE` if the rows are independent."
    )
    ids <- table$values[, group]
    table$units <- ifelse(is.na(ids), -seq_along(ids), rank_values(ids))
    table$units <- number_groups(table$units)
    aliases <- Filter(function(j) {
      is_named_as_key(names[j]) && max(rank_values(table$values[, j])) > 0.9 * max(table$units) &&
        max(rowsum(+!duplicated(table$values[, c(group, j)]), table$units)) == 1
    }, which(eligible))
    keys <- union(keys, c(if (named) group, aliases))
  }
  keys <- utils::head(keys, length(names) - 1)
  if (length(keys) > 0) {
    table$values <- table$values[, -keys, drop = FALSE]
    table$schema <- drop_columns(table$schema, keys)
  }
  keys <- c(names[keys], if (is_column_name(cluster) && is.data.frame(x)) cluster)
  shown <- setdiff(fill_names(given_names(x), table_width(x)), if (is_column_name(weights)) weights)
  table$keys <- lapply(shown[shown %in% keys], function(name) {
    column <- .subset2(x, match(name, fill_names(names(x), length(x))))
    new_key(column, name, match(name, shown))
  })
  c(table, list(weights = design$weights))
}

drop_columns <- function(schema, columns) {
  for (part in c("names", "given", "columns", "kinds")) {
    schema[[part]] <- schema[[part]][!seq_along(schema[[part]]) %in% columns]
  }
  schema
}

is_named_as_key <- function(name) {
  grepl("(^|[^a-z])(id|key|no|nr)$|^id[^a-z]|^(seqno?|rownames|subject|patient)$", tolower(name)) ||
    grepl("[a-z](Id|ID)$", name)
}

is_whole <- function(x) {
  all(x == round(x), na.rm = TRUE)
}

# Whole numbers that never repeat, where chance would have made several do so. A count along which
# other columns change smoothly, such as a year, is a variable, unless its name says otherwise.
is_row_key <- function(table, j) {
  x <- table$values[, j]
  if (table$schema$kinds[j] != "number" || anyNA(x) || !is_whole(x) || anyDuplicated(x)) {
    return(FALSE)
  }
  if (is_named_as_key(table$schema$names[j])) {
    return(TRUE)
  }
  timed <- grepl("year|month|week|day|time|age|^.$", tolower(table$schema$names[j]))
  if (timed || length(x) < 50 || sum(diff(sort(x)) == 1) < max(20, length(x) / 5)) {
    return(FALSE)
  }
  rows <- order(x)[spaced_rows(length(x), 2000)]
  least <- max(0.15, 4 / sqrt(length(rows)))
  others <- setdiff(which(!is_discrete(table$schema)), j)
  !any(vapply(others, function(k) is_smooth(table$values[rows, k], least), NA))
}

# Whether neighbours' ranks have a correlation above `least`.
is_smooth <- function(x, least) {
  ranks <- rank(x, na.last = NA)
  ranks <- ranks - mean(ranks)
  sum(ranks[-1] * ranks[-length(ranks)]) > least * sum(ranks^2)
}

# The column, or NULL, that is named as a key, and that only some rows share.
find_named_cluster <- function(table, keys) {
  named <- setdiff(which(vapply(table$schema$names, is_named_as_key, NA)), keys)
  Find(function(j) {
    counts <- tabulate(rank_values(table$values[, j]))
    length(counts) >= max(least_groups, nrow(table$values) / 2) && max(counts) > 1 &&
      is_whole(table$values[, j])
  }, named)
}

# The column, or NULL, that parts the rows into many small groups, within which some numbers are
# constant that tell most of the groups apart: a patient's id, beside the exact age at entry.
find_cluster <- function(table, keys) {
  first <- which(!duplicated(table$units))
  columns <- setdiff(seq_along(table$schema$kinds), keys)
  columns <- Filter(function(j) anyDuplicated(table$values[, j]) > 0, columns)
  if (length(first) < 1.5 * least_groups || length(columns) < 2) {
    return(NULL)
  }
  values <- table$values[first[seq_len(min(length(first), 1e5))], columns, drop = FALSE]
  ranks <- vapply(seq_along(columns), function(j) rank_values(values[, j]), integer(nrow(values)))
  groups <- apply(ranks, 2, max)
  rows <- colSums(ranks > 0)
  kinds <- table$schema$kinds[columns]
  named <- vapply(table$schema$names[columns], is_named_as_key, NA)
  candidates <- which(
    groups >= least_groups & rows >= 1.3 * groups & (named | rows <= most_group_rows * groups) &
      rows > nrow(ranks) / 2 & !kinds %in% c("date", "datetime")
  )
  candidates <- intersect(order(!named, -groups, kinds != "label"), candidates)
  search <- list(first = candidates, second = candidates, children = which(groups <= rows / 1.2))
  found <- core_find_followers(ranks, search, new_job("Looking for clusters"))
  for (k in unique(found[1, ])) {
    group <- ranks[, candidates[k]]
    leaders <- match(seq_len(max(group)), group)
    # A number that only restates the column, as in other units, is no measurement of its groups.
    fixed <- Filter(function(j) !is_smooth(ranks[leaders, j], 0.9), found[2, found[1, ] == k])
    apart <- function(columns) mean(!duplicated(ranks[leaders, columns, drop = FALSE]))
    numbers <- fixed[!kinds[fixed] %in% category_kinds]
    # With no name for its groups, a table must show that they are many and their values precise.
    precise <- if (names_groups(table, columns[candidates[k]])) {
      length(numbers) > 0 && (named[candidates[k]] || apart(fixed) > 0.7)
    } else {
      length(leaders) >= 100 && mean(tabulate(group) > 1) > 0.5 &&
        max(vapply(numbers, apart, 0), 0) > 0.9
    }
    if (precise) {
      return(columns[candidates[k]])
    }
  }
}

# Whether the column of a cluster holds its name, and not one of its measurements.
names_groups <- function(table, j) {
  x <- sort(unique(table$values[, j]))
  table$schema$kinds[j] == "label" || is_named_as_key(table$schema$names[j]) ||
    (is_whole(x) && mean(diff(x) == 1) > 0.5 && x[1] %in% 0:1)
}

# New numbers start past the next power of ten, so they are neither real nor tell the largest.
new_key <- function(column, name, place) {
  numeric <- is.numeric(column) && !is.object(column)
  start <- if (numeric) 10^ceiling(log10(max(column, 0, na.rm = TRUE) + 1)) else 0
  prototype <- if (is.factor(column)) factor() else if (!is.numeric(column)) "" else 0
  if (numeric && is.integer(column) && start <= 1e9) {
    prototype <- 0L
  }
  list(name = name, place = place, prototype = prototype[0], start = start * (start < 1e15))
}

# A table of draws with its keys.
add_keys <- function(draws, keys) {
  if (length(keys) == 0) {
    return(draws)
  }
  columns <- as.list(draws)
  for (key in keys) {
    new <- key$start + seq_len(nrow(draws))
    text <- if (!is.numeric(key$prototype)) sprintf("new%.0f", new)
    new <- switch(class(key$prototype),
      factor = factor(text, text), character = text, integer = as.integer(new), new
    )
    columns <- append(columns, stats::setNames(list(new), key$name), key$place - 1)
  }
  frame <- list2DF(columns)
  if (inherits(draws, "data.table")) {
    return(data.table::as.data.table(frame))
  }
  `class<-`(frame, class(draws))
}

# The user's table without a layer's keys.
drop_keys <- function(x, keys) {
  if (length(keys) == 0) x else take_columns(x, !names(x) %in% vapply(keys, .subset2, "", "name"))
}
