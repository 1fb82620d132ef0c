survey_rows <- function(n) {
  x <- data.frame(
    age = sample(90, n, TRUE), town = sample(letters[1:8], n, TRUE), kg = rnorm(n, 70, 9)
  )
  x$job <- ifelse(x$age < 16, NA, sample(c("farm", "shop"), n, TRUE))
  x$income <- rlnorm(n, x$age / 45)
  x$ill <- runif(n) < plogis((x$kg - 70) / 9)
  x
}

faults <- function(synthetic, train, test = survey_rows(nrow(train)), ...) {
  checks <- tidy(audit(synthetic, train, test, ...))
  checks$measure[checks$passed %in% FALSE]
}

test_that("fresh rows pass, and each bad synthesiser fails for its own reason", {
  withr::local_seed(1)
  train <- survey_rows(600)
  judge <- function(synthetic) {
    faults(
      synthetic, train, models = list(log(income) ~ age, ill ~ kg), keys = c("age", "town", "kg"),
      sensitive = "income"
    )
  }
  near <- c("copy_share", "membership_auc", "inference")
  blur <- function(x) {
    transform(x, kg = kg + rnorm(600, sd = 0.2), income = income * rlnorm(600, 0, 0.01))
  }
  expect_length(judge(survey_rows(600)), 0)
  expect_setequal(judge(train), c("replayed", "rare_values", near))
  expect_setequal(judge(blur(train)), near)
  few <- survey_rows(20)[rep(1:20, 30), ]
  expect_true(all(c("tv", "distinct", "coverage") %in% judge(few)))
  expect_identical(intersect(c("distinct", "coverage", near), judge(blur(few))), "coverage")
  shuffled <- judge(list2DF(lapply(survey_rows(600), sample)))
  expect_identical(setdiff(shuffled, "coverage"), c("tv", "rules", "overlap"))
  expect_true(
    all(
      c("margins", "missing") %in% judge(
        transform(survey_rows(600), kg = kg + 5, town = replace(town, 1:90, NA))
      )
    )
  )
})

test_that("the figures agree with plain R", {
  withr::local_seed(2)
  tables <- replicate(3, survey_rows(150), FALSE)
  tables[[1]][1:30, ] <- tables[[2]][rep(1:10, 3), ]
  report <- audit(tables[[1]], tables[[2]], tables[[3]], models = kg ~ age)
  expect_equal(
    unlist(glance(report)[c("replayed", "distinct")]), c(replayed = 0.2, distinct = 130 / 150)
  )
  columns <- tidy(report, "columns")
  expect_equal(
    columns$distance[3], unname(suppressWarnings(ks.test(tables[[1]]$kg, tables[[2]]$kg)$statistic))
  )
  expect_equal(
    columns$distance[2], sum(abs(table(tables[[1]]$town) - table(tables[[2]]$town))) / 300
  )
  ends <- lapply(tables[1:2], function(x) confint.default(lm(kg ~ age, x))["age", ])
  shared <- min(ends[[1]][2], ends[[2]][2]) - max(ends[[1]][1], ends[[2]][1])
  expect_equal(tidy(report, "coefficients")$overlap[2], mean(shared / vapply(ends, diff, 0)))

  points <- matrix(rnorm(4500), 1500)
  distances <- as.matrix(dist(points))[1:60, -(1:60)]
  found <- nearest_rows(points[1:60, ], points[-(1:60), ], 3)
  expect_equal(
    found$distance, unname(apply(distances, 1, function(d) sort(d)[3])), tolerance = 1e-4
  )
})

test_that("without test rows it says what it cannot give", {
  withr::local_seed(3)
  train <- survey_rows(200)
  report <- audit(train, train, keys = "age", sensitive = "ill")
  expect_true(all(is.na(glance(report)[c("copy_share", "membership_auc", "inference")])))
  expect_output(print(report), "Rows replayed +1.000 +FAULT.*Membership AUC +needs `test`")
  withr::local_pdf(NULL)
  expect_identical(plot(report), report)
})

test_that("new ids, weights, clusters and the order of columns are no fault", {
  withr::local_seed(4)
  real <- function(ids) {
    x <- cbind(survey_rows(600), id = ids, home = rep(ids[1:300], 2))
    x <- x[x$ill | runif(600) < 0.5, ]
    transform(x, w = 2 - ill)
  }
  synthetic <- cbind(id = 10001:10400, rev(survey_rows(400)))
  train <- real(1:600)
  expect_length(faults(synthetic, train, real(601:1200), weights = "w", cluster = "home"), 0)
  synthetic$id <- sample(train$id, 400, TRUE)
  expect_identical(
    faults(synthetic, train, real(601:1200), weights = "w", cluster = "home"), "rare_values"
  )
})

test_that("bad arguments are named", {
  x <- withr::with_seed(5, survey_rows(50))
  refused <- function(pattern, ...) expect_error(audit(...), pattern, class = "discern_error")
  refused("`age`", x[-1], x)
  refused("`test` must have at least 20 rows", x, x, x[1:5, ])
  refused("`sensitive`", x, x, keys = "age")
  refused("`models`", x, x, models = list("kg ~ age"))
  refused("`kg ~ height` failed on `train`", x, x, models = kg ~ height)
  refused("`weights`", x, x, weights = x$kg)
})

test_that("one replayed row fails where chance cannot explain it", {
  withr::local_seed(6)
  train <- survey_rows(400)
  expect_setequal(faults(rbind(train[1, ], survey_rows(399)), train), c("replayed", "rare_values"))
})

test_that("a weighted population and new clusters are no fault", {
  withr::local_seed(7)
  real <- function() transform(data.frame(a = rnorm(1500), b = rnorm(1500)), w = 1 + 4 * (a > 0))
  synthetic <- data.frame(
    a = abs(rnorm(1500)) * sample(c(1, -1), 1500, TRUE, c(5, 1)), b = rnorm(1500)
  )
  expect_length(faults(synthetic, real(), real(), weights = "w"), 0)
  visits <- function(ids) {
    data.frame(id = rep(ids, 4), age = runif(length(ids)), y = rnorm(4 * length(ids)))
  }
  synthetic <- data.frame(id = 1001:1400, age = runif(400), y = rnorm(400))
  expect_length(intersect(c("tv", "margins"), faults(synthetic, visits(1:100), visits(101:200))), 0)
})

test_that("ties do not bias the copy share when there are few test rows", {
  withr::local_seed(8)
  labels <- function(n) as.data.frame(matrix(sample(letters[1:5], 4 * n, TRUE), n))
  expect_near(glance(audit(labels(2000), labels(2000), labels(300)))$copy_share, 0.5, 0.05)
})
