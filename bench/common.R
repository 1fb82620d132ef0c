# Shared by the benchmarks, which run from the root of the checkout against the installed package.
library(discern)
options(discern.threads = 1, ranger.num.threads = 1, width = 120)

# The median time in seconds of each function. They take turns, so that all meet the same machine.
time_in_turns <- function(..., times = 5) {
  jobs <- list(...)
  seconds <- replicate(times, vapply(jobs, function(job) {
    gc()
    start <- Sys.time()
    job()
    as.double(Sys.time() - start, units = "secs")
  }, 0))
  apply(matrix(seconds, length(jobs), dimnames = list(names(jobs))), 1, stats::median)
}

on_threads <- function(threads, expr) {
  old <- options(discern.threads = threads)
  on.exit(options(old))
  expr
}

# Runs a script of this folder under the Python named by DISCERN_PYTHON, on one thread, and returns
# the numbers that it prints.
run_python <- function(script, ...) {
  output <- system2(
    Sys.getenv("DISCERN_PYTHON", "python3"), c(file.path("bench", script), ...),
    stdout = TRUE, env = c("OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1")
  )
  scan(text = output, quiet = TRUE)
}

# Megabytes by which the process's peak memory rises while `expr` runs. Linux only.
peak_memory <- function(expr) {
  megabytes <- function(field) {
    as.double(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
  }
  gc()
  cat("5", file = "/proc/self/clear_refs")
  before <- megabytes("^VmRSS")
  force(expr)
  megabytes("^VmHWM") - before
}

report <- function(title, rows) {
  cat("\n## ", title, "\n\n", sep = "")
  print(if (is.data.frame(rows)) rows else do.call(rbind, rows), digits = 3, row.names = FALSE)
}

# The parts named on the command line, or all of them.
run_parts <- function(...) {
  parts <- list(...)
  chosen <- commandArgs(trailingOnly = TRUE)
  for (name in if (length(chosen) > 0) chosen else names(parts)) parts[[name]]()
}
