rich_discriminator <- function() {
  withr::local_seed(1)
  real <- normal_table(600, 5)
  real[, 2] <- real[, 1]^2 - 1 + real[, 2] / 2
  fit_discriminator(real, normal_table(600, 5))
}

test_that("the ratio is corrected to equal shares", {
  withr::local_seed(1)
  d <- fit_discriminator(qnorm(ppoints(50)), qnorm(ppoints(950)))
  expect_near(predict(d, -2:2, type = "ratio"), 1, 0.05)
})

test_that("ratios reweight fake rows into real ones", {
  withr::local_seed(1)
  fake <- normal_table(4000, 5)
  weights <- predict(fit_discriminator(normal_table(1000, 5, 0.7), fake), fake, type = "ratio")
  expect_near(mean(weights), 1, 0.05)
  expect_near(colSums(fake * weights) / sum(weights), c(0.7, 0, 0, 0, 0), 0.1)
})

test_that("a row's prediction is finite and its own", {
  d <- rich_discriminator()
  withr::local_seed(2)
  x <- rbind(normal_table(1500, 5), NA, Inf, -1e300)
  all <- predict(d, x, type = "log_ratio")
  expect_true(all(is.finite(all)))
  for (i in c(1, 1200, 1501:1503)) {
    expect_equal(predict(d, x[i, , drop = FALSE], type = "log_ratio"), all[i], tolerance = 1e-6)
  }
  expect_identical(predict(d, data.frame(extra = "a", x[, 5:1]), type = "log_ratio"), all)
  expect_length(predict(d, x[0, ]), 0)
  expect_refusal(predict(d, x[, -2]), "lacks column `x2`")
})

test_that("unseen labels get a finite ratio", {
  withr::local_seed(1)
  d <- fit_discriminator(rep(letters[1:3], 3:1 * 50), rep(letters[1:3], 1:3 * 50))
  expect_near(predict(d, letters[1:3], type = "log_ratio"), log(3:1 / 1:3), 0.15)
  expect_true(all(is.finite(predict(d, c("z", NA), type = "log_ratio"))))
})

test_that("a fit is plain data that survives saveRDS()", {
  d <- rich_discriminator()
  types <- rapply(unclass(d), typeof, how = "unlist")
  expect_true(all(types %in% c("double", "integer", "character", "logical", "raw")))
  file <- withr::local_tempfile()
  saveRDS(d, file)
  expect_identical(predict(readRDS(file), diag(5)), predict(d, diag(5)))
})

test_that("a damaged model gives an error or a number, never a crash", {
  withr::local_seed(1)
  damages <- list(
    function(part) NULL, function(part) "text", function(part) utils::head(c(part), -1),
    function(part) if (is.numeric(part)) part + 1000L, function(part) if (is.numeric(part)) -part,
    function(part) if (is.numeric(part)) part * NA
  )
  paths <- function(x, at = integer()) {
    inner <- if (is.list(x)) lapply(seq_along(x), function(k) paths(x[[k]], c(at, k)))
    c(if (length(at) > 0) list(at), unlist(inner, recursive = FALSE))
  }
  # These go straight to the bindings.
  predict_core <- function(model) {
    core_log_ratios(list(model), diag(2), list(1:2), new_job(""))[[1]]
  }
  real <- normal_table(200, 2, 2)
  samples <- read_samples(real, normal_table(200, 2))
  plan <- cross_plan(samples, samples$rows, 2)
  models <- lapply(cross_fit(samples, list(plan), "auto")[[1]]$members, .subset2, 1)
  models$lookup <- list(kind = "lookup", columns = 1:2, cells = diag(2), log_ratios = c(1, 2, 3))
  refused <- 0
  for (model in lapply(models[lengths(models) > 0], function(one) new_blend(list(one), 1))) {
    for (path in paths(model)) {
      for (damage in damages) {
        broken <- model
        broken[[path]] <- damage(model[[path]])
        result <- tryCatch(predict_core(broken), discern_error = function(error) NULL)
        refused <- refused + is.null(result)
        stopifnot(is.null(result) || length(result) == 2)
      }
    }
  }
  expect_gt(refused, 200)
})

test_that("the methods describe the fit", {
  d <- rich_discriminator()
  expect_output(print(d), "600 real and 600 fake rows of 5 columns.*auto, which chose")
  expect_output(print(summary(d)), "mlp_screened")
  expect_equal(tidy(d)$learner[tidy(d)$weight > 0], names(d$model$members))
  expect_gt(glance(d)$auc, 0.75)
  expect_lt(glance(d)$log_loss, 0.6)
  expect_equal(augment(d, diag(5))$.prob, predict(d, diag(5)))
  expect_clean_plot(plot(d, main = "Mine"))
})

test_that("weights() are held-out ratios, with their effective size", {
  withr::local_seed(1)
  fake <- rnorm(3000)
  w <- weights(fit_discriminator(rnorm(3000, 0.5), fake))
  expect_lt(root_mean_square(log(w) - (0.5 * fake - 0.125)), 0.1)
  expect_equal(attr(w, "ess"), sum(w)^2 / sum(w^2))
  # At its own rows, a classifier that knows them by heart would give weights near 0.
  by_heart <- classifier(
    function(x, y, weights) list(x = x$x, y = y),
    function(model, x) c(model$y, 0.5)[match(x$x, model$x, length(model$y) + 1)]
  )
  expect_near(weights(fit_discriminator(rnorm(50), rnorm(50), by_heart)), 1, 1e-9)
})
