# One step of plain descent from given networks. The seed fixes the batch, so the losses are a
# function of the parameters, and the step divided by the rate is the gradient that was used.
one_step <- function(networks, design, numbers, ..., rate = 1) {
  options <- fill_control(bare_control(batch_size = 5, learning_rate = rate, ...), 1)
  options[c("steps", "reports", "checkpoints", "seed")] <- list(1, 1, 1, 7)
  cells <- list(numbers = numbers, levels = numbers[, 0, drop = FALSE])
  run <- core_gan_train(networks, design, cells, options, new_job(""))
  list(
    loss = c(generator = run$losses[3], discriminator = run$losses[2] - run$losses[1]),
    penalty = run$losses[2], objective = run$losses[1],
    gradient = Map(
      function(a, b) (a$parameters - b$parameters) / rate, networks, run$checkpoints[[1]]
    )
  )
}

# The penalty jumps where a row crosses a rectifier's kink, so no row of this game lies near one.
small_game <- function() {
  withr::local_seed(5)
  networks <- list(
    generator = random_network(c(3, 5, 2)), discriminator = random_network(c(2, 6, 4, 1))
  )
  # Steep enough for a critic's penalty to bite.
  networks$discriminator$parameters <- 3 * networks$discriminator$parameters
  design <- list(
    numbers = 2, levels = integer(), normals = 3, residual = TRUE, log_chances = double(),
    parents = integer(), sequence = integer(), logit_gain = 1
  )
  list(
    networks = networks, design = design,
    numbers = t(matrix(rnorm(40), 2))
  )
}

test_that("both players' gradients, penalties included, match finite differences", {
  game <- small_game()
  settings <- list(
    list(loss = "minimax", penalty = 0), list(loss = "non_saturating", penalty = 0.7),
    list(loss = "wasserstein", penalty = 2)
  )
  for_each_simd(function() {
    for (setting in settings) {
      step <- function(networks) {
        do.call(one_step, c(list(networks, game$design, game$numbers), setting))
      }
      exact <- step(game$networks)
      expect_identical(exact$penalty > 0, setting$penalty > 0)
      for (role in names(game$networks)) {
        numerical <- vapply(seq_along(exact$gradient[[role]]), function(k) {
          moved <- function(by) {
            game$networks[[role]]$parameters[k] <- game$networks[[role]]$parameters[k] + by
            step(game$networks)$loss[[role]]
          }
          (moved(1e-3) - moved(-1e-3)) / 2e-3
        }, 0)
        expect_near(exact$gradient[[role]], numerical, 2e-3 * max(abs(numerical)))
      }
    }
  })
})

test_that("the objective and penalty are those of the formulas", {
  # A linear discriminator, a generator stuck at (0.5, 0.5), and one real row.
  networks <- list(
    generator = list(widths = c(1, 2), parameters = c(0, 0, 0.5, 0.5)),
    discriminator = list(widths = c(2, 1), parameters = c(3, -4, 0.25))
  )
  design <- modifyList(small_game()$design, list(normals = 1, residual = FALSE))
  real <- 3 * 1 - 4 * 0.2 + 0.25
  fake <- 3 * 0.5 - 4 * 0.5 + 0.25
  step <- one_step(networks, design, rbind(c(1, 0.2)), penalty = 0.1)
  expect_equal(step$objective, log(plogis(real)) + log(1 - plogis(fake)), tolerance = 1e-6)
  expect_equal(step$penalty, 0.1 * 25, tolerance = 1e-6)
  critic <- one_step(networks, design, rbind(c(1, 0.2)), loss = "wasserstein", penalty = 2)
  expect_equal(c(critic$objective, critic$penalty), c(real - fake, 2 * (5 - 1)^2), tolerance = 1e-6)
})

test_that("Adam's first step moves every weight by the learning rate", {
  game <- small_game()
  descent <- one_step(game$networks, game$design, game$numbers)
  adam <- one_step(game$networks, game$design, game$numbers, optimizer = "adam", rate = 0.01)
  expect_near(unlist(adam$gradient), sign(unlist(descent$gradient)), 1e-3)
})

test_that("only alternating updates let the generator see the discriminator's step", {
  game <- small_game()
  gradient <- function(updates, rate) {
    step <- one_step(game$networks, game$design, game$numbers, updates = updates, rate = rate)
    step$gradient$generator
  }
  expect_near(gradient("simultaneous", 0.5), gradient("simultaneous", 1), 1e-5)
  expect_gt(max(abs(gradient("alternating", 0.5) - gradient("simultaneous", 0.5))), 0.01)
})

test_that("the textbook algorithm fits a normal with a linear generator", {
  withr::local_seed(1)
  x <- rnorm(4000, mean = 1, sd = 0.5)
  hidden <- list(generator = integer(), discriminator = 16)
  gan <- fit_gan(x, steps = 6000, hidden = hidden, control = bare_control(noise_dim = 1))
  expect_identical(gan$generator$widths, c(1L, 1L))
  expect_near(abs(gan$generator$parameters), c(0.5, 1), 0.08)
  expect_near(tail(gan$trace$objective, 1), -log(4), 0.01)
  expect_identical(c(gan$held_out, gan$kept_step), c(0L, 6000L))
})

test_that("divergence is an error that says what to change", {
  control <- bare_control(loss = "non_saturating", learning_rate = 1e6)
  expect_refusal(
    withr::with_seed(1, fit_gan(quakes, 500, control = control)), "diverged.*learning_rate"
  )
})

test_that("fits do not depend on the number of threads", {
  expect_same_on_any_threads(function() {
    gan <- fit_gan(iris, steps = 30, hidden = c(130, 130), control = gan_control(refine = TRUE))
    list(gan, simulate(gan, 500))
  })
})
