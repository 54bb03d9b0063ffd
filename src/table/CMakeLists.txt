find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
find_package(FastFloat REQUIRED)
find_package(hwy REQUIRED)
# The one in the C library needs modules that small systems leave out.
set(Iconv_IS_BUILT_IN FALSE)
find_package(Iconv REQUIRED)

fanfold_layer(table USES base trace SEES Parquet::parquet_shared FastFloat::fast_float hwy::hwy Iconv::Iconv)
target_link_libraries(fanfold_table PUBLIC Arrow::arrow_shared)
set_source_files_properties(write/destination.cpp PROPERTIES COMPILE_DEFINITIONS FANFOLD_VERSION="${PROJECT_VERSION}")
