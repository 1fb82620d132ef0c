# Speed and memory of kernel estimates. Needs ks, KernSmooth and SciPy.
source("bench/common.R")
set.seed(1)

normal_rows <- function(n, p) matrix(rnorm(n * p), n)

exact <- function() {
  report("Exact sums, 10,000 points at 10,000 points", lapply(c(2, 5, 10), function(p) {
    x <- normal_rows(10000, p)
    at <- normal_rows(10000, p)
    covariance <- cov(x) * 10000^(-2 / (p + 4))
    ours <- function() predict(fit_kde(x, covariance, tolerance = 0), at)
    seconds <- time_in_turns(one = ours, two = function() on_threads(2, ours()), times = 7)
    # ks takes at most six columns.
    ks <- if (p > 6) NA else time_in_turns(times = 1, function() {
      ks::kde(x, H = covariance, eval.points = at, binned = FALSE)
    })
    plain <- apply(at[1:200, ], 1, function(row) mean(exp(-mahalanobis(x, row, covariance) / 2)))
    data.frame(
      p, ms = 1000 * seconds[["one"]],
      vs_scipy = run_python("kde_scipy.py", 10000, p) / seconds[["one"]],
      vs_ks = unname(ks) / seconds[["one"]], two_threads = seconds[["one"]] / seconds[["two"]],
      error = max(abs(ours()[1:200] * sqrt(det(2 * pi * covariance)) / plain - 1))
    )
  }))
}

# Each job returns its densities. Errors are against the exact sum, where that is above 1e-4 of its
# peak; further out, the grid methods' relative errors pass 1.
compare_on_grid <- function(title, exact, checked, ...) {
  seconds <- time_in_turns(..., times = 7)
  body <- exact > 1e-4 * max(exact)
  errors <- lapply(list(...), function(job) abs(job()[checked] / exact - 1))
  report(title, data.frame(
    method = names(seconds), ms = 1000 * seconds, times_ours = seconds / seconds[["discern"]],
    error_in_body = vapply(errors, function(error) max(error[body]), 0),
    error_anywhere = vapply(errors, function(error) max(error[exact > 0]), 0)
  ))
}

line <- function() {
  for (name in c("rnorm", "rexp", "rlnorm")) {
    x <- match.fun(name)(1e6)
    h <- bw.nrd0(x)
    ends <- range(x) + c(-3, 3) * h
    at <- seq(ends[1], ends[2], length.out = 512)
    compare_on_grid(
      paste0(name, "(1e6) onto 512 points"), predict(fit_kde(x, h, tolerance = 0), at), 1:512,
      discern = function() predict(fit_kde(x, h), at),
      density = function() density(x, h, from = ends[1], to = ends[2])$y,
      KernSmooth = function() {
        suppressWarnings(KernSmooth::bkde(x, bandwidth = h, gridsize = 512, range.x = ends)$y)
      }
    )
  }
}

plane <- function() {
  x <- normal_rows(1e6, 2)
  h <- c(0.1, 0.1)
  axis <- seq(-5.5, 5.5, length.out = 151)
  at <- unname(as.matrix(expand.grid(axis, axis)))
  checked <- sample(nrow(at), 1000)
  compare_on_grid(
    "A million normal rows onto 151 x 151",
    predict(fit_kde(x, h, tolerance = 0), at[checked, ]), checked,
    discern = function() predict(fit_kde(x, h), at),
    ks = function() {
      corner <- c(5.5, 5.5)
      ks::kde(x, diag(h^2), gridsize = c(151, 151), xmin = -corner, xmax = corner)$estimate
    },
    KernSmooth = function() {
      KernSmooth::bkde2D(x, h, c(151, 151), list(range(axis), range(axis)))$fhat
    }
  )
}

scaling <- function() {
  report("300,000 rows at as many points, against a tenth of each", lapply(3:4, function(p) {
    seconds <- vapply(c(3e4, 3e5), function(n) {
      x <- normal_rows(n, p)
      at <- normal_rows(n, p)
      sum(system.time(predict(fit_kde(x, "silverman", tolerance = 1e-3), at))[1:2])
    }, 0)
    data.frame(p, tenth = seconds[1], whole = seconds[2], ratio = seconds[2] / seconds[1])
  }))
}

tree <- function() {
  sizes <- list(c(5e4, 3), c(5e4, 4), c(5e5, 4), c(2e5, 5))
  report("Normal rows, evaluated at 10,000 others", lapply(sizes, function(size) {
    x <- normal_rows(size[1], size[2])
    at <- normal_rows(10000, size[2])
    fast <- fit_kde(x, "silverman")
    exact <- fit_kde(x, "silverman", tolerance = 0)
    seconds <- time_in_turns(function() predict(fast, at), function() predict(exact, at), times = 1)
    data.frame(rows = size[1], p = size[2], seconds = seconds[[1]], exact = seconds[[2]])
  }))
}

# The textbook criterion, from all pairs.
plain_lscv <- function(x, covariance) {
  n <- nrow(x)
  squares <- dist(x %*% solve(chol(covariance)))^2
  overlap <- 2^(-ncol(x) / 2) * (n + 2 * sum(exp(-squares / 4))) / n^2
  (overlap - 4 * sum(exp(-squares / 2)) / (n * (n - 1))) / sqrt(det(2 * pi * covariance))
}

lscv <- function() {
  sizes <- list(c(2000, 2), c(1000, 4))
  report("Full-matrix least-squares cross-validation", lapply(sizes, function(size) {
    x <- normal_rows(size[1], size[2]) %*% chol(diag(0.5, size[2]) + 0.5)
    x <- x + 3 * rbinom(size[1], 1, 0.3)
    ours <- function() bandwidth(fit_kde(x, "lscv", shape = "full"), "covariance")
    seconds <- time_in_turns(ours)
    theirs <- NULL
    ks <- time_in_turns(function() theirs <<- ks::Hlscv(x), times = 1)
    data.frame(
      rows = size[1], p = size[2], ms = 1000 * seconds, vs_ks = ks / seconds,
      criterion = sprintf("%.7g", plain_lscv(x, ours())),
      criterion_ks = sprintf("%.7g", plain_lscv(x, theirs))
    )
  }))
}

selectors <- function() {
  jobs <- expand.grid(rule = c("auto", "cv", "lscv"), p = c(1, 2, 5), stringsAsFactors = FALSE)
  report("Choosing a bandwidth for a million normal rows", Map(function(rule, p) {
    x <- normal_rows(1e6, p)
    megabytes <- peak_memory(seconds <- system.time(fit <- fit_kde(x, rule))[["elapsed"]])
    data.frame(
      p, rule, seconds, bandwidth = mean(bandwidth(fit)), best = (4 / (p + 2) / 1e6)^(1 / (p + 4)),
      megabytes, allowed = 3 * 8 * p + 100
    )
  }, jobs$rule, jobs$p))
}

one_row <- function() {
  tables <- list(faithful$waiting, quakes, normal_rows(1e6, 2), data.frame(normal_rows(1000, 300)))
  report("One row at a time", lapply(tables, function(x) {
    fit <- fit_kde(x, "silverman")
    row <- if (is.null(dim(x))) x[1] else x[1, , drop = FALSE]
    seconds <- time_in_turns(function() for (i in 1:1000) predict(fit, row))
    data.frame(rows = NROW(x), p = NCOL(x), microseconds = 1000 * seconds)
  }))
}

run_parts(
  exact = exact, line = line, plane = plane, tree = tree, lscv = lscv, selectors = selectors,
  one_row = one_row, scaling = scaling
)
