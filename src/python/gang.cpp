#include "python/gang.h"

#include "python/bindings.h"
#include "python/job_call.h"
#include "python/process.h"

namespace fanfold::python {
namespace {

struct PresentGang {
  explicit PresentGang(GangOptions options) : gang(std::move(options)) {}

  Presence presence{nullptr};
  Gang gang;
};

void connect(const GangHandle& handle, const std::string& root) {
  call_job(nb::none(), [gang = handle.gang, root](Host& /*host*/) { gang->connect(root); });
}

}  // namespace

GangHandle::GangHandle(GangOptions options) {
  // A fork has none of the threads that its destructor would wait for.
  const std::shared_ptr<PresentGang> whole(new PresentGang(std::move(options)), [](const PresentGang* last) {
    if (!is_unusable_fork()) delete last;
  });
  gang = {whole, &whole->gang};
}

GangHandle::~GangHandle() {
  without_gil([this] { gang.reset(); });
}

void bind_gang(nb::module_& module) {
  using namespace nb::literals;
  const GangOptions defaults;
  nb::class_<GangHandle>(module, "Gang")
      .def(
          "__init__",
          [](GangHandle* self, int rank, int ranks, std::string secret, std::string network, std::string root,
             bool elastic, double setup_timeout, double rank_timeout) {
            new (self) GangHandle({.rank = rank,
                                   .ranks = ranks,
                                   .secret = std::move(secret),
                                   .root = std::move(root),
                                   .network = std::move(network),
                                   .elastic = elastic,
                                   .setup_timeout = setup_timeout,
                                   .rank_timeout = rank_timeout});
          },
          nb::kw_only(), "rank"_a, "ranks"_a, "secret"_a, "network"_a = "", "root"_a = "", "elastic"_a = false,
          "setup_timeout"_a = defaults.setup_timeout, "rank_timeout"_a = defaults.rank_timeout)
      .def_static("make_secret", &Gang::make_secret)
      .def("root_address",
           [](const GangHandle& self) {
             return call_job(nb::none(), [gang = self.gang](Host& /*host*/) { return gang->root_address(); });
           })
      .def("connect", connect, "root"_a = "")
      .def_prop_ro("rank", [](const GangHandle& self) { return self.gang->rank(); })
      .def_prop_ro("ranks", [](const GangHandle& self) { return self.gang->ranks(); });
}

}  // namespace fanfold::python
