#include "table/scan/agreement.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>

#include "base/error.h"
#include "table/cell_text.h"
#include "table/scan/common_type.h"

namespace fanfold::table {
namespace {

struct Variant {
  FieldPointer field;
  const std::string* file;
};

std::vector<Variant> distinct_variants(const std::string& name, std::span<const Occurrence> occurrences) {
  std::vector<Variant> variants;
  for (const auto& [file, found] : occurrences) {
    const FieldPointer field = found->field->WithName(name)->WithType(decoded_type(found->field->type()));
    const auto is_same = [&](const Variant& other) { return other.field->Equals(*field, /*check_metadata=*/true); };
    if (std::ranges::none_of(variants, is_same)) variants.push_back({field, file});
  }
  return variants;
}

FieldPointer common_to(std::span<const Variant> variants, Reading reading) {
  arrow::FieldVector fields;
  for (const Variant& variant : variants) fields.push_back(variant.field);
  return common_field(std::move(fields), reading);
}

std::pair<Variant, Variant> conflict_among(std::span<const Variant> variants, Reading reading) {
  for (std::size_t later = 1; later < variants.size(); ++later) {
    for (const Variant& earlier : variants.first(later)) {
      if (!common_field({earlier.field, variants[later].field}, reading)) return {earlier, variants[later]};
    }
  }
  return {variants.front(), variants.back()};
}

}  // namespace

ColumnType agree_on_type(const ColumnRequest& request, std::span<const Occurrence> occurrences) {
  const auto any = [&](bool Inference::* finding) {
    return std::ranges::any_of(
        occurrences, [&](const Occurrence& each) { return each.found->inference.value_or(Inference{}).*finding; });
  };
  const bool may_be_text = std::ranges::all_of(occurrences, [](const Occurrence& each) {
    const TypePointer& type = each.found->field->type();
    return each.found->inference || type->id() == arrow::Type::NA || is_text(*decoded_type(type));
  });
  std::vector<Variant> variants = distinct_variants(request.name, occurrences);
  ColumnType agreed{common_to(variants, request.reading), Inference{.unsettled = any(&Inference::unsettled)}};
  for (const Occurrence& each : occurrences) {
    const bool says_more = agreed.evidence.empty() || each.found->inference.value_or(Inference{}).unsettled;
    if (says_more && !each.found->evidence.empty()) agreed.evidence = each.found->evidence;
  }

  if (agreed.field) {
    // As it would be if all the cells were in one file.
    const arrow::Type::type id = agreed.field->type()->id();
    const bool is_text_after_all = (id == arrow::Type::NA && any(&Inference::null_words)) ||
                                   (id == arrow::Type::DOUBLE && any(&Inference::beyond_doubles));
    if (may_be_text && is_text_after_all) agreed.field = agreed.field->WithType(arrow::utf8());
    return agreed;
  }
  const auto [first, second] = conflict_among(variants, request.reading);
  const std::string conflict = text("{} in {} but {} in {}", first.field->type()->ToString(), *first.file,
                                    second.field->type()->ToString(), *second.file);
  const bool zones_differ = std::ranges::all_of(variants, [](const Variant& each) {
    return arrow::is_temporal(each.field->type()->id()) || each.field->type()->id() == arrow::Type::NA;
  });
  if (!may_be_text || zones_differ) {
    fail<InputError>("column `{}` is {}, and no type holds both{}", request.name, conflict,
                     agreed.evidence.empty() ? "" : text(" ({})", agreed.evidence));
  }
  if (agreed.evidence.empty()) agreed.evidence = "it is " + conflict;
  for (Variant& each : variants) {
    if (!is_text(*each.field->type())) each.field = each.field->WithType(arrow::utf8());
  }
  agreed.field = common_to(variants, request.reading);
  return agreed;
}

TypePointer type_to_read(const ColumnType& found, const ColumnType& agreed) {
  return found.inference && is_text(*agreed.field->type()) ? arrow::utf8() : found.field->type();
}

}  // namespace fanfold::table
