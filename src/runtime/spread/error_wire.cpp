#include "runtime/spread/error_wire.h"

#include <algorithm>
#include <new>
#include <ranges>

#include "base/error.h"
#include "runtime/failure.h"

namespace fanfold::runtime::spread {
namespace {

// The last two wrap the error that follows them.
enum class Class : std::uint8_t { none, input, job, cancelled, internal, memory, interruption, nested };

// The scripts that a message has spelled out so far. Later places give only their numbers.
using Files = std::vector<std::shared_ptr<const SourceFile>>;

void put_span(net::WireWriter& out, const SourceSpan& span, Files& files) {
  const auto known = std::ranges::find(files, span.file);
  out.put<std::uint64_t>(known - files.begin());
  if (known == files.end()) {
    files.push_back(span.file);
    out.put_text(span.file->name).put_text(span.file->text);
  }
  out.put(span.begin).put(span.end);
}

SourceSpan get_span(net::WireReader& in, Files& files) {
  const auto number = in.get<std::uint64_t>();
  in.require(number <= files.size());
  if (number == files.size()) {
    files.push_back(std::make_shared<SourceFile>(SourceFile{std::string(in.get_text()), std::string(in.get_text())}));
  }
  SourceSpan span{files[number], in.get<std::uint32_t>(), in.get<std::uint32_t>()};
  in.require(!span.file || (span.begin <= span.end && span.end <= span.file->text.size()));
  return span;
}

// From the outermost inlined call inward.
void put_site(net::WireWriter& out, const ir::Site& site, Files& files) {
  std::vector<const ir::Site::Call*> inlined;
  for (const auto* call = site.inlined_from.get(); call != nullptr; call = call->site.inlined_from.get())
    inlined.push_back(call);
  out.put<std::uint16_t>(inlined.size());
  for (const ir::Site::Call* call : std::views::reverse(inlined)) {
    put_span(out, call->site.span, files);
    out.put_text(call->callee);
  }
  put_span(out, site.span, files);
}

ir::Site get_site(net::WireReader& in, Files& files) {
  std::shared_ptr<const ir::Site::Call> outer;
  for (auto left = in.get<std::uint16_t>(); left > 0; --left) {
    ir::Site site{get_span(in, files), outer};
    outer = std::make_shared<ir::Site::Call>(std::string(in.get_text()), std::move(site));
  }
  return {get_span(in, files), outer};
}

void put_place(net::WireWriter& out, const Interruption& interruption) {
  Files files{nullptr};
  put_site(out, *interruption.site, files);
  out.put<std::uint64_t>(interruption.calls.size());
  for (const ir::Site::Call& call : interruption.calls) put_site(out.put_text(call.callee), call.site, files);
}

Interruption get_place(net::WireReader& in) {
  Files files{nullptr};
  Interruption interruption{.received_site = std::make_shared<ir::Site>(get_site(in, files))};
  interruption.site = interruption.received_site.get();
  for (const auto count = in.get<std::uint64_t>(); interruption.calls.size() < count;)
    interruption.calls.push_back({std::string(in.get_text()), get_site(in, files)});
  return interruption;
}

std::exception_ptr get_cause(net::WireReader& in, Class is) {
  if (is == Class::memory) return std::make_exception_ptr(std::bad_alloc());
  const std::string message(in.get_text());
  if (is == Class::input) return std::make_exception_ptr(InputError(message));
  if (is == Class::job) return std::make_exception_ptr(JobError(message));
  if (is == Class::cancelled) return std::make_exception_ptr(Cancelled(message));
  in.require(is == Class::internal);
  return std::make_exception_ptr(InternalError(message));
}

std::exception_ptr get_unplaced(net::WireReader& in, Class is) {
  return is == Class::nested ? std::make_exception_ptr(NestedFailure(get_cause(in, in.get<Class>())))
                             : get_cause(in, is);
}

}  // namespace

void put_error(net::WireWriter& out, std::exception_ptr error) {
  if (!error) out.put(Class::none);
  while (error) {
    try {
      std::rethrow_exception(std::exchange(error, nullptr));
    } catch (const Interruption& interruption) {
      put_place(out.put(Class::interruption), interruption);
      error = interruption.error;
    } catch (const NestedFailure& nested) {
      out.put(Class::nested);
      error = nested.error;
    } catch (const InputError& cause) {
      out.put(Class::input).put_text(cause.what());
    } catch (const Cancelled& cause) {
      out.put(Class::cancelled).put_text(cause.what());
    } catch (const JobError& cause) {
      out.put(Class::job).put_text(cause.what());
    } catch (const std::bad_alloc&) {
      out.put(Class::memory);
    } catch (const std::exception& cause) {
      out.put(Class::internal).put_text(cause.what());
    }
  }
}

std::exception_ptr get_error(net::WireReader& in) {
  const auto is = in.get<Class>();
  if (is == Class::none) return nullptr;
  if (is != Class::interruption) return get_unplaced(in, is);
  Interruption interruption = get_place(in);
  interruption.error = get_unplaced(in, in.get<Class>());
  return std::make_exception_ptr(std::move(interruption));
}

}  // namespace fanfold::runtime::spread
