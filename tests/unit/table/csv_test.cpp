#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "fanfold/error.h"
#include "table/csv/cells.h"
#include "table/csv/records.h"

namespace fanfold::table::csv {
namespace {

using Records = std::vector<std::vector<std::string>>;

// Nothing if the text is malformed.
std::optional<Records> read_in_pieces(std::string_view content, std::size_t piece_bytes) {
  const Document document{"test", content};
  Records records;
  std::string scratch;
  try {
    for (std::size_t begin = 0, end = 0; begin < content.size(); begin = end) {
      end = document.record_boundary(begin, piece_bytes);
      for (RecordReader reader(document, begin, end); reader.next();) {
        records.emplace_back();
        for (const Field& field : reader.fields()) records.back().emplace_back(field.unescaped(scratch));
      }
    }
  } catch (const InputError&) {
    return std::nullopt;
  }
  return records;
}

TEST(CsvRecords, QuotesProtectOnlyFromTheStartOfAField) {
  const Records expected{{"a", "b,\r\n\"c\" ", "5\" nail"}, {"", "x y", ""}};
  EXPECT_EQ(read_in_pieces("a , \"b,\r\n\"\"c\"\" \" ,5\" nail\r\n\r\n,x y,", 1000), expected);
}

TEST(CsvRecords, AnyTextReadsTheSameHoweverItIsCut) {
  constexpr std::string_view kLetters = "aaaa,,,\"\"\n\n\r ";
  std::mt19937 random(4);
  int well_formed = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string content(random() % 40, ' ');
    for (char& letter : content) letter = kLetters[random() % kLetters.size()];
    const std::optional<Records> whole = read_in_pieces(content, content.size());
    ASSERT_EQ(read_in_pieces(content, random() % 10), whole) << content;
    well_formed += whole ? 1 : 0;
  }
  EXPECT_GT(well_formed, 5000);
}

TEST(CsvCells, KindsAtTheirEdges) {
  using enum CellKind;
  const std::vector<std::pair<std::string_view, CellKind>> cases{{"0", integer},
                                                                 {"-0.5", real},
                                                                 {"00", padded_integer},
                                                                 {"01.5", inexact_number},
                                                                 {"9007199254740992", integer},
                                                                 {"-9007199254740993", long_integer},
                                                                 {"9223372036854775808", inexact_number},
                                                                 {"1e-999", real},
                                                                 {"12E456", text},
                                                                 {"-", text},
                                                                 {"+-1", text},
                                                                 {"0x10", text},
                                                                 {"1 000", integer},
                                                                 {"1 00", text},
                                                                 {"1.000", point_or_thousands},
                                                                 {"0,100", real},
                                                                 {"2024-02-29", date},
                                                                 {"2100-02-29", text},
                                                                 {"2024-01/01", text},
                                                                 {"2024-01-01T", text},
                                                                 {"2024-01-01 24:00", text},
                                                                 {"2024-01-01 10:00:00.", text},
                                                                 {"2024-01-01 10:00:00.0000000001", text},
                                                                 {"2024-01-01 10:00", local_time},
                                                                 {"2024-01-01 10:00:00 UTC", zoned_time},
                                                                 {"2024-01-01 10:00 PM", local_time},
                                                                 {"2024-01-01 13:00 PM", text},
                                                                 {"NA", null},
                                                                 {"None", null_unless_text},
                                                                 {"T", text},
                                                                 {"True", boolean}};
  for (const auto& [cell, kind] : cases) EXPECT_EQ(classify({cell}, {}).kind, kind) << cell;
}

}  // namespace
}  // namespace fanfold::table::csv
