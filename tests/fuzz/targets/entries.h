#pragma once

#include "targets/target.h"

// One for each parser, defined in the file of its topic.
namespace fanfold::fuzz {

Entry script();
Entry matrix_file();
Entry csv_files();
Entry binary_table();
Entry trace_files();

Entry table_record();
Entry apply_record();
Entry run_record();
Entry checkpoint();
Entry state_file();
Entry job_file();
Entry model_description();
Entry launch_record();

Entry value_message();
Entry error_message();
Entry parfor_journal();
Entry chunk_exchange();
Entry csv_notes();
Entry collectives();
Entry gang_supervisor();
Entry rendezvous_registry();
Entry rendezvous_member();
Entry task_server();
Entry task_runner();
Entry state_peers();
Entry ensemble_message();
Entry pool_message();
Entry ray_line();

}  // namespace fanfold::fuzz
