# Installs what DESCRIPTION needs and the machine lacks. With "test", what the tests use as well.
testing <- identical(commandArgs(trailingOnly = TRUE), "test")
fields <- read.dcf("DESCRIPTION", c("Imports", "LinkingTo", if (testing) "Suggests"))
entries <- trimws(unlist(strsplit(fields, ",")))
packages <- sub("[ (].*", "", entries)
oldest <- ifelse(grepl(">=", entries), gsub(".*>= *|\\)", "", entries), "0.0")
present <- mapply(function(package, version) {
  nzchar(system.file(package = package)) && packageVersion(package) >= version
}, packages, oldest)
needed <- setdiff(packages[!present], c("knitr", "rmarkdown"))

if (file.access(.libPaths()[1], 2) != 0) {
  dir.create(Sys.getenv("R_LIBS_USER"), recursive = TRUE, showWarnings = FALSE)
  .libPaths(Sys.getenv("R_LIBS_USER"))
}
if (length(needed) > 0) {
  if ("@CRAN@" %in% getOption("repos")) {
    chooseCRANmirror(ind = 1, local.only = TRUE)
  }
  install.packages(needed, Ncpus = 2)
  # install.packages() only warns when it fails.
  invisible(lapply(needed, find.package))
}
