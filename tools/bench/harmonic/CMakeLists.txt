set(sources suite.cpp vendor.cpp)
target_sources(isoctx-bench PRIVATE ${sources})
set_source_files_properties(${sources} TARGET_DIRECTORY isoctx-bench PROPERTIES UNITY_GROUP harmonic)
