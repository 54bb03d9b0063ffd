#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <iterator>
#include <memory>
#include <sstream>

#include "base/error.h"
#include "cli/commands.h"
#include "fanfold/functions.h"

namespace fanfold::cli {
namespace {

using Entry = FunctionDescription::Entry;

constexpr std::size_t kWidth = 100;
constexpr std::size_t kIndent = 4;

std::vector<std::string> words_of(const std::string& sentence) {
  std::istringstream stream(sentence);
  return {std::istream_iterator<std::string>(stream), {}};
}

// Lines that hold `start` and then the pieces, with spaces between. Those after the first are indented.
std::string wrapped(std::string start, const std::vector<std::string>& pieces, std::size_t indent) {
  std::string lines;
  std::string line = std::move(start);
  for (const std::string& piece : pieces) {
    if (&piece == pieces.data()) {
      line += piece;
    } else if (line.size() + 1 + piece.size() <= kWidth) {
      line += ' ' + piece;
    } else {
      lines += line + '\n';
      line = std::string(indent, ' ') + piece;
    }
  }
  return lines + line + '\n';
}

void add_bracketed(std::vector<std::string>& pieces, const std::vector<Entry>& entries, char open, char close) {
  pieces.emplace_back(1, open);
  for (const Entry& entry : entries) {
    if (&entry != entries.data()) {
      pieces.back() += ',';
      pieces.emplace_back();
    }
    pieces.back() += entry.default_text ? text("{}={}", entry.name, *entry.default_text) : entry.name;
  }
  pieces.back() += close;
}

// `f(X, reg=0) -> B`, or with several results `-> [U, V]`.
std::string signature_text(const FunctionDescription& function) {
  std::vector<std::string> pieces;
  add_bracketed(pieces, function.parameters, '(', ')');
  if (!function.results.empty()) pieces.emplace_back("->");
  if (function.results.size() == 1) pieces.push_back(function.results[0].name);
  if (function.results.size() > 1) add_bracketed(pieces, function.results, '[', ']');
  return wrapped(function.name, pieces, function.name.size() + 1);
}

std::string indented(const std::string& sentence, std::size_t indent) {
  return wrapped(std::string(indent, ' '), words_of(sentence), indent);
}

std::string section(std::string_view title, const std::vector<Entry>& entries) {
  std::string lines = entries.empty() ? "" : text("\n{}:\n", title);
  for (const Entry& entry : entries) {
    lines += text("  {} {}{}\n", entry.type, entry.name, entry.default_text ? " = " + *entry.default_text : "");
    if (!entry.meaning.empty()) lines += indented(entry.meaning, 2 + kIndent);
  }
  return lines;
}

std::string page(const FunctionDescription& function) {
  std::string lines = signature_text(function) + '\n' + indented(function.summary, 0);
  std::istringstream details(function.details);
  for (std::string paragraph; std::getline(details, paragraph);) lines += '\n' + indented(paragraph, 0);
  return lines + section("Parameters", function.parameters) + section("Results", function.results);
}

std::string listing() {
  std::string lines;
  for (const FunctionDescription& function : library_functions())
    lines += signature_text(function) + indented(function.summary, kIndent);
  return lines;
}

}  // namespace

Command add_functions_command(CLI::App& program) {
  const auto name = std::make_shared<std::string>();
  CLI::App* command = program.add_subcommand("functions", "List the bundled functions, or describe one");
  const CLI::Option* named = command->add_option("name", *name, "The function to describe")->option_text("NAME");
  command->footer("Examples:\n  fanfold functions\n  fanfold functions glm");

  return {command, [=] {
            const std::string lines = named->count() > 0 ? page(library_function(*name)) : listing();
            if (std::fputs(lines.c_str(), stdout) == EOF || std::fflush(stdout) != 0)
              fail<JobError>("cannot write to standard output: {}", std::generic_category().message(errno));
            return ExitStatus::done;
          }};
}

}  // namespace fanfold::cli
