# A margin's scores and log slopes, from the formulas in src/density/margin.h.
reference_margin <- function(x, knots, scores) {
  piece <- findInterval(x, knots, all.inside = TRUE)
  slope <- (diff(scores) / diff(knots))[piece]
  inner <- pmin(pmax(x, knots[1]), max(knots))
  edge <- scores[piece] + slope * (inner - knots[piece])
  growth <- log1p((x - inner) * slope * edge / 4)
  z <- sign(edge) * sqrt(edge^2 + 8 * growth)
  list(z = z, log_slope = log(slope) + ifelse(x == inner, 0, log(edge / z) - growth))
}

reference_member <- function(member, block, x) {
  dim <- length(block$numbers)
  owner <- rep(seq_len(dim), member$knot_counts)
  margins <- lapply(seq_len(dim), function(a) {
    reference_margin(x[, block$numbers[a]], member$knots[owner == a], member$scores[owner == a])
  })
  z <- sapply(margins, `[[`, "z")
  size <- length(member$weights)
  tables <- matrix(member$log_tables, ncol = size)
  places <- x[, block$labels] + rep(cumsum(block$levels) - block$levels, each = nrow(x))
  terms <- sapply(seq_len(size), function(k) {
    covariance <- crossprod(array(member$factors, c(dim, dim, size))[, , k])
    squares <- mahalanobis(z, matrix(member$means, dim)[, k], covariance)
    -(squares + log(det(2 * pi * covariance))) / 2 + rowSums(matrix(tables[c(places), k], nrow(x)))
  })
  drop(exp(terms + rowSums(sapply(margins, `[[`, "log_slope"))) %*% member$weights)
}

mixed_table <- function(rows) {
  group <- sample(c("a", "b", "c"), rows, TRUE, c(0.5, 0.3, 0.2))
  u <- rexp(rows) + (group == "b")
  data.frame(u, v = rnorm(rows, u), group, flag = runif(rows) < plogis(2 * u - 2))
}

test_that("the density matches its formula, in the tails too", {
  withr::local_seed(1)
  data <- mixed_table(400)
  proposal <- default_proposal(data)
  expect_length(proposal$blocks, 1)
  rows <- transform(mixed_table(150), u = u * rep(c(1, -3, 30), 50))
  z <- to_coordinates(encode_table(rows, proposal$schema, "x"), proposal)
  block <- proposal$blocks[[1]]
  expected <- log(rowSums(sapply(block$members, reference_member, block, z)) / prod(proposal$scale))
  for_each_simd(function() expect_near(log_density_of(proposal, rows), expected, 1e-8))
})

test_that("it has mass 1, and its draws follow its density", {
  withr::local_seed(2)
  proposal <- default_proposal(mixed_table(300)[c("u", "group", "flag")])
  grid <- expand.grid(
    u = sinh(seq(-6, 6, by = 0.001)), group = c("a", "b", "c"), flag = c(FALSE, TRUE)
  )
  mass <- predict(proposal, grid) * sqrt(1 + grid$u^2) * 0.001
  expect_near(sum(mass), 1, 0.002)
  cell <- function(rows) interaction(cut(rows$u, c(-Inf, 0, 1, 2, 5, Inf)), rows$group, rows$flag)
  # The largest cell's standard error is 0.001.
  expect_near(table(cell(simulate(proposal, 2e5))) / 2e5, tapply(mass, cell(grid), sum), 0.005)
})

test_that("the tails of draws and density agree", {
  withr::local_seed(3)
  proposal <- default_proposal(rnorm(10))
  draws <- simulate(proposal, 4e5)
  for (level in c(0.002, 0.998)) {
    expect_near(mean(draws < quantile(proposal, level)), level, 4e-4)
  }
})

test_that("blocks follow dependence of any kind, and nothing else", {
  withr::local_seed(4)
  angle <- runif(1500, 0, 2 * pi)
  label <- sample(3, 1500, TRUE)
  coin <- sample(2, 1500, TRUE)
  x <- cbind(cos(angle), rexp(1500), sin(angle), label, rnorm(1500, sd = label), coin, 1)
  expect_equal(find_blocks(x, c(0, 0, 0, 3, 0, 2, 1)), list(c(1, 3), 2, 4:5, 6, 7))
})

test_that("cross products match crossprod() on every instruction set", {
  withr::local_seed(1)
  for_each_simd(function() {
    for (shape in list(c(1, 1), c(128, 4), c(300, 7), c(5, 0))) {
      x <- matrix(rnorm(prod(shape)), shape[1])
      expect_equal(core_cross_products(x, new_job("Testing")), crossprod(x))
    }
  })
})

test_that("margins stay straight for normal columns and bend for others", {
  withr::local_seed(5)
  x <- cbind(rnorm(3000), rexp(3000))
  block <- list(numbers = 1:2, labels = integer(), levels = integer())
  expect_equal(fit_margins(x, block, bent = TRUE)$knot_counts > 2, c(FALSE, TRUE))
  fresh <- rexp(20000)
  expect_lt(mean(-fresh - log_density_of(default_proposal(x[, 2]), fresh)), 0.02)
})

test_that("a banana is found along oblique axes", {
  withr::local_seed(6)
  rotation <- qr.Q(qr(matrix(rnorm(144), 12)))
  proposal <- default_proposal(draw_banana(2500, 12) %*% rotation)
  expect_near(log(abs(det(proposal$rotation$forward))), proposal$rotation$log_determinant, 1e-9)
  expect_lt(abs(banana_error(proposal, rotation)), 0.12)
  draws <- simulate(proposal, 2000) %*% t(rotation)
  expect_near(mad(draws[, 2] - draws[, 1]^2), 0.5, 0.1)
})

test_that("the cubic score of a Gaussian is its precision times the row", {
  withr::local_seed(7)
  s <- matrix(rnorm(1e5), ncol = 2) %*% diag(c(1, 2))
  expect_lt(mean((cubic_score(s) - s %*% diag(c(1, 1 / 4)))^2), 0.002)
})

test_that("a damaged proposal is refused", {
  withr::local_seed(8)
  data <- mixed_table(100)
  proposal <- default_proposal(data)
  member <- proposal$blocks[[1]]$members[[1]]
  for (name in names(member)) {
    for (value in list(NULL, member[[name]][-1], member[[name]] * NA, "text")) {
      broken <- proposal
      broken$blocks[[1]]$members[[1]][[name]] <- value
      expect_refusal(predict(broken, data), "damaged")
    }
  }
  for (change in list(list(blocks = NULL), list(scale = 1), list(rotation = list(columns = 1)))) {
    expect_refusal(simulate(utils::modifyList(proposal, change), 2), "damaged")
  }
  proposal$blocks[[1]]$numbers[1] <- 9
  expect_refusal(simulate(proposal, 2), "damaged")
})
