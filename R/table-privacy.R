# `min_count`: what fewer units than that hold is neither stored nor replayed. Profiles and rules
# see to their own parts. Here the rows that a generator learns from lose their lone numbers, their
# rare text, and the links between a rare label and the rest of its row.

# The label that stands for all the rare ones of a column of text.
other_label <- "(other)"
# A factor with more rare levels than this is free text, and its levels are no public list.
most_rare_levels <- 20
# Rare labels keep their link to the other columns, as one group, only if this many units hold them.
least_linked_pool <- 10

# The number of that label in column j, if it has it.
other_code <- function(schema, j) {
  which(schema$columns[[j]]$labels == other_label)
}

hide_lone_values <- function(x, units, min_count) {
  if (min_count == 1) x else core_hide_lone_values(as_core_column(x, units = units), min_count)
}

label_holders <- function(table, j) {
  x <- table$values[, j]
  shared <- max(table$units) < length(x)
  size <- length(table$schema$columns[[j]]$labels)
  count_holders(replace(x, is.na(x), 0), if (shared) table$units, size)
}

# Takes rare text out of the schema, and notes the columns in which it became the `other` label. A
# column that too few units have any value in becomes NA.
pool_rare_text <- function(table, min_count) {
  for (j in which(table$schema$kinds != "label" & is.na(colSums(table$values)))) {
    if (length(unique(table$units[!is.na(table$values[, j])])) < min_count) {
      table$values[, j] <- NA
    }
  }
  table$other <- integer()
  for (j in which(table$schema$kinds == "label")) {
    description <- table$schema$columns[[j]]
    refuse_identifiers(table$values[, j], table$schema$names[j])
    rare <- label_holders(table, j) < min_count
    levels <- description$attributes$levels
    # Value labels are a public list, as a few rare levels are.
    rare <- rare & !description$labels %in% as_utf8(
      c("", names(description$attributes[["labels"]]))
    )[-1]
    if (sum(rare) > if (is.null(levels)) 0 else most_rare_levels) {
      before <- description$labels
      common <- function(text) if (!is.null(text)) text[as_utf8(text) %in% before[!rare]]
      description$labels <- union(before[!rare], other_label)
      description$attributes$levels <- if (!is.null(levels)) union(common(levels), other_label)
      description$attributes$contrasts <- NULL
      description$spellings <- common(description$spellings)
      codes <- match(replace(before, rare, other_label), description$labels)
      table$values[, j] <- codes[table$values[, j]]
      table$schema$columns[[j]] <- description
      table$other <- c(table$other, j)
    }
  }
  check_label_counts(table$schema, "x")
  table
}

are_identifiers <- function(labels) {
  counts <- tabulate(labels)
  sum(counts > 0) > 50 && sum(counts == 1) > 0.9 * sum(counts)
}

# Drawing such a column could only hand out the names that are in the data.
refuse_identifiers <- function(x, name) {
  if (are_identifiers(x)) {
    counts <- tabulate(x)
    abort(
      "Column ", code(name), " of `x` has ", format_count(length(counts)), " distinct labels in ",
      count_of(sum(counts), "row"), ", so draws would repeat its identifiers. Drop it, or pool ",
      "its rare values."
    )
  }
}

# Returns the safe `values`, and a pool for each column with rare labels. A generator sees a pool's
# `members` as the one label `stand_in`. A draw of that label becomes a member with the chance
# `share`, and each member is then as likely as another. Label 0, which stands for text that the
# schema lacks, is never drawn.
hide_rare_values <- function(table, min_count) {
  values <- table$values
  pools <- list()
  for (j in which(table$schema$kinds != "label" & min_count > 1)) {
    values[, j] <- hide_lone_values(values[, j], table$units, min_count)
  }
  for (j in which(table$schema$kinds == "label" & min_count > 1)) {
    x <- values[, j]
    is_other <- j %in% table$other
    labels <- table$schema$columns[[j]]$labels
    members <- which(if (is_other) labels == other_label else label_holders(table, j) < min_count)
    rows <- which(x %in% members)
    if (length(rows) == 0) next
    pool <- list(
      column = j, members = c(members, if (is_other) 0), stand_in = members[1], share = 1
    )
    donors <- x[!is.na(x) & !x %in% members]
    if (length(unique(table$units[rows])) < least_linked_pool && length(donors) > 0) {
      # Too few to speak of as a group: their rows take other rows' labels, and in the draws they
      # fall at random on the commonest label.
      values[rows, j] <- donors[sample.int(length(donors), length(rows), TRUE)]
      pool$stand_in <- which.max(tabulate(donors))
      pool$share <- min(length(rows) / sum(values[, j] %in% pool$stand_in), 0.5)
      pool$unseen <- is_other
    }
    pools <- c(pools, list(pool))
  }
  list(values = values, pools = pools)
}

spread_pool <- function(pool, values) {
  members <- setdiff(pool$members, 0)
  if (!isTRUE(pool$unseen)) {
    rows <- which(values[, pool$column] == pool$stand_in)
    rows <- rows[stats::runif(length(rows)) < pool$share]
    values[rows, pool$column] <- members[sample.int(length(members), length(rows), TRUE)]
  }
  values
}

pools_log_prob <- function(pools, values) {
  total <- double(nrow(values))
  for (pool in pools) {
    x <- values[, pool$column]
    member <- x %in% pool$members
    total[member] <- total[member] + log(pool$share / sum(pool$members > 0))
    host <- !member & x %in% pool$stand_in
    total[host] <- total[host] + log1p(-pool$share)
  }
  total
}
