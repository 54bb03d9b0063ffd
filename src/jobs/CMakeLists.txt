find_package(nlohmann_json REQUIRED)

fanfold_layer(jobs USES dml runtime shuffle table SEES nlohmann_json::nlohmann_json)
