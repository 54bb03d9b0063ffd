#include "ir/estimate.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "ir/evaluate.h"
#include "ir/parfor.h"

namespace fanfold::ir {
namespace {

Token one() { return Token::of_number(1); }

Token token_of_text(std::string_view name) {
  return Token::of_number(static_cast<double>(std::hash<std::string_view>{}(name)) + 0.5);
}

Type common_type(Type a, Type b) {
  if (a == b) return a;
  return is_scalar(a) && is_scalar(b) ? Type::scalar : Type::any;
}

template <class MergeTokens>
Estimate merged(const Estimate& a, const Estimate& b, MergeTokens merge_unequal) {
  Estimate result = a.type ? a : b;
  result.maybe_unset = a.maybe_unset || b.maybe_unset;
  if (!a.type || !b.type) return result;
  const auto merge = [&](Token x, Token y) { return x == y ? x : merge_unequal(x, y); };
  result.type = common_type(*a.type, *b.type);
  result.rows = merge(a.rows, b.rows);
  result.cols = merge(a.cols, b.cols);
  result.content = merge(a.content, b.content);
  return result;
}

// Sizes that meet in a cell operator are equal unless one is 1, so the better known speaks for both.
Token broadcast(Token a, Token b) { return a == one() || (!a.is_steady() && b != one()) ? b : a; }

class ResultEstimator {
 public:
  ResultEstimator(const Instruction& instruction, std::span<const Estimate> inputs)
      : instruction_(instruction), op_(*instruction.op), inputs_(inputs), content_(token_of_text(op_.name)) {
    for (const Estimate& input : inputs) content_ = content_.with(input.content);
    if (op_.effect == Effect::random) content_ = {};
  }

  [[nodiscard]] Estimate result() const {
    if (op_.results > 1) return of_unknown_shape(Type::any);
    if (&op_ == &read_part_operator()) return index();
    switch (op_.form) {
      case Form::cell: return cell();
      case Form::reduce_all: return scalar(Type::real, content_);
      case Form::reduce_rows: return matrix(inputs_[0].rows, one());
      case Form::reduce_columns: return matrix(one(), inputs_[0].cols);
      case Form::product: return matrix(inputs_[0].rows, inputs_[1].cols);
      case Form::product_tn:
      case Form::solve: return matrix(inputs_[0].cols, inputs_[1].cols);
      case Form::product_nt: return matrix(inputs_[0].rows, inputs_[1].rows);
      case Form::transpose: return matrix(inputs_[0].cols, inputs_[0].rows);
      case Form::diag: return matrix(inputs_[0].rows, inputs_[0].cols == one() ? inputs_[0].rows : one());
      case Form::row_count: return scalar(Type::integer, inputs_[0].rows);
      case Form::column_count: return scalar(Type::integer, inputs_[0].cols);
      case Form::index: return index();
      case Form::join_columns: return join(&Estimate::rows, &Estimate::cols);
      case Form::join_rows: return join(&Estimate::cols, &Estimate::rows);
      case Form::sized: return matrix(argument_named("rows"), argument_named("cols"));
      case Form::like_first: return {inputs_[0].type, false, inputs_[0].rows, inputs_[0].cols, content_};
      case Form::expect: return expect();
      case Form::column: return matrix(of_unknown_shape(Type::matrix).rows, one());
      case Form::matrix: return of_unknown_shape(Type::matrix);
      case Form::scalar: return scalar(Type::scalar, content_);
      case Form::list: return of_unknown_shape(Type::list);
      case Form::any: break;
    }
    return of_unknown_shape(Type::any);
  }

 private:
  static Estimate scalar(Type type, Token content) { return {type, false, one(), one(), content}; }
  [[nodiscard]] Estimate matrix(Token rows, Token cols) const { return {Type::matrix, false, rows, cols, content_}; }
  [[nodiscard]] Estimate of_unknown_shape(Type type) const {
    return {type, false, content_.with(token_of_text("rows")), content_.with(token_of_text("cols")), content_};
  }

  [[nodiscard]] bool is_left_out(std::size_t i) const {
    return instruction_.inputs[i].is_constant() && instruction_.inputs[i].constant.is(Kind::none);
  }

  [[nodiscard]] Token argument_named(std::string_view name) const {
    const auto parameter = std::ranges::find(op_.parameters, name, &Parameter::name);
    const auto i = static_cast<std::size_t>(parameter - op_.parameters.begin());
    return i < inputs_.size() && !is_left_out(i) ? inputs_[i].content : content_;
  }

  [[nodiscard]] Estimate cell() const {
    Estimate result = matrix(one(), one());
    std::vector<Type> types;
    for (const Estimate& input : inputs_) {
      result.rows = broadcast(result.rows, input.rows);
      result.cols = broadcast(result.cols, input.cols);
      types.push_back(input.type.value_or(Type::any));
    }
    if (std::ranges::all_of(types, is_scalar)) {
      result.type = scalar_result_type(op_, types);
    } else if (std::ranges::count(types, Type::matrix) == 0) {
      result.type = Type::any;
    }
    return result;
  }

  [[nodiscard]] Estimate index() const {
    const auto extent = [&](Token whole, std::size_t first) {
      if (is_left_out(first)) return whole;
      return is_left_out(first + 1) ? one() : inputs_[first].content.with(inputs_[first + 1].content);
    };
    return {inputs_[0].type, false, extent(inputs_[0].rows, 1), extent(inputs_[0].cols, 3), content_};
  }

  [[nodiscard]] Estimate join(Token Estimate::* kept, Token Estimate::* added) const {
    if (inputs_.size() < 2) return of_unknown_shape(Type::any);
    Estimate result = inputs_[0];
    result.content = content_;
    for (const Estimate& input : inputs_.subspan(1)) {
      result.*added = (result.*added).with(input.*added);
      if (!(result.*kept).is_steady()) result.*kept = input.*kept;
    }
    return result.type == Type::matrix ? result : of_unknown_shape(Type::any);
  }

  [[nodiscard]] Estimate expect() const {
    const auto declared = static_cast<Type>(instruction_.inputs[1].constant.integer());
    Estimate result = inputs_[0];
    result.maybe_unset = false;
    const bool says_less =
        declared == Type::any || (declared == Type::scalar && result.type && is_scalar(*result.type));
    if (!says_less) result.type = declared;
    return result;
  }

  const Instruction& instruction_;
  const Operator& op_;
  std::span<const Estimate> inputs_;
  Token content_;
};

}  // namespace

Token::Token(std::uint64_t bits) {
  bits = (bits ^ (bits >> 32U)) * 0x9E3779B97F4A7C15U;
  hash_ = (bits ^ (bits >> 29U)) | 1U;
}

Token Token::of_number(double number) { return Token(std::bit_cast<std::uint64_t>(number)); }

Token Token::with(Token other) const {
  return is_steady() && other.is_steady() ? Token(std::rotl(hash_, 21) + other.hash_) : Token();
}

Estimate Estimate::of_constant(const Value& value) {
  if (value.is(Kind::none)) return {std::nullopt, true, one(), one(), one()};
  const Token content = value.is_number() ? Token::of_number(value.number()) : token_of_text(value.string());
  return {type_of(value), false, one(), one(), content};
}

Facts Estimate::facts() const {
  return {maybe_unset ? Type::any : type.value_or(Type::any), rows.is_steady(), cols.is_steady()};
}

Estimate either(const Estimate& a, const Estimate& b) {
  return merged(a, b, [](Token x, Token y) { return x.with(y); });
}

Estimate widened(const Estimate& a, const Estimate& b) {
  return merged(a, b, [](Token, Token) { return Token(); });
}

Estimate estimate_result(const Instruction& instruction, std::span<const Estimate> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].type && !instruction.inputs[i].is_constant()) return {};
  }
  return ResultEstimator(instruction, inputs).result();
}

}  // namespace fanfold::ir
