#include "io/safetensors/pairing.hpp"

#include <numeric>
#include <ranges>

#include "support/lists.hpp"

namespace tinyml::detail::torch {
namespace {

/// Takers or modules, by rising index, whose paths share their first `depth` steps.
struct Subtree {
  std::vector<std::size_t> items{};
  std::size_t depth = 1;
};
using Subtrees = std::vector<Subtree>;

/// The model or the state dict, as a tree whose leaves are closed one by one.
struct Side {
  std::vector<const Place*> places{};
  std::vector<bool> closed = std::vector<bool>(places.size());

  [[nodiscard]] const std::vector<Step>& steps(std::size_t item) const { return places[item]->steps; }

  [[nodiscard]] Subtree open_part(Subtree subtree) const {
    std::erase_if(subtree.items, [&](std::size_t item) { return closed[item]; });
    return subtree;
  }
  [[nodiscard]] Subtrees open_parts(const Subtrees& subtrees) const {
    Subtrees open = transformed(subtrees, [&](const Subtree& subtree) { return open_part(subtree); });
    std::erase_if(open, [](const Subtree& subtree) { return subtree.items.empty(); });
    return open;
  }
  void close(const Subtree& subtree, bool closes = true) {
    for (const std::size_t item : subtree.items) closed[item] = closes;
  }

  /// How many steps two paths share.
  [[nodiscard]] std::size_t shared_steps(std::size_t a, std::size_t b) const {
    const auto parting = std::ranges::mismatch(steps(a), steps(b), {}, &Step::node, &Step::node).in1;
    return static_cast<std::size_t>(parting - steps(a).begin());
  }

  /// Whether the paths part in a sequence or a list, in this order.
  [[nodiscard]] bool is_numbered_before(const Subtree& a, const Subtree& b) const {
    const std::vector<Step>& first = steps(a.items.front());
    const std::vector<Step>& second = steps(b.items.front());
    const std::size_t at = shared_steps(a.items.front(), b.items.front());
    return at < first.size() && at < second.size() && first[at].number && first[at].number < second[at].number;
  }

  /// The subtrees at the first step that not all open items share; none if one of them ends before it.
  [[nodiscard]] Subtrees fork(const Subtree& subtree) const {
    const std::vector<std::size_t> items = open_part(subtree).items;
    if (items.size() < 2) return {};
    std::size_t depth = steps(items.front()).size();
    for (const std::size_t item : items) depth = std::min(depth, shared_steps(items.front(), item));
    Subtrees children;
    for (const std::size_t item : items) {
      if (steps(item).size() == depth) return {};
      if (children.empty() || shared_steps(children.back().items.back(), item) == depth)
        children.push_back({{}, depth + 1});
      children.back().items.push_back(item);
    }
    return children;
  }

  /// The subtrees that each name stands for, directly below `subtree` or `anywhere` in it. With `in_runs`, several
  /// steps make a name too, so that "layer1_0_conv" is "layer1.0.conv".
  [[nodiscard]] std::map<std::string, Subtrees> by_name(const Subtree& subtree, bool anywhere, bool in_runs) const {
    std::map<std::string, Subtrees> named;
    const auto add = [&](std::string name, std::size_t item, std::size_t depth) {
      std::ranges::replace(name, '.', '_');
      Subtrees& all = named[name];
      if (all.empty() || all.back().depth != depth || shared_steps(all.back().items.back(), item) < depth)
        all.push_back({{}, depth});
      if (all.back().items.empty() || all.back().items.back() != item) all.back().items.push_back(item);
    };
    for (const std::size_t item : open_part(subtree).items) {
      const std::vector<Step>& path = steps(item);
      for (std::size_t first = subtree.depth; first < path.size() && (anywhere || first == subtree.depth); ++first) {
        for (const std::string& name : path[first].names) add(name, item, first + 1);
        std::string run = path[first].label;
        for (std::size_t last = first + 1; in_runs && last < path.size(); ++last)
          add(run += "_" + path[last].label, item, last + 1);
      }
    }
    return named;
  }

  /// The open projections of each attention that has a query, a key and a value.
  [[nodiscard]] Subtrees attentions(const Subtree& subtree) const {
    std::map<std::size_t, Subtree> by_owner;
    for (const std::size_t item : open_part(subtree).items) {
      if (places[item]->projection == Projection::none) continue;
      const std::size_t depth = steps(item).size() - 1;
      by_owner.try_emplace(steps(item)[depth - 1].node, Subtree{{}, depth}).first->second.items.push_back(item);
    }
    Subtrees found;
    for (const auto& [owner, parts] : by_owner) {
      if (part(parts, Projection::query) && part(parts, Projection::key) && part(parts, Projection::value))
        found.push_back(parts);
    }
    return found;
  }

  /// None unless there is just one.
  [[nodiscard]] std::optional<std::size_t> part(const Subtree& attention, Projection projection) const {
    const auto is_it = [&](std::size_t item) { return places[item]->projection == projection; };
    if (std::ranges::count_if(attention.items, is_it) != 1) return std::nullopt;
    return *std::ranges::find_if(attention.items, is_it);
  }
};

class Pairer {
 public:
  Pairer(const std::vector<Taker>& takers, const StateDict& state, const ModelTrace& trace)
      : takers_(takers),
        modules_(state.modules),
        trace_(trace),
        ours_{transformed(takers, [](const Taker& each) { return &each.place; })},
        theirs_{transformed(modules_, [](const Module& each) { return &each.place; })},
        pairs_(takers.size()) {
    pair_as_told(state.names);
    pair_within(everything_in(ours_), everything_in(theirs_));
  }

  [[nodiscard]] const std::vector<std::optional<std::size_t>>& pairs() const { return pairs_; }

 private:
  static Subtree everything_in(const Side& side) {
    Subtree all{std::vector<std::size_t>(side.places.size())};
    std::iota(all.items.begin(), all.items.end(), 0);
    return all;
  }

  void join(std::size_t taker, std::size_t module) {
    pairs_[taker] = module;
    ours_.closed[taker] = true;
    theirs_.closed[module] = true;
  }

  static std::size_t depth_of(const std::string& name) {
    return name.empty() ? 1 : 2 + static_cast<std::size_t>(std::ranges::count(name, '.'));
  }

  void pair_as_told(const std::map<std::string, std::string>& names) {
    std::map<std::string, std::map<std::string, Subtree>> by_module;
    for (std::size_t i = 0; i < takers_.size(); ++i) {
      const auto* told = nearest_entry(names, takers_[i].place);
      if (told == nullptr) continue;
      // A layer's name may have dots of its own.
      Place start = takers_[i].place;
      while (start.steps.size() > 1 && start.text('.').size() > told->first.size()) start.steps.pop_back();
      by_module[told->second]
          .try_emplace(told->first, Subtree{{}, start.steps.size()})
          .first->second.items.push_back(i);
    }
    const std::vector<std::string> module_names = transformed(modules_, &Module::name);
    // Backwards, so that a module comes before those around it.
    for (const auto& [name, layers] : std::views::reverse(by_module)) {
      Subtree theirs = theirs_.open_part(everything_in(theirs_));
      std::erase_if(theirs.items, [&](std::size_t item) { return !lies_in(module_names[item], name); });
      theirs.depth = depth_of(name);
      Subtree together;
      for (const auto& [layer, ours] : layers)
        together.items.insert(together.items.end(), ours.items.begin(), ours.items.end());
      std::ranges::sort(together.items);
      if (layers.size() > 1 && together.items.size() <= theirs.items.size()) {
        pair_within(together, theirs);
      } else {
        // Several layers that each get all of a module are tied in PyTorch.
        for (const auto& [layer, ours] : layers) {
          theirs_.close(theirs, false);
          pair_within(ours, theirs);
        }
      }
      ours_.close(together);
    }
  }

  /// The surest signs come first.
  void pair_within(const Subtree& ours, const Subtree& theirs) {
    pair_by_name(ours, theirs, false);
    do {
      pair_by_number(ours, theirs);
    } while (pair_by_name(ours, theirs, true));
    pair_attentions(ours, theirs);
    pair_by_shape(ours, theirs);
    pair_by_number(ours, theirs);
    const Subtree takers = ours_.open_part(ours);
    const Subtree modules = theirs_.open_part(theirs);
    if (takers.items.size() == 1 && modules.items.size() == 1) join(takers.items[0], modules.items[0]);
  }

  /// What is left over in two subtrees that belong together has no partner elsewhere.
  void settle(const Subtrees& ours, const Subtrees& theirs) {
    for (std::size_t i = 0; i < ours.size(); ++i) {
      pair_within(ours[i], theirs[i]);
      ours_.close(ours[i]);
      theirs_.close(theirs[i]);
    }
  }

  [[nodiscard]] std::size_t first_use(const Subtree& ours) const {
    std::size_t first = no_index;
    for (const std::size_t item : ours.items) {
      for (const Need& need : takers_[item].needs) first = std::min(first, trace_.first_use(need.variable));
    }
    return first;
  }

  /// Sorts both sides so that they correspond, and returns false if nothing says how. Modules have an order only by
  /// their numbers. Layers have one by their positions too, or where each feeds the next.
  [[nodiscard]] bool line_up(Subtrees& ours, Subtrees& theirs) const {
    if (ours.empty() || ours.size() != theirs.size()) return false;
    const auto holds_along = [](const Subtrees& all, const auto& precedes) {
      return std::ranges::adjacent_find(all, std::not_fn(precedes)) == all.end();
    };
    const auto first_item = [](const Subtree& subtree) { return subtree.items.front(); };
    std::ranges::sort(theirs, {}, first_item);
    if (!holds_along(theirs, [&](const Subtree& a, const Subtree& b) { return theirs_.is_numbered_before(a, b); }))
      return false;
    const auto precedes = [&](const Subtree& a, const Subtree& b) {
      return ours_.is_numbered_before(a, b) ||
             (!ours_.is_numbered_before(b, a) && trace_.feeds(first_use(a), first_use(b)));
    };
    std::ranges::sort(ours, {}, first_item);
    if (holds_along(ours, precedes)) return true;
    std::ranges::stable_sort(ours, {}, [&](const Subtree& subtree) { return first_use(subtree); });
    return holds_along(ours, precedes);
  }

  static bool have_equal_sizes(const Subtrees& ours, const Subtrees& theirs) {
    return std::ranges::equal(ours, theirs,
                              [](const Subtree& a, const Subtree& b) { return a.items.size() == b.items.size(); });
  }

  /// Returns whether it closed any.
  bool pair_by_name(const Subtree& ours, const Subtree& theirs, bool anywhere) {
    const std::map<std::string, Subtrees> our_names = ours_.by_name(ours, anywhere, false);
    const std::map<std::string, Subtrees> their_names = theirs_.by_name(theirs, anywhere, true);
    std::vector<std::string> shared;
    for (const auto& [name, subtrees] : our_names) {
      if (their_names.contains(name)) shared.push_back(name);
    }
    // The outermost layers first, and among those, "encoder_norm" before "encoder".
    std::ranges::stable_sort(shared, {}, [&](const std::string& name) {
      return std::pair(our_names.at(name).front().depth, -std::ssize(name));
    });
    bool any = false;
    for (const std::string& name : shared) {
      Subtrees takers = ours_.open_parts(our_names.at(name));
      Subtrees modules = theirs_.open_parts(their_names.at(name));
      if (!line_up(takers, modules)) continue;
      // The layers of one recurrent module are several here, of which one may have its name.
      const bool is_recurrent = modules_[modules.front().items.front()].entries.contains("weight_hh");
      if ((anywhere || is_recurrent) && !have_equal_sizes(takers, modules)) continue;
      settle(takers, modules);
      any = true;
    }
    return any;
  }

  void pair_by_number(const Subtree& ours, const Subtree& theirs) {
    Subtrees takers = ours_.fork(ours);
    Subtrees modules = theirs_.fork(theirs);
    if (line_up(takers, modules) && have_equal_sizes(takers, modules)) settle(takers, modules);
  }

  void pair_attentions(const Subtree& ours, const Subtree& theirs) {
    std::map<std::string, std::pair<Subtrees, Subtrees>> by_shapes;
    const Subtrees takers = ours_.attentions(ours);
    const Subtrees modules = theirs_.attentions(theirs);
    const auto shapes = [&](const Side& side, const Subtree& attention, const auto& shape_of) {
      if (takers.size() == 1 && modules.size() == 1) return std::string();
      return to_string(shape_of(*side.part(attention, Projection::query))) +
             to_string(shape_of(*side.part(attention, Projection::key)));
    };
    const auto needed = [&](std::size_t item) { return takers_[item].needs.front().forms.front().shape; };
    const auto stored = [&](std::size_t item) { return modules_[item].entries.rbegin()->second.shape; };
    for (const Subtree& each : takers) by_shapes[shapes(ours_, each, needed)].first.push_back(each);
    for (const Subtree& each : modules) by_shapes[shapes(theirs_, each, stored)].second.push_back(each);
    for (auto& [text, alike] : by_shapes) {
      if (!line_up(alike.first, alike.second)) continue;
      for (std::size_t i = 0; i < alike.first.size(); ++i) {
        for (const std::size_t taker : alike.first[i].items) {
          if (const auto module = theirs_.part(alike.second[i], takers_[taker].place.projection)) join(taker, *module);
        }
      }
    }
  }

  /// Takers and modules that fit each other, directly or through others, are rivals. Each set of rivals is paired if it
  /// is one of each, or has an order.
  void pair_by_shape(const Subtree& ours, const Subtree& theirs) {
    std::map<std::string, Subtrees> taker_kinds;
    std::map<std::string, Subtrees> module_kinds;
    for (const std::size_t item : ours_.open_part(ours).items) {
      const Taker& taker = takers_[item];
      const bool projects = taker.place.projection != Projection::none;
      taker_kinds[fmt::format("{} {} {} {}", taker.kind, taker.backwards, projects, taker.contents())].push_back(
          {{item}});
    }
    for (const std::size_t item : theirs_.open_part(theirs).items)
      module_kinds[fmt::format("{} {}", modules_[item].reverse, modules_[item].contents())].push_back({{item}});
    const auto fit = [&](const Subtree& taker, const Subtree& module) {
      return takers_[taker.items[0]].fault(modules_[module.items[0]]).empty();
    };
    const auto move_kinds = [](std::map<std::string, Subtrees>& from, std::vector<Subtrees>& to, const auto& wanted) {
      std::erase_if(from, [&](const auto& kind) {
        if (!wanted(kind.second.front())) return false;
        to.push_back(kind.second);
        return true;
      });
    };
    while (!taker_kinds.empty()) {
      std::vector<Subtrees> our_rivals{taker_kinds.extract(taker_kinds.begin()).mapped()};
      std::vector<Subtrees> their_rivals;
      Subtrees takers;
      Subtrees modules;
      for (std::size_t i = 0, j = 0; i < our_rivals.size(); ++i) {
        takers.insert(takers.end(), our_rivals[i].begin(), our_rivals[i].end());
        move_kinds(module_kinds, their_rivals, [&](const Subtree& module) { return fit(takers.back(), module); });
        for (; j < their_rivals.size(); ++j) {
          modules.insert(modules.end(), their_rivals[j].begin(), their_rivals[j].end());
          move_kinds(taker_kinds, our_rivals, [&](const Subtree& taker) { return fit(taker, modules.back()); });
        }
      }
      if (!line_up(takers, modules) || !std::ranges::equal(takers, modules, fit)) continue;
      for (std::size_t i = 0; i < takers.size(); ++i) join(takers[i].items[0], modules[i].items[0]);
    }
  }

  const std::vector<Taker>& takers_;
  const std::vector<Module>& modules_;
  const ModelTrace& trace_;
  Side ours_;
  Side theirs_;
  std::vector<std::optional<std::size_t>> pairs_;
};

}  // namespace

std::vector<std::optional<std::size_t>> pair_takers(const std::vector<Taker>& takers, const StateDict& state,
                                                    const ModelTrace& trace) {
  return Pairer(takers, state, trace).pairs();
}

}  // namespace tinyml::detail::torch
