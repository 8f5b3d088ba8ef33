// The behaviour of glibc's two dependency sorts: elf/dl-sort-maps.c.
#include "loader/relocation_order.h"

#include <unordered_set>

namespace ldproof {
namespace {

// From 2.35: a depth-first walk that starts from the last member and lists each object as it is finished.
std::vector<ObjectId> sort_depth_first(const Process& process, const Load& load) {
  ObjectId root = load.root.object;
  std::unordered_set<ObjectId> pending(load.members.begin(), load.members.end());
  pending.erase(root);
  std::vector<ObjectId> order;
  std::vector<std::pair<ObjectId, size_t>> stack;
  for (auto start = load.members.rbegin(); start != load.members.rend(); ++start) {
    if (pending.erase(*start)) stack.emplace_back(*start, 0);
    while (!stack.empty()) {
      auto& [id, next] = stack.back();
      if (next == process[id].needs.size()) {
        order.push_back(id);
        stack.pop_back();
      } else if (ObjectId needed = process[id].needs[next++].object; pending.erase(needed)) {
        stack.emplace_back(needed, 0);
      }
    }
  }
  order.push_back(root);
  return order;
}

// Before 2.35: each object moves behind the last one that needs it, until none does or a cycle is evident.
std::vector<ObjectId> sort_by_moving(const Process& process, const Load& load) {
  struct Place {
    ObjectId id;
    size_t visits = 0;
  };
  std::vector<Place> places = {{load.root.object}};
  for (ObjectId id : load.members)
    if (id != load.root.object) places.push_back({id});
  auto needs = [&](ObjectId user, ObjectId id) {
    return std::any_of(process[user].needs.begin(), process[user].needs.end(),
                       [&](const Need& need) { return need.object == id; });
  };
  for (size_t at = 1; at < places.size();) {
    ++places[at].visits;
    size_t user = places.size() - 1;
    while (user > at && !needs(places[user].id, places[at].id)) --user;
    std::rotate(places.begin() + at, places.begin() + at + 1, places.begin() + user + 1);
    if (user > at && places[at].visits <= places.size() - at) continue;
    for (size_t i = ++at; i < places.size(); ++i) places[i].visits = 0;
  }
  std::vector<ObjectId> order;
  for (auto place = places.rbegin(); place != places.rend(); ++place) order.push_back(place->id);
  return order;
}

}  // namespace

std::vector<ObjectId> relocation_order(const Process& process, const Load& load) {
  if (process.profile()->is_musl || load.root.object == kNoObject) return load.members;
  bool depth_first = process.profile()->sorts_depth_first &&
                     numeric_tunable(process.launch().environment, "glibc.rtld.dynamic_sort") != 1U;
  return depth_first ? sort_depth_first(process, load) : sort_by_moving(process, load);
}

}  // namespace ldproof
