"""How `fanfold pool serve --ray` reaches Ray. docs/pool-nodes.md describes it."""
