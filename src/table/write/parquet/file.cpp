#include "table/write/parquet/file.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_writer.h>

#include <limits>

#include "table/status.h"
#include "table/write/encoder.h"

namespace fanfold::table {
namespace {

// With the schema itself, from which Arrow's readers restore the types that Parquet lacks.
std::shared_ptr<arrow::KeyValueMetadata> metadata_of(const arrow::Schema& schema) {
  auto metadata = schema.metadata() ? schema.metadata()->Copy() : std::make_shared<arrow::KeyValueMetadata>();
  const auto serialized = checked(arrow::ipc::SerializeSchema(schema), kCannotWrite);
  metadata->Append("ARROW:schema", arrow::util::base64_encode(std::string_view(*serialized)));
  return metadata;
}

}  // namespace

ParquetFile::ParquetFile(ParquetSettings settings, std::shared_ptr<arrow::io::OutputStream> stream)
    : settings_(std::move(settings)),
      stream_(std::move(stream)),
      footer_(parquet::FileMetaDataBuilder::Make(&leaves(), properties())),
      index_(properties()->page_index_enabled() ? parquet::PageIndexBuilder::Make(&leaves()) : nullptr) {
  check(stream_->Write("PAR1"), kCannotWrite);
}

void ParquetFile::begin_group() {
  group_ = footer_->AppendRowGroup();
  group_bytes_ = 0;
  if (index_) index_->AppendRowGroup();
}

parquet::ColumnChunkMetaDataBuilder& ParquetFile::begin_leaf() {
  close_leaf();
  return *group_->NextColumnChunk();
}

void ParquetFile::close_leaf() {
  if (open_leaf_) group_bytes_ += std::exchange(open_leaf_, nullptr)->Close();
}

std::unique_ptr<parquet::PageWriter> ParquetFile::open_pages(parquet::ColumnChunkMetaDataBuilder& chunk) {
  const parquet::ColumnProperties& column = properties()->column_properties(chunk.descr()->path());
  const auto& codec = column.codec_options();
  return parquet::PageWriter::Open(
      stream_, column.compression(), &chunk, /*row_group_ordinal=*/-1, /*column_chunk_ordinal=*/-1,
      arrow::default_memory_pool(), /*buffered_row_group=*/false, /*header_encryptor=*/nullptr,
      /*data_encryptor=*/nullptr, /*page_write_checksum_enabled=*/false,
      index_ ? index_->GetColumnIndexBuilder(last_leaf()) : nullptr,
      index_ ? index_->GetOffsetIndexBuilder(last_leaf()) : nullptr, codec ? *codec : parquet::CodecOptions());
}

void ParquetFile::write_next_leaf(const FlatChunk& chunk) {
  parquet::ColumnChunkMetaDataBuilder& description = begin_leaf();
  const auto pages = open_pages(description);
  if (chunk.dictionary) group_bytes_ += pages->WriteDictionaryPage(*chunk.dictionary);
  for (const parquet::DataPageV1& page : chunk.pages) group_bytes_ += pages->WriteDataPage(page);
  description.SetStatistics(chunk.statistics);
  pages->Close(chunk.dictionary.has_value(), /*fallback=*/false);
}

parquet::ColumnWriter& ParquetFile::open_next_leaf() {
  parquet::ColumnChunkMetaDataBuilder& description = begin_leaf();
  open_leaf_ = parquet::ColumnWriter::Make(&description, open_pages(description), properties().get());
  return *open_leaf_;
}

void ParquetFile::end_group(std::int64_t rows) {
  close_leaf();
  group_->set_num_rows(rows);
  // The format has 16 bits for a group's number, which only encryption needs.
  const bool fits = groups_ <= std::numeric_limits<std::int16_t>::max();
  group_->Finish(group_bytes_, static_cast<std::int16_t>(fits ? groups_ : -1));
  ++groups_;
}

void ParquetFile::finish(const arrow::Schema& schema) {
  if (index_) {
    index_->Finish();
    const auto written = index_->WriteTo(stream_.get());
    footer_->SetIndexLocations(parquet::IndexKind::kColumnIndex, written.column_index_locations);
    footer_->SetIndexLocations(parquet::IndexKind::kOffsetIndex, written.offset_index_locations);
  }
  parquet::WriteFileMetaData(*footer_->Finish(metadata_of(schema)), stream_.get());
}

}  // namespace fanfold::table
