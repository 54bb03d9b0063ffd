# Builds and runs gpu-check with nvcc and a C++20 compiler alone. `make gpu-check` calls it, from the repository's root.
SYSTEM ?= cuda
NVCC ?= $(or $(CUDACXX),$(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
ARCHITECTURES ?= 80 90
# The host's form needs only Thrust's headers.
toolkit := $(if $(NVCC),$(dir $(realpath $(shell command -v $(NVCC))))..)
CCCL ?= $(patsubst %/thrust,%,$(firstword $(wildcard $(foreach folder,$(toolkit)/include \
  $(toolkit)/targets/*/include /usr/include,$(folder)/cccl/thrust $(folder)/thrust))))

out := build-gpu-check/$(SYSTEM)
flags := -std=c++20 -O2 -Isrc -MMD -MP
warnings := -Wall -Wextra -Wno-missing-field-initializers
names := algorithms algorithm_checks batch chunk_tier gpu main pool reference sample speeds spill_check workspace system_$(SYSTEM)
vpath %.cpp tests/gpu_check src/shuffle/device

ifeq ($(SYSTEM),cuda)
  $(if $(NVCC),,$(error there is no nvcc: put the CUDA toolkit on PATH, or check the host's form with SYSTEM=host))
  names += runtime_cuda
  newest := $(lastword $(ARCHITECTURES))
  link := $(NVCC) -ccbin=$(CXX)
  nvcc := $(link) $(flags) -lineinfo $(addprefix -Xcompiler=,$(warnings)) -gencode=arch=compute_$(newest),code=compute_$(newest) \
    $(foreach number,$(ARCHITECTURES),-gencode=arch=compute_$(number),code=sm_$(number))
  thrust := $(nvcc) -x cu
else ifeq ($(SYSTEM),host)
  $(if $(CCCL),,$(error cannot find Thrust: set CCCL to the folder that holds thrust/))
  names += runtime_twin twin_memory
  link := $(CXX) -pthread
  thrust := $(CXX) $(flags) $(warnings) -isystem $(CCCL) -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP
else
  $(error SYSTEM is cuda or host, not `$(SYSTEM)`)
endif

.PHONY: run
run: $(out)/gpu-check
	@$< $(CHECK)

$(out)/gpu-check: $(names:%=$(out)/%.o)
	$(link) $^ -o $@

$(out)/algorithms.o: src/shuffle/device/algorithms.cpp | $(out)
	$(thrust) -c $< -o $@

$(out)/%.o: src/shuffle/device/%.cu | $(out)
	$(nvcc) -c $< -o $@

$(out)/%.o: %.cpp | $(out)
	$(CXX) $(flags) $(warnings) -c $< -o $@

$(out):
	@mkdir -p $@

-include $(wildcard $(out)/*.d)
