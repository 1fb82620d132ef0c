# Drawing rows from a model that has a `generator` and its `map` to the data's margins.

draw_cells <- function(model, n, seed = new_seed()) {
  cells <- core_gan_draw(model$generator, model$design, n, seed, new_job("Drawing"))
  if (!core_all_finite(cells$numbers)) {
    abort("Training diverged: the generator's draws are not finite. Lower `learning_rate`.")
  }
  cells
}

# Adds the generator to the model, with the shares of its levels and its margins matched to the
# data's on `n` draws.
calibrate_generator <- function(model, generator, n) {
  model$generator <- generator
  if (!model$design$residual) {
    return(model)
  }
  seed <- new_seed()
  cells <- draw_cells(model, n, seed)
  passes <- if (n > 10000) 4 else 0
  has_levels <- length(model$design$levels) > 0
  for (pass in seq_len(passes * has_levels)) {
    model$generator <- shift_logits(model, cells)
    cells <- draw_cells(model, n, seed)
  }
  model$map <- match_margins(cells, model$coding)
  if (length(model$coding$relations) == 0 && length(model$coding$orderings) == 0) {
    return(model)
  }
  # Draws that break the rules are dropped, so it is the others that must match the data.
  for (pass in 0:passes) {
    kept <- keeps_rules(decode_cells(cells, model$coding, model$map), model$coding)
    if (pass == 0 && mean(kept) < 0.05) {
      model$coding <- waive_rules(model$coding)
    }
    if (mean(kept) < 0.05 || mean(kept) > 0.995) break
    model$map <- match_margins(cell_rows(cells, kept), model$coding)
    if (has_levels && pass < passes) {
      model$generator <- shift_logits(model, cell_rows(cells, kept))
      cells <- draw_cells(model, n, seed)
    }
  }
  model
}

# Moves the biases of the levels, which end the parameters, towards the data's shares.
shift_logits <- function(model, cells) {
  design <- model$design
  drawn <- unlist(lapply(seq_along(design$levels), function(f) {
    tabulate(cells$levels[, f] + 1, design$levels[f])
  }))
  shift <- log((nrow(cells$levels) * exp(design$log_shares) + 1) / (drawn + 1))
  generator <- model$generator
  biases <- length(generator$parameters) - length(shift) + seq_along(shift)
  generator$parameters[biases] <- generator$parameters[biases] + shift / design$logit_gain
  generator
}

# `n` rows that keep the rules, meet the condition `given`, and pass the `refiner`, if any.
draw_rows <- function(model, n, refiner = NULL, given = NULL) {
  most <- max(5e5 %/% model$coding$width, 5000)
  job <- new_job("Drawing")
  filled <- tried <- eligible <- 0
  while (filled < n) {
    rate <- if (tried > 0) (filled + 1) / tried else if (is.null(refiner)) 1 else refiner$acceptance
    size <- min(most, ceiling(1.05 * (n - filled) / rate) + 16)
    values <- decode_cells(draw_cells(model, size), model$coding, model$map)
    kept <- which(keeps_rules(values, model$coding) & meets_condition(values, given))
    tried <- tried + size
    eligible <- eligible + length(kept)
    check_not_too_rare(eligible, tried, given)
    if (!is.null(refiner)) {
      kept <- refine_rows(values, kept, refiner)
    }
    kept <- kept[seq_len(min(length(kept), n - filled))]
    if (length(kept) == n) {
      return(values[kept, , drop = FALSE])
    }
    if (filled == 0) {
      rows <- matrix(NA_real_, n, ncol(values))
    }
    rows[filled + seq_along(kept), ] <- values[kept, , drop = FALSE]
    filled <- filled + length(kept)
    job$progress(filled / n)
  }
  rows
}

# A list of `columns`, and of the encoded `values` that each may take.
check_given <- function(given, schema) {
  if (length(given) == 0) {
    return(NULL)
  }
  columns <- match(names(given), schema$names)
  if (!is.list(given) || length(columns) != length(given) || any(lengths(given) == 0)) {
    abort_expected("given", "a named list of values, such as `list(sex = \"female\")`", given)
  }
  if (anyNA(columns)) {
    abort("`given` names ", name_columns(names(given)[is.na(columns)]), ", which the table lacks.")
  }
  values <- Map(function(value, name, description) {
    if (!holds_categories(description)) {
      abort(
        "`given` is for factors, characters and logicals, but column ", code(name), " holds ",
        kind_words[[description$kind]], "."
      )
    }
    codes <- encode_column(plain_column(value, name, "given"), description, name, "given")
    unseen <- description$kind == "label" & codes %in% 0
    if (any(unseen)) {
      abort(
        "`given` asks for ", describe(as.character(value[unseen])), " in column ", code(name),
        ", which no training row has."
      )
    }
    codes
  }, given, names(given), schema$columns[columns])
  list(columns = columns, values = values)
}

meets_condition <- function(values, given) {
  Reduce(`&`, Map(function(j, allowed) values[, j] %in% allowed, given$columns, given$values), TRUE)
}

check_not_too_rare <- function(eligible, tried, given) {
  if (tried >= 2e5 && eligible < 1e-4 * tried) {
    check_intact(!is.null(given), "generator")
    abort(
      "The condition in `given` is too rare: ", format_count(eligible), " of ",
      count_of(tried, "draw"), " met it, and the limit is 1 in 10,000."
    )
  }
}
