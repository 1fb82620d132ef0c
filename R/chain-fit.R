# Fitting the chain. A chain is a distribution of class `discern_chain` with
#   links        see chain-links.R
#   regressions  for each number, its proposal (src/chain/proposal.h)
#   classes      latent class models of blocks of links (src/chain/classes.h)
#   factors      for each link, its `classifier`, the `weights` that average it with the class
#                models, and its held-out `log_density`
#   layer        see table-layer.R, and chain-rules.R for its `correction`
# A fit with classifiers holds only its own `factors` and `layer`, and the rest in its `$proposal`.

# A random sample of a larger table is used.
most_chain_rows <- 100000
most_chain_cells <- 3e6

# How much work a table gets; see Effort in src/chain/link.h. Time is to grow no faster than the
# cells, so bagging goes to small tables, and trees and networks for the proposal to conditional
# densities. The numbers were chosen on the tables of bench/chain.R.
chain_effort <- function(rows, links, classify) {
  modelled <- Filter(function(link) link$modelled && !is_shut(link), links)
  numbers <- sum(!vapply(modelled, .subset2, NA, "is_label"))
  # A number asks several questions of each row, and has regressions besides.
  work <- rows * max(1, length(modelled) + 5 * numbers)
  lone <- length(modelled) <= 2 && !all(vapply(links, .subset2, NA, "modelled"))
  bags <- if (work <= 2.5e5 || rows <= 50 || lone) 5 else 1
  list(
    bags = bags, folds = if (bags > 1 || rows < 2000) 5 else 10,
    parents = max(20, 40000 %/% length(links)), regressors = 24, additive_rows = 8000,
    network_steps = min(30000, 2000 + 3 * rows), network_width = 64,
    regression_rounds = if (lone) 2000 else 0, regression_rate = 0.05,
    regression_leaves = min(max(round(sqrt(rows) / 2), 4), 48),
    rounds = if (classify) 1000 else 0, leaves = 48, rate = 0.2, ridge = if (rows <= 1000) 2 else 5,
    class_work = 3e8, trial_class_work = if (rows <= 300) 3e8 else 1e7
  )
}

# `table` is from read_fit_table(). With a `response`, the chain is that column's given the others.
# Returns the chain without classifiers, and the `factors` that have them.
fit_chain <- function(table, classify = TRUE, response = NULL) {
  layer <- table$layer
  schema <- table$schema
  size <- min(nrow(table$coded), most_chain_rows, most_chain_cells %/% ncol(table$coded))
  rows <- sample.int(nrow(table$coded), size)
  x <- unname(table$coded[rows, , drop = FALSE])
  x[is.na(x)] <- NA
  weights <- if (is.null(table$weights)) rep(1, size) else table$weights[rows]
  units <- number_groups(table$units[rows])

  columns <- setdiff(layer$free, response)
  if (length(columns) > 1) {
    columns <- columns[
      order_columns(x[, columns], is_discrete(schema)[columns], schema$names[columns])
    ]
  }
  # Where rules settle every column, the first is modelled all the same, and then overwritten.
  if (length(c(columns, response)) == 0) columns <- 1L
  links <- do.call(c, lapply(c(columns, response), function(j) {
    worth <- row_worth(x[, j], weights, units)
    rule <- Find(function(rule) rule$column == j, reduced_formulas(layer))
    profile <- if (is.null(rule)) layer$profiles[[j]]
    own <- column_links(x[, j], weights, profile, j, schema$kinds[j], worth)
    own[[1]]$stand_in <- rule$stand_in
    lapply(own, replace, "modelled", is.null(response) || j == response)
  }))
  values <- to_links(links, x)
  evidence <- link_evidence(links, values)
  effort <- chain_effort(size, links, classify)
  parents <- choose_parents(links, evidence, effort$parents)
  links <- Map(links, parents, seq_along(links), f = function(link, own, j) {
    c(link, list(parents = own, related = sum(evidence[j, own] > 1)))
  })
  links <- arrange_all_labels(links, values, schema)
  task <- list(
    weights = weights / mean(weights), folds = deal_units(units, effort$folds),
    second_folds = deal_units(units, effort$folds),
    worths = vapply(links, .subset2, 0, "worth"),
    axis_costs = lapply(links, function(link) as.double(link[["costs"]])),
    blocks = if (max(units) >= 2 * effort$folds) find_blocks(links, evidence, size) else list(),
    effort = effort, seed = new_seed()
  )
  links <- lapply(links, function(link) link[!names(link) %in% c("costs", "worth")])
  fitted <- core_fit_chain(links, to_links(links, x), task, new_job("Fitting the chain"))
  chain <- new_distribution(list(
    links = links, regressions = fitted$regressions, classes = fitted$classes,
    factors = fitted$plain, layer = layer, nobs = nrow(table$coded),
    held_out = sum(task$folds <= effort$bags)
  ), schema, "discern_chain")
  list(proposal = chain, factors = fitted$factors, layer = layer)
}

arrange_all_labels <- function(links, values, schema) {
  values <- utils::head(values, 2 * ordering_rows)
  lapply(seq_along(links), function(j) {
    link <- links[[j]]
    if (!link$is_label || is_gate(link) || length(link$values) < 3 || length(link$parents) == 0 ||
          isTRUE(schema$columns[[link$column]]$ordered)) {
      return(link)
    }
    parents <- lapply(utils::head(link$parents, 3), function(k) {
      list(is_label = links[[k]]$is_label, codes = values[, k])
    })
    sorted <- arrange_labels(link, values[, j], parents)
    link$values <- link$values[sorted]
    link$shares <- cumsum(c(0, diff(link$shares)[sorted]))
    link
  })
}

# How many independent rows one row of a column is worth: the inverse of Kish's design effect, for
# the weights and for the correlation of its ranks within clusters.
row_worth <- function(x, weights, units) {
  worth <- effective_count(weights) / length(x)
  if (max(units) == length(x)) {
    return(worth)
  }
  ranks <- rank(replace(x, is.na(x), Inf))
  ranks <- ranks - mean(ranks)
  worth * min(1, (sum(ranks^2) + 1) / (sum(rowsum(ranks, units)^2) + 1))
}
