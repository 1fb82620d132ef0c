library(testthat)
library(discern)

test_check("discern")
