// libFuzzer's entry points. It leaves flags with two dashes to us:
//
//   tinyml_fuzz --list                        prints the targets
//   tinyml_fuzz --target=NAME --seeds=FOLDER  writes that target's seeds there
//   tinyml_fuzz --target=NAME FOLDER          fuzzes it; with a file in place of the folder, runs that input again
#include <cstdlib>
#include <fstream>

#include "fuzz/targets.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

namespace fuzz = tinyml::fuzz;

const fuzz::Target* chosen = nullptr;

void write_seeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  int number = 0;
  for (const std::string& seed : chosen->seeds())
    std::ofstream(folder / fmt::format("seed-{}", number++), std::ios::binary) << seed;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  std::string seeds;
  bool lists = false;
  for (const std::string_view argument : std::span(*arguments, static_cast<std::size_t>(*count))) {
    lists = lists || argument == "--list";
    if (argument.starts_with("--seeds=")) seeds = argument.substr(argument.find('=') + 1);
    for (const fuzz::Target& target : fuzz::targets) {
      if (argument == fmt::format("--target={}", target.name)) chosen = &target;
    }
  }
  if (chosen == nullptr) {
    if (!lists) fmt::print(stderr, "Give --target=NAME, with one of these:\n");
    for (const fuzz::Target& target : fuzz::targets) fmt::print(lists ? stdout : stderr, "{}\n", target.name);
    std::exit(lists ? 0 : 2);
  }
  if (!seeds.empty()) {
    write_seeds(seeds);
    std::exit(0);
  }
  tinyml::set_file_limits(fuzz::low_limits);
  tinyml::set_num_threads(1);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static_cast<void>(fuzz::accepts(*chosen, {reinterpret_cast<const char*>(data), size}));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  fuzz::Dice dice(seed);
  if (dice.below(2) == 0) return LLVMFuzzerMutate(data, size, most);
  return chosen->mutate({data, data + size}, dice).copy(reinterpret_cast<char*>(data), most);
}
// NOLINTEND(readability-identifier-naming)
