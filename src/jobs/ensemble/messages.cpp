#include "jobs/ensemble/messages.h"

#include <algorithm>
#include <cmath>

#include "base/wire.h"

namespace fanfold::jobs {
namespace {

std::vector<tasks::WantedState> parents_in(WireReader& reader) {
  std::vector<tasks::WantedState> parents;
  for (auto left = reader.get<std::uint64_t>(); left > 0; --left) {
    const auto id = reader.get<tasks::StateId>();
    parents.push_back({id, reader.get_array<net::Rank>()});
  }
  return parents;
}

bool is_consistent(const BatchOrder& order) {
  const Batching& batching = order.batching;
  if (order.cycle < 1 || !order.shape.is_valid() || batching.size < 1 || batching.size > batching.members ||
      batching.members > EnsembleOptions::kMostMembers || order.batch < 0 || order.batch >= batching.batches()) {
    return false;
  }
  if (order.cycle == 1) return order.ancestors.empty();
  return std::ssize(order.ancestors) == batching.count(order.batch) && std::ranges::is_sorted(order.ancestors) &&
         order.ancestors.front() >= 0 && order.ancestors.back() < batching.members &&
         std::ranges::all_of(
             order.parents,
             [&](const tasks::WantedState& parent) {
               return parent.id.batch >= 0 && parent.id.batch < batching.batches();
             });
}

}  // namespace

std::string EnsembleBrief::bytes() const {
  WireWriter writer;
  writer.put(seed).put_text(state_folder).put(run).put(cache_bytes).put(asks_peers).put(syncs).put(is_external);
  writer.put_text(model.script.name).put_text(model.script.text).put<std::uint64_t>(model.arguments.size());
  for (const auto& [name, value] : model.arguments) writer.put_text(name).put_text(value);
  writer.put<std::uint64_t>(model.library.size());
  for (const std::string& tree : model.library) writer.put_text(tree);
  return std::string(writer.put_text(working_folder).put(scripts_digest).bytes());
}

EnsembleBrief EnsembleBrief::read(std::string_view bytes) {
  WireReader reader(bytes, 0);
  EnsembleBrief brief;
  brief.seed = reader.get<std::uint64_t>();
  brief.state_folder = reader.get_text();
  brief.run = reader.get<std::uint64_t>();
  brief.cache_bytes = reader.get<std::uint64_t>();
  brief.asks_peers = reader.get<char>() != 0;
  brief.syncs = reader.get<char>() != 0;
  brief.is_external = reader.get<char>() != 0;
  brief.model.script.name = reader.get_text();
  brief.model.script.text = reader.get_text();
  for (auto left = reader.get<std::uint64_t>(); left > 0; --left) {
    const std::string_view name = reader.get_text();
    brief.model.arguments.emplace(name, reader.get_text());
  }
  for (auto left = reader.get<std::uint64_t>(); left > 0; --left) brief.model.library.emplace_back(reader.get_text());
  brief.working_folder = reader.get_text();
  brief.scripts_digest = reader.get<std::uint64_t>();
  reader.require(reader.left() == 0);
  return brief;
}

std::string BatchOrder::bytes() const {
  WireWriter writer;
  writer.put<std::uint64_t>(parents.size());
  for (const auto& [id, holders] : parents) writer.put(id).put_array<net::Rank>(holders);
  writer.put_array<tasks::StateId>(spent).put(cycle).put(batch).put(batching).put(shape).put(is_last);
  return std::string(writer.put_array<double>(observation).put_array<std::int32_t>(ancestors).bytes());
}

BatchOrder BatchOrder::read_states(std::string_view bytes) {
  WireReader reader(bytes, 0);
  return {parents_in(reader), reader.get_array<tasks::StateId>()};
}

BatchOrder BatchOrder::read(std::string_view bytes) {
  WireReader reader(bytes, 0);
  BatchOrder order{.parents = parents_in(reader),
                   .spent = reader.get_array<tasks::StateId>(),
                   .cycle = reader.get<std::int64_t>(),
                   .batch = reader.get<std::int64_t>(),
                   .batching = reader.get<Batching>(),
                   .shape = reader.get<StateShape>(),
                   .is_last = reader.get<char>() != 0,
                   .observation = reader.get_array<double>(),
                   .ancestors = reader.get_array<std::int32_t>()};
  reader.require(reader.left() == 0 && (order.cycle == kProbe || is_consistent(order)));
  return order;
}

std::string BatchResult::bytes() const {
  WireWriter writer;
  writer.put(fetches).put_array<tasks::StateId>(news.gained).put_array<tasks::StateId>(news.lost);
  writer.put(weights.largest_log).put(weights.sum).put(weights.sum_of_squares);
  return std::string(writer.put_array<double>(weights.weighted_sums).put_array<double>(weights.weights).bytes());
}

BatchResult BatchResult::read(std::string_view bytes, net::Rank from) {
  WireReader reader(bytes, from);
  BatchResult result;
  result.fetches = reader.get<tasks::StateStore::Fetches>();
  result.news.gained = reader.get_array<tasks::StateId>();
  result.news.lost = reader.get_array<tasks::StateId>();
  result.weights = {.largest_log = reader.get<double>(),
                    .sum = reader.get<double>(),
                    .sum_of_squares = reader.get<double>(),
                    .weighted_sums = reader.get_array<double>(),
                    .weights = reader.get_array<double>()};
  reader.require(reader.left() == 0 && result.weights.largest_log < INFINITY && result.weights.sum >= 0);
  return result;
}

}  // namespace fanfold::jobs
