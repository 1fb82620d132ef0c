test_that("fits saved in every format open, and give the answers that they gave then", {
  paths <- test_path("fixtures", sprintf("fits-%d.rds", seq_len(format_version)))
  for (example in do.call(c, lapply(paths, readRDS))) {
    expect_equal(answers(example), example$answers, tolerance = 1e-4)
    expect_output(print(summary(example$fit)))
  }
})
