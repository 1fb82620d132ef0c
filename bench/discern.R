# discern() beside other ways to compare two samples.
# Needs ranger, glmnet, FNN, densityratio, energy, ggplot2, modeldata, mlbench, synthpop,
# survival and nycflights13.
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
  "discrete, 20 and 60" = function() list(survey(20), survey(60))
)

# Each gives the arguments for two samples of two standard normal columns, the first real one
# shifted.
design_cases <- local({
  shifted <- function(x, shift) x + rep(c(shift, 0), each = nrow(x))
  series <- function(n) replicate(2, c(arima.sim(list(ar = 0.8), n, sd = 0.6)))
  visits <- function(sizes) {
    id <- rep(seq_along(sizes), sizes)
    (normals(length(sizes), 2)[id, ] + normals(length(id), 2)) / sqrt(2)
  }
  # Rows from around -0.6, with the weights that make them standard.
  tilted <- function(n) {
    x <- shifted(normals(n, 2), -0.6)
    list(x = x, weights = exp(0.6 * x[, 1]))
  }
  list(
    "cluster, 20 of 1 to 5 rows" = function(shift) {
      sizes <- replicate(2, sample(5, 20, TRUE), FALSE)
      ids <- list(rep(1:20, sizes[[1]]), rep(21:40, sizes[[2]]))
      list(shifted(visits(sizes[[1]]), shift), visits(sizes[[2]]), cluster = ids)
    },
    "serial, 200 of AR(0.8)" = function(shift) {
      list(shifted(series(200), shift), series(200), serial = TRUE)
    },
    "weights, 45 tilted rows" = function(shift) {
      fake <- tilted(45)
      list(shifted(normals(45, 2), shift), fake$x, weights = list(NULL, fake$weights))
    },
    "repeats, importance resample of 45" = function(shift) {
      fake <- tilted(45)
      resample <- fake$x[sample(45, 60, TRUE, fake$weights), ]
      list(shifted(normals(30, 2), shift), resample, repeats = "weight")
    }
  )
})

mean_difference <- function(arguments) {
  weights <- arguments$weights[[2]]
  fake <- arguments[[2]][, 1]
  mean(arguments[[1]][, 1]) - if (is.null(weights)) mean(fake) else weighted.mean(fake, weights)
}

rejections <- function(runs, arguments) {
  mean(replicate(runs, do.call(discern, arguments())$p.value) <= 0.05)
}

over_seeds <- function(real, fake, seeds = 5) {
  runs <- replicate(seeds, unlist(tidy(suppressWarnings(tv_distance(real, fake)))))
  data.frame(tv = mean(runs[1, ]), least = min(runs[1, ]), sd = sd(runs[1, ]), se = mean(runs[2, ]))
}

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
  alarms_design = function() false_alarms(lapply(design_cases, function(case) function() case(0))),
  power_design = function() {
    report("Power at a shift of 3 standard errors, 100 runs", lapply(names(design_cases), \(name) {
      set.seed(1)
      arguments <- design_cases[[name]]
      means <- replicate(500, mean_difference(arguments(0)))
      # Independent rows whose means have the same standard error.
      rows <- round(2 / var(means))
      plain <- function(shift) draw_pair(gaussian_case(2, shift), rows)
      power <- function(draw) rejections(100, function() draw(3 * sd(means)))
      data.frame(case = name, rows, power = power(arguments), independent = power(plain))
    }))
  },
  coverage = function() {
    cases <- list(c(20, 1), c(100, 0.5), c(500, 0.2))
    report("One shifted column of five, 200 runs", lapply(cases, function(case) {
      set.seed(1)
      runs <- replicate(200, {
        result <- do.call(discern, draw_pair(gaussian_case(5, case[2]), case[1]))
        c(error = result$estimate[["tv"]] - (2 * pnorm(case[2] / 2) - 1), se = result$se[["tv"]])
      })
      data.frame(
        rows = case[1], shift = case[2], coverage = mean(abs(runs[1, ]) <= 1.96 * runs[2, ]),
        se_over_rmse = mean(runs[2, ]) / sqrt(mean(runs[1, ]^2))
      )
    }))
  },
  synthetic = function() {
    tables <- list(
      concrete = as.data.frame(modeldata::concrete), Vowel = get(data(Vowel, package = "mlbench")),
      hpc_data = as.data.frame(modeldata::hpc_data)
    )
    report("TV of real and synthetic rows, over 5 seeds", unlist(lapply(names(tables), \(name) {
      real <- tables[[name]]
      set.seed(1)
      fakes <- list(
        gan = simulate(fit_gan(real), nrow(real)),
        synthpop = synthpop::syn(real, print.flag = FALSE)$syn
      )
      lapply(names(fakes), function(maker) {
        y <- factor(rep(1:0, each = nrow(real)))
        trees <- ranger::ranger(x = rbind(real, fakes[[maker]]), y = y, num.threads = 1)
        data.frame(
          table = name, maker, over_seeds(real, fakes[[maker]]),
          ranger = 1 - 2 * trees$prediction.error
        )
      })
    }), FALSE))
  },
  seeds = function() {
    set.seed(1)
    survey <- synthpop::SD2011[sample(5000), ]
    fake <- survey[2501:5000, ]
    fake$bmi <- fake$bmi * exp(rnorm(2500, sd = 0.01))
    report("SD2011 with its BMI off by 1%, over 10 seeds", over_seeds(survey[1:2500, ], fake, 10))
  },
  published = function() {
    report("Power on the published cases, 200 runs", lapply(names(published_cases), function(name) {
      set.seed(1)
      data.frame(case = name, power = rejections(200, published_cases[[name]]))
    }))
  },
  fit = function() {
    set.seed(1)
    misfits <- function(draw) rejections(200, function() list(draw(), gaussian_mixture(0)))
    kl <- replicate(50, unlist(tidy(kl_divergence(rt(1000, 3), gaussian_mixture(0)))))
    report("Against a standard normal", data.frame(
      normal = misfits(function() rnorm(300)), t5 = misfits(function() rt(300, 5) * sqrt(0.6)),
      t3_kl = median(kl[1, ]), t3_kl_covered = mean(abs(kl[1, ] - 0.646) <= 2 * kl[2, ])
    ))
  },
  subgroups = function() {
    set.seed(1)
    columns <- c("carrier", "origin", "month", "hour", "distance", "air_time", "dep_delay")
    flights <- as.data.frame(nycflights13::flights)[columns]
    faults <- list(
      "half dropped" = function(x, hit) x[!hit | runif(nrow(x)) < 0.5, ],
      "air time up 30%" = \(x, hit) transform(x, air_time = round(air_time * (1 + 0.3 * hit)))
    )
    report("A fault in UA's flights from EWR from 17:00", lapply(rep(names(faults), 3), \(name) {
      pair <- random_rows(flights, c(20000, 20000))()
      hit <- with(pair[[2]], carrier == "UA" & origin == "EWR" & hour >= 17)
      rules <- subgroups(discern(pair[[1]], faults[[name]](pair[[2]], hit)))$rule
      data.frame(fault = name, rules = paste(rules, collapse = "; "))
    }))
  },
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
