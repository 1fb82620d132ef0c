#' Use your own classifier
#'
#' Wraps a pair of functions so that they can be given as the `classifier` of [fit_discriminator()],
#' [discern()] and [fit_classifier_density()].
#'
#' `fit` is called several times, on different rows. Its probabilities are used as they are unless
#' held-out rows show that they are miscalibrated, in which case an increasing function of them is.
#' Log odds are held within \eqn{\pm 15}, so probabilities of 0 and 1 are allowed. The model that
#' `fit` returns is stored in the result, and so is `predict`.
#'
#' @param fit A function of `x`, `y` and `weights` that returns a model. `x` is a data frame, in
#'   which character columns have become factors, with the same levels in every call; `y` is 1 for
#'   real rows and 0 for fake ones; and `weights`, whose mean is 1, are any sampling weights, scaled
#'   to give the two classes equal shares.
#' @param predict A function of `model` and a data frame `x` that returns the probability that each
#'   row is real.
#' @return A list of class `discern_classifier`.
#' @examples
#' design <- function(x) model.matrix(~ ., x)
#' linear <- classifier(
#'   fit = function(x, y, weights) {
#'     glm.fit(design(x), y, weights, family = quasibinomial())$coefficients
#'   },
#'   # A level that the training rows lack has no coefficient.
#'   predict = function(model, x) plogis(drop(design(x) %*% replace(model, is.na(model), 0)))
#' )
#' discern(iris[51:100, 1:2], iris[101:150, 1:2], classifier = linear)
#' @export
classifier <- function(fit, predict) {
  check_callback(if (!missing(fit)) fit, "fit", c("x", "y", "weights"))
  check_callback(if (!missing(predict)) predict, "predict", c("model", "x"))
  structure(list(fit = fit, predict = predict), class = "discern_classifier")
}

check_callback <- function(f, arg, arguments) {
  expected <- paste("a function of", enumerate(code(arguments)))
  if (!is.function(f)) {
    abort_expected(arg, expected, f)
  }
  formals <- names(formals(args(f)))
  if (!"..." %in% formals && length(formals) < length(arguments)) {
    taken <- count_of(length(formals), "argument")
    abort(code(arg), " must be ", expected, ", but takes ", taken, ".")
  }
}

#' @export
print.discern_classifier <- function(x, ...) {
  signature <- function(f) paste0("function(", toString(names(formals(args(f)))), ")")
  print_fields("Your own classifier", c(Fit = signature(x$fit), Predict = signature(x$predict)))
  invisible(x)
}

check_classifier <- function(classifier) {
  if (inherits(classifier, "discern_classifier")) {
    return(classifier(classifier$fit, classifier$predict))
  }
  choices <- c("auto", "logistic", "boost", "mlp", "lasso", "forest")
  if (!is.character(classifier) || length(classifier) != 1 || !classifier %in% choices) {
    expected <- enumerate(c(paste0("\"", choices, "\""), "the result of classifier()"), "or", Inf)
    abort_expected("classifier", expected, classifier)
  }
  package <- switch(classifier, lasso = "glmnet", forest = "ranger")
  if (!is.null(package)) {
    check_installed(package, paste0("`classifier = \"", classifier, "\"`"))
  }
  classifier
}

classifier_name <- function(classifier) {
  if (is.character(classifier)) classifier else "user"
}
