# Drawing rows from a model that has a `generator` and its `map` to the data's margins.

# Adds the generator to the model, with the shares of its levels and its margins matched to the
# data's on `n` draws.
calibrate_generator <- function(model, generator, n) {
  model$generator <- generator
  if (!model$design$residual) {
    return(model)
  }
  seed <- new_seed()
  survey <- function(lawful, match) {
    core_gan_survey(model, n, lawful, match, seed, new_job("Calibrating"))
  }
  passes <- if (n > 10000) 4 else 0
  for (pass in seq_len(passes * (length(model$design$levels) > 0))) {
    model$generator <- shift_logits(model, survey(lawful = FALSE, match = FALSE))
  }
  model$map <- survey(lawful = FALSE, match = TRUE)$map
  # Draws that break the rules are dropped, so it is the others that must match the data.
  for (pass in seq_len((passes + 1) * has_rules(model$coding))) {
    draws <- survey(lawful = TRUE, match = TRUE)
    share <- draws$kept / draws$tried
    if (pass == 1 && share < 0.05) {
      model$coding <- waive_rules(model$coding)
    }
    if (share < 0.05 || share > 0.995) break
    model$map <- draws$map
    if (pass <= passes) {
      model$generator <- shift_logits(model, draws)
    }
  }
  model
}

# Moves the biases of the levels, which end the parameters, towards the data's shares.
shift_logits <- function(model, draws) {
  design <- model$design
  shift <- log((draws$kept * design$shares + 1) / (draws$level_counts + 1))
  generator <- model$generator
  biases <- length(generator$parameters) - length(shift) + seq_along(shift)
  generator$parameters[biases] <- generator$parameters[biases] + shift / design$logit_gain
  generator
}

# `n` rows that keep the rules, meet the conditions `given`, and pass the `refiner`, if any.
draw_rows <- function(model, n, refiner = NULL, given = list()) {
  draws <- core_gan_rows(model, n, as.list(refiner), given, new_seed(), new_job("Drawing"))
  if (draws$filled < n) {
    check_intact(length(given) > 0, "generator")
    abort(
      "The condition in `given` is too rare: ", format_count(draws$filled), " of ",
      count_of(draws$tried, "draw"), " met it, and the limit is 1 in 10,000."
    )
  }
  draws$values
}

# For each condition, a `column` and the encoded values that are `allowed` in it.
check_given <- function(given, schema) {
  if (length(given) == 0) {
    return(list())
  }
  columns <- match(names(given), schema$names)
  if (!is.list(given) || length(columns) != length(given) || any(lengths(given) == 0)) {
    abort_expected("given", "a named list of values, such as `list(sex = \"female\")`", given)
  }
  if (anyNA(columns)) {
    abort("`given` names ", name_columns(names(given)[is.na(columns)]), ", which the table lacks.")
  }
  Map(function(value, name, column) {
    description <- schema$columns[[column]]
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
    list(column = column, allowed = codes)
  }, given, names(given), columns)
}
