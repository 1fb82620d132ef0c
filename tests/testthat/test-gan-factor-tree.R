test_that("an untrained generator has the factors' two-way tables, NA included", {
  withr::local_seed(1)
  a <- sample(4, 2000, TRUE)
  b <- ifelse(runif(2000) < 0.7, a, sample(4, 2000, TRUE))
  x <- data.frame(c = runif(2000) < b / 5, a = letters[a], b = letters[b], dose = rexp(2000))
  x$dose[runif(2000) < c(0.9, 0.5, 0.1, 0.1)[a]] <- NA
  draws <- quick_draws(x, 20000, steps = 1)
  tables <- function(x) with(x, c(table(a, b), table(b, c), table(a, is.na(dose)))) / nrow(x)
  expect_near(tables(draws), tables(x), 0.02)
})

test_that("common levels that never meet are never drawn together", {
  withr::local_seed(2)
  x <- as.data.frame(matrix(sample(c("u", "v", "w"), 3600, TRUE), 1200))
  # Three pairs cannot all lie along a tree.
  lawful <- function(x) with(x, V1 != V2 & V2 != V3 & (V1 != "u" | V3 != "u"))
  draws <- quick_draws(x[lawful(x), ])
  expect_true(all(lawful(draws)))
  expect_identical(nrow(unique(draws)), nrow(unique(x[lawful(x), ])))
})

test_that("independent factors are not linked, however sparse", {
  withr::local_seed(3)
  for (rows in c(30, 300, 3000)) {
    columns <- lapply(c(2, 2, 3, 5, 8, 20), function(k) letters[sample(k, rows, TRUE, 1:k)])
    coding <- coding_of(as.data.frame(columns))
    expect_lte(sum(vapply(coding$factors, `[[`, 0, "parent") > 0), 1)
  }
})

test_that("the tree is the heaviest of all, and parents come first", {
  weights <- withr::with_seed(4, as.matrix(dist(matrix(rnorm(15), 5))))
  tree <- heaviest_tree(weights)
  # Every tree gives each node but the first a parent, and leads from each to the first.
  all <- cbind(1, as.matrix(expand.grid(rep(list(1:5), 4))))
  all <- all[apply(all, 1, function(up) all(up[up[up[up]]] == 1)), ]
  weight <- function(parents) sum(weights[cbind(2:5, parents[-1])])
  expect_equal(weight(tree$parents), max(apply(all, 1, weight)))
  expect_true(all(match(tree$parents[-1], tree$sequence) < match(2:5, tree$sequence)))
})

test_that("a table of levels does not tell a cell of one unit from an empty one", {
  parent <- rep(1:2, each = 203)
  child <- c(rep(1:3, c(200, 3, 0)), rep(1:3, c(3, 100, 100)))
  chances <- function(units, min_count) {
    rows <- list(weights = rep(1, 406), units = units, min_count = min_count)
    fit_link(child, parent, rep(1 / 3, 3), 2, rows)$chances[, 1]
  }
  expect_near(chances(1:406, 3), c(200, 3, 0) / 203, 0.003)
  one_unit <- chances(number_groups(replace(1:406, 201:203, 0)), 3)
  expect_equal(one_unit[2], one_unit[3])
})

test_that("an effect that too few units bear out is not stored", {
  withr::local_seed(1)
  sizes <- c(200, 200, 10)
  x <- data.frame(grade = rep(c("a", "b", "c"), sizes), pay = rnorm(410, rep(c(0, 2, 9), sizes)))
  effect <- function(x) coding_of(x)$factors[[1]]$effects[3]
  expect_gt(effect(x), 1)
  x$pay[403:410] <- NA
  expect_identical(effect(x), 0)
})
