// Suite `ops` must keep up with the public headers.
#include <regex>
#include <set>

#include "cli/workspace.hpp"

namespace tinyml::testing {

TEST_CASE_METHOD(Workspace, "suite ops has a case for each public op, and each case runs", "[cli]") {
  const std::string listed = succeed("bench --quick --benchmarks ^ops/");
  // The cases for each number of axes stand for the first three. PyTorch has nothing like the last.
  const std::set<std::string> left_out{"conv", "max_pool", "average_pool", "mel_weight_matrix"};
  const std::regex declaration(R"(\n\[\[nodiscard\]\] (?:inline )?[A-Z]\w+ (\w+)\()");
  const std::regex internals(R"(namespace detail \{[^@]*?\}  // namespace detail)");
  int found = 0;
  for (const auto& header : std::filesystem::directory_iterator(TINYML_SOURCE_DIR "/include/tinyml/ops")) {
    if (!header.is_regular_file()) continue;
    const std::string text = std::regex_replace(read_file(header.path()), internals, "");
    for (std::sregex_iterator match(text.begin(), text.end(), declaration); match != std::sregex_iterator(); ++match) {
      const std::string name = (*match)[1];
      const std::string prefix = header.path().stem() == "random" && name != "dropout" ? "ops/random_" : "ops/";
      CAPTURE(name);
      CHECK((listed.find(prefix + name + "/") != std::string::npos ||
             listed.find(prefix + name + ".") != std::string::npos) != left_out.contains(name));
      ++found;
    }
  }
  CHECK(found > 150);
}

}  // namespace tinyml::testing
