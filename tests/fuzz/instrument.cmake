# The preset `fuzz` compiles only the parsers, and what they hand unchecked numbers to, with clang and its sanitizers.
# The rest of each layer comes from the release build, which saves two thirds of the time.
set(parsers
  "base/(cell_guard|large_vector|printable|source|suggest|utf8|wire)"
  "dml/"
  "ir/"
  "matrix/(arena|number_text|files/(description|input_stream|npy_header|read|read_(coordinates|csv|libsvm|npy)|text_file))\\."
  "matrix/sparse/(csr|storage)"
  "table/(csv/|ipc/|numbers|parquet/|scan/(bytes|survey))"
  "table/write/(journal|resume_record|stamp)"
  "table/(keys/codec|rows/(nested_unpack|row_codec|strings|tail_check))"
  "trace/(read|report)/"
  "net/(collectives|gang/(failure|hosts|supervisor)|rendezvous/(member\\.|registry|socket))"
  "shuffle/(chunk_assembler|chunk_store|exchange)"
  "tasks/(runner|server|pollers/(pollers|reactive)|queue/|states/(folder\\.|peer_))"
  "runtime/(failure|lower|part_update|shared_variables|spread/(collector|error_wire|journal_wire|protocol|value_wire))"
  "jobs/apply/(group_result|model_file|output|report|result_columns|results|shape|tally)"
  "jobs/(elastic/job_file|ensemble/(checkpoint\\.|messages)|run/resume_record)"
  "pool/(client/(messages|metrics|status_|wording)|nodes/(launch_record|ray/lines))"
)
list(JOIN parsers "|" parsers)

set(own_json NLOHMANN_JSON_NAMESPACE_NO_VERSION=1)
set_source_files_properties(targets/trace_files.cpp PROPERTIES COMPILE_DEFINITIONS ${own_json})

set(empty ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT ${empty} CONTENT "")
add_library(standard_headers OBJECT ${empty})
target_precompile_headers(standard_headers PRIVATE
  <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string>
  <thread> <unordered_map> <variant> <vector>)

foreach(layer base trace matrix ir table net sched dml fusion jit shuffle tasks runtime jobs pool)
  get_target_property(sources fanfold_${layer} SOURCES)
  list(FILTER sources INCLUDE REGEX "^${PROJECT_SOURCE_DIR}/src/(${parsers})")
  set_target_properties(fanfold_${layer} PROPERTIES SOURCES "${empty};${sources}")
  # The JSON library lays its objects out differently under clang, so its two copies must have different names.
  foreach(source ${sources})
    file(STRINGS ${source} uses_json REGEX "<nlohmann/")
    if(uses_json)
      set_property(SOURCE ${source} TARGET_DIRECTORY fanfold_${layer} APPEND PROPERTY COMPILE_DEFINITIONS ${own_json})
    endif()
  endforeach()
  target_precompile_headers(fanfold_${layer} REUSE_FROM standard_headers)
  # `base` is linked last, so the instrumented definitions are found first.
  target_link_libraries(fanfold_base INTERFACE ${PROJECT_SOURCE_DIR}/build/src/${layer}/libfanfold_${layer}.a)
endforeach()
