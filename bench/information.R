# mutual_information() on the 40 tasks of Czyz et al., "Beyond Normal", and as a test.
# Rscript bench/information.R [part ...], with the parts named at the end of this file.
source("bench/common.R")

# A task has a function that draws `x` and `y`, and their `truth` in nats.
task <- function(draw, truth) list(draw = draw, truth = truth)

normal_task <- function(covariance) {
  x <- seq_len(nrow(covariance) / 2)
  log_det <- function(which) determinant(covariance[which, which, drop = FALSE])$modulus[[1]]
  task(function(n) {
    z <- matrix(rnorm(n * nrow(covariance)), n) %*% chol(covariance)
    list(x = z[, x, drop = FALSE], y = z[, -x, drop = FALSE])
  }, (log_det(x) + log_det(-x) - log_det(c(x, x + max(x)))) / 2)
}

dense <- function(width, rho = 0.5) normal_task(rho + diag(1 - rho, 2 * width))

two_pairs <- function(width) {
  covariance <- diag(2 * width)
  covariance[cbind(c(1:2, width + 1:2), c(width + 1:2, 1:2))] <- 0.8
  normal_task(covariance)
}

# Uncorrelated, but with one scale.
student <- function(width, df) {
  f <- function(x) lgamma(x / 2) - x / 2 * digamma(x / 2)
  task(function(n) {
    scale <- sqrt(df / rchisq(n, df))
    list(x = scale * matrix(rnorm(n * width), n), y = scale * matrix(rnorm(n * width), n))
  }, f(df) + f(df + 2 * width) - 2 * f(df + width))
}

additive <- function(noise) {
  task(function(n) {
    x <- runif(n)
    list(x = x, y = x + runif(n, -noise, noise))
  }, if (noise <= 0.5) noise - log(2 * noise) else 1 / (4 * noise))
}

mapped <- function(base, f, g = f) {
  task(function(n) with(base$draw(n), list(x = f(x), y = g(y))), base$truth)
}

half_cube <- function(x) x * sqrt(abs(x))

two_modes <- function(share, means) {
  grid <- seq(-8, 12, 0.001)
  cdf <- share * pnorm(grid, means[1]) + (1 - share) * pnorm(grid, means[2])
  function(x) approx(cdf, grid, pnorm(x), ties = "ordered")$y
}

# Turns a plane by the squared length of the row over its width.
spiral <- function(base) {
  turn <- function(plane) {
    function(x) {
      angle <- rowSums(x^2) / ncol(x)
      turned <- complex(real = x[, plane[1]], imaginary = x[, plane[2]]) * exp(-1i * angle)
      x[, plane] <- cbind(Re(turned), Im(turned))
      x
    }
  }
  mapped(base, turn(1:2), turn(2:3))
}

by_width <- function(name, widths, make) setNames(lapply(widths, make), paste(name, widths))
by_shape <- function(name, widths, dfs, make) {
  setNames(Map(make, widths, dfs), paste0(name, " ", widths, ", df ", dfs))
}

binormal <- dense(1, 0.75)
tasks <- c(
  list(
    "normal" = binormal, "uniform" = mapped(binormal, pnorm),
    "additive 0.1" = additive(0.1), "additive 0.75" = additive(0.75),
    "bimodal" = mapped(binormal, two_modes(0.3, c(0, 5)), two_modes(0.5, c(-1, 3))),
    "wiggly" = mapped(
      binormal,
      function(x) x + 0.4 * sin(x) + 0.2 * sin(1.7 * x + 1) + 0.03 * sin(3.3 * x - 2.5),
      function(x) x - 0.4 * sin(0.4 * x) + 0.17 * sin(1.3 * x + 3.5) + 0.02 * sin(4.3 * x - 2.5)
    ),
    "half cube" = mapped(binormal, half_cube),
    "Swiss roll" = mapped(mapped(binormal, pnorm), g = identity, function(x) {
      t <- 1.5 * pi * (1 + 2 * x)
      cbind(t * cos(t), t * sin(t)) / 21
    })
  ),
  by_width("dense", c(2, 3, 5, 25, 50), dense),
  by_width("two pairs", c(2, 3, 5, 25), two_pairs),
  by_shape("Student", c(1, 2, 2, 3, 3, 5, 5), c(1, 1, 2, 2, 3, 2, 3), student),
  by_shape("asinh of Student", c(1, 2, 3, 5), c(1, 1, 2, 2), function(k, df) {
    mapped(student(k, df), asinh)
  }),
  by_width("uniform pairs", c(3, 5, 25), \(k) mapped(two_pairs(k), pnorm)),
  by_width("half-cubed pairs", c(3, 5, 25), \(k) mapped(two_pairs(k), half_cube)),
  by_width("spiral", c(3, 5, 25), \(k) spiral(two_pairs(k))),
  by_width("spiral of uniform", c(3, 5, 25), \(k) spiral(mapped(two_pairs(k), pnorm)))
)

run_parts(
  tasks = function() {
    set.seed(1)
    table <- do.call(rbind, lapply(names(tasks), function(name) {
      rows <- tasks[[name]]$draw(10000)
      seconds <- system.time(found <- mutual_information(rows$x, rows$y))[["user.self"]]
      data.frame(task = name, truth = tasks[[name]]$truth, tidy(found), seconds)
    }))
    table$within <- with(table, abs(estimate - truth) <= pmax(0.1 * truth, 0.05))
    report(paste(sum(table$within), "of", nrow(table), "within 10% or 0.05 nats"), table)
  },
  independence = function() {
    set.seed(1)
    rejections <- function(rho) {
      found <- replicate(200, tidy(do.call(mutual_information, dense(1, rho)$draw(200)))$p.value)
      mean(found <= 0.05)
    }
    report("Rejections at 5%, 200 rows, 200 runs", data.frame(
      independent = rejections(0), "r = 0.24" = rejections(0.24), check.names = FALSE
    ))
  }
)
