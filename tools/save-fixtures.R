# Saves a fit of every class, with its answers, for the tests to open in every later version. Run it
# once for each new format version, and never replace the file of a released one.
library(discern)
source("tests/testthat/helper-fits.R")
examples <- lapply(example_fits(), function(example) c(example, list(answers = answers(example))))
path <- sprintf("tests/testthat/fixtures/fits-%d.rds", examples$kde$fit$format)
saveRDS(examples, path, compress = "xz")
