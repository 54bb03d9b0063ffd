"""Builds a wheel that holds every library it needs, apart from the C library and MPI."""
