# discern() beside other ways to compare two samples.
# Needs ranger, glmnet, FNN, densityratio, energy, ggplot2 and modeldata.
# Rscript bench/discern.R [part ...], with the parts named at the end of this file.
source("bench/common.R")
source("bench/discern-cases.R")

measures <- c("tv", "js", "kl")
rows_a_side <- 2000
shift_case <- gaussian_cases[["shift, 1 of 10"]]

# Each peer below returns held-out probabilities of being real, and a function for new rows.
forest <- function(real, fake) {
  y <- factor(rep(1:0, c(nrow(real), nrow(fake))))
  x <- data.matrix(as.data.frame(rbind(real, fake)))
  x[is.na(x)] <- -1000
  fit <- ranger::ranger(x = x, y = y, probability = TRUE, num.threads = 1)
  list(
    held_out = fit$predictions[, "1"],
    predict = function(x) predict(fit, x, num.threads = 1)$predictions[, "1"]
  )
}

# The lasso on columns, squares and pairs, with its penalty by cross-validation.
quadratic_lasso <- function(real, fake) {
  expand <- function(x) {
    width <- seq_len(ncol(x))
    cbind(x, x[, sequence(width)] * x[, rep(width, width)])
  }
  y <- rep(1:0, c(nrow(real), nrow(fake)))
  fit <- glmnet::cv.glmnet(
    expand(rbind(real, fake)), y,
    family = "binomial", nfolds = 5, nlambda = 25, lambda.min.ratio = 0.03, keep = TRUE
  )
  list(
    held_out = plogis(fit$fit.preval[, fit$index["min", ]]),
    predict = function(x) drop(predict(fit, expand(x), "lambda.min", type = "response"))
  )
}

log_odds <- function(d) qlogis(pmin(pmax(d, 1e-3), 1 - 1e-3))

read_divergences <- function(peer) {
  function(real, fake) {
    s <- log_odds(peer(real, fake)$held_out)
    is_real <- seq_along(s) <= nrow(real)
    js <- log(2) + mean(plogis(ifelse(is_real, s, -s), log.p = TRUE))
    c(mean(abs(tanh(s / 2))), js, mean(s[is_real]))
  }
}

ours <- function(real, fake) discern(real, fake)$estimate[measures]
neighbours <- function(real, fake) c(NA, NA, FNN::KL.divergence(real, fake, k = 5)[5])

# The mean absolute error of each measure in each case. Every method meets the same samples.
errors <- function(title, cases, method, runs) {
  table <- t(vapply(seq_along(cases), function(k) {
    set.seed(k)
    truth <- true_divergences(cases[[k]])
    estimates <- vapply(seq_len(runs), function(run) {
      set.seed(1000 * k + run)
      do.call(method, draw_pair(cases[[k]], rows_a_side))
    }, truth)
    c(truth, rowMeans(abs(estimates - truth)))
  }, double(6)))
  colnames(table) <- c(measures, paste(measures, "error"))
  table <- round(rbind(table, colMeans(table)), 4)
  report(title, data.frame(case = c(names(cases), "mean"), table, check.names = FALSE))
}

log_ratio_error <- function(fit, runs) {
  mean(vapply(seq_len(runs), function(run) {
    set.seed(run)
    pair <- draw_pair(shift_case, rows_a_side)
    at <- do.call(rbind, draw_pair(shift_case, 1000))
    sqrt(mean((fit(pair[[1]], pair[[2]], at) - shift_case$log_ratio(at))^2))
  }, 0))
}

random_rows <- function(data, sizes) {
  function() {
    rows <- sample(nrow(data), sum(sizes))
    list(data[rows[seq_len(sizes[1])], ], data[rows[-seq_len(sizes[1])], ])
  }
}

null_cases <- list(
  "normal, 20 x 5" = function() list(normals(20, 5), normals(20, 5)),
  "discrete, 20 and 60" = function() list(survey(20), survey(60)),
  "resampled, 30 x 3" = function() list(normals(30, 3)[sample(30, 30, TRUE), ], normals(30, 3))
)

# One column, whose fake rows are drawn three times over with replacement.
resampled_column <- function(draw) function() list(draw(200), sample(draw(200), 600, TRUE))

coarse_null_cases <- lapply(FUN = resampled_column, list(
  "normal, to 0.01" = function(n) round(rnorm(n), 2),
  "normal, to 0.1" = function(n) round(rnorm(n), 1),
  "Poisson(30)" = function(n) rpois(n, 30),
  "normal, to 0.5" = function(n) round(2 * rnorm(n)),
  "uniform on 30 values" = function(n) sample(30, n, TRUE)
))

real_null_cases <- list(
  "credit_data, 30" = random_rows(modeldata::credit_data, c(30, 30)),
  "airquality, 40" = random_rows(airquality, c(40, 40)),
  "quakes, 100" = random_rows(quakes, c(100, 100))
)

false_alarms <- function(cases, runs = 1000) {
  report(paste("False alarms in", runs, "runs"), lapply(names(cases), function(name) {
    set.seed(1)
    found <- replicate(runs, with(do.call(discern, cases[[name]]()), c(p.value, conf.int[1])))
    data.frame(case = name, p_value = mean(found[1, ] <= 0.05), bound = mean(found[2, ] > 0))
  }))
}

power_cases <- list(
  "shift 0.4, 1 of 10" = gaussian_case(10, 0.4),
  "shift 0.12, all 10" = gaussian_case(10, rep(0.12, 10)),
  "shift 0.12, mixed signs" = gaussian_case(10, rep(c(0.12, -0.12), 5)),
  "sd 1.4, 1 of 10" = gaussian_case(10, 0, matrix(1.96)),
  "correlation 0.4" = gaussian_case(10, c(0, 0), equicorrelated(2, 0.4))
) |> c(other_cases[c("two modes, 1 of 10", "XOR, 2 of 10")])

energy_p_value <- function(real, fake) {
  energy::eqdist.etest(rbind(real, fake), c(nrow(real), nrow(fake)), R = 199)$p.value
}

run_parts(
  gaussian = function() errors("discern(), Gaussian cases", gaussian_cases, ours, 20),
  other = function() errors("discern(), other cases", c(other_cases, real_cases()), ours, 6),
  peers = function() {
    errors("ranger", gaussian_cases, read_divergences(forest), 1)
    errors("Quadratic lasso", gaussian_cases, read_divergences(quadratic_lasso), 3)
    errors("FNN", gaussian_cases, neighbours, 3)
  },
  peers_other = function() {
    errors("ranger, other cases", c(other_cases, real_cases()), read_divergences(forest), 1)
  },
  ratio = function() {
    from_peer <- function(peer) function(real, fake, at) log_odds(peer(real, fake)$predict(at))
    discriminator <- function(real, fake, at) {
      predict(fit_discriminator(real, fake), at, type = "log_ratio")
    }
    ulsif <- function(real, fake, at) {
      fit <- densityratio::ulsif(as.data.frame(real), as.data.frame(fake), progressbar = FALSE)
      log(pmax(drop(predict(fit, as.data.frame(at))), 1e-3))
    }
    report("Log-ratio RMSE, shift in 1 of 10", data.frame(
      discern = log_ratio_error(discriminator, 20),
      ranger = log_ratio_error(from_peer(forest), 2),
      lasso = log_ratio_error(from_peer(quadratic_lasso), 5),
      ulsif = log_ratio_error(ulsif, 1)
    ))
  },
  bound = function() {
    set.seed(1)
    bounds <- replicate(200, do.call(discern, draw_pair(shift_case, rows_a_side))$conf.int[1])
    report("95% lower bound on a TV of 0.383", data.frame(
      mean = mean(bounds), coverage = mean(bounds <= 2 * pnorm(0.5) - 1)
    ))
  },
  alarms = function() false_alarms(null_cases),
  alarms_real = function() false_alarms(real_null_cases),
  alarms_coarse = function() false_alarms(coarse_null_cases, 300),
  power = function() {
    report("Power at the 5% level, 200 rows a side", lapply(names(power_cases), function(name) {
      set.seed(1)
      runs <- replicate(100, {
        pair <- draw_pair(power_cases[[name]], 200)
        c(discern = do.call(discern, pair)$p.value, energy = do.call(energy_p_value, pair))
      })
      data.frame(case = name, t(rowMeans(runs <= 0.05)))
    }))
  },
  time = function() {
    cases <- c(gaussian_cases[c(1, 3, 6)], other_cases["banana, 2 of 10"])
    report("Seconds on one thread", lapply(names(cases), function(name) {
      set.seed(1)
      pair <- draw_pair(cases[[name]], rows_a_side)
      seconds <- time_in_turns(
        discern = function() discern(pair[[1]], pair[[2]]),
        ranger = function() forest(pair[[1]], pair[[2]]),
        times = 3
      )
      data.frame(case = name, t(seconds), ratio = seconds[["ranger"]] / seconds[["discern"]])
    }))
  },
  million = function() {
    set.seed(1)
    case <- against_normal(
      20, function(n) (function(x) cbind(x, rnorm(n, (x^2 - 1) / 2)))(rnorm(n, 0.5)),
      function(u) dnorm(u[, 1], 0.5, log = TRUE) + dnorm(u[, 2], (u[, 1]^2 - 1) / 2, log = TRUE)
    )
    truth <- true_divergences(case)
    pair <- draw_pair(case, 1e6)
    megabytes <- peak_memory({
      seconds <- system.time(result <- on_threads(2, discern(pair[[1]], pair[[2]])))[["elapsed"]]
    })
    report("A million rows a side by 20 columns, two threads", data.frame(
      seconds,
      memory_ratio = megabytes / as.double(object.size(pair) / 2^20),
      tv = result$estimate[["tv"]], true_tv = truth[["tv"]]
    ))
  }
)
