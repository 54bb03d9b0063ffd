"""One model per key on a real table. Run it with `make demo`."""
