add_executable(trace_event trace_event.cpp)
target_link_libraries(trace_event PRIVATE trace_library)

add_executable(task_queue task_queue.cpp)
target_link_libraries(task_queue PRIVATE fanfold_tasks)

add_executable(states_model states.cpp)
target_link_libraries(states_model PRIVATE ensemble_library)

add_executable(preemption_baseline preemption_baseline.cpp)
target_link_libraries(preemption_baseline PRIVATE fanfold_pool)
