#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "shuffle/device/workspace.h"
#include "shuffle/offload/device.h"
#include "support.h"

namespace fanfold::shuffle {
namespace {

// Gives an assembler, as from another rank's device, a chunk of one partition whose one record is `record`.
Volume receive(RecordLayout layout, const std::string& record, const RecordCheck& is_whole = {}) {
  Volume stored;
  run_ranks(1, [&](net::Transport& transport) {
    net::Collectives all(transport);
    Device device({"thrust-host", 1 << 20}, all);
    ChunkStore store({0, 1}, 1 << 20, spill_folder(""), 1, &device);
    const std::size_t start = Chunk::table_bytes(1);
    const net::Buffer table = net::WireWriter().put(Volume{start, 0}).put(Volume{start + record.size(), 1}).take();
    const net::DeviceBytes chunk{device.gpu().pool().take(start + record.size()), start + record.size()};
    device::Workspace(device.gpu()).upload(chunk.memory.get(), std::vector{net::view_of(table), {record}});

    const net::Buffer message = net::WireWriter().put(ChunkAssembler::Start{{0, 1}, chunk.size}).take();
    net::WireReader reader(net::view_of(message), 1);
    ChunkAssembler(store, layout, is_whole).take_from_device(reader, chunk);
    store.seal();
    EXPECT_EQ(store.extents(0).at(0).device, &device);
    stored = store.volume(0);
  });
  return stored;
}

TEST(DeviceExchange, AChunkThatArrivesOnTheDeviceIsCheckedAndStaysThere) {
  using namespace std::string_literals;
  const RecordLayout variable = numbered_layout(table::kVariableWidth);
  EXPECT_EQ(receive(numbered_layout(2), "headheadab"), (Volume{10, 1}));
  EXPECT_EQ(receive(variable, "headhead\2\0\0\0ab"s), (Volume{14, 1}));
  EXPECT_THROW(receive(numbered_layout(3), "headheadab"), JobError);
  EXPECT_THROW(receive(variable, "headhead\3\0\0\0ab"s), JobError);
  EXPECT_THROW(receive(variable, "headhead\2\0\0\0ab"s, [](Record) { return false; }), JobError);
}

}  // namespace
}  // namespace fanfold::shuffle
