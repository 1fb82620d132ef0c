#include "network/evaluate.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace discern {

void evaluate(const Network& network, std::size_t rows, Team& team, const BatchVisitor& fill,
              const BatchVisitor& read) {
  constexpr std::size_t batch_rows = 192;
  std::vector<std::optional<Pass>> passes(team.size());
  team.for_blocks(rows, batch_rows, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    std::optional<Pass>& pass = passes[worker];
    if (!pass) pass.emplace(network, std::min(rows, batch_rows));
    fill(*pass, begin, end);
    pass->forward(end - begin);
    read(*pass, begin, end);
  });
}

}  // namespace discern
