#include "exact/signed_mixture.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/normal.h"

namespace discern {

Gaussians difference(const Gaussians& p, const Gaussians& q, double p_factor, double q_factor) {
  Gaussians terms;
  terms.reserve(p.size() + q.size());
  for (const Gaussian& term : p) terms.push_back({term.mean, term.sd, p_factor * term.weight});
  for (const Gaussian& term : q) terms.push_back({term.mean, term.sd, -q_factor * term.weight});
  std::sort(terms.begin(), terms.end(), [](const Gaussian& a, const Gaussian& b) {
    if (a.mean != b.mean) return a.mean < b.mean;
    return a.sd != b.sd ? a.sd < b.sd : std::abs(a.weight) < std::abs(b.weight);
  });
  std::size_t kept = 0;
  for (std::size_t i = 0; i < terms.size();) {
    Gaussian merged{terms[i].mean, terms[i].sd, 0};
    double size = 0;
    double count = 0;
    for (; i < terms.size() && terms[i].mean == merged.mean && terms[i].sd == merged.sd; ++i) {
      merged.weight += terms[i].weight;
      size += std::abs(terms[i].weight);
      count += 1;
    }
    // Weights such as 0.1 + 0.2 and 0.3 are meant to cancel, and what is left would rule a tail.
    const double rounding = count * std::numeric_limits<double>::epsilon() * size;
    if (std::abs(merged.weight) > rounding) terms[kept++] = merged;
  }
  terms.resize(kept);
  return terms;
}

double density(const Gaussians& terms, double x) {
  double sum = 0;
  for (const Gaussian& term : terms) {
    sum += term.weight / term.sd * standard_normal_density((x - term.mean) / term.sd);
  }
  return sum;
}

double mass(const Gaussian& term, double lower, double upper) {
  const double from = (lower - term.mean) / term.sd;
  const double to = (upper - term.mean) / term.sd;
  return from > 0 ? standard_normal_cdf(-from) - standard_normal_cdf(-to)
                  : standard_normal_cdf(to) - standard_normal_cdf(from);
}

double mass(const Gaussians& terms, const std::vector<double>& ends) {
  // A normal tail beyond this many standard deviations is below the smallest double.
  constexpr double kReach = 39;
  double sum = 0;
  double lost = 0;
  for (const Gaussian& term : terms) {
    const std::size_t first =
        std::lower_bound(ends.begin(), ends.end(), term.mean - kReach * term.sd) - ends.begin();
    double inside = 0;
    for (std::size_t i = first - first % 2; i < ends.size(); i += 2) {
      if (ends[i] > term.mean + kReach * term.sd) break;
      inside += mass(term, ends[i], ends[i + 1]);
    }
    // Kahan's summation, since a kernel estimate has very many terms.
    const double step = term.weight * inside - lost;
    const double next = sum + step;
    lost = (next - sum) - step;
    sum = next;
  }
  return sum;
}

}  // namespace discern
