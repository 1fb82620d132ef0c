# Installs what DESCRIPTION needs and the machine lacks. With "test", also what every test needs; a
# test of another suggested package is skipped without it.
listed <- function(fields) trimws(unlist(strsplit(read.dcf("DESCRIPTION", fields), ",")))
entries <- listed(c("Imports", "LinkingTo"))
if (identical(commandArgs(trailingOnly = TRUE), "test")) {
  entries <- c(entries, grep("^(testthat|withr)\\b", listed("Suggests"), value = TRUE))
}
packages <- sub("[ (].*", "", entries)
oldest <- ifelse(grepl(">=", entries), gsub(".*>= *|\\)", "", entries), "0.0")
present <- mapply(function(package, version) {
  nzchar(system.file(package = package)) && packageVersion(package) >= version
}, packages, oldest)
needed <- packages[!present]

if (file.access(.libPaths()[1], 2) != 0) {
  dir.create(Sys.getenv("R_LIBS_USER"), recursive = TRUE, showWarnings = FALSE)
  .libPaths(Sys.getenv("R_LIBS_USER"))
}
if (length(needed) > 0) {
  if ("@CRAN@" %in% getOption("repos")) {
    chooseCRANmirror(ind = 1, local.only = TRUE)
  }
  # testthat needs fs, which otherwise looks for the system's libuv.
  Sys.setenv(USE_BUNDLED_LIBUV = "1")
  install.packages(needed, Ncpus = 2)
  # install.packages() only warns when it fails.
  invisible(lapply(needed, find.package))
}
