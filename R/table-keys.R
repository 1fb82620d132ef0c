# Columns that name rows or clusters. They are left out of the schema, and draws get new values. A
# key has its `name`, its `place` among the columns, the number after which new ones `start`, and
# their `description`, or for text whether it is a `factor`.

# A cluster is one of many groups, each small. Twice as many are needed unless its column is named
# as a key, so that the regions of a country pass for none.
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
  table$units <- row_units(table$values, table$schema, design$cluster)
  names <- table$schema$names
  keys <- NULL
  if (min_count > 1 && !is.null(given_names(x))) {
    found <- find_keys(table, seek, !is.null(cluster), unlist(lapply(declared, all.vars)))
    for (note in found$notes) {
      inform(note)
    }
    table$units <- found$units
    keys <- found$keys
  }
  if (max(table$units) < min_count) {
    abort(
      "`x` has ", count_of(max(table$units), if (is.null(cluster)) "distinct row" else "cluster"),
      ", and `min_count` keeps back what fewer than ", min_count, " hold. Give more, or lower it."
    )
  }
  given <- fill_names(given_names(x), table_width(x))
  shown <- setdiff(given, if (is_column_name(weights)) weights)
  table$keys <- lapply(which(
    shown %in% c(names[keys], if (is_column_name(cluster)) cluster)
  ), function(k) {
    new_key(table_column(x, match(shown[k], given), shown[k], "x"), shown[k], k)
  })
  table$values <- if (length(keys) > 0) table$values[, -keys, drop = FALSE] else table$values
  table$schema <- drop_columns(table$schema, keys)
  c(table, list(weights = design$weights))
}

# The columns that are `keys`, the `units`, and `notes` for the user. With `seek`, a column may be
# taken as the cluster. One that a rule has `mentioned` is a key only by its name.
find_keys <- function(table, seek, clustered, mentioned = NULL) {
  names <- table$schema$names
  named <- vapply(names, is_named_as_key, NA)
  keys <- Filter(function(j) is_row_key(table, j), which(named | !names %in% mentioned))
  notes <- if (!all(named[keys])) {
    paste0(
      "Whole numbers that never repeat and bear on nothing else are keys, so draws get new values ",
      "in ", name_columns(names[keys[!named[keys]]]), ". Mention a column in `rules` to model it."
    )
  }
  units <- table$units
  group <- if (seek) c(find_named_cluster(table, keys), find_cluster(table, keys))[1]
  if (!is.null(group)) {
    ids <- table$values[, group]
    units <- number_groups(ifelse(is.na(ids), -seq_along(ids), rank_values(ids)))
  }
  if (clustered || !is.null(group)) {
    keys <- union(keys, Filter(function(j) {
      x <- table$values[, j]
      own <- x[match(units, units)]
      names_groups(table, j) && all(
        x == own, na.rm = TRUE
      ) && length(unique(own)) > 0.9 * max(units)
    }, setdiff(seq_along(names), keys)))
  }
  notes <- c(notes, if (!is.null(group)) {
    paste0(
      "Column ", code(names[group]), " tells apart many small groups of rows that share precise ",
      "values, so it was taken as the `cluster`", if (group %in% keys) " and gets new values",
      ". Use `cluster = FALSE` if the rows are independent."
    )
  })
  list(keys = utils::head(unname(keys), length(names) - 1), units = units, notes = notes)
}

drop_columns <- function(schema, columns) {
  for (part in c("names", "given", "columns", "kinds")) {
    schema[[part]] <- schema[[part]][!seq_along(schema[[part]]) %in% columns]
  }
  schema
}

is_named_as_key <- function(name) {
  words <- "seqno?|rownames?|subject|patient|person|participant|household|[pu]id|hhid|mrn"
  grepl(paste0("(^|[^a-z])(id|key|no|nr|ref)$|^id[^a-z]|^(", words, ")$"), tolower(name)) ||
    grepl("[a-z](Id|ID)$", name)
}

is_whole <- function(x) {
  all(x == round(x), na.rm = TRUE)
}

# Whole numbers that never repeat, where chance would have made several do so. A count on which
# another column depends, such as a year or a dose, is a variable, unless its name says otherwise.
is_row_key <- function(table, j) {
  x <- table$values[, j]
  known <- which(!is.na(x))
  if (table$schema$kinds[j] != "number" || !is_whole(x) || length(known) < length(x) / 2) {
    return(FALSE)
  }
  name <- table$schema$names[j]
  distinct <- !anyDuplicated(x[known])
  if (!distinct || is_named_as_key(name)) {
    return(distinct)
  }
  timed <- grepl("year|month|week|day|time|(^|[^a-z])age", tolower(name)) || name %in% letters
  if (timed || length(known) < 50 || sum(diff(sort(x)) == 1) < max(20, length(known) / 5)) {
    return(FALSE)
  }
  rows <- order(x)[spaced_rows(length(known), 2000)]
  depends <- function(y) {
    ranks <- rank(y, na.last = NA)
    trend <- sum((ranks - mean(ranks)) * seq_along(ranks)) / sqrt(sum((ranks - mean(ranks))^2))
    isTRUE(
      abs(trend) > 3.5 * length(ranks) / sqrt(12)
    ) || is_smooth(y, max(0.15, 4 / sqrt(length(ranks))))
  }
  !any(vapply(seq_len(ncol(table$values))[-j], function(k) depends(table$values[rows, k]), NA))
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
    groups >= least_groups * (2 - named) & rows >= 1.3 * groups &
      (named | rows <= most_group_rows * groups) &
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
  if (is_text(column)) {
    return(list(name = name, place = place, start = 0, factor = is.factor(column)))
  }
  description <- describe_column(column, name, "x", numbers = TRUE)
  description$attributes[["labels"]] <- NULL
  numbers <- if (description$kind == "number") as.double(column)
  start <- 10^ceiling(log10(max(numbers, 0, na.rm = TRUE) + 1))
  if (description$kind != "number" || (start > 1e9 && description$type == "integer")) {
    description <- describe_column(double(), name, "x")
  }
  list(name = name, place = place, start = start * (start <= 1e15), description = description)
}

# A table of draws with its keys.
add_keys <- function(draws, keys) {
  if (length(keys) == 0) {
    return(draws)
  }
  columns <- as.list(if (is.matrix(draws)) as.data.frame(draws) else draws)
  for (key in keys) {
    new <- key$start + seq_len(nrow(draws))
    new <- if (is.null(key$description)) sprintf("new%.0f", new) else decode_column(
      new, key$description
    )
    new <- if (isTRUE(key$factor)) factor(new, new) else new
    columns <- append(columns, stats::setNames(list(new), key$name), key$place - 1)
  }
  frame <- list2DF(columns)
  switch(table_container(draws, "x"),
    matrix = as.matrix(frame),
    data.table = data.table::as.data.table(frame),
    `class<-`(frame, class(draws))
  )
}

# The user's table without a layer's keys.
drop_keys <- function(x, keys) {
  kept <- !given_names(x) %in% vapply(keys, .subset2, "", "name")
  if (all(kept)) x else take_columns(x, kept)
}
