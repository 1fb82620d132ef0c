# Pairs of distributions whose log ratio is known, so that their divergences are too. A case has
# samplers `p` and `q` of a number of rows, and `log_ratio`, log(p / q) at the rows of a table.

normals <- function(n, width) {
  matrix(rnorm(n * width), n, dimnames = list(NULL, paste0("x", 1:width)))
}

# The first columns come from `draw`, with density exp(log_density), instead of being normal.
against_normal <- function(width, draw, log_density) {
  changed <- seq_len(NCOL(draw(2)))
  list(
    p = function(n) `[<-`(normals(n, width), , changed, draw(n)),
    q = function(n) normals(n, width),
    log_ratio = function(x) {
      u <- as.matrix(x)[, changed, drop = FALSE]
      drop(log_density(u)) - rowSums(dnorm(u, log = TRUE))
    }
  )
}

gaussian_case <- function(width, mean, covariance = diag(length(mean))) {
  root <- chol(covariance)
  against_normal(
    width, function(n) t(mean + t(normals(n, length(mean)) %*% root)),
    function(u) {
      z <- backsolve(root, t(u) - mean, transpose = TRUE)
      colSums(dnorm(z, log = TRUE)) - sum(log(diag(root)))
    }
  )
}

# p is q reweighted by `ratio`, which has mean 1 under q and never exceeds 2.
tilted_case <- function(q, ratio) {
  p <- function(n) {
    x <- q(3 * n + 100)
    utils::head(x[runif(nrow(x)) < ratio(x) / 2, , drop = FALSE], n)
  }
  list(p = p, q = q, log_ratio = function(x) log(ratio(x)))
}

# Both samples pass through the same one-to-one map, which changes no divergence.
mapped_case <- function(case, forward, back) {
  list(
    p = function(n) forward(case$p(n)), q = function(n) forward(case$q(n)),
    log_ratio = function(x) case$log_ratio(back(x))
  )
}

# Rows of a real table, dealt to the samples at random with log odds `lean`. Over the table, the
# divergences follow from those odds.
real_case <- function(data, lean) {
  s <- lean(data)
  d <- plogis(s - uniroot(function(c) mean(plogis(s - c)) - 0.5, c(-20, 20), tol = 1e-9)$root)
  s <- qlogis(d)
  list(
    deal = function(n) {
      real <- runif(nrow(data)) < d
      lapply(list(which(real), which(!real)), function(rows) data[utils::head(sample(rows), n), ])
    },
    truth = c(
      tv = mean(abs(2 * d - 1)), js = log(2) + mean(d * log(d) + (1 - d) * log(1 - d)),
      kl = 2 * mean(d * s)
    )
  )
}

draw_pair <- function(case, n) if (is.null(case$deal)) list(case$p(n), case$q(n)) else case$deal(n)

true_divergences <- function(case, n = 2e5) {
  if (!is.null(case$truth)) {
    return(case$truth)
  }
  real <- case$log_ratio(case$p(n))
  d <- plogis(c(real, case$log_ratio(case$q(n))))
  entropy <- ifelse(d > 0 & d < 1, -d * log(d) - (1 - d) * log(1 - d), 0)
  c(tv = mean(abs(2 * d - 1)), js = log(2) - mean(entropy), kl = mean(real))
}

equicorrelated <- function(width, rho) rho + diag(1 - rho, width)

gaussian_cases <- list(
  "no difference" = gaussian_case(10, 0),
  "shift, 1 of 1" = gaussian_case(1, 1),
  "shift, 1 of 10" = gaussian_case(10, 1),
  "shift, 1 of 50" = gaussian_case(50, 1),
  "sd 2, 1 of 10" = gaussian_case(10, 0, matrix(4)),
  "correlation 0.8" = gaussian_case(10, c(0, 0), equicorrelated(2, 0.8))
)

ten_normals <- function(n) normals(n, 10)

survey <- function(n) {
  answers <- function(labels, prob = NULL) sample(labels, n, TRUE, prob)
  data.frame(
    a = answers(c("no", "yes")), b = answers(c(FALSE, TRUE)), c = answers(letters[1:4]),
    d = factor(answers(1:40)), e = answers(1:5, 5:1), f = rpois(n, 3)
  )
}

mixed <- function(n) {
  data.frame(
    cost = rexp(n) * (runif(n) < 0.5), age = ifelse(runif(n) < 0.5, NA, round(rnorm(n, 40, 10))),
    day = as.Date("2020-01-01") + sample(0:364, n, TRUE), kind = sample(letters[1:6], n, TRUE),
    size = rlnorm(n, 0, 2)
  )
}

plus_minus <- function(condition) 2 * condition - 1

rotation <- qr.Q(qr(matrix(sin((1:100)^2), 10)))
thin_mixing <- chol(equicorrelated(10, 0.95))

other_cases <- list(
  "t(2), 1 of 10" = against_normal(10, function(n) rt(n, 2), function(u) dt(u, 2, log = TRUE)),
  "skewed, 1 of 10" = against_normal(
    10, function(n) rexp(n) - 1, function(u) dexp(u + 1, log = TRUE)
  ),
  "uniform, 1 of 10" = against_normal(
    10, function(n) runif(n, -sqrt(3), sqrt(3)), function(u) dunif(u, -sqrt(3), sqrt(3), log = TRUE)
  ),
  "two modes, 1 of 10" = against_normal(
    10, function(n) rnorm(n, sample(c(-0.9, 0.9), n, TRUE), 0.4),
    function(u) log((dnorm(u, -0.9, 0.4) + dnorm(u, 0.9, 0.4)) / 2)
  ),
  "Laplace, all 10" = against_normal(
    10, function(n) matrix(rexp(10 * n) - rexp(10 * n), n) / sqrt(2),
    function(u) rowSums(-sqrt(2) * abs(u) - log(2) / 2)
  ),
  "multivariate t(5)" = against_normal(
    10, function(n) normals(n, 10) / sqrt(rchisq(n, 5) / 5),
    function(u) lgamma(7.5) - lgamma(2.5) - 5 * log(5 * pi) - 7.5 * log1p(rowSums(u^2) / 5)
  ),
  "10% outliers" = against_normal(
    10, function(n) rnorm(n, 5 * (runif(n) < 0.1)),
    function(u) log(0.9 * dnorm(u) + 0.1 * dnorm(u, 5))
  ),
  "banana, 2 of 10" = against_normal(
    10, function(n) (function(x) cbind(x, rnorm(n, x^2 - 1, 0.5)))(rnorm(n)),
    function(u) dnorm(u[, 1], log = TRUE) + dnorm(u[, 2], u[, 1]^2 - 1, 0.5, log = TRUE)
  ),
  "ripples, 1 of 10" = tilted_case(ten_normals, function(x) 1 + 0.9 * sin(6 * x[, 1])),
  "XOR, 2 of 10" = tilted_case(ten_normals, function(x) 1 + 0.8 * sign(x[, 1] * x[, 2])),
  "parity, 3 of 10" = tilted_case(ten_normals, function(x) {
    1 + 0.8 * sign(x[, 1] * x[, 2] * x[, 3])
  }),
  "checkerboard, 2 of 10" = tilted_case(ten_normals, function(x) {
    1 + 0.8 * (-1)^rowSums(floor(4 * pnorm(x[, 1:2])))
  }),
  "ring, 2 of 10" = tilted_case(ten_normals, function(x) {
    1 + 0.9 * cos(2 * pi * pchisq(x[, 1]^2 + x[, 2]^2, 2))
  }),
  "shift 0.15, all 30" = gaussian_case(30, rep(0.15, 30)),
  "correlation 0.2, all 10" = gaussian_case(10, rep(0, 10), equicorrelated(10, 0.2)),
  "sd 2, rotated" = mapped_case(
    gaussian_cases[["sd 2, 1 of 10"]], function(x) x %*% rotation, function(x) x %*% t(rotation)
  ),
  "sd 2, thin direction" = mapped_case(
    gaussian_case(10, c(0, 0), diag(c(1, 4))),
    function(x) x %*% thin_mixing, function(x) x %*% solve(thin_mixing)
  ),
  "log-normal shift" = mapped_case(
    gaussian_case(10, c(0.6, 0.6)), function(x) exp(2 * x), function(x) log(x) / 2
  ),
  "discrete, interaction" = tilted_case(survey, function(x) {
    1 + 0.6 * plus_minus(x$a == "yes") * plus_minus(x$c %in% c("a", "b"))
  }),
  "discrete, 40 labels" = tilted_case(survey, function(x) {
    1 + (as.integer(as.character(x$d)) - 20.5) / 25
  }),
  "mixed, NA with zeros" = tilted_case(mixed, function(x) {
    1 + 0.7 * plus_minus(is.na(x$age)) * plus_minus(x$cost == 0)
  })
)

real_cases <- function() {
  score <- function(x) qnorm(rank(x) / (length(x) + 1))
  list(
    "diamonds" = real_case(as.data.frame(ggplot2::diamonds), function(x) {
      0.8 * score(x$price) - (x$cut == "Ideal")
    }),
    "credit_data" = real_case(modeldata::credit_data, function(x) {
      score(x$Age) * plus_minus(x$Home %in% "owner") + is.na(x$Income)
    }),
    "mlc_churn" = real_case(as.data.frame(modeldata::mlc_churn), function(x) {
      1.5 * (x$total_day_minutes > 200) + 0.5 * score(x$total_eve_calls)
    }),
    "ames" = real_case(as.data.frame(modeldata::ames), function(x) {
      score(x$Year_Built) + 0.5 * score(x$Lot_Area)
    })
  )
}

# The four cases with published power. Each gives a pair of samples.

# Each axis is cut in two, and each cell holds a bump and its negative, with a random sign.
perturbed_uniform <- function(n, width, size) {
  signs <- sample(c(-1, 1), 2^width, TRUE)
  x <- matrix(runif(4 * n * width), ncol = width)
  u <- 2 * ((4 * x) %% 1) - 1
  waves <- exp(1 - 1 / (1 - u^2)) * (1 - 2 * (floor(4 * x) %% 2))
  b <- signs[1 + floor(2 * x) %*% 2^(seq_len(width) - 1)] * apply(waves, 1, prod)
  kept <- which(runif(nrow(x)) < (1 + size * b) / (1 + size))[seq_len(n)]
  list(matrix(runif(n * width), n), x[kept, , drop = FALSE])
}

four_normals <- function(n, sd) {
  corner <- sample(4, n, TRUE)
  20 * cbind(c(1, 1, -1, -1), c(1, -1, 1, -1))[corner, ] + normals(n, 2) * c(sd, 1, 1, 1)[corner]
}

nine_blobs <- function(n, covariances) {
  blob <- sample(9, n, TRUE)
  rho <- covariances[blob] / 0.03
  z <- normals(n, 2)
  z[, 2] <- rho * z[, 1] + sqrt(1 - rho^2) * z[, 2]
  sqrt(0.03) * z + cbind((blob - 1) %/% 3, (blob - 1) %% 3)
}

published_cases <- list(
  "four normals" = function() list(four_normals(1000, 1), four_normals(1000, 1.3)),
  "perturbed line" = function() perturbed_uniform(1000, 1, 0.2),
  "perturbed square" = function() perturbed_uniform(1000, 2, 0.4),
  "nine blobs" = function() {
    list(nine_blobs(180, double(9)), nine_blobs(180, c(-10:-13, 0, 10:13) / 500))
  }
)
