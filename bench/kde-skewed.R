# The default kernel estimate on skewed, bounded and heavy-tailed samples, against kde1d and
# logspline. Needs those, and AER, boot, ggplot2, MASS, modeldata, nycflights13 and survival.
source("bench/common.R")

from <- function(name, package) {
  utils::data(list = name, package = package, envir = environment())
  get(name)
}

samples <- function() {
  list(
    rivers = rivers, ozone = airquality$Ozone, wages = from("CPS1988", "AER")$wage,
    card_spending = with(from("CreditCard", "AER"), expenditure[expenditure > 0]),
    diamond_prices = ggplot2::diamonds$price, lot_areas = modeldata::ames$Lot_Area,
    crime = MASS::Boston$crim, returns = as.vector(MASS::SP500), bilirubin = survival::pbc$bili,
    accident_gaps = as.vector(boot::coal$date[-1] - boot::coal$date[-191]),
    county_people = ggplot2::midwest$poptotal, county_share_white = ggplot2::midwest$percwhite,
    house_sales = ggplot2::txhousing$volume, delays = nycflights13::flights$arr_delay,
    journal_citations = from("Journals", "AER")$citations, cpu_speed = MASS::cpus$perf,
    loan_prices = modeldata::credit_data$Price, sunspots = as.vector(sunspot.year),
    light_chains = survival::flchain$kappa, quake_depths = quakes$depth
  )
}

# At most 4,000 values, each spread over the sample's smallest step so that no method gains from
# ties. Peers are told a lower bound of 0, and an upper one of 100 for a percentage.
prepare <- function(x) {
  x <- x[is.finite(x)]
  x <- x[sample(length(x), min(length(x), 4000))]
  spread <- x + runif(length(x), -0.5, 0.5) * min(diff(sort(unique(signif(x, 10)))))
  if (min(x) < 0) spread else if (max(x) <= 100) 100 - abs(100 - abs(spread)) else abs(spread)
}

methods <- list(
  discern = function(x, at, ends) predict(fit_kde(x), at, type = "log_density"),
  plain = function(x, at, ends) predict(fit_kde(x, transform = "none"), at, type = "log_density"),
  kde1d = function(x, at, ends) log(kde1d::dkde1d(at, kde1d::kde1d(x, ends[1], ends[2]))),
  logspline = function(x, at, ends) {
    bounds <- list(lbound = ends[1], ubound = ends[2])[!is.na(ends)]
    arguments <- c(list(x), bounds)
    utils::capture.output(fit <- suppressWarnings(do.call(logspline::logspline, arguments)))
    log(logspline::dlogspline(at, fit))
  }
)

# Five-fold cross-validation. A peer that gives a new row density 0 is not charged for
# it: such a row gets the lowest score that any method gave it.
held_out <- function(data = samples()) {
  set.seed(104)
  scores <- t(mapply(data, names(data), FUN = function(x, name) {
    x <- prepare(x)
    ends <- c(if (min(x) >= 0) 0 else NA, if (grepl("share", name)) 100 else NA)
    fold <- sample(rep_len(1:5, length(x)))
    logs <- sapply(methods, function(method) {
      unlist(lapply(1:5, function(k) {
        method(x[fold != k], x[fold == k], ends)
      }))
    })
    lost <- !is.finite(logs) & col(logs) > 2
    logs[lost] <- apply(replace(logs, lost, Inf)[, -2], 1, min)[row(logs)[lost]]
    c(rows = length(x), colMeans(logs))
  }))
  lead <- scores[, "discern"] - pmax(scores[, "kde1d"], scores[, "logspline"])
  report("Held-out log density", data.frame(sample = names(data), round(cbind(scores, lead), 3)))
  cat("Lead over the better peer of each sample: mean", mean(lead), "and least", min(lead), "\n")
  print(colMeans(scores[, "discern"] - scores[, c("kde1d", "logspline")]))
}

speed <- function() {
  set.seed(105)
  laws <- list(normal = rnorm, lognormal = rlnorm, rounded = function(n) round(rlnorm(n, 3), 1))
  cases <- expand.grid(law = names(laws), rows = c(1e4, 1e6), stringsAsFactors = FALSE)
  report("Milliseconds for the default fit", Map(cases$law, cases$rows, f = function(law, n) {
    x <- laws[[law]](n)
    lower <- if (law == "normal") NaN else 0
    calls <- if (n < 1e5) 50 else 1
    cpu <- function(fit) sum(system.time(for (i in seq_len(calls)) fit())[1:2]) * 1000 / calls
    times <- replicate(3, c(cpu(function() fit_kde(x)), cpu(function() kde1d::kde1d(x, lower))))
    times <- apply(times, 1, median)
    data.frame(law, rows = n, discern = times[1], kde1d = times[2], ratio = times[2] / times[1])
  }))
}

# At the 10%, 30%, ... 90% quantiles of each law.
coverage <- function() {
  set.seed(106)
  laws <- list(
    normal = list("norm"), gamma = list("gamma", 3), lognormal = list("lnorm"), t3 = list("t", 3),
    beta = list("beta", 2, 5)
  )
  report("Coverage of pointwise 95% intervals, in 200 samples", lapply(names(laws), function(name) {
    parts <- laws[[name]]
    law <- function(prefix, x) do.call(paste0(prefix, parts[[1]]), c(list(x), parts[-1]))
    at <- law("q", seq(0.1, 0.9, 0.2))
    shares <- vapply(c(200, 5000), function(n) {
      rowMeans(replicate(200, {
        band <- predict(fit_kde(law("r", n)), at, interval = "confidence")
        band[, "lwr"] <= law("d", at) & law("d", at) <= band[, "upr"]
      }))
    }, at)
    data.frame(
      law = name, mean_200 = mean(shares[, 1]), least_200 = min(shares[, 1]),
      mean_5000 = mean(shares[, 2]), least_5000 = min(shares[, 2])
    )
  }))
}

run_parts(held_out = held_out, speed = speed, coverage = coverage)
