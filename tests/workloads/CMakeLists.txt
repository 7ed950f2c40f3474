add_subdirectory(lu)
add_subdirectory(sparse)
