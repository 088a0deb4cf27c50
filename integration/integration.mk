# Included by the Makefile. These tests have environments of their own, because RLlib, the oldest
# supported releases and the newest Python each need other versions than the main environment has.

PYTHON ?= python3
NEWEST ?= python3.14

PACKAGES_libraries := torch torchrl supersuit 'ray[rllib]' -e '.[ray]'
PACKAGES_oldest := -e .
# The oldest torch is a CUDA build of 5 GB, so only test-oldest-torch installs it.
PACKAGES_oldest-extras = $(shell grep ^torch== constraints.txt) -e '.[data,fast,hub,jax,onnx,openspiel,ray,train,web]'
PACKAGES_oldest-torch := torch==2.4.0 -e '.[train]'
PACKAGES_newest := pytest-xdist hypothesis -e '.[web]'
# The core tests need no torch. SB3 is the env form of that name, which every form includes.
NO_SB3 := -k 'not SB3 and not deals_alike_in_every_form'
NO_TORCH := $(addprefix --ignore tests/,accelerator browser datasets learner master networks openspiel project runs sb3 sharing play/test_driver.py)

.PHONY: test-newest test-oldest test-oldest-torch test-libraries test-integration environments
environments: $(READY) $(foreach name,libraries oldest-extras newest oldest,.venv-$(name)/.installed)

test-newest: .venv-newest/.installed
	.venv-newest/bin/python -m pytest -q -n 2 --dist worksteal $(NO_SB3) $(NO_TORCH)

test-oldest: .venv-oldest/.installed .venv-oldest-extras/.installed
	.venv-oldest/bin/python -m pytest -q integration/test_oldest.py
	.venv-oldest-extras/bin/python -m pytest -q $(NO_SB3) tests/backends tests/play/test_playouts.py
	OMP_NUM_THREADS=1 integration/loopback-only.sh \
		.venv-oldest-extras/bin/python -m pytest -q integration/test_oldest_extras.py

test-oldest-torch: .venv-oldest-torch/.installed
	OMP_NUM_THREADS=1 .venv-oldest-torch/bin/python -m pytest -q \
		integration/test_oldest_extras.py -k train_extra

test-integration: test-oldest test-libraries

test-libraries: .venv-libraries/.installed
	OMP_NUM_THREADS=1 integration/loopback-only.sh \
		.venv-libraries/bin/python -m pytest integration \
		--ignore-glob 'integration/test_oldest*' --ignore integration/test_install.py \
		--ignore integration/test_arena.py --ignore integration/test_research.py

.venv-libraries/.installed: integration/constraints-libraries.txt
$(foreach name,oldest oldest-extras oldest-torch,.venv-$(name)/.installed): integration/constraints-oldest.txt
.venv-newest/.installed: constraints.txt
.venv-newest/.installed: override PYTHON := $(NEWEST)

.venv-%/.installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/python -m pip install --quiet --no-compile -c $(filter %.txt,$^) pytest $(PACKAGES_$*)
	touch $@
