# Sends this R process an interrupt after `delay` seconds, while `work` runs. Returns the seconds
# from the signal until R had control again, or NA if the work ended first.
interrupt_after <- function(delay, work) {
  parent <- Sys.getpid()
  child <- parallel::mcparallel({
    Sys.sleep(delay)
    sent <- Sys.time()
    tools::pskill(parent, tools::SIGINT)
    sent
  })
  finished <- FALSE
  stopped <- tryCatch(
    {
      work()
      finished <- TRUE
      Sys.sleep(delay + 60)
    },
    interrupt = function(condition) Sys.time()
  )
  sent <- parallel::mccollect(child)[[1]]
  if (finished) NA else as.double(stopped - sent, units = "secs")
}
