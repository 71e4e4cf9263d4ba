// What each test of the page of habits runs in.
#pragma once
#include <catch2/catch.hpp>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>

#include "support/temp_directory.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml::testing {

/// A fixed seed, an empty working directory, and a standard output whose format is put back.
class Habit {
 public:
  Habit() {
    set_seed(1);
    format_.copyfmt(std::cout);
    std::filesystem::current_path(folder_.path());
  }
  Habit(const Habit&) = delete;
  Habit& operator=(const Habit&) = delete;
  ~Habit() {
    std::error_code ignored;
    std::filesystem::current_path(outside_, ignored);
    std::cout.copyfmt(format_);
  }

  /// What a stream prints, on one line and with four digits.
  template <typename Value>
  static std::string shown(const Value& value) {
    std::stringstream stream;
    stream << std::boolalpha << std::setprecision(4) << value;
    std::string line;
    for (std::string word; stream >> word;) line += (line.empty() ? "" : " ") + word;
    return line;
  }

 private:
  std::filesystem::path outside_ = std::filesystem::current_path();
  TempDirectory folder_;
  std::ostringstream format_;
};

}  // namespace tinyml::testing
