#' Threads and instruction set in use
#'
#' `options(discern.threads = n)` sets the number of threads; the default is 2, and no more are
#' started than the machine has cores. The environment variable `DISCERN_SIMD` (`"baseline"`,
#' `"avx2"` or `"avx512"`) caps the instruction set, which is otherwise the widest that the CPU
#' has. Windows and Arm use the baseline, and macOS at most AVX2.
#'
#' After [set.seed()], every result is the same bit for bit at any number of threads. Instruction
#' sets round differently, so set `DISCERN_SIMD` to repeat a result on another CPU.
#'
#' @return A list of `simd`, a string, and `threads`, an integer.
#' @examples
#' discern_info()
#' @export
discern_info <- function() {
  list(simd = core_simd(), threads = thread_count())
}

thread_count <- function() {
  check_count(getOption("discern.threads", 2L), min = 1, arg = "options(discern.threads)")
}

# What the core needs to run one call: the thread count, and a function that it calls with the
# fraction done. The bar appears only in interactive use, and closes when `frame` returns.
new_job <- function(label, frame = parent.frame()) {
  force(frame)
  bar <- NULL
  progress <- function(fraction) {
    if (!interactive()) {
      return()
    }
    if (is.null(bar)) {
      bar <<- cli::cli_progress_bar(label, total = 1000, current = FALSE, .envir = frame)
    }
    cli::cli_progress_update(set = min(999, round(1000 * fraction)), id = bar, .envir = frame)
  }
  list(threads = thread_count(), progress = progress)
}

# 52 bits from R's generator, from which the core derives its streams.
new_seed <- function() {
  sum(floor(stats::runif(2) * 2^26) * c(2^26, 1))
}

# Evaluates `expr` after set.seed(seed), and leaves the user's random stream as it was. A seed that
# a fit stores must mean the same under any RNGkind(); one that the user gives follows `own_kind`.
with_seed <- function(seed, expr, own_kind = FALSE) {
  if (is.null(seed)) {
    return(expr)
  }
  check_count(seed, min = -.Machine$integer.max)
  state <- globalenv()$.Random.seed
  kinds <- if (is.null(state)) RNGkind()
  on.exit(
    if (is.null(state)) {
      suppressWarnings(RNGkind(kinds[1], kinds[2], kinds[3]))
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", state, envir = globalenv())
    }
  )
  if (own_kind) set.seed(seed) else set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  expr
}
