#' @keywords internal
#' @aliases discern-package NULL
#' @useDynLib discern, .registration = TRUE
#' @importFrom Rcpp sourceCpp
#' @importFrom stats logLik predict quantile simulate
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment
