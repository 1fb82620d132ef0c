# The verbs that every distribution shares.
# Rscript bench/distributions.R [regions] [conditionals]
source("bench/common.R")

# By the even-odd rule, so that an outline inside another is a hole.
in_region <- function(region, x) {
  if (ncol(x) == 1) {
    return(findInterval(x[[1]], c(rbind(region$lower, region$upper))) %% 2 == 1)
  }
  crossings <- 0
  for (i in which(diff(region$piece) == 0)) {
    u <- region[[3]][i + 0:1]
    v <- region[[4]][i + 0:1]
    spans <- (v[1] > x[[2]]) != (v[2] > x[[2]])
    crossings <- crossings + (spans & x[[1]] < u[1] + (x[[2]] - v[1]) / diff(v) * diff(u))
  }
  crossings %% 2 == 1
}

regions <- function() {
  set.seed(1)
  n <- 15000
  a <- stats::rnorm(n)
  tables <- list(
    bimodal = data.frame(x = a + 4 * (stats::runif(n) < 0.3)),
    lognormal = data.frame(x = exp(a)), student = data.frame(x = stats::rt(n, 3)),
    banana = data.frame(a, b = a^2 + stats::rnorm(n) / 2),
    ring = data.frame(u = cos(9 * a), v = sin(9 * a)) * stats::rnorm(n, 1, 0.1),
    price = as.data.frame(ggplot2::diamonds[sample(53940, n), "price"]),
    shape = as.data.frame(ggplot2::diamonds[sample(53940, n), c("depth", "price")])
  )
  probs <- c(0.5, 0.8, 0.95)
  fits <- list(kde = fit_kde, mixture = fit_mixture)
  rows <- lapply(names(tables), function(name) {
    x <- tables[[name]]
    coverage <- lapply(fits, function(fit) {
      region <- density_region(fit(x[1:5000, , drop = FALSE]), probs)
      held <- function(part) mean(in_region(part, x[-(1:5000), , drop = FALSE]))
      t(vapply(split(region, region$prob), held, 0))
    })
    data.frame(data = name, coverage)
  })
  report("Share of 10,000 new rows in the region of a fit to 5,000", rows)
}

cpu_seconds <- function(job, times) {
  job()
  sum(system.time(for (i in seq_len(times)) job())[1:2]) / times
}

conditionals <- function() {
  suppressPackageStartupMessages(library(np))
  options(np.messages = FALSE)
  set.seed(1)
  report("The density of y given x, at 512 values of y", lapply(c(1000, 10000), function(n) {
    x <- stats::rnorm(n)
    table <- data.frame(x, y = sin(2 * x) + stats::rnorm(n) / 3)
    grid <- data.frame(x = 0.5, y = seq(-2, 3, length.out = 512))
    fits <- list(kde = fit_kde(table, c(0.2, 0.15)), mixture = fit_mixture(table))
    slice <- function(fit) predict(conditional(fit, list(x = 0.5)), grid["y"])
    error <- function(fit) {
      joint <- function(y) predict(fit, data.frame(x = 0.5, y))
      max(abs(slice(fit) - joint(grid$y) / stats::integrate(joint, -6, 6, rel.tol = 1e-12)$value))
    }
    widths <- np::npcdensbw(
      xdat = table["x"], ydat = table["y"], bws = c(0.15, 0.2), bandwidth.compute = FALSE
    )
    peer <- function() {
      np::npcdens(
        bws = widths, txdat = table["x"], tydat = table["y"], exdat = grid["x"], eydat = grid["y"]
      )$condens
    }
    seconds <- c(
      vapply(fits, function(fit) cpu_seconds(function() slice(fit), 300), 0), cpu_seconds(peer, 8)
    )
    data.frame(
      rows = n, error = t(vapply(fits, error, 0)), from_np = max(abs(slice(fits$kde) - peer())),
      np_ms = 1000 * seconds[[3]], kde_speedup = seconds[[3]] / seconds[[1]],
      mixture_speedup = seconds[[3]] / seconds[[2]]
    )
  }))
}

run_parts(regions = regions, conditionals = conditionals)
