# A margin's scores and log slopes, from the formulas in src/chain/margin.cpp.
reference_margin <- function(x, knots, scores) {
  piece <- findInterval(x, knots, all.inside = TRUE)
  slope <- (diff(scores) / diff(knots))[piece]
  inner <- pmin(pmax(x, knots[1]), max(knots))
  edge <- scores[piece] + slope * (inner - knots[piece])
  index <- if (length(knots) == 2) pmax(edge^2, 4) else 4
  growth <- log1p((x - inner) * slope * edge / index)
  z <- sign(edge) * sqrt(edge^2 + 2 * index * growth)
  list(z = z, log_slope = log(slope) + ifelse(x == inner, 0, log(edge / z) - growth))
}

# The members of a proposal that has one block.
stored_members <- function(blocks) {
  dim <- sum(blocks$levels == 0)
  size <- blocks$class_counts
  cut_up <- function(values, counts) split(values, rep(seq_along(counts), counts))
  by_margin <- function(values) {
    cut_up(cut_up(values, blocks$knot_counts), rep(dim, length(size)))
  }
  Map(
    list,
    knots = by_margin(blocks$knots), scores = by_margin(blocks$scores), diagonal = blocks$diagonal,
    weights = cut_up(blocks$weights, size), means = cut_up(blocks$means, size * dim),
    factors = cut_up(blocks$factors, size * dim^(2 - blocks$diagonal)),
    log_tables = cut_up(blocks$log_tables, 8 * ceiling(size / 8) * sum(blocks$levels))
  )
}

reference_member <- function(member, numbers, labels, levels) {
  dim <- ncol(numbers)
  margins <- Map(reference_margin, asplit(numbers, 2), member$knots, member$scores)
  z <- sapply(margins, `[[`, "z")
  size <- length(member$weights)
  factors <- if (member$diagonal) diag(member$factors) else member$factors
  tables <- matrix(member$log_tables, ncol = sum(levels))
  places <- labels + rep(cumsum(levels) - levels, each = nrow(z))
  terms <- sapply(seq_len(size), function(k) {
    covariance <- crossprod(array(factors, c(dim, dim, size))[, , k])
    squares <- mahalanobis(z, matrix(member$means, dim)[, k], covariance)
    -(squares + log(det(2 * pi * covariance))) / 2 + rowSums(matrix(tables[k, c(places)], nrow(z)))
  })
  drop(exp(terms + rowSums(sapply(margins, `[[`, "log_slope"))) %*% member$weights)
}

mixed_table <- function(rows) {
  group <- sample(c("a", "b", "c"), rows, TRUE, c(0.5, 0.3, 0.2))
  u <- rexp(rows) + (group == "b")
  data.frame(
    u, v = rnorm(rows, u * (2 * (group == "a") - 1)), group, flag = runif(rows) < plogis(2 * u - 2)
  )
}

test_that("the density matches its formula, in the tails too", {
  withr::local_seed(1)
  data <- mixed_table(400)
  proposal <- default_proposal(data)
  expect_equal(proposal$blocks$columns, 1:4)
  expect_length(proposal$blocks$sizes, 1)
  rows <- transform(mixed_table(150), u = u * rep(c(1, -3, 30), 50))
  z <- scale(encode_table(rows, proposal$schema, "x"), proposal$centre, proposal$scale)
  members <- sapply(stored_members(proposal$blocks), reference_member, z[, 1:2], z[, 3:4], 3:2)
  expected <- log(rowSums(members) / prod(proposal$scale))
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

test_that("draws from small, skewed tables are not absurd", {
  for (x in list(trees[1:13, ], rock)) {
    farthest <- vapply(1:10, function(seed) {
      draws <- simulate(default_proposal(x, seed), 1000, seed = seed)
      max(abs(scale(draws, colMeans(x), vapply(x, sd, 0))))
    }, 0)
    expect_lt(max(farthest), 100)
  }
})

test_that("other coordinates must win clearly", {
  noise <- qnorm(ppoints(100))
  expect_equal(clearly_best(list(noise, 2 * noise + 0.1)), 1)
  expect_equal(clearly_best(list(noise, 2 * noise + 0.1, 2 * noise + 0.3)), 3)
})

test_that("margins stay straight for normal columns and bend for others", {
  withr::local_seed(5)
  x <- cbind(rnorm(3000), rexp(3000))
  blocks <- default_proposal(cbind(x, matrix(rnorm(6000), 3000)))$blocks
  expect_equal(blocks$member_counts[1:2], c(1, 5))
  expect_equal(blocks$knot_counts[1:6] > 2, c(FALSE, rep(TRUE, 5)))
  fresh <- rexp(20000)
  expect_lt(mean(-fresh - log_density_of(default_proposal(x[, 2]), fresh)), 0.02)
})

test_that("a damaged proposal is refused", {
  withr::local_seed(8)
  data <- mixed_table(100)
  proposal <- default_proposal(data)
  for (name in names(proposal$blocks)) {
    stored <- proposal$blocks[[name]]
    for (value in list(NULL, stored[-1], if (is.integer(stored)) stored * NA, "text")) {
      broken <- proposal
      broken$blocks[[name]] <- value
      expect_refusal(predict(broken, data), "damaged")
    }
  }
  changes <- list(
    list(blocks = NULL), list(scale = 1), list(blocks = list(columns = c(1L, 1L, 3L, 4L))),
    list(blocks = list(columns = 2:5)), list(rotation = list(columns = 1:2, forward = 1)),
    list(trends = list(columns = 1L, parents = 9L, scales = 0L, knots = 1, values = 1))
  )
  for (change in changes) {
    expect_refusal(simulate(utils::modifyList(proposal, change), 2), "damaged")
  }
})

test_that("a large table is fitted alike on any number of threads", {
  expect_same_on_any_threads(function() {
    proposal <- default_proposal(mixed_table(11000))
    list(proposal, simulate(proposal, 9000))
  })
})
