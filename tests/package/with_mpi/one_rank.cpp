#include <tinyml/train/strategy.hpp>

int main() { return tinyml::Strategy("multi_worker_mirrored").num_ranks() == 1 ? 0 : 1; }
