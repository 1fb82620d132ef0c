# One plain GAN step beside PyTorch. Our time is that of the whole fit_gan() call over its steps.
source("bench/common.R")

time_step <- function(columns, noise, width, batch, steps) {
  x <- matrix(rnorm(10000 * columns), ncol = columns)
  control <- gan_control(
    batch_size = batch, noise_dim = noise, learning_rate = 2e-4, penalty = 0, refine = FALSE,
    transform = "none", keep = "last", anneal = FALSE
  )
  fit <- function() fit_gan(x, steps, hidden = c(width, width), control = control)
  ours <- time_in_turns(one = fit, two = function() on_threads(2, fit()), times = 3) / steps
  torch <- run_python("gan-step.py", columns, noise, width, batch, steps %/% 2)
  data.frame(
    columns, noise, width, batch,
    torch_ms = 1000 * torch, ours_ms = 1000 * ours[["one"]], ratio = torch / ours[["one"]],
    two_threads = ours[["one"]] / ours[["two"]]
  )
}

set.seed(1)
report("Plain GAN step", list(
  time_step(2, 8, 64, 128, 4000),
  time_step(10, 32, 128, 256, 1500),
  time_step(100, 128, 256, 512, 300)
))
