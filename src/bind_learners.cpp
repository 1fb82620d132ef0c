// Each learner takes a list of tasks, and gives a thread to each. A lone task has them all.

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "bind_classify.h"
#include "bind_network.h"
#include "classify/grid.h"
#include "classify/logistic.h"
#include "classify/mlp.h"
#include "classify/screen.h"

using namespace discern;

namespace {

// `read` turns a task into a function of the team, which may run on any thread, and `write` turns
// that function's result into an R object.
template <typename Result, typename Read, typename Write>
Rcpp::List run_tasks(const Rcpp::List& tasks, const Rcpp::List& job, const Read& read,
                     const Write& write) {
  std::vector<std::function<Result(Team&)>> work;
  for (const Rcpp::List task : tasks) {
    const Rcpp::RObject x = task["x"];
    const Rcpp::RObject y = task["y"];
    // A converted copy would not outlive this loop.
    require_intact(TYPEOF(x) == REALSXP && TYPEOF(y) == INTSXP, "labels");
    const Labelled data = as_labelled(Rcpp::NumericMatrix(x), Rcpp::IntegerVector(y));
    work.push_back(read(task, data, as_rows(task["rows"], data.x)));
  }
  std::vector<std::optional<Result>> results(work.size());
  Team team = start(job);
  team.expect(work.size());
  team.for_each(work.size(), [&](std::size_t k, std::size_t) {
    results[k] = work[k](team);
    team.advance();
  });
  Rcpp::List written(results.size());
  for (std::size_t k = 0; k < results.size(); ++k) written[k] = write(*results[k]);
  return written;
}

Rcpp::List wrap_polynomial(const Polynomial& polynomial) {
  Rcpp::IntegerMatrix terms(Term::kMaxDegree, polynomial.terms.size());
  for (std::size_t j = 0; j < polynomial.terms.size(); ++j) {
    std::size_t k = 0;
    for (const std::size_t factor : polynomial.terms[j]) terms(k++, j) = factor + 1;
  }
  return Rcpp::List::create(Rcpp::Named("terms") = terms,
                            Rcpp::Named("coefficients") = polynomial.coefficients,
                            Rcpp::Named("picked") = polynomial.picked);
}

Rcpp::List wrap_grid(const Grid& grid) {
  std::vector<int> columns(grid.columns.begin(), grid.columns.end());
  for (int& column : columns) ++column;
  return Rcpp::List::create(Rcpp::Named("columns") = columns, Rcpp::Named("cuts") = grid.cuts,
                            Rcpp::Named("log_ratios") = grid.log_ratios);
}

MlpOptions as_mlp_options(const Rcpp::List& list) {
  MlpOptions options;
  options.hidden = as_sizes(list, "hidden");
  options.batch_size = field<std::size_t>(list, "batch_size");
  options.max_steps = field<std::size_t>(list, "max_steps");
  options.check_every = field<std::size_t>(list, "check_every");
  options.patience = field<std::size_t>(list, "patience");
  options.learning_rate = field<double>(list, "learning_rate");
  options.weight_decay = field<double>(list, "weight_decay");
  options.input_penalty = field<double>(list, "input_penalty");
  options.seed = as_seed(field<double>(list, "seed"));
  return options;
}

}  // namespace

// A task holds `x`, `y`, `rows` and `features`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_logistic(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, features = as_features(task["features"], data.x.cols)](Team& team) {
      return fit_logistic(data, features, rows, team);
    };
  };
  return run_tasks<Polynomial>(tasks, job, read, wrap_polynomial);
}

// A task holds `x`, `y`, `rows`, `valid`, `features` and `options`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_mlp(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, features = as_features(task["features"], data.x.cols),
            valid = as_rows(task["valid"], data.x), options = as_mlp_options(task["options"])](
               Team& team) { return fit_mlp(data, features, rows, valid, options, team); };
  };
  return run_tasks<Network>(tasks, job, read, [](const Network& network) {
    return wrap_network(network.widths(), network.save());
  });
}

// A task holds `x`, `y`, `rows` and `columns`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_fit_grid(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, columns = as_columns(task, "columns", data.x.cols)](Team& team) {
      return fit_grid(data, rows, columns, team);
    };
  };
  return run_tasks<Grid>(tasks, job, read, wrap_grid);
}

// A task holds `x`, `y`, `rows` and the `log_ratios` so far at those rows.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_screen_columns(const Rcpp::List& tasks, const Rcpp::List& job) {
  const auto read = [](const Rcpp::List& task, const Labelled& data, RowList rows) {
    return [=, log_ratios = finite_field(task, "log_ratios", rows.count)](Team& team) {
      return screen_columns(data, rows, log_ratios.data(), team);
    };
  };
  return run_tasks<std::vector<double>>(
      tasks, job, read, [](const std::vector<double>& margins) { return Rcpp::wrap(margins); });
}
