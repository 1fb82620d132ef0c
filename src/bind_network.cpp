#include "bind_network.h"

#include "network/evaluate.h"

namespace discern {

Network as_network(const Rcpp::List& network) {
  const std::vector<std::size_t> widths = as_sizes(network, "widths");
  return {widths, field<std::vector<double>>(network, "parameters")};
}

Rcpp::List wrap_network(const std::vector<std::size_t>& widths,
                        const std::vector<double>& parameters) {
  return Rcpp::List::create(
      Rcpp::Named("widths") = Rcpp::IntegerVector(widths.begin(), widths.end()),
      Rcpp::Named("parameters") = parameters);
}

}  // namespace discern

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_network_output(const Rcpp::List& network, const Rcpp::NumericMatrix& x,
                                        const Rcpp::List& job) {
  using discern::Pass;
  const discern::Network dense = discern::as_network(network);
  const discern::MatrixView input = discern::view(x);
  discern::require_intact(input.cols == dense.inputs(), "widths");
  Rcpp::NumericMatrix result(x.nrow(), static_cast<int>(dense.outputs()));
  double* out = result.begin();
  discern::Team team = discern::start(job);
  discern::evaluate(
      dense, input.rows, team,
      [&](Pass& pass, std::size_t begin, std::size_t end) {
        for (std::size_t j = 0; j < input.cols; ++j) {
          for (std::size_t i = begin; i < end; ++i) {
            pass.input()[i - begin][j] = static_cast<float>(input(i, j));
          }
        }
      },
      [&](Pass& pass, std::size_t begin, std::size_t end) {
        for (std::size_t j = 0; j < dense.outputs(); ++j) {
          for (std::size_t i = begin; i < end; ++i) {
            out[i + j * input.rows] = pass.output()[i - begin][j];
          }
        }
      });
  return result;
}
