# The networks' shapes, and the call to the trainer. A model is a `schema`, a `layer` (see
# table-layer.R), a `coding` (see gan-coding.R) and a `design` (see src/gan/generator.h).

new_design <- function(coding, control) {
  layout <- coded_layout(coding)
  from_factors <- function(name) as.double(unlist(lapply(coding$factors, `[[`, name)))
  chances <- lapply(coding$factors, function(f) if (f$parent > 0) f$chances else f$shares)
  c(layout, list(
    normals = if (is.null(control$noise_dim)) layout$numbers + 2L else control$noise_dim,
    residual = control$transform == "auto", shares = from_factors("shares"),
    parents = from_factors("parent"), log_chances = log(as.double(unlist(chances))),
    sequence = if (is.null(coding$sequence)) seq_along(layout$levels) else coding$sequence,
    # Ruling a level out takes a logit far larger than any change to a number.
    logit_gain = 5
  ))
}

default_steps <- function(rows) {
  as.integer(500 * round(min(max(0.68 * rows^0.3, 4), 12)))
}

# A factor's levels past ten call for no wider layers.
default_hidden <- function(design, rows) {
  width <- design$numbers + sum(pmin(design$levels, 10))
  units <- 32 * min(max(ceiling(min(width / 32, sqrt(rows) / 20)), 2), 8)
  list(generator = rep(units, 3), discriminator = rep(units, 3))
}

# Fewer rows call for a smoother discriminator and smaller weights, or the generator copies them.
fill_control <- function(control, rows) {
  if (is.null(control$penalty)) {
    control$penalty <- if (control$loss == "wasserstein") 1 else min(5 / sqrt(rows), 0.3)
  }
  if (is.null(control$ridge)) {
    control$ridge <- if (control$transform == "auto") min(0.5 / rows, 5e-3) else 0
  }
  unclass(control)
}

network_widths <- function(design, hidden) {
  width <- design$numbers + sum(design$levels)
  list(
    generator = as.integer(c(design$normals + sum(design$levels), hidden$generator, width)),
    discriminator = as.integer(c(width, hidden$discriminator, 1))
  )
}

new_networks <- function(design, hidden, rows) {
  if (is.null(hidden)) {
    hidden <- default_hidden(design, rows)
  }
  widths <- network_widths(design, hidden)
  weights <- sum(vapply(widths, function(w) sum((utils::head(w, -1) + 1) * w[-1]), 0))
  check_limit(weights, limits$gan_weights, "`hidden` asks for", "weights")
  # A residual generator starts as its noise, which is already a Gaussian copula of the data.
  gains <- c(if (design$residual) 0.05 else 1, 0.3)
  Map(function(widths, gain) core_new_network(widths, gain, new_seed()), widths, gains)
}

resume <- function(init, model) {
  shape <- c("numbers", "levels", "normals", "residual")
  if (!identical(init$design[shape], model$design[shape])) {
    abort(
      "`init` cannot go on with this `x` and `control`: they call for networks of another shape. ",
      "The levels in use, the columns with NA, the columns that follow from others, `noise_dim` ",
      "and `transform` must stay the same."
    )
  }
  list(generator = init$generator, discriminator = init$discriminator$network)
}

check_network_size <- function(networks, batch_size) {
  units <- sum(networks$generator$widths, networks$discriminator$widths)
  check_limit(
    as.double(batch_size) * units, limits$gan_weights, "`batch_size` and `hidden` ask for",
    "units in a batch"
  )
}

# Returns the `trace` of the losses, and the `checkpoints` with their `steps`.
train_networks <- function(networks, model, train, steps, control) {
  cells <- encode_cells(
    train$coded[training_rows(train, control), , drop = FALSE], model$coding, random = TRUE
  )
  # Rows of one unit tell less than as many others, but more than one row.
  rows <- effective_count(train$weights, nrow(train$values))
  options <- fill_control(control, max(min(rows, length(unique(train$units))), rows / 10))
  options$steps <- steps
  options$reports <- unique(ceiling(steps * (seq_len(200) / 200)))
  options$checkpoints <- unique(
    ceiling(steps * c(1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1))
  )
  options$seed <- new_seed()
  run <- core_gan_train(networks, model$design, cells, options, new_job("Training"))
  losses <- matrix(run$losses, ncol = 3, byrow = TRUE)
  colnames(losses) <- c("objective", "penalty", "generator_loss")
  list(
    trace = data.frame(step = as.integer(options$reports), losses),
    checkpoints = run$checkpoints, steps = as.integer(options$checkpoints)
  )
}

# A small table goes in many times, with its ties and NA spread anew each time. Weighted rows go in
# as often as their weights say, four times on average.
training_rows <- function(train, control) {
  rows <- nrow(train$values)
  wanted <- if (control$transform == "auto") min(20000, 1e6 / ncol(train$values)) else 1
  copies <- ceiling(wanted / rows)
  if (is.null(train$weights)) {
    return(rep(seq_len(rows), copies))
  }
  systematic_rows(train$weights / mean(train$weights) * max(copies, 4))
}
