#include "io/keras/versions/least_lengths.hpp"

#include <cmath>

#include "tinyml/layers/merging.hpp"
#include "tinyml/layers/normalization.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail::keras {
namespace {

double least_length(std::string_view kind, const Dialect& dialect) {
  if (dialect.tfjs) return std::sqrt(1e-7);
  if (dialect.major < 3) return 1e-6;
  return kind == "Dot" ? layers::DotOptions().epsilon : layers::UnitNormalizationOptions().epsilon;
}

bool has_least_length(const Config& entry) {
  const std::string kind = text_of(entry, "class_name");
  return kind == "UnitNormalization" || (kind == "Dot" && value_of(entry.at("config"), "normalize") == true);
}

}  // namespace

void upgrade_least_length(Config& entry, const Dialect& dialect) {
  if (has_least_length(entry))
    mutable_at(entry, "config").set("epsilon", least_length(text_of(entry, "class_name"), dialect));
}

void describe_least_length(Config& entry, const Dialect& dialect) {
  const std::string kind = text_of(entry, "class_name");
  if (!is_among(kind, "Dot UnitNormalization")) return;
  const Config saved = take_key(mutable_at(entry, "config"), "epsilon");
  const double epsilon = saved.is_null() ? least_length(kind, {3}) : saved.as_real();
  if (has_least_length(entry) && epsilon != least_length(kind, {dialect.major}))
    set_extra_option(entry, "epsilon", epsilon);
}

double input_scale_for(const LayerHandle& layer, const Dialect& dialect) {
  if (layer.is<layers::TimeDistributed>())
    return input_scale_for(layer.as<layers::TimeDistributed>()->options().layer, dialect);
  if (layer.is<layers::UnitNormalization>())
    return least_length("UnitNormalization", dialect) / layer.as<layers::UnitNormalization>()->options().epsilon;
  if (layer.is<layers::Dot>() && layer.as<layers::Dot>()->options().normalize)
    return least_length("Dot", dialect) / layer.as<layers::Dot>()->options().epsilon;
  return 1;
}

}  // namespace tinyml::detail::keras
