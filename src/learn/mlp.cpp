#include "learn/mlp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "learn/regression.h"
#include "network/evaluate.h"
#include "network/optimizer.h"
#include "network/pass.h"
#include "runtime/random.h"

namespace discern {
namespace {

constexpr int kRateCuts = 2;
constexpr double kRateCut = 0.3;
// A fall in the validation loss is progress if it passes this many nats over all rows, and this
// share of the fall so far.
constexpr double kProgress = 0.2;
constexpr double kRelativeProgress = 0.003;

// Writes the features of each row as floats, a row every `stride`.
void write_inputs(const Features& features, const MatrixView& x, RowList rows, float* out,
                  std::size_t stride) {
  std::array<double, 256> values{};
  for (std::size_t begin = 0; begin < rows.count; begin += values.size()) {
    const std::size_t size = std::min(values.size(), rows.count - begin);
    for (std::size_t j = 0; j < features.size(); ++j) {
      features[j].evaluate(x, rows.slice(begin, begin + size), values.data());
      for (std::size_t i = 0; i < size; ++i) {
        out[(begin + i) * stride + j] = static_cast<float>(values[i]);
      }
    }
  }
}

// The features and labels of some rows, made once for all epochs.
class Examples {
 public:
  Examples(const Labelled& data, const Features& features, RowList rows)
      : width_(features.size()),
        inputs_(rows.count * width_),
        labels_(rows.count),
        weights_(rows.count) {
    write_inputs(features, data.x, rows, inputs_.data(), width_);
    double total = 0;
    for (std::size_t i = 0; i < rows.count; ++i) total += data.weight(rows[i]);
    for (std::size_t i = 0; i < rows.count; ++i) {
      labels_[i] = static_cast<float>(data.y[rows[i]]);
      weights_[i] =
          static_cast<float>(data.weight(rows[i]) * static_cast<double>(rows.count) / total);
    }
  }

  std::size_t size() const { return labels_.size(); }
  float label(std::size_t i) const { return labels_[i]; }
  // Their mean is 1.
  float weight(std::size_t i) const { return weights_[i]; }
  void copy_input(std::size_t i, float* out) const {
    std::copy_n(&inputs_[i * width_], width_, out);
  }

 private:
  std::size_t width_;
  std::vector<float> inputs_;
  std::vector<float> labels_;
  std::vector<float> weights_;
};

class Validation {
 public:
  Validation(const Labelled& data, const Features& features, RowList rows)
      : examples_(data, features, rows),
        prior_(prior_log_odds(data, rows)),
        response_{zero_column(rows.count), zero_column(rows.count), {}},
        log_odds_(zero_column(rows.count)) {
    for (std::size_t i = 0; i < rows.count; ++i) {
      response_.y[i] = examples_.label(i);
      response_.weight[i] = data.weight(rows[i]);
    }
  }

  double loss(const Network& network, Team& team) {
    evaluate(
        network, examples_.size(), team,
        [&](Pass& pass, std::size_t begin, std::size_t end) {
          for (std::size_t i = begin; i < end; ++i)
            examples_.copy_input(i, pass.input()[i - begin]);
        },
        [&](Pass& pass, std::size_t begin, std::size_t end) {
          for (std::size_t i = begin; i < end; ++i)
            log_odds_[i] = prior_ + *pass.output()[i - begin];
        });
    loss_.update(response_, log_odds_);
    return loss_.value;
  }

 private:
  Examples examples_;
  double prior_;
  Response response_;
  Column log_odds_;
  LogLoss loss_;
};

// Deals batches from successive shuffles of the training rows, and finds their gradients.
class Batches {
 public:
  Batches(const Network& network, Examples examples, std::size_t size, double prior)
      : examples_(std::move(examples)),
        prior_(static_cast<float>(prior)),
        order_(examples_.size()),
        next_(order_.size()),
        odds_against_(std::min(size, order_.size())),
        pass_(network, odds_against_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  const float* next_gradient(Random& random) {
    const std::size_t size = odds_against_.size();
    if (next_ + size > order_.size()) {
      random.shuffle(order_);
      next_ = 0;
    }
    const int* batch = &order_[next_];
    next_ += size;
    for (std::size_t i = 0; i < size; ++i) examples_.copy_input(batch[i], pass_.input()[i]);
    pass_.forward(size);
    // The bound keeps the slopes of rows that are long since learned from becoming subnormal.
    for (std::size_t i = 0; i < size; ++i) {
      odds_against_[i] = std::min(-(prior_ + *pass_.output()[i]), 20.0F);
    }
    simd::kernels().math.exp_float(odds_against_.data(), size);
    for (std::size_t i = 0; i < size; ++i) {
      const float error = 1 / (1 + odds_against_[i]) - examples_.label(batch[i]);
      *pass_.output_slopes()[i] = examples_.weight(batch[i]) * error / static_cast<float>(size);
    }
    pass_.backward();
    pass_.find_gradient();
    return pass_.gradient().data();
  }

 private:
  Examples examples_;
  float prior_;
  std::vector<int> order_;
  std::size_t next_;
  std::vector<float> odds_against_;
  Pass pass_;
};

// The gradient of `penalty` times the sum over inputs of the length of their weights.
void find_input_penalty(const Network& network, double penalty, AlignedVector<float>& gradient) {
  const Network::Layer& layer = network.layers().front();
  for (std::size_t i = 0; i < layer.inputs; ++i) {
    const float* weights = &network.parameters()[layer.row(i)];
    const float square = std::inner_product(weights, weights + layer.outputs, weights, 1e-4F);
    const float factor = static_cast<float>(penalty) / std::sqrt(square);
    for (std::size_t j = 0; j < layer.outputs; ++j)
      gradient[layer.row(i) + j] = factor * weights[j];
  }
}

}  // namespace

Network fit_mlp(const Labelled& data, const Features& features, RowList train, RowList valid,
                const MlpOptions& options, Team& team) {
  Random random(options.seed, "classifier network");
  std::vector<std::size_t> widths = options.hidden;
  widths.insert(widths.begin(), features.size());
  widths.push_back(1);
  // With an output of 0, the first network to beat is "no difference".
  Network network(widths, random, 0);
  OptimizerOptions adam;
  adam.beta2 = 0.99;
  adam.weight_decay = options.weight_decay;
  adam.average_rate = 0.5 / static_cast<double>(options.check_every);
  Optimizer optimizer(network, adam);
  Batches batches(network, Examples(data, features, train), options.batch_size,
                  prior_log_odds(data, train));
  Validation validation(data, features, valid);

  Network best = network;
  const double null_loss = validation.loss(best, team);
  double best_loss = null_loss;
  double rate = options.learning_rate;
  std::size_t stalled = 0;
  int cuts = 0;
  AlignedVector<float> penalty(network.parameters().size());
  std::vector<const float*> gradients = {nullptr, penalty.data()};
  for (std::size_t step = 1; step <= options.max_steps; ++step) {
    gradients[0] = batches.next_gradient(random);
    find_input_penalty(network, options.input_penalty, penalty);
    optimizer.step(gradients, rate, team);
    if (step % options.check_every != 0) continue;

    Network average(widths, optimizer.save_average());
    const double loss = validation.loss(average, team);
    const double progress = std::max(kProgress, kRelativeProgress * (null_loss - best_loss));
    stalled = loss < best_loss - progress ? 0 : stalled + 1;
    if (loss < best_loss) {
      best_loss = loss;
      best = std::move(average);
    }
    if (stalled < options.patience) continue;
    // A smaller rate cures noise, but not a network that has begun to learn its rows by heart.
    const bool overfitted = loss - best_loss > 0.1 * (null_loss - best_loss);
    if (overfitted || ++cuts > kRateCuts) break;
    rate *= kRateCut;
    stalled = options.patience / 2;
  }
  return best;
}

void NetworkModel::predict(const MatrixView& x, RowList rows, Team& team, double* out) const {
  evaluate(
      network_, rows.count, team,
      [&](Pass& pass, std::size_t begin, std::size_t end) {
        write_inputs(features_, x, rows.slice(begin, end), pass.input()[0], pass.input().stride());
      },
      [&](Pass& pass, std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) out[i] = *pass.output()[i - begin];
      });
}

}  // namespace discern
