#include "pool/volcano/tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <sstream>

#include "base/error.h"

namespace fanfold::pool::volcano {
namespace {

using namespace std::string_view_literals;

constexpr int kMostDepth = 100;
// Roughly in bytes of YAML. Aliases may stand for this much, and for a multiple of the text's own size.
constexpr std::int64_t kAliasAllowance = 4 << 20;
constexpr std::int64_t kAliasFactor = 20;
constexpr std::int64_t kSizeOfValue = 4;

Position position_of(const YAML::Mark& mark) { return {std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1}; }

// yaml-cpp's own tree keeps repeated keys, knows no merge keys and lets aliases form cycles.
class Builder final : public YAML::EventHandler {
 public:
  Builder(std::string_view text, const Origin& origin)
      : text_(text), origin_(origin), allowance_(kAliasAllowance + kAliasFactor * std::ssize(text)) {}

  [[nodiscard]] const Value& root() const { return *root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // Faced with a stray comma, yaml-cpp would find empty documents there for ever.
    if (mark.pos == last_start_) refuse(position_of(mark), "this is not YAML: a value cannot start here");
    last_start_ = mark.pos;
    values_.clear();
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(make(Value::Kind::null, mark), anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& scalar) override {
    Built built = make(Value::Kind::scalar, mark);
    if (scalar.find('\0') != std::string::npos) refuse(built.value->position, "this text holds a NUL character");
    built.value->scalar = scalar;
    built.value->block_indent = block_indent(mark.pos);
    built.size += std::ssize(scalar);
    add(built, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchors_.find(anchor);
    if (named == anchors_.end()) refuse(position_of(mark), "this alias is inside the value that it names");
    allowance_ -= named->second.size;
    if (allowance_ < 0) refuse(position_of(mark), "the aliases stand for too much text");
    check_depth(named->second.depth, mark);
    add(named->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::mapping, mark, anchor);
  }
  void OnMapEnd() override {
    pair_up(*open_.back().first.value);
    close();
  }

 private:
  // Its size and depth are those with every alias written out.
  struct Built {
    Value* value;
    std::int64_t size = kSizeOfValue;
    int depth = 1;
  };

  [[noreturn]] void refuse(Position position, std::string_view problem) const {
    fail<InputError>("{}: {}", origin_.place(position), problem);
  }

  void check_depth(int more, const YAML::Mark& mark) const {
    if (std::ssize(open_) + more > kMostDepth)
      refuse(position_of(mark), text("values are nested more than {} deep", kMostDepth));
  }

  [[nodiscard]] int block_indent(std::size_t start) const {
    if (start >= text_.size() || text_[start] != '|') return -1;
    const std::size_t first = text_.find_first_not_of(" \r\n", text_.find('\n', start));
    return first == std::string_view::npos ? -1 : static_cast<int>(first - text_.rfind('\n', first) - 1);
  }

  Built make(Value::Kind kind, const YAML::Mark& mark) {
    return {&values_.emplace_back(Value{.kind = kind, .position = position_of(mark)})};
  }

  void add(const Built& built, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_.emplace(anchor, built);
    root_ = built.value;
    if (open_.empty()) return;
    Built& parent = open_.back().first;
    parent.value->items.push_back(built.value);
    parent.size += built.size;
    parent.depth = std::max(parent.depth, built.depth + 1);
  }

  void open(Value::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    check_depth(1, mark);
    open_.emplace_back(make(kind, mark), anchor);
  }

  void close() {
    const auto [built, anchor] = open_.back();
    open_.pop_back();
    add(built, anchor);
  }

  // Turns a mapping's items, keys and values by turns, into entries. Its own keys win over merged ones.
  void pair_up(Value& mapping) const {
    std::map<std::string_view, const Value*> keys;
    std::vector<const Value*> merged;
    for (std::size_t at = 0; at + 1 < mapping.items.size(); at += 2) {
      const Value* key = mapping.items[at];
      const Value* value = mapping.items[at + 1];
      if (key->kind != Value::Kind::scalar) refuse(key->position, "a key must be text");
      if (const auto [first, is_new] = keys.emplace(key->scalar, key); !is_new) {
        refuse(key->position,
               text("`{}` is given twice; the first is at {}", key->scalar, origin_.place(first->second->position)));
      }
      if (key->scalar == "<<") {
        merged = value->kind == Value::Kind::list ? value->items : std::vector{value};
      } else {
        mapping.entries.push_back({key, value});
      }
    }
    for (const Value* other : merged) {
      if (other->kind != Value::Kind::mapping) refuse(other->position, "`<<` takes a mapping or a list of mappings");
      for (const Value::Entry& entry : other->entries) {
        if (keys.emplace(entry.key->scalar, entry.key).second) mapping.entries.push_back(entry);
      }
    }
    mapping.items.clear();
  }

  std::string_view text_;
  const Origin& origin_;
  std::int64_t allowance_;
  std::optional<int> last_start_;
  std::deque<Value> values_;
  std::map<YAML::anchor_t, Built> anchors_;
  std::vector<std::pair<Built, YAML::anchor_t>> open_;
  const Value* root_ = nullptr;
};

// yaml-cpp notices an unclosed quote only if the last line has no line break. It would take the rest for text.
std::string with_last_comment(std::string_view text) {
  std::string_view comment = text.ends_with('\n') ? "#" : "\n#";
  if (text.starts_with("\xFF\xFE")) comment = "\n\0#\0"sv;
  if (text.starts_with("\xFE\xFF")) comment = "\0\n\0#"sv;
  return std::string(text).append(comment);
}

// yaml-cpp's own words say little about the usual slips.
std::string cause_of(const YAML::Exception& error, std::string_view text) {
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR || error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
    return "a quote before here is never closed";
  std::string_view line = text.substr(text.rfind('\n', std::max(error.mark.pos, 1) - 1) + 1);
  line = line.substr(0, line.find('\n'));
  if (line.find('\t') < line.find_first_not_of(" \t")) return "this line is indented with a tab; use spaces";
  if (line.find("\u00A0") != std::string_view::npos) return error.msg + "; this line has a no-break space";
  if (line.find('\r') < line.find_last_not_of('\r') && line.find('\0') == std::string_view::npos)
    return "its lines end in CR alone; save it with LF or CRLF";
  return error.msg;
}

}  // namespace

std::string Origin::place(Position position) const {
  if (within != nullptr && within->block_indent < 0) {
    position = within->position;
  } else if (within != nullptr) {
    position = {within->position.line + position.line, within->block_indent + position.column};
  }
  return text("{}:{}:{}", file, position.line, position.column);
}

void parse_yaml(std::string_view text, const Origin& origin, FunctionRef<void(const Value&)> visit) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);  // yaml-cpp's offsets leave it out
  std::istringstream stream(with_last_comment(text));
  Builder builder(text, origin);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
      if (builder.root().kind != Value::Kind::null) visit(builder.root());
    }
  } catch (const YAML::Exception& error) {
    fail<InputError>("{}: this is not YAML: {}", origin.place(position_of(error.mark)), cause_of(error, text));
  }
}

}  // namespace fanfold::pool::volcano
